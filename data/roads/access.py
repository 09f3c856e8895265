"""Whether plain tags let a vehicle pass."""

from enum import IntEnum

from ..vehicle import CAR, Vehicle
from .conditions import Tags
from .quantities import parse_count, parse_height_m, parse_weight_t

YES = {"yes", "true", "1"}
NO = {"no", "false", "0"}
SIDES = ("forward", "backward")


class Access(IntEnum):
    OPEN = 1
    ENDS = 2  # to start or end a trip
    CLOSED = 3


_OPEN = ("yes", "designated", "permissive", "official", "public", "discouraged")
_ENDS = ("private", "destination", "customers", "delivery", "residents", "permit")
_CLOSED = (
    "no", "agricultural", "forestry", "emergency", "emergency_vehicle", "military", "official_use", "psv",
    "bus", "minibus", "share_taxi", "taxi", "hgv", "foot", "restricted",
)  # fmt: skip
_ACCESS_OF = {
    value: access for access, values in zip(Access, (_OPEN, _ENDS, _CLOSED), strict=True) for value in values
}
_SOLID_BARRIERS = {
    "bollard", "block", "jersey_barrier", "chain", "rope", "log", "debris", "planter", "bus_trap",
    "sump_buster", "cycle_barrier", "motorcycle_barrier", "kissing_gate", "stile", "horse_stile", "turnstile",
    "full-height_turnstile", "wicket_gate", "fence", "wall", "retaining_wall", "hedge", "ditch", "guard_rail",
    "tank_trap", "barrier_board", "yes",
}  # fmt: skip
_NO_LIMIT = ("none", "default", "no", "unsigned", "no_sign")


def tagged_access(tags: Tags, modes: tuple[str, ...], side: str = "") -> Access | None:
    """The first of `modes` with a known value decides. Of a list of values, the most liberal holds."""
    for mode in modes:
        for key in (f"{mode}:{side}", mode) if side else (mode,):
            values = values_of(tags.get(key, ""))
            if known := [Access.OPEN if v in modes else _ACCESS_OF[v] for v in values if v in _ACCESS_OF]:
                return min(known)
    return None


def road_access(tags: Tags, vehicle: Vehicle, side: str, *, needs_permission: bool) -> Access:
    """For one direction of a way. One that `needs_permission` is closed unless a tag names the vehicle."""
    if not fits(tags, vehicle, side):
        return Access.CLOSED
    if _has_own_lane(tags, vehicle, side):
        return Access.OPEN
    if side not in driven_sides(tags, vehicle):
        return Access.CLOSED
    modes = (*vehicle.modes, "access")
    if needs_permission:
        is_named = tags.get("access") in vehicle.modes
        return tagged_access(tags, modes if is_named else vehicle.modes, side) or Access.CLOSED
    return tagged_access(tags, modes, side) or _untagged_access(tags, modes)


def node_access(tags: Tags, vehicle: Vehicle) -> Access:
    """A gate is open, and a bollard shut, unless an access tag says otherwise."""
    kind = tags.get("barrier", "no")
    # On a car park, a lay-by or a level crossing, access tags speak of that thing and not of the road.
    describes_another = any(key in tags for key in ("amenity", "railway", "public_transport", "highway"))
    if not fits(tags, vehicle):
        return Access.CLOSED
    if kind == "no" and describes_another and tags.get("highway") != "traffic_sign":
        return Access.OPEN
    modes = (*(CAR if kind in ("bus_trap", "sump_buster") else vehicle).modes, "access")
    access = tagged_access(tags, modes)
    if tags.get("locked") in YES and access is not Access.CLOSED:
        return Access.ENDS
    if access:
        return access
    if kind == "bollard" and tags.get("bollard") == "rising":
        return Access.ENDS
    return Access.CLOSED if kind in _SOLID_BARRIERS else _untagged_access(tags, modes)


def driven_sides(tags: Tags, vehicle: Vehicle) -> tuple[str, ...]:
    """The directions that the one-way tags leave."""
    oneway = first_of(tags, *(f"oneway:{mode}" for mode in vehicle.modes), "oneway")
    if oneway == "reversible":  # closed for hours at a time, and the tags do not say when
        return ()
    if oneway in ("-1", "reverse"):
        return ("backward",)
    implied = tags.get("highway") == "motorway" or is_roundabout(tags)
    return ("forward",) if oneway in YES or (implied and oneway not in NO) else SIDES


def fits(tags: Tags, vehicle: Vehicle, side: str = "") -> bool:
    return all(limit is None or size <= limit for size, limit in size_limits(tags, vehicle, side))


def size_limits(tags: Tags, vehicle: Vehicle, side: str = "") -> list[tuple[float, float | None]]:
    """The vehicle's height or weight beside each limit on it, which is None if it cannot be read."""
    limits = []
    for size, parse, keys in (
        (vehicle.height_m, parse_height_m, ("maxheight", "maxheight:physical")),
        (vehicle.weight_t, parse_weight_t, ("maxweight", "maxweightrating")),
    ):
        for key in keys if size else ():
            details = (*vehicle.modes, side) if side else vehicle.modes
            text = first_of(tags, *(f"{key}:{detail}" for detail in details), key)
            limits += [(size, parse(text))] if text and text not in _NO_LIMIT else []
    return limits


def is_roundabout(tags: Tags) -> bool:
    return tags.get("junction") in ("roundabout", "circular")


def first_of(tags: Tags, *keys: str) -> str:
    """The value of the first key that is there, or ""."""
    return next((tags[key].strip().lower() for key in keys if key in tags), "")


def values_of(text: str) -> list[str]:
    return [value.strip() for value in text.lower().split(";")]


def _untagged_access(tags: Tags, modes: tuple[str, ...]) -> Access:
    """A mapper who writes `unknown` saw a reason to doubt that the road is public."""
    return Access.ENDS if first_of(tags, *modes) == "unknown" else Access.OPEN


def _has_own_lane(tags: Tags, vehicle: Vehicle, side: str) -> bool:
    """A taxi's lane opens its direction, even against a one-way street or on a road closed to cars."""
    if vehicle.kind != "taxi" or tagged_access(tags, ("taxi",), side) is Access.CLOSED:
        return False
    flow = driven_sides(tags, CAR)
    for mode in ("taxi", "psv"):
        for suffix in (f":{side}", "") if side in flow else (f":{side}",):
            lanes = tags.get(f"{mode}:lanes{suffix}", "").split("|")
            if parse_count(tags.get(f"lanes:{mode}{suffix}", "")) or {*lanes} & {*_OPEN}:
                return True
        is_contraflow = tags.get(mode) in ("opposite", "opposite_lane") and len(flow) == 1
        if tags.get(f"{mode}:{side}") in _OPEN or (is_contraflow and side not in flow):
            return True
    return False
