"""What the calibration sees of a trip. Its row holds the features, then the keys of its places."""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import DAY_S, HOUR_S, WEEK_S
from ...data.compiled import Index, Record, inlined, lean_kernel
from ...data.geometry import DEGREE_M
from ...data.network import Edges
from ...data.snap import POSITION
from ...routing.costs.profiles import KNOTS
from ...routing.search.hierarchy import CLIMB, DESCEND
from ...routing.search.labels import Metric, find_label, new_labels, no_metric, times_between
from ...routing.summary import class_of
from .places import END_KEYS, FAMILIES, end_keys, place_keys

# The features come in groups, in this order. The file stores their names, so the order may change.
OF_CLOCK = ("hour", "weekday", "day_level")
LEARNED = ("place_effect",)
OF_ENDS = (
    "straight_m", "start_x", "start_y", "end_x", "end_y", "direction_x", "direction_y", "start_radius_m",
    "end_radius_m", "origin_offset_m", "target_offset_m",
)  # fmt: skip
_OF_A_ROAD = ("class", "alignment", "ahead_m", "behind_m", "pace", "trips")
OF_END_ROADS = tuple(f"{end}_{name}" for end in ("origin", "target") for name in _OF_A_ROAD)
# The time between the ends on the week's mean costs; "loose" if their own two roads ran either way.
TYPICAL = ("typical_s", "typical_pace", "loose_gain_s", "loose_share", "loose_pace")
OF_PATH = (
    "distance_m", "detour", "detour_m", "fast_share", "minor_share", "signals_a_metre", "crossings_a_metre",
    "lefts", "rights", "u_turns", "turns_a_metre", "first_m", "first_class", "last_m", "last_class",
    "tunnel_m",
)  # fmt: skip
OF_COST = ("drive_s", "pace", "straight_pace", "slowdown")  # only the trees of format 1 files read these
FEATURES = OF_CLOCK + LEARNED + OF_ENDS + OF_END_ROADS + TYPICAL + OF_PATH + OF_COST

HOUR, WEEKDAY, DAY_LEVEL, PLACE_EFFECT = range(4)
STRAIGHT_M, _ORIGIN_ROAD, _TARGET_ROAD, _TYPICAL_S, FIRST_OF_PATH = map(
    FEATURES.index, ("straight_m", "origin_class", "target_class", "typical_s", "distance_m")
)
ROAD_VARIANCE, IS_MOVING, FIRST_KEY = range(len(FEATURES), len(FEATURES) + 3)
ROW_SIZE = FIRST_KEY + FAMILIES

ORIGIN, TARGET = CLIMB, DESCEND  # the sides of a trip
_OF_AN_END = "radius_m", "class", "east", "north", "length_m", "pace", "trips", "variance"
END = np.dtype([("place_m", "c16"), *((name, "f8") for name in _OF_AN_END), ("keys", "i8", END_KEYS)])

DAY_START_S = 4 * HOUR_S  # a night belongs to the day before


class Survey(NamedTuple):
    """What a model knows of its map, whatever the hour. Without training trips, the arrays are empty."""

    metric: Metric
    trips: np.ndarray  # float32, by edge: how many drove it, either way
    road_variance: np.ndarray  # float32, by edge: what thin data around it adds to a log error's variance
    hour_variance: np.ndarray  # float64, by hour of the week: the same for thin data at that hour


def no_survey() -> Survey:
    return Survey(no_metric(), np.zeros(0, np.float32), np.zeros(0, np.float32), np.zeros(KNOTS))


class Viewpoint(NamedTuple):
    """All that describing a trip needs."""

    edges: Edges
    start_deg: np.ndarray  # as in Corners
    survey: Survey
    frame: np.ndarray  # a central lat and lon, the street grid's cosine and sine, and a degree east in metres


class Ends(NamedTuple):
    """What some ends bring to any trip that they are part of."""

    position: np.ndarray  # POSITION
    own: np.ndarray  # END
    label: np.ndarray  # from `new_labels`


def new_ends(survey: Survey, count: int) -> Ends:
    return Ends(np.zeros(count, POSITION), np.zeros(count, END), new_labels(survey.metric, count))


@lean_kernel
def describe(
    row: np.ndarray, ends: Ends, view: Viewpoint, summary: Record, origin: Record, target: Record
) -> None:
    """Fill in a row, but for the clock and what is learned. `ends` is room for two."""
    describe_end(ends, 0, view, origin, ORIGIN)
    describe_end(ends, 1, view, target, TARGET)
    _describe_path(row, summary, describe_pair(row, view, ends, 0, ends, 1))


@lean_kernel
def describe_end(ends: Ends, index: int, view: Viewpoint, position: Record, side: int) -> None:
    ends.position[index], end, edge, survey = position, ends.own[index], position["edge"], view.survey
    end["place_m"] = _place_m(view.frame, position)
    end["radius_m"] = abs(end["place_m"])
    end_keys(end["keys"], side, edge, end["place_m"])
    if len(survey.trips):
        find_label(ends.label[index], survey.metric, view.edges, edge, side)
        bearing, length_m = np.radians(np.float64(view.start_deg[edge])), view.edges.length_m[edge]
        end["class"], end["east"], end["north"] = class_of(view.edges, edge), np.sin(bearing), np.cos(bearing)
        end["length_m"], end["pace"] = length_m, survey.metric.seconds[edge] / length_m
        end["trips"], end["variance"] = survey.trips[edge], survey.road_variance[edge]


@inlined
def describe_pair(
    row: np.ndarray, view: Viewpoint, origins: Ends, i: Index, targets: Ends, j: Index
) -> float:
    """Fill in all that goes by a trip's ends alone. Returns how far apart they are, and a metre more."""
    origin, target, first, last = origins.position[i], targets.position[j], origins.own[i], targets.own[j]
    start, end, survey = complex(first["place_m"]), complex(last["place_m"]), view.survey
    step = end - start
    straight_m = np.sqrt(step.real**2 + step.imag**2) + 1.0
    direction_x, direction_y = step.real / straight_m, step.imag / straight_m
    places = straight_m, start.real, start.imag, end.real, end.imag, direction_x, direction_y
    _put(
        row,
        STRAIGHT_M,
        (*places, first["radius_m"], last["radius_m"], origin["offset_m"], target["offset_m"]),
    )
    place_keys(row[FIRST_KEY:], first["keys"], last["keys"], step)
    row[IS_MOVING], row[ROAD_VARIANCE] = origin["moving"], (first["variance"] + last["variance"]) / 2
    if len(survey.trips):
        cosine, sine = view.frame[2], view.frame[3]
        east, north = direction_x * cosine - direction_y * sine, direction_y * cosine + direction_x * sine
        _describe_road(row, _ORIGIN_ROAD, first, origin, east, north)
        _describe_road(row, _TARGET_ROAD, last, target, east, north)
        leaving, arriving = origins.label[i], targets.label[j]
        typical_s, loose_s = times_between(survey.metric, view.edges, origin, leaving, target, arriving)
        loose = typical_s - loose_s, loose_s / (typical_s + 1.0), loose_s / straight_m
        _put(row, _TYPICAL_S, (typical_s, typical_s / straight_m, *loose))
    return straight_m


@inlined
def _describe_road(
    row: np.ndarray, at: int, end: Record, position: Record, east: float, north: float
) -> None:
    """`east` and `north` are the direction of the trip as a whole."""
    alignment, ahead = east * end["east"] + north * end["north"], 1.0 - position["fraction"]
    if end["class"] == np.floor(end["class"]) and not position["moving"]:  # it can be driven the trip's way
        alignment, ahead = 1.0 + abs(alignment), ahead if alignment > 0 else 1.0 - ahead
    ahead_m, behind_m = ahead * end["length_m"], (1.0 - ahead) * end["length_m"]
    _put(row, at, (end["class"], alignment, ahead_m, behind_m, end["pace"], end["trips"]))


@inlined
def _describe_path(row: np.ndarray, summary: Record, straight_m: float) -> None:
    drive_s, distance_m = summary["drive_s"], summary["distance_m"] + 1.0
    features = (
        distance_m,
        distance_m / straight_m,
        distance_m - straight_m,
        summary["fast_m"] / distance_m,
        summary["minor_m"] / distance_m,
        summary["signals"] / distance_m,
        summary["crossings"] / distance_m,
        summary["lefts"],
        summary["rights"],
        summary["u_turns"],
        (summary["lefts"] + summary["rights"]) / distance_m,
        summary["first_m"],
        summary["first_class"],
        summary["last_m"],
        summary["last_class"],
        summary["tunnel_m"],
        drive_s,
        drive_s / distance_m,
        drive_s / straight_m,
        drive_s / (summary["free_flow_s"] + 1.0),
    )
    _put(row, FIRST_OF_PATH, features)


@inlined
def _put(row: np.ndarray, at: int, features: Any) -> None:
    for i in range(len(features)):
        row[at + i] = np.float32(features[i])  # as exact as the trees' thresholds


@inlined
def clock_features(week_s: Any) -> tuple[Any, Any]:
    """The hour and the weekday. Takes arrays outside kernels."""
    return np.float32((week_s - DAY_START_S) % DAY_S / HOUR_S), (week_s - DAY_START_S) // DAY_S % 7


@inlined
def day_of(week_s: Any, utc_s: Any) -> Any:
    """The local date in days since 1970. The two clocks' difference gives the zone's offset."""
    offset_s = (week_s - utc_s - 3 * DAY_S + WEEK_S / 2) % WEEK_S - WEEK_S / 2  # 1970 began on a Thursday
    return (utc_s + offset_s - DAY_START_S) // DAY_S


@inlined
def _place_m(frame: np.ndarray, position: np.record) -> complex:
    north, east = (position["lat"] - frame[0]) * DEGREE_M, (position["lon"] - frame[1]) * frame[4]
    return complex(east * frame[2] + north * frame[3], north * frame[2] - east * frame[3])


def describe_all(
    view: Viewpoint, summaries: np.ndarray, origins: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """A row for each trip. One with no path gets zeros."""
    rows = np.zeros((len(summaries), ROW_SIZE))
    _describe_into(rows, new_ends(view.survey, 2), view, summaries, origins, targets)
    return rows


@lean_kernel
def _describe_into(
    rows: np.ndarray,
    ends: Ends,
    view: Viewpoint,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
) -> None:
    for i in range(len(rows)):
        if not np.isnan(summaries[i]["drive_s"]):
            describe(rows[i], ends, view, summaries[i], origins[i], targets[i])
