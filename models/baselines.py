"""What a fleet would fit without learning any road: the ETA models that ours has to beat."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from ..data.clock import DAY_S, HOUR_S
from ..data.geometry import haversine_m, plane_at, to_metres
from ..data.trips.kinds import Records

_ROUTE_FEATURES = ("free_flow_s", "distance_m", "signals", "crossings", "fast_m", "minor_m")
_MIN_TRIPS_AN_HOUR = 20
_VALIDATION_SHARE = 0.15
_SETTINGS: tuple[dict[str, Any], ...] = (
    {"loss": "squared_error", "max_leaf_nodes": 63, "learning_rate": 0.06, "max_iter": 900},
    {"loss": "absolute_error", "max_leaf_nodes": 63, "learning_rate": 0.1, "max_iter": 500},
    {"loss": "absolute_error", "max_leaf_nodes": 15, "learning_rate": 0.1, "max_iter": 300},
)


def baseline_features(ends: Records, week_s: np.ndarray, summary: np.ndarray) -> pd.DataFrame:
    """What the baselines see of trips, given a SUMMARY of each one's speed-limit route or given path."""
    east, north = to_metres(plane_at(ends.origin_lat, ends.origin_lon), ends.dest_lat, ends.dest_lon)
    columns = {name: getattr(ends, name) for name in ("origin_lat", "origin_lon", "dest_lat", "dest_lon")}
    columns |= {
        "apart_m": haversine_m(*columns.values()),
        "bearing": np.arctan2(east, north),
        "north": north,
        "east": east,
        "origin_sum": ends.origin_lat + ends.origin_lon,  # diagonals, along which trees cannot cut otherwise
        "origin_difference": ends.origin_lat - ends.origin_lon,
        "dest_sum": ends.dest_lat + ends.dest_lon,
        "dest_difference": ends.dest_lat - ends.dest_lon,
        "hour": week_s % DAY_S / HOUR_S,
        "weekday": week_s // DAY_S,
    }
    return pd.DataFrame(columns | {name: summary[name] for name in _ROUTE_FEATURES})


class Scaled:
    """Speed-limit time, times one factor."""

    def fit(self, features: pd.DataFrame, duration_s: np.ndarray) -> Self:
        self.factor_ = best_factor(features["free_flow_s"].to_numpy(), duration_s)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return features["free_flow_s"].to_numpy() * self.factor_


class HourScaled:
    """Speed-limit time, times a factor for each hour of working days and for each of weekends."""

    def fit(self, features: pd.DataFrame, duration_s: np.ndarray) -> Self:
        free_flow_s, slots = features["free_flow_s"].to_numpy(), _slots(features)
        self.factors_ = np.full(48, best_factor(free_flow_s, duration_s))
        for slot in np.flatnonzero(np.bincount(slots) >= _MIN_TRIPS_AN_HOUR):
            self.factors_[slot] = best_factor(free_flow_s[slots == slot], duration_s[slots == slot])
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return features["free_flow_s"].to_numpy() * self.factors_[_slots(features)]


class Boosting:
    """Gradient boosting on log duration. Give trips in time order: the last choose its settings."""

    def fit(self, features: pd.DataFrame, duration_s: np.ndarray) -> Self:
        rows, split = features.to_numpy(), int(len(duration_s) * (1 - _VALIDATION_SHARE))
        trials = []
        for settings in _SETTINGS:
            rounds = min(settings["max_iter"], 100 + split // 20)  # few trips are soon learned
            trees = _fit_trees(rows[:split], duration_s[:split], settings | {"max_iter": rounds})
            stages = trees.staged_predict(rows[split:])
            errors_s = [abs(np.exp(stage) - duration_s[split:]).mean() for stage in stages]
            trials.append((min(errors_s), settings | {"max_iter": int(np.argmin(errors_s)) + 1}))
        self.settings_ = min(trials, key=lambda trial: trial[0])[1]
        self.trees_ = _fit_trees(rows, duration_s, self.settings_)
        return self

    def predict(self, features: pd.DataFrame) -> np.ndarray:
        return np.exp(self.trees_.predict(features.to_numpy()))


Baseline = Scaled | HourScaled | Boosting
BASELINES: dict[str, type[Baseline]] = {"scaled": Scaled, "hour_scaled": HourScaled, "boosting": Boosting}


def _fit_trees(
    rows: np.ndarray, duration_s: np.ndarray, settings: dict[str, Any]
) -> HistGradientBoostingRegressor:
    trees = HistGradientBoostingRegressor(**settings | {"early_stopping": False, "random_state": 0})
    with threadpool_limits(1, "openmp"):  # the same trees on any number of cores
        return trees.fit(rows, np.log(duration_s))


def _slots(features: pd.DataFrame) -> np.ndarray:
    return features["hour"].to_numpy().astype(int) + 24 * (features["weekday"].to_numpy() >= 5)


def best_factor(free_flow_s: np.ndarray, duration_s: np.ndarray) -> float:
    """The factor of least absolute error, which is a weighted median of the ratios."""
    return float(np.quantile(duration_s / free_flow_s, 0.5, weights=free_flow_s, method="inverted_cdf"))
