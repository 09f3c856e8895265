"""Using a stock scikit-learn regressor as the model of road costs."""

from __future__ import annotations

import inspect
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from ...data.clock import DAY_S, HOUR_S
from ..observations import Observations, share_out

_PLAIN_COLUMNS = ["speed_limit_kph", "lanes", "signals", "oneway", "roundabout", "lat", "lon"]
_PACE_RANGE = 0.1, 30.0  # of a time over the time at the speed limit


class SklearnRegressor(BaseEstimator):
    """Adapts any regressor with `fit(X, y)` and `predict(X)`.

    It learns the log of an edge's time over its time at the speed limit, from the road's attributes, its
    place and the clock, on a sample of at most `max_rows` traversals. Only whole legs are timed, so it is
    fitted `rounds` times, and each round shares out the legs' times by what the last one predicts.
    """

    def __init__(self, estimator: Any, *, rounds: int = 3, max_rows: int = 300_000, seed: int = 0) -> None:
        self.estimator = estimator
        self.rounds = rounds
        self.max_rows = max_rows
        self.seed = seed

    def fit(self, observations: Observations) -> Self:
        roads, legs = observations.network.edge_table(), observations.sample(self.max_rows)
        passed = roads.iloc[legs.paths.edges]
        expected_s = passed["free_flow_s"].to_numpy()
        for _ in range(self.rounds):
            self._fit_once(roads, share_out(legs, expected_s))
            expected_s = self.predict(passed, legs.week_s[legs.paths.owners()])
        return self

    def predict(self, edges: pd.DataFrame, week_s: np.ndarray | float) -> np.ndarray:
        """Seconds to drive each row of `RoadNetwork.edge_table()`, entered that long after Monday 00:00."""
        check_is_fitted(self)
        log_pace = np.ravel(self.estimator_.predict(self._features(edges, week_s)))
        return edges["free_flow_s"].to_numpy() * np.exp(log_pace.clip(*np.log(_PACE_RANGE)))

    def _fit_once(self, roads: pd.DataFrame, traversals: pd.DataFrame) -> None:
        # A weight is a row's chance to be used: not every regressor takes weights, and some are slow with
        # them.
        weight, random = traversals["weight"].to_numpy(), np.random.default_rng(self.seed)
        traversals = traversals.loc[random.random(len(weight)) * weight.max() < weight]
        edges = roads.iloc[traversals["edge"]]
        pace = (traversals["seconds"].to_numpy() / edges["free_flow_s"].to_numpy()).clip(*_PACE_RANGE)
        plain = roads[_PLAIN_COLUMNS].to_numpy(float)
        self.centre_, self.span_ = plain.mean(axis=0), plain.std(axis=0) + 1e-9
        estimator: Any = clone(self.estimator)
        unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, self.seed))
        estimator.fit(self._features(edges, traversals["week_s"].to_numpy()), np.log(pace))
        self.estimator_ = estimator

    def _features(self, edges: pd.DataFrame, week_s: np.ndarray | float) -> np.ndarray:
        """Numbers of about unit size with none missing, which suits any kind of regressor."""
        week_s = np.broadcast_to(week_s, len(edges))
        bearing, clock = np.radians(edges["bearing_deg"]), 2 * np.pi * week_s / DAY_S
        columns = [
            (edges[_PLAIN_COLUMNS].to_numpy(float) - self.centre_) / self.span_,
            edges["road_class"].cat.codes / 4,
            np.log(edges["length_m"] / 100),
            *(wave(angle) for angle in (bearing, clock, 2 * clock) for wave in (np.sin, np.cos)),
            week_s % DAY_S / (12 * HOUR_S),
            week_s // DAY_S % 7 >= 5,
        ]
        return np.column_stack(columns)


def is_stock_regressor(regressor: Any) -> bool:
    """Whether it predicts from a matrix `X`, as scikit-learn's do, and not from edges and times."""
    parameters = inspect.signature(regressor.predict).parameters
    return "X" in parameters and "week_s" not in parameters
