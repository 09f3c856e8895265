"""What OSM tags mean for a car.

Conditional tags (`access:conditional`, `hour_on` and the like) are read as if their condition never held.
A road that opens at a set hour would reward waiting, and the search is exact only where waiting never pays.
"""

import re
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from ..network import BRIDGE, ENDS_ONLY, POSTED_LIMIT, ROAD_CLASSES, ROUNDABOUT, TOLL, TUNNEL
from .quantities import parse_count, parse_duration_s, parse_speed_kph

Tags = Mapping[str, str]

USUAL_SPEED_KPH = {
    "motorway": 100, "motorway_link": 60, "trunk": 80, "trunk_link": 50, "primary": 50, "primary_link": 40,
    "secondary": 50, "secondary_link": 40, "tertiary": 40, "tertiary_link": 30, "unclassified": 40,
    "residential": 30, "living_street": 10, "service": 15, "ferry": 15,
}  # fmt: skip

VEHICLES = ("motorcar", "motor_vehicle", "vehicle")  # the most specific tag decides
FERRY_ROUTES = ("ferry", "shuttle_train")

# Every key that `way_rules` reads. Ways that agree on these share one reading.
WAY_KEY = re.compile(
    r"(?:motorcar|motor_vehicle|vehicle|access|maxspeed|lanes|toll)(?::forward|:backward)?"
    r"|(?:oneway|toll):(?:motorcar|motor_vehicle|vehicle)|maxspeed:(?:motorcar|type)|(?:source|zone):maxspeed"
    r"|highway|route|oneway|junction|service|area|bridge|tunnel|duration|impassable|smoothness"
)

_CLASS_OF = {name: name for name in ROAD_CLASSES} | {"road": "unclassified"}
_CLASS_IF_PERMITTED = {"track": "service", "pedestrian": "living_street", "busway": "service"}
HIGHWAYS = tuple(name for name in (*_CLASS_OF, *_CLASS_IF_PERMITTED) if name != "ferry")

_ENDS_ONLY_SERVICES = {"driveway", "parking_aisle", "drive-through", "parking"}
_SOLID_BARRIERS = {
    "bollard", "block", "jersey_barrier", "chain", "rope", "log", "debris", "planter", "bus_trap",
    "sump_buster", "cycle_barrier", "motorcycle_barrier", "kissing_gate", "stile", "horse_stile", "turnstile",
    "full-height_turnstile", "wicket_gate", "fence", "wall", "retaining_wall", "hedge", "ditch", "guard_rail",
    "tank_trap", "barrier_board", "yes",
}  # fmt: skip
_YES = {"yes", "true", "1"}
_NO = {"no", "false", "0"}


class Access(Enum):
    OPEN = 0
    ENDS = 1
    CLOSED = 2


_ACCESS_OF = (
    dict.fromkeys(("yes", "designated", "permissive", "official", "public", "discouraged"), Access.OPEN)
    | dict.fromkeys(("private", "destination", "customers", "delivery", "residents", "permit"), Access.ENDS)
    | dict.fromkeys(
        ("no", "agricultural", "forestry", "emergency", "military", "official_use"), Access.CLOSED
    )
    | dict.fromkeys(("psv", "bus", "taxi", "hgv", "foot", "restricted"), Access.CLOSED)
)


class Direction(NamedTuple):
    """How cars may drive a way in one direction."""

    speed_kph: float
    flags: int = 0
    lanes: int = 0


class WayRules(NamedTuple):
    """A drivable way. A direction that is closed to cars is None."""

    road_class: int
    forward: Direction | None
    backward: Direction | None
    duration_s: float = 0.0  # a ferry's crossing time, or 0


class NodeRules(NamedTuple):
    barrier: bool = False
    signal_forward: bool = False
    signal_backward: bool = False
    flags: int = 0  # passed on to the road through the node: a private gate, or a toll booth


def way_rules(tags: Tags) -> WayRules | None:
    """Read a way's tags. None if no car may drive it."""
    road_class = _road_class(tags)
    if road_class is None:
        return None
    sides = _driven_sides(tags)
    forward, backward = (
        _direction(tags, road_class, side, len(sides)) if side in sides else None
        for side in ("forward", "backward")
    )
    if not (forward or backward):
        return None
    duration_s = parse_duration_s(tags.get("duration", "")) if road_class == "ferry" else None
    return WayRules(ROAD_CLASSES.index(road_class), forward, backward, duration_s or 0.0)


def node_rules(tags: Tags) -> NodeRules:
    """Read a node's tags. A gate is open, and a bollard shut, unless an access tag says otherwise."""
    kind = tags.get("barrier", "no")
    access = Access.OPEN if kind == "no" else _barrier_access(tags, kind)
    is_signal = tags.get("highway") == "traffic_signals"
    is_signal &= tags.get("traffic_signals") not in ("blinker", "emergency")
    facing = tags.get("traffic_signals:direction") or tags.get("direction")
    return NodeRules(
        barrier=access is Access.CLOSED,
        signal_forward=is_signal and facing != "backward",
        signal_backward=is_signal and facing != "forward",
        flags=ENDS_ONLY * (access is Access.ENDS) | TOLL * (kind == "toll_booth"),
    )


def restriction_kind(tags: Tags) -> str | None:
    """The value, such as `no_left_turn`, of a relation that binds cars at all hours."""
    relation_type, _, vehicle = tags.get("type", "").partition(":")
    if relation_type != "restriction" or vehicle not in ("", *VEHICLES):
        return None
    if any(key in tags for key in ("hour_on", "day_on")) or set(_values(tags.get("except", ""))) & {
        *VEHICLES
    }:
        return None
    kind = _first(tags, *(f"restriction:{vehicle}" for vehicle in VEHICLES), "restriction")
    return kind if kind.startswith(("no_", "only_")) and not kind.endswith("_on_red") else None


def _road_class(tags: Tags) -> str | None:
    if tags.get("area") in _YES or tags.get("service") == "emergency_access":
        return None
    if tags.get("impassable") in _YES or tags.get("smoothness") == "impassable":
        return None
    highway = tags.get("highway", "")
    permitted = _access(tags, VEHICLES) in (Access.OPEN, Access.ENDS)
    if tags.get("route") in FERRY_ROUTES and (permitted or highway in _CLASS_OF):
        return "ferry"
    return _CLASS_OF.get(highway) or (_CLASS_IF_PERMITTED.get(highway) if permitted else None)


def _driven_sides(tags: Tags) -> tuple[str, ...]:
    oneway = _first(tags, *(f"oneway:{vehicle}" for vehicle in VEHICLES), "oneway")
    if oneway == "reversible":  # closed for hours at a time, and the tags do not say when
        return ()
    if oneway in ("-1", "reverse"):
        return ("backward",)
    implied = tags.get("highway") == "motorway" or _is_roundabout(tags)
    if oneway in _YES or (implied and oneway not in _NO and oneway != "alternating"):
        return ("forward",)
    return ("forward", "backward")


def _direction(tags: Tags, road_class: str, side: str, side_count: int) -> Direction | None:
    access = _access(tags, tuple(key for mode in (*VEHICLES, "access") for key in (f"{mode}:{side}", mode)))
    if access is Access.CLOSED:
        return None
    speed_keys = (f"maxspeed:{side}", "maxspeed:motorcar", "maxspeed")
    speed_keys += ("maxspeed:type", "zone:maxspeed", "source:maxspeed")
    posted_kph = next(filter(None, (parse_speed_kph(tags[key]) for key in speed_keys if key in tags)), None)
    toll = _first(tags, *(f"toll:{vehicle}" for vehicle in VEHICLES), f"toll:{side}", "toll")
    flags = (
        TOLL * (toll in _YES)
        | ROUNDABOUT * _is_roundabout(tags)
        | ENDS_ONLY * (access is Access.ENDS or tags.get("service") in _ENDS_ONLY_SERVICES)
        | POSTED_LIMIT * (posted_kph is not None)
        | BRIDGE * (tags.get("bridge", "no") not in _NO)
        | TUNNEL * (tags.get("tunnel", "no") not in _NO)
    )
    return Direction(posted_kph or USUAL_SPEED_KPH[road_class], flags, _lanes(tags, side, side_count))


def _lanes(tags: Tags, side: str, side_count: int) -> int:
    own, total = parse_count(tags.get(f"lanes:{side}", "")), parse_count(tags.get("lanes", ""))
    if own or side_count == 1 or not total:
        return own or total
    opposite = parse_count(tags.get("lanes:backward" if side == "forward" else "lanes:forward", ""))
    return max(total - opposite if opposite else total // 2, 1)


def _barrier_access(tags: Tags, kind: str) -> Access:
    access = _access(tags, (*VEHICLES, "access"))
    if tags.get("locked") in _YES and access is not Access.CLOSED:
        return Access.ENDS
    if access:
        return access
    if kind == "bollard" and tags.get("bollard") == "rising":
        return Access.ENDS
    return Access.CLOSED if kind in _SOLID_BARRIERS else Access.OPEN


def _access(tags: Tags, keys: tuple[str, ...]) -> Access | None:
    """The first of `keys` with a known value decides. Of a list of values, the most liberal holds."""
    for key in keys:
        if key in tags and (known := [_ACCESS_OF[v] for v in _values(tags[key]) if v in _ACCESS_OF]):
            return min(known, key=lambda access: access.value)
    return None


def _is_roundabout(tags: Tags) -> bool:
    return tags.get("junction") in ("roundabout", "circular")


def _first(tags: Tags, *keys: str) -> str:
    return next((tags[key].strip().lower() for key in keys if key in tags), "")


def _values(text: str) -> list[str]:
    return [value.strip() for value in text.lower().split(";")]
