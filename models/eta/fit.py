"""Fitting a calibration on trips whose costs came from a model that had not seen them.

The target is the log of a trip's duration over its route's cost. Its median given the features is what
makes the absolute error least.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr
from scipy.special import ndtri

from ...data.clock import Clock
from ...data.geometry import DEGREE_M
from ...data.network import RoadNetwork
from ...data.progress import track
from ..costs.effects import grid_angle
from ..rows import take_rows
from .boosting import boost
from .days import YEARS_AHEAD, DayLevels
from .features import DAY_LEVEL, FEATURE_COUNT, PLACE_EFFECT, ROW_SIZE, day_of, describe_all
from .plannable import MIN_APART_M, MIN_DURATION_S, why_unplannable
from .predict import PROBABILITIES, Calibration, no_calibration
from .trees import Forest, constant_forest, forest_sums, join_forests

_FOLDS = 4
_TREES_A_STAGE, _MOST_STAGES = 40, 4
_FEWEST_FOR_TREES, _MOST_FOR_A_STAGE = 300, 50_000
_PLACE_TRIPS = 70  # a place's effect is half believed after so many trips
_USUAL_ERRORS = 0.25 * ndtri(np.linspace(0.05, 0.95, 10))  # what intervals rest on until trips outnumber them


class Outcomes(NamedTuple):
    """Trips as a query would see them, and how long they took."""

    summary: np.ndarray  # SUMMARY
    origin: np.ndarray  # POSITION
    target: np.ndarray  # POSITION
    depart_s: np.ndarray
    duration_s: np.ndarray


class _Trips(NamedTuple):
    """What the trees learn from."""

    features: np.ndarray
    residual: np.ndarray  # the log ratio, less its median and the day's level
    drive_s: np.ndarray
    fold: np.ndarray


def fit_calibrations(
    network: RoadNetwork, planned: Outcomes, driven: Outcomes, *, seed: int
) -> tuple[Calibration, Calibration]:
    """One for planned routes and one for given paths.

    With too few driven paths, given paths get what the planned ones show of the date and the error. The
    rest is about detours and unlucky snaps, which a given path does not have.
    """
    planned = _usable(planned, why_unplannable(planned.origin, planned.target, planned.duration_s) == "")
    driven = _usable(
        driven, (driven.summary["distance_m"] > MIN_APART_M) & (driven.duration_s >= MIN_DURATION_S)
    )
    if len(driven.depart_s) >= min(len(planned.depart_s) / 3, _FEWEST_FOR_TREES):
        for_paths = _fit(network, driven, seed, by_route=True)
    else:
        for_paths = _fit(network, planned, seed, by_route=False)
    return _fit(network, planned, seed, by_route=True), for_paths


def _usable(outcomes: Outcomes, typical: np.ndarray) -> Outcomes:
    """The typical trips that have a cost; or all that have, in a fleet whose trips are nearly all tiny."""
    costed = outcomes.summary["drive_s"] > 0
    return take_rows(outcomes, costed & typical if (costed & typical).sum() >= costed.sum() / 4 else costed)


def _fit(network: RoadNetwork, outcomes: Outcomes, seed: int, *, by_route: bool) -> Calibration:
    if not len(outcomes.depart_s):
        return no_calibration()._replace(quantiles=np.quantile(_USUAL_ERRORS, PROBABILITIES))
    frame, week_s = _frame(network, outcomes.origin), Clock(network.zone).week_s(outcomes.depart_s)
    rows, drive_s = np.empty((len(week_s), ROW_SIZE)), outcomes.summary["drive_s"]
    describe_all(rows, frame, outcomes.summary, outcomes.origin, outcomes.target, week_s)
    features, keys = rows[:, :FEATURE_COUNT].copy(), rows[:, FEATURE_COUNT:].astype(np.int64)
    log_ratio = np.log(outcomes.duration_s / drive_s)
    residual = log_ratio - (middle := float(np.median(log_ratio)))

    day = np.asarray(day_of(week_s, outcomes.depart_s), np.int64)  # pyright: ignore[reportArgumentType]
    levels, realised = _fit_day_levels(network.zone, day, residual)
    calendar = np.arange(levels.days[0], levels.days[-1] + 366 * YEARS_AHEAD)
    day_level = levels.expected(calendar).astype(np.float32)
    expected = day_level[(day - calendar[0]).clip(0)]
    calibration = no_calibration()._replace(frame=frame, first_day=calendar[:1], day_level=day_level)
    fold, error = _folds(day), residual - expected
    if not by_route or np.bincount(fold, minlength=_FOLDS).min() < _FEWEST_FOR_TREES / _FOLDS:
        return _centred(calibration, middle, error, np.ones(len(error)))

    effects, features[:, PLACE_EFFECT] = _fit_place_effects(keys, residual - realised, fold)
    features[:, DAY_LEVEL] = realised
    factors = _fit_factor(_Trips(features, residual - realised, drive_s, fold), seed)
    features[:, DAY_LEVEL] = expected  # all that a query will know
    error -= _held_out_sums(factors, features, fold)
    spreads = _fit_spread(_Trips(features, error - np.median(error), drive_s, fold), seed)
    log_factor, log_spread = join_forests(factors, 1 / _FOLDS), join_forests(spreads, 1 / _FOLDS)
    calibration = calibration._replace(place_effects=effects, log_factor=log_factor, log_spread=log_spread)
    return _centred(calibration, middle, error, np.exp(_held_out_sums(spreads, features, fold)))


def _centred(calibration: Calibration, middle: float, error: np.ndarray, spread: np.ndarray) -> Calibration:
    """Add the constant with which half of the held-out trips are late, and the quantiles of their errors."""
    shift = np.median(error)
    errors = np.r_[(error - shift) / spread, _USUAL_ERRORS / np.median(spread)]
    quantiles = np.quantile(errors, PROBABILITIES.clip(0.002, 0.998))
    log_factor = join_forests([constant_forest(float(middle + shift)), calibration.log_factor], 1.0)
    return calibration._replace(log_factor=log_factor, quantiles=quantiles - np.median(quantiles))


def _folds(day: np.ndarray) -> np.ndarray:
    """Whole days are held out where there are enough, since the trips of one day err together."""
    days, rank = np.unique(day, return_inverse=True)
    return (days[0] + rank if len(days) >= 3 * _FOLDS else np.arange(len(day))) % _FOLDS


def _frame(network: RoadNetwork, origins: np.ndarray) -> np.ndarray:
    lat, lon, angle = np.median(origins["lat"]), np.median(origins["lon"]), grid_angle(network)
    return np.array([lat, lon, np.cos(angle), np.sin(angle), DEGREE_M * np.cos(np.radians(lat))])


def _tamed(residual: np.ndarray, width: float) -> np.ndarray:
    """Residuals cut off at so many robust standard deviations: least squares on them finds about a median."""
    limit = width * 1.48 * np.median(np.abs(residual))
    return residual.clip(-limit, limit)


def _fit_day_levels(zone: str, day: np.ndarray, residual: np.ndarray) -> tuple[DayLevels, np.ndarray]:
    """The process, and for each trip the level of its day as the other trips show it."""
    tame, group = _tamed(residual, 2.5), np.arange(len(day)) // _FOLDS % _FOLDS
    tame -= tame.mean()
    levels, realised = DayLevels(zone, day, tame), np.empty(len(day), np.float32)
    for each in np.unique(group):
        held = group == each
        realised[held] = levels.realised(day[held], day[~held], tame[~held])
    return levels, realised


def _fit_place_effects(
    keys: np.ndarray, residual: np.ndarray, fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A table of effects by ridge regression, and each trip's sum by the fit that left out its fold."""
    size = 1 << min((8 * len(keys)).bit_length(), 19)
    starts = np.arange(0, keys.size + 1, keys.shape[1])
    design = csr_array((np.ones(keys.size, np.float32), keys.ravel() % size, starts), (len(keys), size))
    tame = _tamed(residual, 1.5).astype(np.float32)
    effects, sums = np.zeros(size, np.float32), np.empty(len(keys), np.float32)
    for each in range(_FOLDS):
        held = fold == each
        fitted = lsqr(design[~held], tame[~held] - tame.mean(), damp=_PLACE_TRIPS**0.5, iter_lim=15)[0]
        effects += fitted / _FOLDS
        sums[held] = design[held] @ fitted
    return effects, sums


def _fit_factor(trips: _Trips, seed: int) -> list[Forest]:
    """A forest without each fold, grown a stage at a time while the held-out absolute error falls."""
    rate = 0.17 * min(len(trips.fold) / 100_000, 1) ** 0.3
    sums = np.zeros((_FOLDS, len(trips.fold)))

    def grow(stage: int, fold: int) -> tuple[Forest, np.ndarray]:
        random, seen = np.random.default_rng([seed, stage, fold]), np.flatnonzero(trips.fold != fold)
        seen = np.sort(random.permutation(seen)[:_MOST_FOR_A_STAGE])
        forest = boost(
            trips.features[seen],
            _tamed((trips.residual - sums[fold])[seen], 1.5),
            learning_rate=rate,
            max_iter=_TREES_A_STAGE,
            min_samples_leaf=40,
            max_features=0.3,
            l2_regularization=10.0,
            random_state=random.integers(2**31),
        )
        return forest, sums[fold] + forest_sums(forest, trips.features)

    def held_out_error_s(sums: np.ndarray) -> float:
        predicted = sums[trips.fold, np.arange(len(trips.fold))]
        return float(np.mean(trips.drive_s * np.abs(np.exp(predicted) - np.exp(trips.residual))))

    stages = [[constant_forest(0.0)] * _FOLDS]
    for stage in track(range(_MOST_STAGES), "Calibrating ETAs", _MOST_STAGES):
        forests, grown = zip(*[grow(stage, fold) for fold in range(_FOLDS)], strict=True)
        if held_out_error_s(np.array(grown)) >= held_out_error_s(sums):
            break
        stages.append(list(forests))
        sums = np.array(grown)
    return [join_forests(list(forests), 1.0) for forests in zip(*stages, strict=True)]


def _fit_spread(trips: _Trips, seed: int) -> list[Forest]:
    """A forest without each fold, for the log of the size of a trip's error."""
    size = np.abs(_tamed(trips.residual, 3.0)) + 1e-3

    def grow(fold: int) -> Forest:
        seen = np.flatnonzero(trips.fold != fold)[:_MOST_FOR_A_STAGE]
        leaf, rate = max(150, len(seen) // 200), 0.2 if len(seen) > 3000 else 0.04
        settings = {"learning_rate": rate, "max_iter": 30, "min_samples_leaf": leaf, "max_features": 0.5}
        return boost(trips.features[seen], size[seen], loss="gamma", random_state=seed, **settings)

    return [grow(fold) for fold in range(_FOLDS)]


def _held_out_sums(forests: list[Forest], features: np.ndarray, fold: np.ndarray) -> np.ndarray:
    sums = np.empty(len(fold))
    for each, forest in enumerate(forests):
        sums[fold == each] = forest_sums(forest, features[fold == each])
    return sums
