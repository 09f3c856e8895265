"""Fitting a calibration on trips whose costs came from a model that had not seen them."""

from typing import NamedTuple

import numpy as np

from ..data.clock import Clock
from ..data.geometry import DEGREE_M
from ..data.network import RoadNetwork
from .boosting import boost
from .calibration import Calibration, no_calibration
from .effects import grid_angle
from .features import FEATURE_COUNT, describe_all
from .rows import take_rows
from .trees import constant_forest, forest_sums


class Outcomes(NamedTuple):
    """Trips as a query would see them, and how long they took."""

    summary: np.ndarray  # SUMMARY
    origin: np.ndarray  # POSITION
    target: np.ndarray  # POSITION
    depart_s: np.ndarray
    duration_s: np.ndarray
    weight: np.ndarray


def fit_calibration(network: RoadNetwork, outcomes: Outcomes, *, seed: int) -> Calibration:
    outcomes = take_rows(outcomes, outcomes.summary["drive_s"] > 0)
    if len(outcomes.depart_s) < 5:
        return no_calibration()
    lat, lon, angle = (
        np.median(outcomes.origin["lat"]),
        np.median(outcomes.origin["lon"]),
        grid_angle(network),
    )
    frame = np.array([lat, lon, np.cos(angle), np.sin(angle), DEGREE_M * np.cos(np.radians(lat))])
    features = np.empty((len(outcomes.depart_s), FEATURE_COUNT))
    describe_all(features, frame, *outcomes[:3], Clock(network.zone).week_s(outcomes.depart_s))
    residual = np.log(outcomes.duration_s / outcomes.summary["drive_s"])
    forest = boost(
        features, residual, None, loss="absolute_error", min_samples_leaf=200, max_iter=60, random_state=seed
    )
    quantiles = np.quantile(residual - forest_sums(forest, features), np.linspace(0, 1, 101))
    return Calibration(frame, forest, constant_forest(0.0), quantiles)
