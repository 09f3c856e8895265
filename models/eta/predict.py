"""From the cost of a route to what the trip is likely to take."""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import Instant
from ...data.compiled import inlined, lean_kernel
from ...data.errors import InputError
from .features import DAY_LEVEL, FEATURE_COUNT, PLACE_EFFECT, ROW_SIZE, day_of, describe
from .places import place_effect
from .trees import Forest, constant_forest, forest_sum, is_forest

SCRATCH_SIZE = ROW_SIZE
PROBABILITIES = np.linspace(0, 1, 101)


class Calibration(NamedTuple):
    """Arrays only, or NamedTuples of arrays: the model file stores them field by field.

    log(eta / cost) = day_level[date] + log_factor(features)
    """

    frame: np.ndarray  # float64: see `features.describe`
    first_day: np.ndarray  # int64, one: the date of the first level, in days since 1970
    day_level: np.ndarray  # float32; dates outside the table have a level of zero
    place_effects: np.ndarray  # float32: see `places`
    log_factor: Forest
    log_spread: Forest
    quantiles: np.ndarray  # float64: of log(realised / eta) / spread, at PROBABILITIES


def no_calibration() -> Calibration:
    """Every ETA, and both ends of its interval, equal the route's cost."""
    tables = np.zeros(5), np.zeros(1, np.int64), np.zeros(1, np.float32), np.zeros(1, np.float32)
    return Calibration(*tables, constant_forest(0.0), constant_forest(0.0), np.zeros(len(PROBABILITIES)))


@lean_kernel
def estimate(
    calibration: Calibration,
    scratch: np.ndarray,
    summary: np.record,
    origin: np.record,
    target: np.record,
    depart: Instant,
) -> tuple[float, float]:
    """A trip's ETA, and the spread of its error, from its SUMMARY and the POSITION of each end."""
    describe(scratch, calibration.frame, summary, origin, target, depart.week_s)
    day = day_of(depart.week_s, depart.utc_s) - calibration.first_day[0]
    scratch[DAY_LEVEL] = calibration.day_level[int(day)] if 0 <= day < len(calibration.day_level) else 0.0
    scratch[PLACE_EFFECT] = place_effect(calibration.place_effects, scratch[FEATURE_COUNT:ROW_SIZE])
    eta_s = summary["drive_s"] * np.exp(scratch[DAY_LEVEL] + forest_sum(calibration.log_factor, scratch))
    return eta_s, np.exp(forest_sum(calibration.log_spread, scratch))


@inlined
def quantile_s(quantiles: np.ndarray, eta_s: Any, spread: Any, probability: float) -> Any:
    """The duration that a trip stays within with this probability. Takes arrays of trips outside kernels."""
    place = probability * (len(quantiles) - 1)
    below = min(int(place), len(quantiles) - 2)
    low, high = quantiles[below], quantiles[below + 1]
    return eta_s * np.exp(spread * (low + (place - below) * (high - low)))


@lean_kernel
def _estimate_into(
    out: np.ndarray,
    calibration: Calibration,
    scratch: np.ndarray,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    depart: Instant,
) -> None:
    for i in range(len(summaries)):
        out[0, i], out[1, i] = estimate(
            calibration,
            scratch,
            summaries[i],
            origins[i],
            targets[i],
            Instant(depart.week_s[i], depart.utc_s[i]),
        )


def estimate_all(
    calibration: Calibration,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    depart: Instant,
) -> tuple[np.ndarray, np.ndarray]:
    """`estimate` for many trips. Those with no path get NaN."""
    out = np.empty((2, len(summaries)))
    _estimate_into(out, calibration, np.empty(SCRATCH_SIZE), summaries, origins, targets, depart)
    return out[0], out[1]


def check_probability(probability: float) -> None:
    if not 0.01 <= probability <= 0.99:
        raise InputError(f"{probability:g} is not a probability from 0.01 to 0.99. For 90%, give 0.9.")


def is_sound(calibration: Calibration) -> bool:
    """Whether arrays from a file are safe for `estimate` and `quantile_s`."""
    tables = zip((*calibration[:4], calibration.quantiles), ("f8", "i8", "f4", "f4", "f8"), strict=True)
    return (
        all(
            each.dtype == dtype and each.ndim == 1 and each.size and np.isfinite(each).all()
            for each, dtype in tables
        )
        and (len(calibration.frame), len(calibration.quantiles)) == (5, len(PROBABILITIES))
        and is_forest(calibration.log_factor, FEATURE_COUNT)
        and is_forest(calibration.log_spread, FEATURE_COUNT)
    )
