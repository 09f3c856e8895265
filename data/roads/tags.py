"""What the tags of a way, a node or a turn restriction mean for a vehicle."""

import re
from typing import NamedTuple

from ..network import BRIDGE, ENDS_ONLY, NO_STOPPING, POSTED_LIMIT, ROAD_CLASSES, ROUNDABOUT, TOLL, TUNNEL
from ..vehicle import CAR, MODES, Vehicle
from .access import (
    NO,
    SIDES,
    YES,
    Access,
    driven_sides,
    first_of,
    is_roundabout,
    node_access,
    road_access,
    size_limits,
    values_of,
)
from .conditions import CONDITIONAL, Cases, Tags, When, cases_of
from .quantities import parse_count, parse_duration_s, parse_speed_kph

USUAL_SPEED_KPH = {
    "motorway": 100, "motorway_link": 60, "trunk": 80, "trunk_link": 50, "primary": 50, "primary_link": 40,
    "secondary": 50, "secondary_link": 40, "tertiary": 40, "tertiary_link": 30, "unclassified": 40,
    "residential": 30, "living_street": 10, "service": 15, "ferry": 15,
}  # fmt: skip

FERRY_ROUTES = ("ferry", "shuttle_train")

_MODE, _SIDE = "|".join(MODES), "(?::forward|:backward)?"
# Every key that `way_rules` reads. Ways that agree on these share one reading.
WAY_KEY = re.compile(
    r"highway|route|junction|service|area|bridge|tunnel|duration|impassable|smoothness|construction|motorroad"
    rf"|(?:maxspeed|lanes|toll|(?:taxi|psv):lanes|lanes:(?:taxi|psv)){_SIDE}|toll:(?:{_MODE})"
    rf"|(?:(?:access|{_MODE}){_SIDE}|oneway(?::(?:{_MODE}))?"
    rf"|max(?:height(?::physical)?|weight(?:rating)?)(?::(?:{_MODE}|forward|backward))?)(?::conditional)?"
    r"|maxspeed:(?:motorcar|type)|(?:source|zone):maxspeed"
)
# A node with none of these keys is no obstacle.
NODE_KEYS = (
    "barrier",
    *(key + suffix for key in ("access", *MODES) for suffix in ("", CONDITIONAL)),
    *("maxheight", "maxheight:physical", "maxweight", "maxweightrating"),
)

_CLASS_OF = {name: name for name in ROAD_CLASSES} | {"road": "unclassified"}
_CLASS_IF_PERMITTED = {"track": "service", "pedestrian": "living_street", "busway": "service"}
HIGHWAYS = tuple(name for name in (*_CLASS_OF, *_CLASS_IF_PERMITTED) if name != "ferry")

_ENDS_ONLY_SERVICES = {"driveway", "parking_aisle", "drive-through", "parking"}
_OPEN_WORKS = {"no", "minor", "widening"}  # values of `construction`


class Direction(NamedTuple):
    """How a vehicle may drive a way in one direction."""

    speed_kph: float
    flags: int = 0
    lanes: int = 0
    closed: tuple[When, ...] = ()


class WayRules(NamedTuple):
    """A drivable way. A direction that is always closed is None."""

    road_class: int
    forward: Direction | None
    backward: Direction | None
    duration_s: float = 0.0  # a ferry's crossing time, or 0


class NodeRules(NamedTuple):
    barrier: bool = False
    signal_forward: bool = False
    signal_backward: bool = False
    flags: int = 0  # passed on to the road through the node: a private gate, or a toll booth
    closed: tuple[When, ...] = ()


def way_rules(tags: Tags, vehicle: Vehicle = CAR) -> WayRules | None:
    """Read a way's tags. None if the vehicle may never drive it."""
    road_class = _road_class(tags)
    if road_class is None:
        return None
    cases = cases_of(tags, vehicle)
    forward, backward = (_direction(cases, vehicle, road_class, side) for side in SIDES)
    if not (forward or backward):
        return None
    duration_s = parse_duration_s(tags.get("duration", "")) if road_class == "ferry" else None
    return WayRules(ROAD_CLASSES.index(road_class), forward, backward, duration_s or 0.0)


def node_rules(tags: Tags, vehicle: Vehicle = CAR) -> NodeRules:
    cases = cases_of(_with_gate_hours(tags, vehicle), vehicle)
    access, closed = _best_access(cases, [node_access(each, vehicle) for each in cases.tags])
    is_signal = tags.get("highway") == "traffic_signals"
    is_signal &= tags.get("traffic_signals") not in ("blinker", "emergency")
    facing = tags.get("traffic_signals:direction") or tags.get("direction")
    return NodeRules(
        barrier=access is Access.CLOSED,
        signal_forward=is_signal and facing != "backward",
        signal_backward=is_signal and facing != "forward",
        flags=ENDS_ONLY * (access is Access.ENDS) | TOLL * (tags.get("barrier") == "toll_booth"),
        closed=closed,
    )


def restriction_kinds(tags: Tags, vehicle: Vehicle = CAR) -> dict[str, tuple[When, ...]]:
    """Each value, such as `no_left_turn`, with which a relation binds the vehicle, and when if timed."""
    relation_type, _, mode = tags.get("type", "").partition(":")
    is_exempt = {*values_of(tags.get("except", ""))} & {*vehicle.modes}
    if relation_type != "restriction" or mode not in ("", *vehicle.modes) or is_exempt:
        return {}
    cases = cases_of(_with_old_hours(tags), vehicle)
    keys = (*(f"restriction:{mode}" for mode in vehicle.modes), "restriction")
    kinds = [first_of(each, *keys) for each in cases.tags]
    return {
        kind: () if {*kinds} == {kind} else cases.when(each == kind for each in kinds)
        for kind in kinds
        if kind.startswith(("no_", "only_")) and not kind.endswith("_on_red")
    }


def unread_in(tags: Tags, vehicle: Vehicle) -> list[str]:
    """The kinds of an object's tags that matter and were not understood."""
    if tags.get("type", "").startswith("restriction"):
        tags = _with_old_hours(tags)
    speed_keys = ("maxspeed", *(f"maxspeed:{side}" for side in SIDES))
    unread = {
        "conditions": cases_of(_with_gate_hours(tags, vehicle), vehicle).has_unread,
        "speed_limits": any(parse_speed_kph(tags[key]) is None for key in speed_keys if key in tags),
        "size_limits": any(limit is None for side in SIDES for _, limit in size_limits(tags, vehicle, side)),
    }
    return [kind for kind, is_unread in unread.items() if is_unread]


def _road_class(tags: Tags) -> str | None:
    if tags.get("area") in YES or tags.get("service") == "emergency_access":
        return None
    if tags.get("impassable") in YES or tags.get("smoothness") == "impassable":
        return None
    if tags.get("construction", "no") not in _OPEN_WORKS:
        return None
    highway = tags.get("highway", "")
    if tags.get("route") in FERRY_ROUTES:
        return "ferry"
    return _CLASS_OF.get(highway) or _CLASS_IF_PERMITTED.get(highway)


def _direction(cases: Cases, vehicle: Vehicle, road_class: str, side: str) -> Direction | None:
    tags = cases.tags[0]
    is_for_cars = tags.get("highway") in _CLASS_OF or tags.get("route") == "shuttle_train"
    needs_permission = not is_for_cars or tags.get("service") == "bus"
    access, closed = _best_access(
        cases, [road_access(each, vehicle, side, needs_permission=needs_permission) for each in cases.tags]
    )
    if access is Access.CLOSED:
        return None
    speed_keys = (f"maxspeed:{side}", "maxspeed:motorcar", "maxspeed")
    speed_keys += ("maxspeed:type", "zone:maxspeed", "source:maxspeed")
    posted_kph = next(filter(None, (parse_speed_kph(tags[key]) for key in speed_keys if key in tags)), None)
    toll = first_of(tags, *(f"toll:{mode}" for mode in vehicle.modes), f"toll:{side}", "toll")
    tunnel = tags.get("tunnel", "no")
    is_clearway = road_class in ("motorway", "motorway_link", "ferry") or tags.get("motorroad") in YES
    flags = (
        TOLL * (toll in YES)
        | ROUNDABOUT * is_roundabout(tags)
        | ENDS_ONLY * (access is Access.ENDS or tags.get("service") in _ENDS_ONLY_SERVICES)
        | POSTED_LIMIT * (posted_kph is not None)
        | BRIDGE * (tags.get("bridge", "no") not in NO)
        | TUNNEL * (tunnel not in NO)
        | NO_STOPPING * (is_clearway or tunnel not in (*NO, "building_passage"))
    )
    lanes = _lanes(tags, side, len(driven_sides(tags, vehicle)))
    return Direction(posted_kph or USUAL_SPEED_KPH[road_class], flags, lanes, closed)


def _best_access(cases: Cases, by_case: list[Access]) -> tuple[Access, tuple[When, ...]]:
    """The most liberal access of any case, and the closures that the other cases come to."""
    best = min(by_case)
    to_all = cases.when(access is Access.CLOSED for access in by_case)
    to_through = cases.when((best < access < Access.CLOSED for access in by_case), through_only=True)
    return best, () if best is Access.CLOSED else to_all + to_through


def _lanes(tags: Tags, side: str, side_count: int) -> int:
    own, total = parse_count(tags.get(f"lanes:{side}", "")), parse_count(tags.get("lanes", ""))
    if own or side_count == 1 or not total:
        return own or total
    opposite = parse_count(tags.get("lanes:backward" if side == "forward" else "lanes:forward", ""))
    return max(total - opposite if opposite else total // 2, 1)


def _with_gate_hours(tags: Tags, vehicle: Vehicle) -> Tags:
    """A gate is shut outside its `opening_hours`. One whose hours cannot be read is left as it is."""
    if "barrier" not in tags or "opening_hours" not in tags or any(CONDITIONAL in key for key in tags):
        return tags
    key, usual = vehicle.modes[0], node_access(tags, vehicle)
    value = {Access.OPEN: "yes", Access.ENDS: "private", Access.CLOSED: "no"}[usual]
    timed = {**tags, key + CONDITIONAL: f"{value} @ ({tags['opening_hours']})"}
    return timed if cases_of(timed, vehicle).has_unread else timed | {key: "no", "locked": "no"}


def _with_old_hours(tags: Tags) -> Tags:
    """Rewrite a restriction that has `day_on`, `hour_on` and their ends as a conditional one."""
    if "hour_on" not in tags and "day_on" not in tags:
        return tags
    days = "-".join(tags[key][:2].title() for key in ("day_on", "day_off") if key in tags)
    spans = zip(tags.get("hour_on", "").split(";"), tags.get("hour_off", "").split(";"), strict=False)
    hours = ",".join("-".join(f"{t}:00" if t.isdigit() else t for t in span if t) for span in spans)
    plain = [key for key in tags if key.startswith("restriction") and not key.endswith(CONDITIONAL)]
    timed = {key + CONDITIONAL: f"{tags[key]} @ ({days} {hours})" for key in plain}
    return timed | {key: value for key, value in tags.items() if key not in plain}
