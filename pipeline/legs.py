"""Planning one leg, from coordinates to ETA, in a single call to compiled code."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

import numba
import numpy as np

from ..data.compiled import lean_kernel
from ..data.errors import InputError, NoRoute
from ..data.network import NO_EDGE, Shapes
from ..data.snap import MAX_OFFSET_M, POSITION, Grid, Position, nearest, off_map_error, snap, store
from ..models.calibration import SCRATCH_SIZE, Calibration, estimate, quantile_s
from ..routing.goals import Goals
from ..routing.potentials import Guide
from ..routing.profiles import Costs
from ..routing.router import Router
from ..routing.search import READY, SETTLED, Streets, Workspace, find_route, start_fraction, trace_path
from ..routing.summary import SUMMARY, drive
from ..routing.turns import Corners
from .route import INTERVAL, Leg, Point


class _Timing(NamedTuple):
    """What places a trip's ends and times its path."""

    grid: Grid
    shapes: Shapes
    usable: np.ndarray
    corners: Corners
    costs: Costs
    calibration: Calibration


class _Buffers(NamedTuple):
    ends: np.ndarray
    summary: np.ndarray
    exit_s: np.ndarray
    scratch: np.ndarray


class LegPlanner:
    """Plans legs and times them by one router's costs. Any number of threads may share it."""

    def __init__(self, router: Router, calibration: Calibration) -> None:
        graph = router.graph
        self.router = router
        self.usable = graph.connected & (router.costs.low_s < np.inf)
        self._timing = _Timing(
            graph.grid, graph.network.shapes, self.usable, graph.corners, router.costs, calibration
        )
        self._local = threading.local()
        self._plan: Any = None

    def plan(
        self, origin: Point, target: Point, week_s: float, utc_s: float, algorithm: str, chooser: Router
    ) -> Leg:
        """The leg that is best by the costs of `chooser`."""
        work, goals, buffers = getattr(self._local, "memory", None) or self._new_memory()
        arguments = (
            *(
                chooser.graph.streets,
                chooser.costs,
                chooser.guides[algorithm],
                work,
                goals,
                self._timing,
                buffers,
            ),
            *(*as_point(origin), *as_point(target), week_s, utc_s),
        )
        if self._plan is None:
            # Checking the types of eighty arrays at each call is slow. They never vary, so bind once.
            self._plan = _plan.compile(tuple(map(numba.typeof, arguments)))  # pyright: ignore
        while (answer := self._plan(*arguments))[0] != READY:
            chooser.guides.prepare(answer[0])
        _, begin, start, end, *figures = answer
        ends = tuple(map(Position._make, buffers.ends.tolist()))
        if begin == len(work.path):
            raise self._failure(origin, target, ends)
        edges = work.path[begin:].copy()
        return Leg._make((*ends, edges, start, end, buffers.exit_s[: len(edges)].copy(), *figures, 0.0))

    def snap(self, lat: np.ndarray, lon: np.ndarray, *, max_m: float = MAX_OFFSET_M) -> np.ndarray:
        """An array of POSITION on open roads, with NO_EDGE for points that are off the map."""
        graph = self.router.graph
        return snap(graph.network, graph.grid, lat, lon, usable=self.usable, max_m=max_m)

    def place(self, points: np.ndarray, role: str) -> np.ndarray:
        """Like `snap` for rows of (lat, lon), but a point that is off the map is an error."""
        positions = self.snap(points[:, 0], points[:, 1])
        for point in points[positions["edge"] == NO_EDGE]:
            raise self._off_map(point, role)
        return positions

    def _new_memory(self) -> tuple[Workspace, Goals, _Buffers]:
        work, goals = self.router.workspace()
        buffers = _Buffers(
            np.empty(2, POSITION), np.empty(1, SUMMARY), np.empty(len(work.path)), np.empty(SCRATCH_SIZE)
        )
        self._local.memory = work, goals, buffers
        return work, goals, buffers

    def _failure(self, origin: Point, target: Point, ends: tuple[Position, ...]) -> Exception:
        for point, position, role in zip((origin, target), ends, ("origin", "destination"), strict=True):
            if position.edge == NO_EDGE:
                return self._off_map(point, role)
        cause = (
            "The closed roads cut them apart."
            if np.isinf(self.router.costs.low_s).any()
            else "No legal road joins them."
        )
        return NoRoute(f"No route from {origin[0]},{origin[1]} to {target[0]},{target[1]}. {cause}")

    def _off_map(self, point: Point, role: str) -> InputError:
        graph = self.router.graph
        return off_map_error(graph.network, graph.grid, self.usable, *as_point(point), role)


def as_point(point: Any) -> Point:
    try:
        lat, lon = point
        return float(lat), float(lon)
    except (TypeError, ValueError):
        raise InputError(f"{point!r} is not a point. Give a pair of numbers, (lat, lon).") from None


@lean_kernel
def _plan(
    streets: Streets,
    search_costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    timing: _Timing,
    buffers: _Buffers,
    origin_lat: float,
    origin_lon: float,
    target_lat: float,
    target_lon: float,
    week_s: float,
    utc_s: float,
) -> tuple[Any, ...]:
    """Returns as `find_route`, then where the path begins in `work.path`, and the numbers of a Leg."""
    edges, ends, summary, calibration = streets.edges, buffers.ends, buffers.summary[0], timing.calibration
    for i, (lat, lon) in enumerate(((origin_lat, origin_lon), (target_lat, target_lon))):
        store(ends[i], nearest(timing.grid, edges, timing.shapes, timing.usable, lat, lon, MAX_OFFSET_M))
    wanted, begin = READY, len(work.path)
    if ends[0]["edge"] != NO_EDGE and ends[1]["edge"] != NO_EDGE:
        wanted = find_route(streets, search_costs, guide, work, goals, ends[0], ends[1:], week_s)
        if wanted == READY:
            begin = trace_path(streets.turns, work, goals.arrivals[0])
    if begin == len(work.path):
        return wanted, begin, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0

    path = work.path[begin:]
    start, end = start_fraction(edges, ends[0], path[0]), goals.arrivals[0]["fraction"]
    drive(summary, buffers.exit_s, edges, timing.corners, timing.costs, path, start, end, week_s)
    eta_s, spread = estimate(calibration, buffers.scratch, summary, ends[0], ends[1], week_s, utc_s)
    low_s, high_s = (
        quantile_s(calibration, eta_s, spread, INTERVAL[0]),
        quantile_s(calibration, eta_s, spread, INTERVAL[1]),
    )
    figures = summary["drive_s"], summary["distance_m"], eta_s, low_s, high_s, spread, work.counts[SETTLED]
    return (wanted, begin, start, end, *figures)
