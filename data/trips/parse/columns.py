"""Recognising columns by their usual names."""

import functools
import re
from collections.abc import Mapping

from ...errors import TripsError
from ...tables.table import Table

# Patterns match a whole name in lower case with all but letters and digits removed.
_OF_TRIP = "(?:tpep|lpep|trip|ride|journey|actual)?"
_STARTS = ("pickup|pickedup|pu", "begintrip|begin|start|started", "origin|orig|departure|depart|departed")
_ENDS = (
    "dropoff|droppedoff|drop|do",
    "end|ended|finish|finished|stop",
    "destination|dest|arrival|arrive|arrived",
)
_FROM = "|".join((*_STARTS, "from|source|src|o"))
_TO = "|".join((*_ENDS, "to|target|dst|d"))
_LAT = "(?:latitude|lat)(?:deg|degrees|dd|wgs84|ns)?"
_LON = "(?:longitude|long|lon|lng)(?:deg|degrees|dd|wgs84|ew)?"
_PLACE = "(?:centroid|location|loc|point|position|pos|station|gps|coordinates|coords?|geometry|geom)*"
_SENSED = "(?:raw|gps|location|position|pos|vehicle)?"
_STAMP = "(?:datetime|timestamp|dateandtime|time|ts|at|epoch|unixtime)"
_UTC = "(?:utc|gmt)"
_QUALIFIER = "(?:local|ms|millis|s|sec|seconds|unix|epoch|iso|iso8601)?"
_HEMISPHERE = "(?:hemisphere|hem|dir|direction|ref)"
_ID = "(?:id|uuid|no|nr|number|key|name)"
_VEHICLES = "taxi|cab|car|truck|van|bus|unit|asset"
_UNITS = {
    "ms": "ms|msec|millis|milliseconds",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
}
_UNIT = f"(?:in)?(?:{'|'.join(_UNITS.values())})"
_ELAPSED = (
    "(?:(?:trip|ride|travel|total|drive|driving)?duration|(?:trip|ride|travel|drive|driving|elapsed)time)"
)
_WINDOW = "(?:tw|(?:time|delivery)?(?:window|slot))"
_SERVICE = "(?:(?:service|dwell)(?:time|duration)?|stopduration)"


def _coordinate(sides: str, axis: str, letter: str, digit: int) -> list[str]:
    return [
        *(f"{_OF_TRIP}{side}{_PLACE}{axis}|{axis}(?:of)?{side}" for side in sides.split("|")),
        f"{axis}{digit}|(?:{sides}){letter}|{letter}(?:{sides})",
    ]


def _moment(sides: tuple[str, ...], bare: str) -> list[str]:
    stamped = [f"{_OF_TRIP}(?:(?:{side})(?:trip)?{_STAMP}|{_STAMP}(?:of)?(?:{side}))" for side in sides]
    return _utc_first([*stamped, f"{_OF_TRIP}(?:{bare})"])


def _utc_first(names: list[str]) -> list[str]:
    """Of two columns for one moment, the one in UTC is the better: it has no repeated hour."""
    return [f"(?:{name}){ending}" for name in names for ending in (_UTC, _QUALIFIER)]


def _date(sides: tuple[str, ...]) -> str:
    return f"{_OF_TRIP}(?:{'|'.join(sides)})(?:date|day)(?:{_UTC}|local)?"


# For each role, the patterns from the surest to the least sure.
_PATTERNS = {
    "origin_lat": _coordinate(_FROM, _LAT, "y", 1),
    "origin_lon": _coordinate(_FROM, _LON, "x", 1),
    "dest_lat": _coordinate(_TO, _LAT, "y", 2),
    "dest_lon": _coordinate(_TO, _LON, "x", 2),
    "origin": [f"{side}{_PLACE}(?:latlon|latlng)?" for side in _FROM.split("|")],
    "dest": [f"{side}{_PLACE}(?:latlon|latlng)?" for side in _TO.split("|")],
    "depart": _moment(_STARTS, "depart|departure|departed|start|started|begin|pickup"),
    "arrive": _moment(_ENDS, "arrive|arriveby|arrival|arrived|end|ended|finish|dropoff"),
    "duration": [
        f"(?:{_ELAPSED}|trip|elapsed)(?:in)?(?:{_UNITS['s']})",
        f"(?:{_ELAPSED}|trip|elapsed){_UNIT}",
        f"{_ELAPSED}(?:hhmmss|hms)?",
        "seconds|minutes",
    ],
    "lat": [_LAT, _SENSED + _LAT, "y"],
    "lon": [_LON, _SENSED + _LON, "x"],
    "point": ["point|latlon|latlng|coordinates|coords", "position|location", "geometry|geom|wkt"],
    "time": [
        *_utc_first([f"(?:fix|gps|ping|position|location|recorded){_STAMP}", "datetime|timestamp", _STAMP]),
        f"{_UTC}{_STAMP}", f"(?:local|unix){_STAMP}", f"(?:device|event){_STAMP}", "t",
    ],
    "date": [_date(_STARTS), f"{_UTC}date|date{_UTC}", "(?:trip|ride|gps|local)?date(?:local)?"],
    "clock": [f"(?:{_FROM})?(?:hour|clock|timeofday|hhmm)"],  # of use only beside dates
    "timezone": [f"(?:{_FROM})?(?:timezone|tz)(?:name|id)?", f"(?:{_UTC}|tz|timezone)offset"],
    "arrive_date": [_date(_ENDS)],
    "polyline": ["polyline"],
    "path": ["path|pathwkt", "linestring|routewkt", "geometry|geom|wkt"],
    "trip_id": [
        f"(?:trip)?trip{_ID}", f"(?:trajectory|traj|trj|trace|ride|journey|order|track){_ID}|tid",
        "trip|trace",
    ],
    "vehicle_id": [
        f"(?:vehicle|veh){_ID}", f"device{_ID}", f"(?:{_VEHICLES}){_ID}",
        "vehicle", "device|tracker|imei", f"{_VEHICLES}|track",
        "(?:licen[cs]e|number)?plate|registration|vin|medallion", f"driver{_ID}?", "uid|userid|user",
    ],
    "id": ["id"],  # of a trip, a vehicle or just the row: the layout decides
    "heading": [f"(?:{_FROM}|vehicle|gps)?heading(?:deg|degrees)?"],  # a "bearing" is often the trip's own
    "valid": ["valid|validity|(?:gps|fix)valid", "(?:gps)?fix(?:type|quality|status)?"],
    "occupied": [
        "(?:is)?(?:occupied|hired|engaged|loaded|laden|on(?:job|trip|hire))(?:flag|status|state)?",
        "occupancy|(?:has|with)(?:passenger|fare)s?|passengers?(?:onboard|aboard)|pob|busy|meter(?:on|status)",
    ],
    "north_south": [f"ns|nors|northsouth|{_LAT}{_HEMISPHERE}"],
    "east_west": [f"ew|eorw|eastwest|{_LON}{_HEMISPHERE}"],
    "missing_data": ["missingdata"],
    "earliest": _utc_first([
        "earliest(?:arrival|time)?|notbefore", f"{_WINDOW}(?:start|from|opens?|early)",
        "opens|(?:open|opening|ready)time",
    ]),
    "latest": _utc_first([
        "latest(?:arrival|time)?|notafter|deadline", f"{_WINDOW}(?:end|to|until|closes?|late)",
        "closes|(?:close|closing|due)time|due(?:by)?",
    ]),
    "service": [f"{_SERVICE}{_UNIT}", _SERVICE],
}  # fmt: skip
_ZONE_ID = re.compile(
    f"(?:{_FROM})(?:location|zone|taz|station|area)id|(?:{_FROM})(?:zone|communityarea|censustract)"
)

Roles = dict[str, list[int]]  # the positions of the columns that fit a role equally well


def is_known_name(name: str, chosen: Mapping[str, str | int]) -> bool:
    """Whether a cell reads like the name of a column, for telling the header from a title."""
    squashed = _squash(name) if len(name) < 100 else ""
    if not squashed[:1].isalpha():
        return False
    return bool(_ranks(squashed)) or squashed in (_squash(str(column)) for column in chosen.values())


def recognise(table: Table, chosen: Mapping[str, str | int]) -> Roles:
    """The columns that could play each role. The user's choices come first."""
    roles = {role: [_position(table, role, str(name))] for role, name in chosen.items() if name != ""}
    taken = {position for (position,) in roles.values()}
    fits: dict[str, dict[int, list[int]]] = {}
    prefix = _shared_prefix(table.columns)
    for position, name in enumerate(map(_squash, table.columns)):
        for role, rank in _ranks(name) or _ranks(name.removeprefix(prefix)):
            if role not in chosen and position not in taken:
                fits.setdefault(role, {}).setdefault(rank, []).append(position)
    return roles | {role: by_rank[min(by_rank)] for role, by_rank in fits.items()}


def _shared_prefix(names: list[str]) -> str:
    """What stands before the usual name of every latitude, such as "vehicle" in vehicle.position.latitude."""
    prefixes = set()
    for name in names:
        words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name[:100])
        for count in range(len(words)):
            if {"lat", "origin_lat", "dest_lat"} & dict(_ranks(_squash("".join(words[count:])))).keys():
                prefixes.add(_squash("".join(words[:count])))
                break
    return prefixes.pop() if len(prefixes) == 1 else ""


def zone_id_column(table: Table) -> str | None:
    return next((name for name in table.columns if _ZONE_ID.fullmatch(_squash(name))), None)


def unit_in_name(name: str) -> str | None:
    """The unit that a duration's name states, such as "min" for Trip Duration (minutes)."""
    stem = "(?:.*(?:duration|time|trip|elapsed|service|dwell))?(?:in)?"
    return next((u for u, words in _UNITS.items() if re.fullmatch(f"{stem}(?:{words})", _squash(name))), None)


def says_utc(name: str) -> bool:
    return bool(re.search(f"^{_UTC}|{_UTC}$", _squash(name)))


def says_date(name: str) -> bool:
    return "date" in dict(_ranks(_squash(name)))


def says_local(name: str) -> bool:
    return bool(re.search("^local|local$", _squash(name)))


def _squash(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@functools.lru_cache(maxsize=4096)
def _ranks(squashed: str) -> list[tuple[str, int]]:
    """Each role that a name fits, with the place of the first pattern that it matches."""
    found = ((role, pattern.fullmatch(squashed)) for role, pattern in _compiled().items())
    return [(role, match.lastindex or 0) for role, match in found if match]


@functools.cache
def _compiled() -> dict[str, re.Pattern[str]]:
    return {role: re.compile("|".join(f"({p})" for p in patterns)) for role, patterns in _PATTERNS.items()}


def find_column(table: Table, name: str) -> int | None:
    """The position of a column that the user names, or numbers from 1."""
    if name in table.columns:
        return table.columns.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    squashed = [_squash(column) for column in table.columns]
    return squashed.index(_squash(name)) if squashed.count(_squash(name)) == 1 else None


def _position(table: Table, role: str, name: str) -> int:
    if (position := find_column(table, name)) is not None:
        return position
    raise TripsError(f"{table.name} has no column {name!r} to use as {role}. {list_columns(table)}")


def list_columns(table: Table) -> str:
    if not table.columns:
        return "It is empty."
    if table.columns[:1] == ["1"]:
        return f"It has {len(table.columns)} columns and no header."
    names = ", ".join(" ".join(name.split())[:30] for name in table.columns[:12])
    return f"Its columns are: {names}{', ...' if len(table.columns) > 12 else '.'}"
