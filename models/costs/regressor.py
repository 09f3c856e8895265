"""The default model of road costs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ...data.errors import InputError
from ...data.threads import map_threads
from ..observations import Legs, Observations
from .curves import curves_at
from .descent import Descent

if TYPE_CHECKING:
    import pandas as pd

_VALIDATION_SHARE, _FEWEST_TO_VALIDATE = 0.15, 300


class RoadCostRegressor(BaseEstimator):
    """Learns each road's time at each moment of the week from the durations of whole legs.

        cost(edge, t) = least(edge) + exp(Σ_k loading_k(edge) · curve_k(t))

    The weekly curves are shared. An edge's loadings are sums of effects of its class, its street, its
    surroundings and itself, each shrunk towards zero, so a road that nobody drove is like its neighbours.
    `flexibility` scales how large the effects are expected to be: less of it shrinks them harder.
    """

    def __init__(self, *, flexibility: float = 1.0) -> None:
        self.flexibility = flexibility

    def fit(self, observations: Observations) -> Self:
        if not 0 < self.flexibility < np.inf:
            raise InputError(f"The flexibility is {self.flexibility}. Give a number above zero.")
        descent = Descent(observations, self.flexibility)
        terms = descent.run()
        self.least_s_, self.loadings_ = descent.least_s, descent.loadings_everywhere()
        self.curves_, self.turn_delays_s_ = terms.curves, terms.turn_s
        self.lengths_m_ = observations.network.edges.length_m  # by which the map is recognised
        return self

    def predict(self, edges: pd.DataFrame, week_s: np.ndarray | float) -> np.ndarray:
        """Seconds to drive each row of `RoadNetwork.edge_table()`, entered that long after Monday 00:00."""
        return self._seconds(self._numbers_of(edges), np.ravel(week_s))

    def predict_week(self, edges: pd.DataFrame) -> np.ndarray:
        """Hour by edge: `predict` at each whole hour of the week, in one go."""
        numbers = self._numbers_of(edges)
        return self.least_s_[numbers] + np.exp(self.curves_.astype(np.float32) @ self.loadings_[numbers].T)

    def _numbers_of(self, edges: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        numbers = edges.index.to_numpy()
        known = numbers[numbers < len(self.lengths_m_)]
        if not np.array_equal(self.lengths_m_.take(known), edges["length_m"]):
            raise InputError("The regressor was fitted on another map. Use the map of its observations.")
        return numbers

    def time_legs(self, legs: Legs) -> np.ndarray:
        """The seconds that each leg is expected to take."""
        paths = legs.paths
        seconds = self._seconds(paths.edges, (legs.week_s + legs.duration_s / 2)[paths.owners()])
        return np.add.reduceat(seconds * paths.shares(), paths.first[:-1]) + legs.turns @ self.turn_delays_s_

    def _seconds(self, edges: np.ndarray, week_s: np.ndarray) -> np.ndarray:
        loadings = self.loadings_.take(edges, axis=0)
        curves = curves_at(self.curves_, week_s[:1] if (week_s == week_s[:1]).all() else week_s)
        log_s = np.einsum("ek,ek->e", loadings, np.broadcast_to(curves.astype(np.float32), loadings.shape))
        return self.least_s_.take(edges) + np.exp(log_s)


def choose_flexibility(observations: Observations, jobs: int = 1) -> float:
    """The flexibility whose fit on the earlier trips of one batch best times the last ones."""
    legs = next(iter(observations))
    trip = legs.trip_numbers()
    starts = np.flatnonzero(np.diff(trip, prepend=-1))
    order = np.lexsort((legs.week_s[starts], legs.day[starts]))
    late = np.isin(trip, order[int(len(order) * (1 - _VALIDATION_SHARE)) :])
    if len(order) * _VALIDATION_SHARE < _FEWEST_TO_VALIDATE:
        return 1.0
    earlier, later = Observations(observations.network, [legs.take(~late)]), legs.take(late)
    actual_s = np.bincount(later.trip_numbers(), later.duration_s)

    def error_s(flexibility: float) -> float:
        fitted = RoadCostRegressor(flexibility=flexibility).fit(earlier)
        expected_s = np.bincount(later.trip_numbers(), fitted.time_legs(later))
        level = np.median(actual_s) / np.median(expected_s)  # which the calibration will set
        return np.abs(level * expected_s - actual_s).mean()

    errors_s = dict(zip((1.0, 0.6), map_threads(error_s, (1.0, 0.6), jobs), strict=True))
    further = 0.35 if errors_s[0.6] < errors_s[1.0] else 1.6
    errors_s[further] = error_s(further)
    return min(errors_s, key=errors_s.__getitem__)
