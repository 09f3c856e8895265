"""What the calibration sees of a trip: its route's summary, its two ends and the clock."""

import numpy as np

from ...data.clock import DAY_S, HOUR_S, WEEK_S
from ...data.compiled import inlined, lean_kernel
from ...data.geometry import DEGREE_M
from .places import FAMILIES, place_keys

# A trip's row has these two features, which are learned, then the plain ones, then the keys of its places.
DAY_LEVEL, PLACE_EFFECT, FIRST_PLAIN = 0, 1, 2
FEATURES = (
    "day_level", "place_effect", "drive_s", "distance_m", "straight_m", "detour", "detour_m", "pace",
    "straight_pace", "slowdown", "fast_share", "minor_share", "signals_a_metre", "crossings_a_metre",
    "lefts", "rights", "u_turns", "turns_a_metre", "first_m", "first_class", "last_m", "last_class",
    "start_x", "start_y", "end_x", "end_y", "direction_x", "direction_y", "start_radius_m",
    "end_radius_m", "origin_offset_m", "target_offset_m", "hour", "weekday", "tunnel_m",
)  # fmt: skip
FEATURE_COUNT = len(FEATURES)
ROW_SIZE = FEATURE_COUNT + FAMILIES

DAY_START_S = 4 * HOUR_S  # a night belongs to the day before


@inlined
def describe(
    row: np.ndarray,
    frame: np.ndarray,
    summary: np.record,
    origin: np.record,
    target: np.record,
    week_s: float,
) -> None:
    """Fill in a row's plain features and keys.

    `frame` holds a central latitude and longitude, the cosine and sine of the street grid's angle, and the
    metres in a degree of longitude.
    """
    start, end = _place_m(frame, origin), _place_m(frame, target)
    drive_s, distance_m, straight_m = summary["drive_s"], summary["distance_m"] + 1.0, abs(end - start) + 1.0
    features = (
        drive_s,
        distance_m,
        straight_m,
        distance_m / straight_m,
        distance_m - straight_m,
        drive_s / distance_m,
        drive_s / straight_m,
        drive_s / (summary["free_flow_s"] + 1.0),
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
        start.real,
        start.imag,
        end.real,
        end.imag,
        (end - start).real / straight_m,
        (end - start).imag / straight_m,
        abs(start),
        abs(end),
        origin["offset_m"],
        target["offset_m"],
        (week_s - DAY_START_S) % DAY_S / HOUR_S,
        (week_s - DAY_START_S) // DAY_S % 7,
        summary["tunnel_m"],
    )
    for i in range(len(features)):
        row[FIRST_PLAIN + i] = np.float32(features[i])  # as exact as the trees' thresholds
    place_keys(row[FEATURE_COUNT:], origin["edge"], target["edge"], start, end)


@inlined
def day_of(week_s: float, utc_s: float) -> float:
    """The local date in days since 1970. The two clocks' difference gives the zone's offset."""
    offset_s = (week_s - utc_s - 3 * DAY_S + WEEK_S / 2) % WEEK_S - WEEK_S / 2  # 1970 began on a Thursday
    return (utc_s + offset_s - DAY_START_S) // DAY_S


@inlined
def _place_m(frame: np.ndarray, position: np.record) -> complex:
    north, east = (position["lat"] - frame[0]) * DEGREE_M, (position["lon"] - frame[1]) * frame[4]
    return complex(east * frame[2] + north * frame[3], north * frame[2] - east * frame[3])


@lean_kernel
def describe_all(
    rows: np.ndarray,
    frame: np.ndarray,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    week_s: np.ndarray,
) -> None:
    for i in range(len(rows)):
        describe(rows[i], frame, summaries[i], origins[i], targets[i], week_s[i])
