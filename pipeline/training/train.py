"""The whole of training, step by step."""

import math
import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, Protocol

from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from ...data.errors import InputError
from ...data.files import TABLE, StrPath, check_outputs
from ...data.roads.read import MapSource, read_roads
from ...data.tables.containers import Sources
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...models.costs.adapter import SklearnRegressor, is_stock_regressor
from ...models.costs.regressor import RoadCostRegressor, choose_flexibility
from ...models.costs.tabulate import FittedRegressor, predict_costs
from ...models.eta.fit import fit_calibrations
from ...models.observations import Observations
from ...routing.graph import RoadGraph
from ...routing.router import Router
from ..engine.engine import Engine
from ..model import Model
from .folds import cross_validate
from .observing import observe
from .planning import RoutingPool
from .store import TripStore, gather
from .workdir import WorkDir
from .workers import Workers


class Regressor(FittedRegressor, Protocol):
    """A model of road costs that is yet to be fitted."""

    def fit(self, observations: Observations) -> Any: ...


def train(
    roads: MapSource,
    trips: Sources,
    *,
    regressor: Regressor | BaseEstimator | None = None,
    seed: int = 0,
    read_options: ReadOptions | None = None,
    rejects: StrPath | None = None,
    jobs: int = -1,
    scheduler: str | None = None,
    work_dir: StrPath | None = None,
    half_life_days: float | None = None,
) -> Model:
    """Learn road costs and ETAs from trips. The same input and seed give the same model, on any workers.

    Args:
        roads: A map file, an OSMnx graph, or a network already read.
        trips: A file, a folder, a DataFrame or a list of these, holding records, traces or both.
        regressor: The model of road costs, in place of `RoadCostRegressor`. One with `fit(observations)` and
            `predict(edges, week_s)` ends up fitted on all the trips; one from scikit-learn is adapted.
        seed: Decides the samples and the folds.
        read_options: What the trips' tables do not say themselves.
        rejects: A table to write, of the rows that were set aside.
        jobs: How many cores of this machine to use; -1 is all.
        scheduler: The address of a Dask scheduler, whose workers then snap, match and route.
        work_dir: A folder in which snapped and matched trips are kept for the next job.
        half_life_days: A trip this much older than the latest counts half.
    """
    _check(seed, half_life_days, rejects, [roads, trips])
    name = (RoadCostRegressor if regressor is None else type(regressor)).__name__
    learner: Any = None if regressor is None else _as_road_regressor(regressor, seed)
    with _worker_pool(jobs, scheduler) as workers, threadpool_limits(1, "blas"):
        network = read_roads(roads)
        graph, reader = RoadGraph.build(network), TripReader(trips, network, read_options)
        with workers.share(graph) as shared_graph:
            pool, store = RoutingPool(workers, graph, shared_graph), TripStore(seed, half_life_days)
            gather(store, reader, workers, shared_graph, WorkDir(work_dir, network) if work_dir else None)
            observations = observe(store, pool, reader)
            if rejects is not None:
                reader.write_rejects(rejects)
            tuning = {"flexibility": choose_flexibility(observations)} if regressor is None else {}
            learner = RoadCostRegressor(**tuning) if regressor is None else learner
            outcomes = cross_validate(store, pool, observations, learner)
        planned, driven = fit_calibrations(network, *outcomes, seed=seed)
        learner.fit(observations)
        costs, fifo = predict_costs(network, learner)
    facts = {
        "regressor": name,
        "fifo": fifo,
        "seed": int(seed),
        "trips": _without_folders(reader.summary),
        "trips_used": reader.summary["trips_kept"],
        "period_s": store.period_s,
        "half_life_days": half_life_days and float(half_life_days),
        "tuning": tuning
        | {"sample_trips": len(store.sample.trip_hash), "trees": len(planned.log_factor.leaf)},
    }
    return Model(Engine(Router(graph, costs), planned, driven), observations.trips_by_edge(), facts)


def _check(seed: int, half_life_days: float | None, rejects: StrPath | None, inputs: list[Any]) -> None:
    if not (isinstance(seed, numbers.Integral) and 0 <= seed < 2**32):
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    if half_life_days is not None and not 0 < half_life_days < math.inf:
        raise InputError(f"The half-life is {half_life_days} days. Give a number above zero.")
    check_outputs([(rejects, TABLE)], inputs)


def _as_road_regressor(regressor: Any, seed: int) -> Any:
    if isinstance(regressor, type) or not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
        raise InputError(
            f"{regressor!r} is not a regressor. Give an instance with fit(observations) and "
            "predict(edges, week_s), or one from scikit-learn."
        )
    return SklearnRegressor(regressor, seed=seed) if is_stock_regressor(regressor) else regressor


def _without_folders(summary: dict[str, Any]) -> dict[str, Any]:
    """A model is handed on to others, and is the same wherever its trips were kept."""
    return summary | {
        "sources": [each | {"name": PurePath(each["name"]).name} for each in summary["sources"]]
    }


@contextmanager
def _worker_pool(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        yield Workers(jobs)
        return
    try:
        from .cluster import ClusterWorkers, connect
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    with connect(scheduler) as client:
        yield ClusterWorkers(jobs, client)
