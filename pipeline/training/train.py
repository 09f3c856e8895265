"""The whole of training, step by step."""

import math
import numbers
from pathlib import PurePath
from typing import Any

from threadpoolctl import threadpool_limits

from ...data.errors import InputError
from ...data.files import StrPath, check_output
from ...data.roads.read import read_roads
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...models.adapter import SklearnRegressor, is_stock_regressor
from ...models.calibrator import fit_calibrations
from ...models.regressor import RoadCostRegressor, choose_flexibility
from ...routing.graph import RoadGraph
from ...routing.router import Router
from ..loader import predict_costs
from ..model import Model
from .fleet import Fleet, gather
from .folds import cross_validate
from .observing import observe
from .planning import Crew
from .workdir import WorkDir
from .workers import hire_workers


def train(
    roads: Any,
    trips: Any,
    *,
    regressor: Any = None,
    seed: int = 0,
    read_options: ReadOptions | None = None,
    rejects: StrPath | None = None,
    jobs: int = -1,
    scheduler: str | None = None,
    work_dir: StrPath | None = None,
    half_life_days: float | None = None,
) -> Model:
    """Learn road costs and ETAs from trips. The same input and seed give the same model, on any workers.

    roads: a map file, an OSMnx graph, or a network already read.
    trips: a file, a folder, a DataFrame or a list of these, holding records, traces or both.
    regressor: the model of road costs, in place of `RoadCostRegressor`. One with `fit(observations)` and
        `predict(edges, week_s)` ends up fitted on all the trips; one from scikit-learn is adapted.
    rejects: a table to write, of the rows that were set aside.
    jobs: how many cores of this machine to use; -1 is all.
    scheduler: the address of a Dask scheduler, whose workers then snap, match and route.
    work_dir: a folder in which snapped and matched trips are kept for the next job.
    half_life_days: a trip this much older than the latest counts half.
    """
    _check(seed, half_life_days, rejects, [roads, trips])
    name = (RoadCostRegressor if regressor is None else type(regressor)).__name__
    regressor = None if regressor is None else _as_road_regressor(regressor, seed)
    with hire_workers(jobs, scheduler) as workers, threadpool_limits(1, "blas"):
        network = read_roads(roads)
        graph, reader = RoadGraph.build(network), TripReader(trips, network, read_options)
        with workers.share(graph) as shared_graph:
            crew, fleet = Crew(workers, graph, shared_graph), Fleet(seed, half_life_days)
            gather(fleet, reader, workers, shared_graph, WorkDir(work_dir, network) if work_dir else None)
            observations = observe(fleet, crew, reader)
            if rejects is not None:
                reader.write_rejects(rejects)
            tuning = {"flexibility": choose_flexibility(observations)} if regressor is None else {}
            regressor = RoadCostRegressor(**tuning) if regressor is None else regressor
            outcomes = cross_validate(fleet, crew, observations, regressor)
        planned, driven = fit_calibrations(network, *outcomes, seed=seed)
        regressor.fit(observations)
        costs, fifo = predict_costs(network, regressor)
    facts = {
        "regressor": name,
        "fifo": fifo,
        "seed": int(seed),
        "trips": _without_folders(reader.summary),
        "trips_used": reader.summary["trips_kept"],
        "period_s": fleet.period_s,
        "half_life_days": half_life_days and float(half_life_days),
        "tuning": tuning | {"sample_trips": len(fleet.sample.draw), "trees": len(planned.log_factor.leaf)},
    }
    return Model(Router(graph, costs), planned, driven, observations.trips_by_edge(), facts)


def _check(seed: int, half_life_days: float | None, rejects: StrPath | None, inputs: list[Any]) -> None:
    if not (isinstance(seed, numbers.Integral) and 0 <= seed < 2**32):
        raise InputError(f"The seed is {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    if half_life_days is not None and not 0 < half_life_days < math.inf:
        raise InputError(f"The half-life is {half_life_days} days. Give a number above zero.")
    if rejects is not None:
        check_output(rejects, inputs)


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
