"""Fitting the ETA itself: the delays at the ends, and the pace by place and by hour.

The aim is the median of a trip's duration, which makes the absolute error least.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.sparse import hstack

from ...data.threads import map_threads
from .boosting import boost
from .features import FEATURES, FIRST_KEY, LEARNED, OF_CLOCK, OF_ENDS, PLACE_EFFECT, STRAIGHT_M, TYPICAL
from .places import END_FAMILIES
from .predict import FULL_DELAY_M, Calibration
from .ridge import hashed, ridge, tamed
from .trees import Forest, constant_forest, forest_sums, join_forests

FOLDS, FEWEST_FOR_TREES = 4, 300
_PLACE_SD, _PLACE_DELAY_SD_S = 0.03, 5.0  # of one family's effect
_DELAY_TRIPS, _PACE_TRIPS = 50, 8  # the usual delay, and a pace other than 1, are half believed after so many
_STEADY_STAGES, _CLOCK_STAGES, _TREES_A_STAGE, _MOST_A_STAGE = 3, 1, 32, 60_000
_RATE = 0.2  # for 100,000 trips or more; fewer are learned more gently
_MOST_TRUST = 1.5
_WITH_THE_CLOCK = (*OF_CLOCK, *LEARNED, *OF_ENDS[1:7], *TYPICAL[:2])


class Examples(NamedTuple):
    """Trips to learn from. The date's level and the user's features are taken out of their times already."""

    rows: np.ndarray
    drive_s: np.ndarray
    duration_s: np.ndarray
    fold: np.ndarray  # below FOLDS; a day's trips share one if there are enough days


def fit_pace(
    blank: Calibration, trips: Examples, features: Sequence[str], start_share: float, seed: int, jobs: int
) -> tuple[Calibration, np.ndarray]:
    """Fill in a calibration's delays and paces. Also returns each trip's ETA by a fit that left it out.

    With no features or few trips, or where trees do not help, one pace and one delay serve all.
    """
    share = np.minimum(trips.rows[:, STRAIGHT_M] / FULL_DELAY_M, 1.0)
    pace, delay_s = _fit_line(trips.drive_s, share, trips.duration_s)
    terms = blank.terms.copy()
    terms["start_s"], terms["end_s"], terms["place_weight"] = (
        start_share * delay_s,
        (1 - start_share) * delay_s,
        1,
    )
    plain, plain_s = (
        blank._replace(terms=terms, steady_pace=constant_forest(np.log(pace))),
        pace * trips.drive_s + share * delay_s,
    )
    if not features or np.bincount(trips.fold, minlength=FOLDS).min() < FEWEST_FOR_TREES / FOLDS:
        return plain, plain_s

    may_start = start_share > 0
    effects, delays_s, (place_effect, start_s, end_s) = _fit_places(trips, plain_s, may_start, jobs)
    trips.rows[:, PLACE_EFFECT] = place_effect.astype(np.float32)
    ends_s = share * (may_start * (terms["start_s"] + start_s).clip(0) + (terms["end_s"] + end_s).clip(0))
    driving_s = pace * trips.drive_s * np.exp(place_effect)
    stages, held_out_s = [features] * _STEADY_STAGES + [_WITH_THE_CLOCK] * _CLOCK_STAGES, np.empty(len(share))
    steady, by_clock = [], []
    grow = partial(_grow, trips, stages, driving_s, ends_s, seed)
    for fold, (forests, expected_s) in enumerate(map_threads(grow, range(FOLDS), jobs)):
        steady, by_clock = steady + forests[:_STEADY_STAGES], by_clock + forests[_STEADY_STAGES:]
        held_out_s[trips.fold == fold] = expected_s[trips.fold == fold]
    if abs(held_out_s - trips.duration_s).mean() >= abs(plain_s - trips.duration_s).mean():
        return plain, plain_s
    return plain._replace(
        place_effects=effects,
        place_delays_s=delays_s,
        steady_pace=join_forests([plain.steady_pace, join_forests(steady, 1 / FOLDS)]),
        clock_pace=join_forests(by_clock, 1 / FOLDS),
    ), held_out_s


def _grow(
    trips: Examples,
    stages: list[Sequence[str]],
    driving_s: np.ndarray,
    ends_s: np.ndarray,
    seed: int,
    fold: int,
) -> tuple[list[Forest], np.ndarray]:
    """A forest for each stage's features, blind to one fold; and every trip's ETA after the last."""
    forests, random = [], np.random.default_rng([seed, fold])
    for names in stages:
        seen = np.sort(random.permutation(np.flatnonzero(trips.fold != fold))[:_MOST_A_STAGE])
        expected_s = (driving_s + ends_s)[seen]
        driven = driving_s[seen] / expected_s  # how much of a change in the log pace reaches the log ETA
        forests.append(
            boost(
                trips.rows[seen],
                [FEATURES.index(name) for name in names],
                tamed(np.log(trips.duration_s[seen] / expected_s), 1.3) / driven.clip(0.3),
                driven**2 * np.sqrt(expected_s / expected_s.mean()),
                learning_rate=_RATE * min(len(trips.fold) / 100_000, 1) ** 0.4,
                max_iter=_TREES_A_STAGE,
                min_samples_leaf=30,
                max_features=0.3,
                l2_regularization=10.0,
                random_state=random.integers(2**31),
            )
        )
        driving_s = driving_s * np.exp(forest_sums(forests[-1], trips.rows))
    return forests, driving_s + ends_s


def _fit_line(drive_s: np.ndarray, share: np.ndarray, duration_s: np.ndarray) -> tuple[float, float]:
    """One pace and one delay, of least absolute error. Long trips count less, since they scatter more."""

    def pace_with(delay_s: float) -> float:
        return float(np.median((duration_s - share * delay_s) / drive_s))

    def error(line: np.ndarray) -> float:
        return np.mean(
            abs(line[0] * drive_s + line[1] * usual_s * share - duration_s) / np.sqrt(drive_s + 30)
        )

    usual_s = np.median(duration_s)
    best = minimize(error, [pace_with(0), 0.05], method="Nelder-Mead", bounds=[(0, None), (0, 0.5)]).x
    delay_s = float(best[1] * usual_s * len(share) / (len(share) + _DELAY_TRIPS))
    return pace_with(delay_s) ** (len(share) / (len(share) + _PACE_TRIPS)), delay_s


def _fit_places(
    trips: Examples, expected_s: np.ndarray, may_start: bool, jobs: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tables of log paces and of delays; and each trip's pace and two delays, by the fit without its fold."""
    keys, size = trips.rows[:, FIRST_KEY:].astype(np.int64), 1 << min((8 * len(expected_s)).bit_length(), 19)
    starts, ends = keys[:, :END_FAMILIES] % size, keys[:, END_FAMILIES : 2 * END_FAMILIES] % size
    paces = hashed(keys, size, np.full(len(keys), _PLACE_SD))
    delays = hashed(
        np.hstack([starts, ends]) if may_start else ends, size, _PLACE_DELAY_SD_S / expected_s.clip(30)
    )
    design: Any = hstack([paces, delays], "csr")
    residual = np.log(trips.duration_s / expected_s)
    tables, own = np.zeros((2, size)), np.zeros((3, len(keys)))
    folds = [trips.fold == each for each in range(FOLDS)]
    fits = map_threads(lambda held: ridge(design[~held], residual[~held]).reshape(2, size), folds, jobs)
    for held, fitted in zip(folds, fits, strict=True):
        effects, delays_s = _PLACE_SD * fitted[0], _PLACE_DELAY_SD_S * fitted[1]
        tables += np.array([effects, delays_s]) / FOLDS
        own[:, held] = [
            effects[keys[held] % size].sum(1),
            delays_s[starts[held]].sum(1),
            delays_s[ends[held]].sum(1),
        ]
    # Places matter more to some fleets than to others. Each table is believed as far as it held for unseen
    # trips.
    foreseen = np.column_stack([own[0], (may_start * own[1] + own[2]) / expected_s.clip(30)])
    left = tamed(residual - np.median(residual), 1.5)
    trust = nnls(foreseen - foreseen.mean(axis=0), left - left.mean())[0].clip(max=_MOST_TRUST)
    effects, delays_s = (trust[:, None] * tables).astype(np.float32)
    return effects, delays_s, trust[[0, 1, 1], None] * own
