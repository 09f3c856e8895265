"""On which side of the road traffic keeps."""

import functools
from importlib.resources import files

_LEFT = """
    AG AI AU BB BD BM BN BS BT BW CC CK CX CY DM FJ FK GB GD GG GS GY HK ID IE IM IN JE JM JP KE KI KN KY LC
    LK LS MO MS MT MU MV MW MY MZ NA NF NP NR NU NZ PG PK PN SB SC SG SH SR SZ TC TH TK TL TO TT TV TZ UG VC
    VG VI WS ZA ZM ZW
"""  # ISO 3166 codes


@functools.cache
def drives_on_left(zone: str) -> bool:
    """By the country of an IANA time zone."""
    table = files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8")
    return any(row[2:3] == [zone] and row[0] in _LEFT.split() for row in map(str.split, table.splitlines()))
