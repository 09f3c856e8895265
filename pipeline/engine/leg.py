"""Planning one leg, from coordinates to ETA, in a single call to compiled code."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from ...data.clock import Instant
from ...data.compiled import bind, lean_kernel
from ...data.network import NO_EDGE, Shapes
from ...data.snap import MAX_OFFSET_M, POSITION, Grid, Position, nearest, store
from ...models.eta.features import ROW_SIZE, Ends, Viewpoint, describe, new_ends
from ...models.eta.predict import ESTIMATE, Adjustment, Calibration, estimate, quantile_s
from ...routing.costs.travel import Costs
from ...routing.ends import Asked, PassingClosures
from ...routing.paths import Paths
from ...routing.router import Router
from ...routing.search.goals import Goals
from ...routing.search.loop import SearchGraph, Workspace
from ...routing.search.potentials import Heuristic
from ...routing.search.route import READY, find_route, start_fraction, trace_path
from ...routing.summary import SUMMARY, drive
from ...routing.turns import Corners
from .request import Request

INTERVAL = (0.1, 0.9)  # the probabilities of eta_low_s and eta_high_s
_SNAP, _PLACED = 0.0, 1.0  # whether a leg's ends are still to be found, or lie in the buffers


class RouteLeg(NamedTuple):
    """The drive from one stop of a route to the next."""

    origin: Position
    target: Position
    edges: np.ndarray
    exit_s: np.ndarray  # for each edge, the cost so far on leaving it
    start: float  # the fraction at which the first edge is joined
    end: float  # the fraction at which the last edge is left
    drive_s: float
    distance_m: float
    closed_s: float  # the part of the cost that is spent waiting for closures to end
    eta_s: float
    start_s: float  # the parts of the ETA that are spent at the two ends
    end_s: float
    eta_low_s: float
    eta_high_s: float
    spread: float  # of the ETA's error, as the calibration measures it
    settled: int  # how often the search tried a state's turns
    wait_s: float  # at the target

    def path(self) -> Paths:
        return Paths(np.array([0, len(self.edges)]), self.edges, np.array([self.start]), np.array([self.end]))

    def shares(self) -> np.ndarray:
        """The share of each edge that is driven."""
        return self.path().shares()

    def timed_like(self, fastest: RouteLeg) -> RouteLeg:
        """This leg with the calibration of another between the same ends, for trees that read routes."""
        slower = self.drive_s / fastest.drive_s if fastest.drive_s else 1.0
        return self._replace(
            eta_s=fastest.eta_s * slower,
            eta_low_s=fastest.eta_low_s * slower,
            eta_high_s=fastest.eta_high_s * slower,
            spread=fastest.spread,
        )


# The fields of a RouteLeg that are numbers.
_FIGURES = np.dtype([(name, "i8" if name == "settled" else "f8") for name in RouteLeg._fields[4:]])


class Timing(NamedTuple):
    """What places a trip's ends and times its path."""

    grid: Grid
    shapes: Shapes
    usable: np.ndarray
    usually_usable: np.ndarray  # on which the calibration sees the ends; empty if that is `usable`
    corners: Corners
    costs: Costs
    viewpoint: Viewpoint
    calibration: Calibration


class _Buffers(NamedTuple):
    ends: np.ndarray  # POSITION: the two of the route, and the two that the calibration sees
    summary: np.ndarray  # SUMMARY, one
    estimate: np.ndarray  # ESTIMATE, one
    figures: np.ndarray  # _FIGURES, one
    exit_s: np.ndarray
    row: np.ndarray
    described: Ends


class LegPlanner:
    """One thread's way to plan legs by the costs of `chooser`, and to time them."""

    def __init__(self, chooser: Router, algorithm: str, timing: Timing, closures: PassingClosures) -> None:
        graph, (work, goals) = chooser.graph, chooser.workspace()
        self._chooser, self._algorithm, self._timing, self._closures = chooser, algorithm, timing, closures
        self._heuristics, self._path = chooser.heuristics, work.path
        self._buffers = _Buffers(
            ends=np.zeros(4, POSITION),
            summary=np.empty(1, SUMMARY),
            estimate=np.empty(1, ESTIMATE),
            figures=np.zeros(1, _FIGURES),
            exit_s=np.empty(len(work.path)),
            row=np.zeros(ROW_SIZE),
            described=new_ends(timing.viewpoint.survey, 2),
        )
        searching = graph.for_search, chooser.costs, chooser.heuristics[algorithm], work, goals
        self._plan: Any = partial(_plan, *searching, timing, self._buffers)

    def for_many_legs(self) -> Self:
        """Spend a millisecond now, to save some microseconds on each leg."""
        self._plan = bind(self._plan, floats=11)
        return self

    def plan(self, request: Request, given: np.ndarray | None = None) -> RouteLeg:
        """A leg has no edges where an end is off the map, or no route joins the two.

        `given` holds a POSITION for each end, in place of the nearest.
        """
        if given is not None:
            self._buffers.ends[:2] = given
        leg = self._leg(request, _SNAP if given is None else _PLACED)
        return leg if len(leg.edges) and not leg.closed_s else self._past_closures(request, leg, given)

    def _past_closures(self, request: Request, held: RouteLeg, given: np.ndarray | None) -> RouteLeg:
        """A better leg than one that waits or has no route, if closures at its ends are the cause."""
        ends, closures = self._buffers.ends, self._closures
        if NO_EDGE in ends["edge"][:2]:
            return held
        if (zones := closures.zones_of(ends[:2])).any():
            closures = closures.admitting(zones)
            timing = self._timing._replace(costs=closures.router.costs)
            planner = LegPlanner(self._chooser.admitted_to(zones), self._algorithm, timing, closures)
            return planner.plan(request, given)
        drive_s = held.drive_s if len(held.edges) else np.nan
        if not closures.hold_up(drive_s, held.closed_s):
            return held
        asked, moving_s = asked_ends(request, ends[:1], ends[1:2]), np.array([drive_s - held.closed_s])
        depart = Instant(*map(np.atleast_1d, request.depart))
        ends[:1], ends[1:2] = closures.clear_trips(*asked, depart, moving_s)
        moved = self._leg(request, _PLACED)
        return moved if len(moved.edges) and not moved.drive_s >= drive_s else held

    def _leg(self, request: Request, placed: float) -> RouteLeg:
        while True:
            wanted, begin = self._plan(
                placed, *request[:4], request.heading, *request.depart, *request.adjustment
            )
            if wanted == READY:
                break
            self._heuristics.prepare(wanted)
        buffers, edges = self._buffers, self._path[begin:].copy()
        origin, target = Position._make(buffers.ends.item(0)), Position._make(buffers.ends.item(1))
        return RouteLeg._make(
            (origin, target, edges, buffers.exit_s[: len(edges)].copy(), *buffers.figures.item())
        )


def asked_ends(request: Request, origins: np.ndarray, targets: np.ndarray) -> tuple[Asked, Asked]:
    """The two ends of one trip or of many, with their arrays of POSITION."""
    lat1, lon1, lat2, lon2, heading, at_rest = (
        np.full(len(origins), value) for value in (*request[:4], request.heading, np.nan)
    )
    return Asked(lat1, lon1, heading, origins), Asked(lat2, lon2, at_rest, targets)


@lean_kernel
def _plan(
    graph: SearchGraph,
    search_costs: Costs,
    heuristic: Heuristic,
    work: Workspace,
    goals: Goals,
    timing: Timing,
    buffers: _Buffers,
    placed: float,
    origin_lat: float,
    origin_lon: float,
    target_lat: float,
    target_lon: float,
    heading: float,
    week_s: float,
    utc_s: float,
    log_factor: float,
    log_spread: float,
    variance: float,
) -> tuple[int, int]:
    """Fill in the buffers. Returns as `find_route`, and where the path begins in `work.path`."""
    edges, ends, depart = graph.edges, buffers.ends, Instant(week_s, utc_s)
    seen = 2 if placed or len(timing.usually_usable) else 0  # where the calibration's two ends are
    for i in range(2 if placed else 0, 2 + seen):
        lat, lon, way = (target_lat, target_lon, np.nan) if i % 2 else (origin_lat, origin_lon, heading)
        usable = timing.usually_usable if i >= 2 and len(timing.usually_usable) else timing.usable
        store(ends[i], nearest(timing.grid, edges, timing.shapes, usable, lat, lon, way, MAX_OFFSET_M))
    if ends[0]["edge"] == NO_EDGE or ends[1]["edge"] == NO_EDGE:
        return READY, len(work.path)
    status = work.front.status[0]
    settled_before = status["settled"]
    wanted = find_route(graph, search_costs, heuristic, work, goals, ends[0], ends[1:2], depart)
    if wanted != READY or goals.arrivals[0]["seconds"] == np.inf:
        return wanted, len(work.path)

    begin = trace_path(graph.turns, work, goals.arrivals[0])
    path, leg, summary, found = work.path[begin:], buffers.figures[0], buffers.summary[0], buffers.estimate[0]
    start, end = start_fraction(edges, ends[0], path[0]), goals.arrivals[0]["fraction"]
    drive(summary, buffers.exit_s, edges, timing.corners, timing.costs, path, start, end, depart)
    leg["start"], leg["end"], leg["settled"] = start, end, status["settled"] - settled_before
    leg["drive_s"], leg["distance_m"] = summary["drive_s"], summary["distance_m"]
    leg["closed_s"] = summary["closed_s"]

    view, calibration = timing.viewpoint, timing.calibration
    adjustment = Adjustment(log_factor, log_spread, variance)
    describe(buffers.row, buffers.described, view, summary, ends[seen], ends[seen + 1])
    estimate(found, calibration, view.survey.hour_variance, buffers.row, summary, depart, adjustment)
    leg["eta_s"], leg["spread"] = found["eta_s"], found["spread"]
    leg["start_s"], leg["end_s"] = found["start_s"], found["end_s"]
    leg["eta_low_s"] = quantile_s(calibration.quantiles, leg["eta_s"], leg["spread"], INTERVAL[0])
    leg["eta_high_s"] = quantile_s(calibration.quantiles, leg["eta_s"], leg["spread"], INTERVAL[1])
    return READY, begin
