"""Out-of-fold outcomes: each sampled trip, planned and timed by costs that were learned without it."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...data.network import RoadNetwork
from ...data.progress import track
from ...data.threads import map_threads
from ...models.costs.regressor import RoadCostRegressor
from ...models.costs.tabulate import predict_costs
from ...models.eta.features import ROW_SIZE, Viewpoint, describe_all
from ...models.eta.fit import Outcomes
from ...models.observations import Observations
from ...models.rows import join_rows, take_rows
from ...routing.search.labels import mean_metric
from ...routing.summary import SUMMARY
from .placing import PlacedTrips, row_hashes
from .planning import RoutingPool, Timed, in_parts, summarise
from .store import TripStore

_FOLDS = 5
_LARGE_MAP_EDGES = 300_000
_NO_OUTCOMES = Outcomes(
    np.zeros((0, ROW_SIZE)), np.zeros(0, SUMMARY), np.zeros(0), np.zeros(0), np.zeros(0, int)
)


def fitting_jobs(network: RoadNetwork, jobs: int) -> int:
    """A large map has no room for several fits at once."""
    return jobs if network.edge_count < _LARGE_MAP_EDGES else 1


def cross_validate(
    store: TripStore, pool: RoutingPool, observations: Observations, regressor: Any, view: Viewpoint
) -> list[Outcomes]:
    """The outcomes of planned routes, of those from moving vehicles, and of driven paths.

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

    def outcomes_under(fitted: Any, held: np.ndarray) -> list[Outcomes]:
        costs, _ = predict_costs(network, fitted)
        # Each trip is described as a stranger would be: by the fold's costs, and not counting itself.
        survey = view.survey._replace(
            metric=mean_metric(pool.graph, costs), trips=(view.survey.trips - 1).clip(0)
        )
        parts = pool.run_with(costs, summarise, in_parts(network, take_rows(trips, held)), held.sum())
        return [
            _described(view._replace(survey=survey), join_rows(kind), trips)
            for kind in zip(*parts, strict=True)
        ]

    recent = row_hashes(trips.trip_hash) < store.recency(
        trips.depart_s
    )  # a trip's weight is its chance to stay
    by_fold = [[_NO_OUTCOMES] * 3]
    folds = np.unique(fold_of(trips.trip_hash)).tolist()
    # Only our own regressor is known to be safe in threads.
    jobs = fitting_jobs(network, pool.workers.jobs) if isinstance(regressor, RoadCostRegressor) else 1
    fits = map(fit_without, folds) if jobs == 1 else map_threads(fit_without, folds, jobs)
    for fold, fitted in track(zip(folds, fits, strict=True), "Planning held-out trips", len(folds)):
        if fitted is not None:
            by_fold.append(outcomes_under(fitted, recent & (fold_of(trips.trip_hash) == fold)))
    return [join_rows(kind) for kind in zip(*by_fold, strict=True)]


def _described(view: Viewpoint, timed: Timed, sample: PlacedTrips) -> Outcomes:
    rows = describe_all(view, timed.summary, timed.origin, timed.target)
    return Outcomes(
        rows,
        timed.summary,
        timed.depart_s,
        timed.duration_s,
        np.searchsorted(sample.trip_hash, timed.trip_hash),
    )
