"""What the calibration sees of a trip: its route's summary, its two ends and the clock."""

import numpy as np

from ..data.clock import DAY_S, HOUR_S
from ..data.compiled import inlined, lean_kernel
from ..data.geometry import DEGREE_M

FEATURE_COUNT = 27


@inlined
def describe(
    out: np.ndarray,
    frame: np.ndarray,
    summary: np.record,
    origin: np.record,
    target: np.record,
    week_s: float,
) -> None:
    """Fill in the features. `frame` is the map's centre, and the cosine and sine of its street grid's angle."""
    drive_s, distance_m = summary["drive_s"], summary["distance_m"] + 1.0
    x0, y0 = _place_m(frame, origin)
    x1, y1 = _place_m(frame, target)
    straight_m = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) + 1.0
    day, hour = (
        (week_s - 4 * HOUR_S) // DAY_S % 7,
        (week_s - 4 * HOUR_S) % DAY_S / HOUR_S,
    )  # days end at 04:00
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
        (summary["lefts"] + summary["rights"]) / distance_m,
        x0,
        y0,
        x1,
        y1,
        (x1 - x0) / straight_m,
        (y1 - y0) / straight_m,
        np.sqrt(x0 * x0 + y0 * y0),
        np.sqrt(x1 * x1 + y1 * y1),
        origin["offset_m"],
        target["offset_m"],
        hour,
        day,
    )
    for i in range(len(features)):
        out[i] = np.float32(features[i])  # as exact as the trees' thresholds


@inlined
def _place_m(frame: np.ndarray, position: np.record) -> tuple[float, float]:
    north, east = (position["lat"] - frame[0]) * DEGREE_M, (position["lon"] - frame[1]) * frame[4]
    return east * frame[2] + north * frame[3], north * frame[2] - east * frame[3]


@lean_kernel
def describe_all(
    out: np.ndarray,
    frame: np.ndarray,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    week_s: np.ndarray,
) -> None:
    for i in range(len(out)):
        describe(out[i], frame, summaries[i], origins[i], targets[i], week_s[i])
