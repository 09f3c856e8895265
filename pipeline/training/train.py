"""The whole of training, step by step."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, Protocol

import numpy as np
from sklearn.base import BaseEstimator, clone
from threadpoolctl import threadpool_limits

from ...data.calendars import map_calendar, named_calendar
from ...data.clock import WEEKDAYS, Clock, Moment
from ...data.errors import InputError, TripsError
from ...data.files import TABLE, StrPath, check_outputs
from ...data.roads.read import MapSource, read_roads
from ...data.tables.containers import Sources
from ...data.trips.extras import HEADING
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...models.costs.adapter import SklearnRegressor, is_stock_regressor
from ...models.costs.regressor import RoadCostRegressor, choose_flexibility
from ...models.costs.sightings import sight
from ...models.costs.tabulate import FittedRegressor, predict_costs
from ...models.observations import Observations
from ...routing.graph import RoadGraph
from ...routing.router import Router
from ..engine.engine import Engine
from ..model import Model
from .calibrating import calibrate, viewpoint
from .folds import cross_validate, fitting_jobs
from .observing import observe
from .planning import RoutingPool
from .roaming import add_roaming
from .store import TripStore, gather
from .workdir import WorkDir
from .workers import Workers


class Regressor(FittedRegressor, Protocol):
    """A model of road costs that is yet to be fitted."""

    def fit(self, observations: Observations) -> Any: ...


def train(
    roads: MapSource | RoadGraph,
    trips: Sources,
    *,
    regressor: Regressor | BaseEstimator | None = None,
    features: Sequence[str] = (),
    vehicle: str | None = None,
    height_m: float | None = None,
    weight_t: float | None = None,
    zone: str | None = None,
    holidays: str | None = None,
    since: Moment = None,
    until: Moment = None,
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
        features: Numeric or categorical columns of the trips that shape the ETA, such as the vehicle's type.
        vehicle: "car", which is the default, "van" or "taxi". It decides which roads and turns are open.
        height_m: The vehicle's height, which keeps it off lower roads.
        weight_t: Its laden weight in tonnes, likewise.
        zone: The time zone that the map keeps, in place of the one that it lies in.
        holidays: The calendar, such as "VN", "GB-SCT" or "none", in place of that of the map's position.
        since: Use only the trips that leave at this time or later.
        until: Use only those that leave before this time.
        seed: Decides the samples and the folds.
        read_options: What the trips' tables do not say themselves.
        rejects: A table to write, of the rows that were set aside.
        jobs: How many cores of this machine to use; -1 is all.
        scheduler: The address of a Dask scheduler, whose workers then snap, match and route.
        work_dir: A folder in which snapped and matched trips are kept for the next job.
        half_life_days: A trip this much older than the latest counts half.
    """
    _check(seed, half_life_days, rejects, [roads, trips])
    features = [features] if isinstance(features, str) else list(features)
    name = (RoadCostRegressor if regressor is None else type(regressor)).__name__
    learner: Any = None if regressor is None else _as_road_regressor(regressor, seed)
    with _worker_pool(jobs, scheduler) as workers, threadpool_limits(1, "blas"):
        source = roads.network if isinstance(roads, RoadGraph) else roads
        network = read_roads(source, vehicle=vehicle, height_m=height_m, weight_t=weight_t, zone=zone)
        calendar = map_calendar(network) if holidays is None else named_calendar(holidays)
        reader = TripReader(trips, network, read_options, since=since, until=until, features=features)
        graph = roads if isinstance(roads, RoadGraph) else RoadGraph.build(network)
        with workers.share(graph) as shared_graph:
            pool, store = (
                RoutingPool(workers, graph, shared_graph),
                TripStore(Clock(network.zone), seed, half_life_days),
            )
            kept = WorkDir(work_dir, network) if work_dir else None
            gather(store, reader, workers, graph, shared_graph, kept)
            columns = _feature_columns(reader, store.sample.row, features)
            observations = observe(store, pool, reader)
            if rejects is not None:
                reader.write_rejects(rejects)
            tuning = (
                {"flexibility": choose_flexibility(observations, fitting_jobs(network, jobs))}
                if regressor is None
                else {}
            )
            learner = RoadCostRegressor(**tuning) if regressor is None else learner
            if store.roaming:
                enlarged = add_roaming(observations, store)
                observations, tuning = enlarged or observations, tuning | {"empty_runs": bool(enlarged)}
            unfitted = clone(learner, safe=False)
            learner.fit(observations)
            costs, fifo = predict_costs(network, learner)
            sightings = sight(observations, costs)
            view = viewpoint(graph, costs, sightings.trips, store)
            outcomes = cross_validate(store, pool, observations, unfitted, view)
        calibrations, held_out = calibrate(
            network.zone, calendar, view, store.sample, outcomes, columns, seed, jobs
        )
    facts = {
        "regressor": name,
        "fifo": fifo,
        "seed": int(seed),
        "calendar": {"holidays": calendar.code, "weekend": [WEEKDAYS[day] for day in calendar.weekend]},
        "trips": _without_folders(reader.summary),
        "trips_used": reader.summary["trips_kept"],
        "period_s": store.period_s,
        "half_life_days": half_life_days and float(half_life_days),
        "tuning": tuning | {"sample_trips": len(store.sample.trip_hash)},
        "trips_by_hour": store.trips_by_hour.tolist(),
        "held_out": held_out and held_out._asdict(),
    }
    return Model(Engine(Router(graph, costs), calibrations), sightings, facts)


def _check(seed: int, half_life_days: float | None, rejects: StrPath | None, inputs: list[Any]) -> None:
    if not (isinstance(seed, numbers.Integral) and 0 <= seed < 2**32):
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    if half_life_days is not None and not 0 < half_life_days < math.inf:
        raise InputError(f"The half-life is {half_life_days} days. Give a number above zero.")
    check_outputs([(rejects, TABLE)], inputs)


def _feature_columns(reader: TripReader, rows: np.ndarray, features: list[str]) -> dict[str, np.ndarray]:
    found = reader.extras(rows)
    for name in features:
        if name == HEADING:
            raise InputError(
                "A heading marks a moving vehicle, so it cannot be a feature. Rename the column."
            )
        if name not in found:
            raise TripsError(f"The trips have no column {name!r} to use as a feature. Check its name.")
    return {name: found[name] for name in features}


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
