"""Fitting a calibration on trips whose costs came from a model that had not seen them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ...data.calendars import Calendar
from ...data.clock import HOUR_S, Clock
from ...data.threads import map_threads
from ...routing.costs.profiles import nearest_knot
from ..baselines import best_factor
from ..rows import take_rows
from .boosting import boost
from .covariates import adjust, new_covariate
from .days import YEARS_AHEAD, DayLevels, by_date
from .features import (
    DAY_LEVEL,
    FEATURES,
    HOUR,
    LEARNED,
    OF_CLOCK,
    OF_END_ROADS,
    OF_ENDS,
    OF_PATH,
    ROAD_VARIANCE,
    STRAIGHT_M,
    TYPICAL,
    WEEKDAY,
    Viewpoint,
    clock_features,
    day_of,
)
from .pace import FEWEST_FOR_TREES, FOLDS, Examples, fit_pace
from .predict import PROBABILITIES, Adjustment, Calibration, no_calibration, thin_data_variance
from .ridge import fit_covariates, tamed
from .sums import day_correlation
from .trees import Forest, constant_forest, forest_sums, join_forests

ROUTE_FEATURES = (*LEARNED, *OF_ENDS, *OF_END_ROADS, *TYPICAL)  # the same for any route between two ends
PATH_FEATURES = (*ROUTE_FEATURES, *OF_PATH)

_SPREAD_TREES = 30
_USUAL_ERRORS = 0.3 * ndtri(np.linspace(0.05, 0.95, 10))  # what intervals rest on until trips outnumber them


class Outcomes(NamedTuple):
    """Trips as a query would see them, and how long they took."""

    rows: np.ndarray  # described
    summary: np.ndarray  # SUMMARY
    depart_s: np.ndarray
    duration_s: np.ndarray
    trip: np.ndarray  # its place in the sample


class HeldOut(NamedTuple):
    """How trips fared under costs and a calibration that had not seen them."""

    trips: int
    mae_s: float
    coverage: float
    scaled_limits_mae_s: float  # of the same routes at the speed limits, times the best single factor
    day_correlation: float  # between the errors of two trips of one day


class Calibrator:
    """Learns from planned trips what all kinds share: the dates' levels and the user's features."""

    def __init__(
        self,
        zone: str,
        calendar: Calendar,
        view: Viewpoint,
        planned: Outcomes,
        columns: Mapping[str, np.ndarray],
        seed: int,
        jobs: int = 1,
    ) -> None:
        self._jobs = jobs
        self._clock, self._survey, self._columns, self._seed = Clock(zone), view.survey, columns, seed
        self._blank = no_calibration()._replace(frame=view.frame)
        self._blank.terms["knot_s"] = HOUR_S
        self.covariates = [new_covariate(name, text) for name, text in columns.items()]
        self._levels: DayLevels | None = None
        self._seen_trip = planned.trip
        if not len(planned.trip):
            return
        # Rain makes some days slow, and a season may go with a feature. So the two are fitted in turns.
        log_ratio, day = np.log(planned.duration_s / planned.summary["drive_s"]), self._days(planned)
        hour, typical_s = self._hours(planned), planned.rows[:, FEATURES.index("typical_s")]
        log_slowdown = np.log((planned.summary["drive_s"] + 1) / (typical_s + 1)).clip(-1, 1)
        foreseen, own = np.zeros(len(day)), {name: text[planned.trip] for name, text in columns.items()}
        for _ in range(2 if columns else 1):
            self.covariates = fit_covariates(self.covariates, own, log_ratio - foreseen)
            residual = log_ratio - self._adjustment(planned).log_factor
            residual = tamed(residual - np.median(residual), 2.5)
            self._seen, share = by_date(day, residual, hour, log_slowdown)
            self._levels = DayLevels(calendar, self._seen)
            days = np.arange(self._levels.days[0], self._levels.days[-1] + 366 * YEARS_AHEAD)
            day_level = self._levels.expected(days).astype(np.float32)
            self._blank = self._blank._replace(first_day=days[:1], day_level=day_level, hour_share=share)
            foreseen = self._foreseen(planned)

    def fit(
        self, outcomes: Outcomes, features: Sequence[str], start_share: float
    ) -> tuple[Calibration, HeldOut | None]:
        """`start_share` is the part of the two ends' delay that belongs to the start."""
        if not len(outcomes.trip):
            return _with_interval(self._blank, np.zeros(0), np.zeros(0)), None
        examples = self._examples(outcomes)
        calibration, held_out_s = fit_pace(
            self._blank, examples, features, start_share, self._seed, self._jobs
        )
        # A query will not know how its day turns out, so the errors count only the level that was foreseen.
        unforeseen = examples.rows[:, DAY_LEVEL] - self._foreseen(outcomes)
        error, odd = np.log(examples.duration_s / held_out_s) + unforeseen, examples.fold % 2 == 1
        calibration, spread = self._fit_spread(calibration, outcomes, examples, error, features)
        held_out = _held_out(outcomes, error, error / spread, odd, self._days(outcomes))
        return _with_interval(calibration, error, spread), held_out

    def _fit_spread(
        self,
        calibration: Calibration,
        outcomes: Outcomes,
        examples: Examples,
        error: np.ndarray,
        features: Sequence[str],
    ) -> tuple[Calibration, np.ndarray]:
        """Add trees for the size of an error, and the range of what was seen. Returns held-out sizes too."""
        rows, adjustment, terms = examples.rows, self._adjustment(outcomes), calibration.terms.copy()
        terms["shortest_m"], terms["longest_m"] = np.quantile(rows[:, STRAIGHT_M], [0.002, 0.998])
        hour = self._hours(outcomes)
        thin = thin_data_variance(terms, rows[:, ROAD_VARIANCE], rows[:, STRAIGHT_M])
        terms["seen_variance"] = np.mean(thin + self._survey.hour_variance[hour] + adjustment.variance)
        calibration, spread = calibration._replace(terms=terms), np.exp(adjustment.log_spread)
        if len(rows) < FEWEST_FOR_TREES:
            return calibration, spread

        size = np.abs(tamed((error - np.median(error)) / spread, 3.0)) + 1e-3
        names = [name for name in (*OF_CLOCK[:2], *(features or TYPICAL[:1])) if name not in LEARNED]

        def grow(seen: np.ndarray | slice) -> Forest:
            count = len(size[seen])
            settings = {
                "learning_rate": 0.2 if count > 2000 else 0.05,
                "min_samples_leaf": max(100, count // 200),
            }
            settings |= {"max_iter": _SPREAD_TREES, "max_features": 0.5, "random_state": self._seed}
            return boost(
                rows[seen], list(map(FEATURES.index, names)), size[seen], None, loss="gamma", **settings
            )

        odd = examples.fold % 2 == 1
        by_all, by_even, by_odd = map_threads(grow, [slice(None), ~odd, odd], self._jobs)
        for half, forest in ((odd, by_even), (~odd, by_odd)):
            spread[half] *= np.exp(forest_sums(forest, rows[half]))
        return calibration._replace(log_spread=by_all), spread

    def _examples(self, outcomes: Outcomes) -> Examples:
        rows, day = outcomes.rows, self._days(outcomes)
        rows[:, HOUR], rows[:, WEEKDAY] = clock_features(self._clock.week_s(outcomes.depart_s))
        rows[:, DAY_LEVEL] = 0.0
        if self._levels:  # the level of each trip's day, as other trips show it
            share = self._blank.hour_share[self._hours(outcomes)]
            for group in range(4):
                held, others = outcomes.trip % 4 == group, take_rows(self._seen, self._seen_trip % 4 != group)
                if held.any():
                    realised = self._levels.realised(day[held], others)
                    rows[held, DAY_LEVEL] = (realised * share[held]).astype(np.float32)
        drive_s = outcomes.summary["drive_s"] * np.exp(rows[:, DAY_LEVEL])
        duration_s = outcomes.duration_s / np.exp(self._adjustment(outcomes).log_factor)
        return Examples(rows, drive_s, duration_s, _folds(day, outcomes.trip))

    def _foreseen(self, outcomes: Outcomes) -> np.ndarray:
        level = self._blank.day_level.take(self._days(outcomes) - self._blank.first_day, mode="clip")
        return level * self._blank.hour_share[self._hours(outcomes)]

    def _adjustment(self, outcomes: Outcomes) -> Adjustment:
        own = {name: text[outcomes.trip] for name, text in self._columns.items()}
        return adjust(self.covariates, own, len(outcomes.trip))[0]

    def _hours(self, outcomes: Outcomes) -> np.ndarray:
        return nearest_knot(self._clock.week_s(outcomes.depart_s))

    def _days(self, outcomes: Outcomes) -> np.ndarray:
        return day_of(*self._clock.instants(outcomes.depart_s)).astype(np.int64)


def _folds(day: np.ndarray, trip: np.ndarray) -> np.ndarray:
    """Whole days are held out where there are enough of a size, since the trips of one day err together."""
    _, rank, counts = np.unique(day, return_inverse=True, return_counts=True)
    by_day = len(counts) >= 3 * FOLDS and counts.max() < len(day) / 4
    return (rank if by_day else np.unique(trip, return_inverse=True)[1]) % FOLDS


def _with_interval(calibration: Calibration, error: np.ndarray, spread: np.ndarray) -> Calibration:
    """Add the quantiles of held-out errors, in units that make a spread a standard deviation."""
    errors = np.r_[
        (error - np.median(error) if len(error) else error) / spread,
        _USUAL_ERRORS / (np.median(spread) if len(spread) else 1.0),
    ]
    quantiles = np.quantile(errors, PROBABILITIES.clip(0.002, 0.998))
    unit = (quantiles[90] - quantiles[10]) / (2 * ndtri(0.9)) + 1e-6
    log_spread = join_forests([constant_forest(np.log(unit)), calibration.log_spread])
    return calibration._replace(log_spread=log_spread, quantiles=(quantiles - np.median(quantiles)) / unit)


def _held_out(
    outcomes: Outcomes, error: np.ndarray, standardised: np.ndarray, odd: np.ndarray, day: np.ndarray
) -> HeldOut | None:
    """Each half's interval comes from the other half's errors."""
    if odd.all() or not odd.any():
        return None
    inside = 0
    for half in (odd, ~odd):
        low, high = np.quantile(standardised[~half], [0.1, 0.9])
        inside += np.count_nonzero((low <= standardised[half]) & (standardised[half] <= high))
    duration_s, free_flow_s = outcomes.duration_s, outcomes.summary["free_flow_s"]
    scaled_s = free_flow_s * best_factor(free_flow_s, duration_s)
    return HeldOut(
        len(odd),
        _mae_s(duration_s, error),
        float(inside / len(odd)),
        float(abs(scaled_s - duration_s).mean()),
        day_correlation(standardised, day),
    )


def _mae_s(duration_s: np.ndarray, error: np.ndarray) -> float:
    return float(np.mean(duration_s * abs(np.exp(-error) - 1)))
