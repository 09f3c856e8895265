"""Planning and timing many trips at once."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...data.clock import Instant
from ...models.eta.covariates import adjust, read_numbers
from ...models.eta.features import describe_all
from ...models.eta.predict import Adjustment, Calibration, estimate_all, quantile_s
from ...routing.lines import path_ends
from ...routing.paths import Paths
from .engine import Engine
from .leg import INTERVAL
from .request import Request, is_heading

FIGURES = ("drive_s", "eta_s", "eta_low_s", "eta_high_s", "distance_m")
TIMED = np.dtype([(name, "f8") for name in (*FIGURES, "spread", "ends_s")])


class Planned(NamedTuple):
    """Trips on the map, each with its path."""

    request: Request
    origins: np.ndarray  # POSITION
    targets: np.ndarray  # POSITION
    paths: Paths

    def take(self, chosen: np.ndarray) -> "Planned":
        return Planned(
            self.request.take(chosen), self.origins[chosen], self.targets[chosen], self.paths.take(chosen)
        )


def plan_trips(engine: Engine, request: Request) -> Planned:
    origins = engine.snap(request.origin_lat, request.origin_lon, heading=request.heading)
    targets = engine.snap(request.dest_lat, request.dest_lon)
    return Planned(request, origins, targets, engine.router.plan(origins, targets, request.depart))


def time_planned(engine: Engine, trips: Planned) -> np.ndarray:
    """A TIMED for each trip; NaN where there is no path."""
    request, origins, targets, _ = trips
    if engine.sees_open_map:
        origins = engine.graph.snap(request.origin_lat, request.origin_lon, heading=request.heading)
        targets = engine.graph.snap(request.dest_lat, request.dest_lon)
    summaries, timed = engine.router.drive(trips.paths, request.depart)[0], np.empty(len(origins), TIMED)
    for moving in (False, True):
        if (own := origins["moving"] == moving).any():
            own = slice(None) if own.all() else own
            timed[own] = _time(
                engine,
                engine.calibrations.of(moving),
                summaries[own],
                origins[own],
                targets[own],
                request.take(own),
            )
    return timed


def time_given(engine: Engine, paths: Paths, depart: Instant, adjustment: Adjustment) -> np.ndarray:
    """The same for paths that were driven or drawn. One that uses a closed road gets NaN too."""
    (origins, targets), summaries = (
        path_ends(engine.network.shapes, paths),
        engine.router.drive(paths, depart)[0],
    )
    summaries[np.isinf(summaries["drive_s"])] = np.nan
    request = Request(
        origins["lat"], origins["lon"], targets["lat"], targets["lon"], depart, adjustment=adjustment
    )
    return _time(engine, engine.calibrations.driven, summaries, origins, targets, request)


def _time(
    engine: Engine,
    calibration: Calibration,
    summaries: np.ndarray,
    origins: np.ndarray,
    targets: np.ndarray,
    request: Request,
) -> np.ndarray:
    view, timed = engine.viewpoint(calibration), np.empty(len(summaries), TIMED)
    rows = describe_all(view, summaries, origins, targets)
    found = estimate_all(calibration, view.survey, rows, summaries, request.depart, request.adjustment)
    timed["drive_s"], timed["distance_m"] = summaries["drive_s"], summaries["distance_m"]
    timed["eta_s"], timed["spread"] = found["eta_s"], found["spread"]
    timed["ends_s"] = found["start_s"] + found["end_s"]
    for name, probability in zip(("eta_low_s", "eta_high_s"), INTERVAL, strict=True):
        timed[name] = quantile_s(calibration.quantiles, found["eta_s"], found["spread"], probability)
    return timed


def read_extras(
    engine: Engine, extras: Mapping[str, np.ndarray], count: int
) -> tuple[np.ndarray, Adjustment, np.ndarray]:
    """Headings and adjustments from a table's text; and for each row, "" or why it cannot be answered."""
    adjustment, problem = adjust(engine.calibrations.covariates, extras, count)
    heading, unreadable = read_numbers(extras.get("heading", np.full(count, "")))
    problem[unreadable | ~is_heading(heading)] = "heading is not a compass direction in degrees"
    return heading, adjustment, problem
