"""Out-of-fold outcomes: each sampled trip, planned and timed by costs that were learned without it."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...data.progress import track
from ...models.calibrator import Outcomes
from ...models.observations import Observations
from ...models.regressor import RoadCostRegressor
from ...models.rows import take_rows
from ...routing.lines import path_ends
from ...routing.summary import SUMMARY
from ..loader import predict_costs
from .fleet import Fleet
from .placing import draw_from
from .planning import Crew, in_parts, summarise

_FOLDS = 5
_LARGE_MAP_EDGES = 300_000


def cross_validate(
    fleet: Fleet, crew: Crew, observations: Observations, regressor: Any
) -> tuple[Outcomes, Outcomes]:
    """The outcomes of planned routes, and those of driven paths. Where there is none, the cost is NaN.

    No fold is over a fifth of all the trips, so a sample that is a small share of them needs fewer folds.
    """
    trips, network = fleet.sample, crew.graph.network
    count = math.ceil(_FOLDS * fleet.sample_share)

    def fold_of(draw: np.ndarray) -> np.ndarray:
        return np.floor(draw / fleet.sample_share * count)

    def fit_without(fold: float) -> Any:
        others = observations.where(lambda legs: fold_of(legs.draw) != fold)
        if not others:
            return None
        unfitted: Any = clone(regressor, safe=False)
        unfitted.fit(others)
        return unfitted

    def summarise_with(fitted: Any, held: np.ndarray) -> None:
        costs, _ = predict_costs(network, fitted)
        parts = crew.run_with(costs, summarise, in_parts(network, take_rows(trips, held)), held.sum())
        planned[held], driven[held] = map(np.concatenate, zip(*parts, strict=True))

    planned, driven = np.full((2, len(trips.draw)), np.nan, SUMMARY)
    folds = np.unique(fold_of(trips.draw)).tolist()
    # Only our own regressor is known to be safe in threads, and a large map has no room for several fits.
    together = isinstance(regressor, RoadCostRegressor) and network.edge_count < _LARGE_MAP_EDGES
    fits = crew.workers.run_here(fit_without, folds) if together else map(fit_without, folds)
    for fold, fitted in track(zip(folds, fits, strict=True), "Planning held-out trips", len(folds)):
        if fitted is not None:
            summarise_with(fitted, fold_of(trips.draw) == fold)

    times, on_path = (trips.depart_s, trips.duration_s), path_ends(network.shapes, trips.driven)
    recent = draw_from(trips.draw) < fleet.recency(trips.depart_s)  # a trip's weight is its chance to stay
    return (
        take_rows(Outcomes(planned, trips.origin, trips.target, *times), recent),
        take_rows(Outcomes(driven, *on_path, *times), recent),
    )
