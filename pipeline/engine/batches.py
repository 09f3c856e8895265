"""Planning and timing many trips at once."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ...data.clock import Instant
from ...models.eta.covariates import adjust, read_numbers
from ...models.eta.features import describe_all
from ...models.eta.predict import Adjustment, Calibration, estimate_all, quantile_s
from ...routing.ends import PassingClosures
from ...routing.lines import path_ends
from ...routing.paths import Paths
from ...routing.router import Router
from .engine import Engine
from .leg import INTERVAL, asked_ends
from .request import Request, is_heading

FIGURES = ("drive_s", "eta_s", "eta_low_s", "eta_high_s", "distance_m")
TIMED = np.dtype([(name, "f8") for name in (*FIGURES, "spread", "ends_s")])
REMARKS = np.dtype([(name, "f8") for name in ("closed_s", "origin_offset_m", "dest_offset_m")])  # as in Route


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
    return answer_planned(engine, trips)[0]


def answer_planned(engine: Engine, trips: Planned) -> tuple[np.ndarray, np.ndarray]:
    """A TIMED and a REMARKS for each trip. One with an end on a road that is closed then is planned again."""
    request, origins, targets, _ = trips
    summaries = engine.router.drive(trips.paths, request.depart)[0]
    offsets_m = clear_ends(summaries, engine.closures, request, origins, targets, Router.summarise)
    remarks = np.empty(len(summaries), REMARKS)
    remarks["origin_offset_m"], remarks["dest_offset_m"] = offsets_m.T
    remarks["closed_s"] = summaries["closed_s"]
    remarks[np.isnan(summaries["drive_s"])] = np.nan
    if engine.sees_open_map:
        origins = engine.graph.snap(request.origin_lat, request.origin_lon, heading=request.heading)
        targets = engine.graph.snap(request.dest_lat, request.dest_lon)
    timed = np.empty(len(origins), TIMED)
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
    return timed, remarks


def clear_ends(
    summaries: np.ndarray,
    closures: PassingClosures,
    request: Request,
    origins: np.ndarray,
    targets: np.ndarray,
    again: Callable[[Router, np.ndarray, np.ndarray, Instant], np.ndarray],
) -> np.ndarray:
    """Replace the summaries of trips that closures at their ends hold up. A LegPlanner does the same for one.

    `again` summarises such trips anew. Returns how far each trip's two ends were moved.
    """
    offsets_m = np.c_[origins["offset_m"], targets["offset_m"]]
    is_held = (summaries["closed_s"] > 0) | np.isnan(summaries["drive_s"])
    held = np.flatnonzero(is_held & np.isfinite(offsets_m).all(axis=1))
    if not len(held):
        return offsets_m

    zones = np.c_[closures.zones_of(origins[held]), closures.zones_of(targets[held])]
    for pair in np.unique(zones[zones.any(axis=1)], axis=0):
        rows, admitted = held[(zones == pair).all(axis=1)], closures.admitting(pair)
        asked, ends = request.take(rows), (origins[rows], targets[rows])
        inside = again(admitted.router, *ends, asked.depart)
        offsets_m[rows] = clear_ends(inside, admitted, asked, *ends, again)
        summaries[rows] = inside

    rows = held[~zones.any(axis=1)]
    rows = rows[closures.hold_up(summaries["drive_s"][rows], summaries["closed_s"][rows])]
    if len(rows):
        request, drive_s = request.take(rows), summaries["drive_s"][rows]
        ends, moving_s = (
            asked_ends(request, origins[rows], targets[rows]),
            drive_s - summaries["closed_s"][rows],
        )
        origins, targets = closures.clear_trips(*ends, request.depart, moving_s)
        moved = again(closures.router, origins, targets, request.depart)
        sooner = moved["drive_s"] < np.nan_to_num(drive_s, nan=np.inf)
        summaries[rows[sooner]] = moved[sooner]
        offsets_m[rows[sooner]] = np.c_[origins["offset_m"], targets["offset_m"]][sooner]
    return offsets_m


def time_given(engine: Engine, paths: Paths, depart: Instant, adjustment: Adjustment) -> np.ndarray:
    """The same for paths that were driven or drawn. One that uses a closed road gets NaN too."""
    (origins, targets), summaries = (
        path_ends(engine.network.shapes, paths),
        engine.router.drive(paths, depart, given=True)[0],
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
