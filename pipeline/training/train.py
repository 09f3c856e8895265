"""The whole of training, step by step."""

from pathlib import PurePath
from typing import Any

from threadpoolctl import threadpool_limits

from ...data.errors import InputError, TripsError
from ...data.files import StrPath, check_output
from ...data.roads.read import read_roads
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...models.adapter import SklearnRegressor, is_stock_regressor
from ...models.calibrator import fit_calibration
from ...models.regressor import RoadCostRegressor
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
    """Learn road costs and ETAs from trips."""
    if half_life_days is not None and not half_life_days > 0:
        raise InputError(f"The half-life is {half_life_days} days. Give a number above zero.")
    if rejects is not None:
        check_output(rejects)
    name = (RoadCostRegressor if regressor is None else type(regressor)).__name__
    regressor = _as_road_regressor(regressor, seed)
    graph = RoadGraph.build(network := read_roads(roads))
    reader, fleet = TripReader(trips, network, read_options), Fleet(seed, half_life_days)
    with (
        threadpool_limits(1, "blas"),
        hire_workers(jobs, scheduler) as workers,
        workers.share(graph) as shared,
    ):
        crew = Crew(workers, graph, shared)
        gather(fleet, reader, workers, shared, WorkDir(work_dir, network) if work_dir else None)
        observations = observe(fleet, crew, reader)
        if rejects is not None:
            reader.write_rejects(rejects)
        if next(iter(observations), None) is None:
            raise TripsError("No trip follows the map's roads. Use a map that covers the trips.")
        planned, driven = cross_validate(fleet, crew, observations, regressor)
        calibrations = [
            fit_calibration(network, each, seed=seed, run=workers.run_here) for each in (planned, driven)
        ]
        regressor.fit(observations)
        costs, fifo = predict_costs(network, regressor)
    facts = {
        "regressor": name,
        "fifo": fifo,
        "seed": seed,
        "trips": _without_folders(reader.summary),
        "trips_used": reader.summary["trips_kept"],
        "period_s": fleet.period_s,
    }
    return Model(Router(graph, costs), calibrations[0], calibrations[1], observations.trips_by_edge(), facts)


def _as_road_regressor(regressor: Any, seed: int) -> Any:
    if regressor is None:
        return RoadCostRegressor()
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
