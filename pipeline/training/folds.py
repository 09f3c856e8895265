"""Out-of-fold outcomes: each sampled trip, planned and timed by costs that were learned without it."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...data.network import RoadNetwork
from ...data.progress import track
from ...data.threads import as_ready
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
_NO_OUTCOMES = 3 * [
    Outcomes(np.zeros((0, ROW_SIZE)), np.zeros(0, SUMMARY), np.zeros(0), np.zeros(0), np.zeros(0, int))
]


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
    recent = row_hashes(trips.trip_hash) < store.recency(trips.depart_s)  # its weight is its chance to stay

    def fold_of(trip_hash: np.ndarray) -> np.ndarray:
        return np.floor(trip_hash / store.sample_share * count)

    def outcomes_of(fold: float) -> list[Outcomes]:
        others = observations.where(lambda legs: fold_of(legs.draw) != fold)
        if not others:
            return _NO_OUTCOMES
        learner: Any = clone(regressor, safe=False)
        learner.fit(others)
        costs, held = predict_costs(network, learner)[0], recent & (fold_of(trips.trip_hash) == fold)
        # Each trip is described as a stranger would be: by the fold's costs, and not counting itself.
        survey = view.survey._replace(
            metric=mean_metric(pool.graph, costs), trips=(view.survey.trips - 1).clip(0)
        )
        parts = pool.run_with(costs, summarise, in_parts(network, take_rows(trips, held)), held.sum())
        return [
            _described(view._replace(survey=survey), join_rows(kind), trips)
            for kind in zip(*parts, strict=True)
        ]

    folds = np.unique(fold_of(trips.trip_hash)).tolist()
    # Only our own regressor is known to be safe in threads.
    jobs = fitting_jobs(network, pool.workers.jobs) if isinstance(regressor, RoadCostRegressor) else 1
    by_fold = [
        _NO_OUTCOMES,
        *track(as_ready(outcomes_of, folds, jobs), "Planning held-out trips", len(folds)),
    ]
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
