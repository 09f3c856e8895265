"""From the cost of a route to what the trip is likely to take."""

from typing import NamedTuple

import numpy as np

from ..data.compiled import inlined, lean_kernel
from .features import FEATURE_COUNT, describe
from .trees import Forest, constant_forest, forest_sum, is_forest

SCRATCH_SIZE = 64


class Calibration(NamedTuple):
    """Arrays only, or NamedTuples of arrays: the model file stores them field by field."""

    frame: np.ndarray  # float64: see `features.describe`
    log_factor: Forest  # of the ETA over the route's cost
    log_spread: Forest
    quantiles: np.ndarray  # float64: of log(realised / eta) / spread, at probabilities 0, 0.01 ... 1


def no_calibration() -> Calibration:
    """Every ETA, and both ends of its interval, equal the route's cost."""
    return Calibration(np.zeros(5), constant_forest(0.0), constant_forest(0.0), np.zeros(101))


@lean_kernel
def estimate(
    calibration: Calibration,
    scratch: np.ndarray,
    summary: np.record,
    origin: np.record,
    target: np.record,
    week_s: float,
    utc_s: float,
) -> tuple[float, float]:
    """A trip's ETA, and the spread of its error, from its SUMMARY and the POSITION of each end."""
    describe(scratch, calibration.frame, summary, origin, target, week_s)
    eta_s = summary["drive_s"] * np.exp(forest_sum(calibration.log_factor, scratch))
    return eta_s, np.exp(forest_sum(calibration.log_spread, scratch))


@inlined
def quantile_s(calibration: Calibration, eta_s: float, spread: float, probability: float) -> float:
    """The duration that a trip stays within with this probability. Takes arrays of trips outside kernels."""
    place = probability * (len(calibration.quantiles) - 1)
    below = min(int(place), len(calibration.quantiles) - 2)
    low, high = calibration.quantiles[below], calibration.quantiles[below + 1]
    return eta_s * np.exp(spread * (low + (place - below) * (high - low)))


@lean_kernel
def _estimate_into(
    out: np.ndarray,
    calibration: Calibration,
    scratch: np.ndarray,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    week_s: np.ndarray,
    utc_s: np.ndarray,
) -> None:
    for i in range(len(summaries)):
        out[0, i], out[1, i] = estimate(
            calibration, scratch, summaries[i], origins[i], targets[i], week_s[i], utc_s[i]
        )


def estimate_all(
    calibration: Calibration,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    week_s: np.ndarray,
    utc_s: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`estimate` for many trips. Those with no path get NaN."""
    out = np.empty((2, len(summaries)))
    _estimate_into(out, calibration, np.empty(SCRATCH_SIZE), summaries, origins, targets, week_s, utc_s)
    return out[0], out[1]


def is_sound(calibration: Calibration) -> bool:
    """Whether arrays from a file are safe for `estimate` and `quantile_s`."""
    sizes = [(calibration.frame, 5), (calibration.quantiles, 101)]
    return all(
        array.dtype == np.float64 and array.shape == (size,) and np.isfinite(array).all()
        for array, size in sizes
    ) and all(is_forest(forest, FEATURE_COUNT) for forest in (calibration.log_factor, calibration.log_spread))
