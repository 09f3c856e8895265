"""The one clock that a map keeps."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import tzfpy

from ..errors import InputError, MapError

_SAMPLED = 500
_FRINGE = 0.05  # of a map's junctions, which may lie across a border as the margin of any extract does


def map_zone(lat: np.ndarray, lon: np.ndarray, chosen: str | None) -> str:
    """The zone that most of these junctions lie in, unless one was chosen."""
    if chosen is not None:
        try:
            return ZoneInfo(chosen).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"Unknown time zone {chosen!r}. Give a name such as Europe/Lisbon.") from None
    step = len(lat) // _SAMPLED + 1
    zones = [zone for zone in map(tzfpy.get_tz, lon[::step].tolist(), lat[::step].tolist()) if zone]
    counts = Counter([zone for zone in zones if not zone.startswith("Etc/")] or zones)  # those are at sea
    if not counts:
        raise MapError(f"No time zone covers {lat[0]:.4f},{lon[0]:.4f}. Check the map's coordinates.")
    (zone, _), *others = counts.most_common()
    rivals = {other: count for other, count in others if _offsets(other) != _offsets(zone)}
    if sum(rivals.values()) > _FRINGE * counts.total():
        shares = ", ".join(f"{counts[name] / counts.total():.0%} in {name}" for name in (zone, *rivals))
        raise MapError(
            f"The map spans clocks that differ: {shares}. Which zone does it keep? "
            f"Pass `zone='{zone}'` or another. Times with no offset, and the hours on signs, are read in it."
        )
    return zone


def _offsets(zone: str) -> list[timedelta | None]:
    return [datetime(2026, month, 15, tzinfo=UTC).astimezone(ZoneInfo(zone)).utcoffset() for month in (1, 7)]
