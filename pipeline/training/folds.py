"""Out-of-fold outcomes: each sampled trip, planned and timed by costs that were learned without it."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...data.progress import track
from ...data.threads import map_threads
from ...models.costs.regressor import RoadCostRegressor
from ...models.costs.tabulate import predict_costs
from ...models.eta.fit import Outcomes
from ...models.observations import Observations
from ...models.rows import take_rows
from ...routing.lines import path_ends
from ...routing.summary import SUMMARY
from .placing import row_hashes
from .planning import RoutingPool, in_parts, summarise
from .store import TripStore

_FOLDS = 5
_LARGE_MAP_EDGES = 300_000


def cross_validate(
    store: TripStore, pool: RoutingPool, observations: Observations, regressor: Any
) -> tuple[Outcomes, Outcomes]:
    """The outcomes of planned routes, and those of driven paths. Where there is none, the cost is NaN.

    No fold is over a fifth of all the trips, so a sample that is a small share of them needs fewer folds.
    """
    trips, network = store.sample, pool.graph.network
    count = math.ceil(_FOLDS * store.sample_share)

    def fold_of(trip_hash: np.ndarray) -> np.ndarray:
        return np.floor(trip_hash / store.sample_share * count)

    def fit_without(fold: float) -> Any:
        others = observations.where(lambda legs: fold_of(legs.draw) != fold)
        if not others:
            return None
        unfitted: Any = clone(regressor, safe=False)
        unfitted.fit(others)
        return unfitted

    def summarise_with(fitted: Any, held: np.ndarray) -> None:
        costs, _ = predict_costs(network, fitted)
        parts = pool.run_with(costs, summarise, in_parts(network, take_rows(trips, held)), held.sum())
        planned[held], driven[held] = map(np.concatenate, zip(*parts, strict=True))

    planned, driven = np.full((2, len(trips.trip_hash)), np.nan, SUMMARY)
    folds = np.unique(fold_of(trips.trip_hash)).tolist()
    # Only our own regressor is known to be safe in threads, and a large map has no room for several fits.
    together = isinstance(regressor, RoadCostRegressor) and network.edge_count < _LARGE_MAP_EDGES
    fits = map_threads(fit_without, folds, pool.workers.jobs) if together else map(fit_without, folds)
    for fold, fitted in track(zip(folds, fits, strict=True), "Planning held-out trips", len(folds)):
        if fitted is not None:
            summarise_with(fitted, fold_of(trips.trip_hash) == fold)

    times, on_path = (trips.depart_s, trips.duration_s), path_ends(network.shapes, trips.driven)
    recent = row_hashes(trips.trip_hash) < store.recency(
        trips.depart_s
    )  # a trip's weight is its chance to stay
    return (
        take_rows(Outcomes(planned, trips.origin, trips.target, *times), recent),
        take_rows(Outcomes(driven, *on_path, *times), recent),
    )
