"""Exact routes on a graph with costs, one pair or many at a time, from any number of threads."""

from __future__ import annotations

import threading

import numpy as np

from ..data.clock import HOUR_S
from ..data.compiled import Record, lean_kernel
from ..data.network import NO_EDGE
from .bounds import Bounds, build_bounds
from .goals import Goals, new_goals, set_targets
from .graph import RoadGraph
from .guides import Guides
from .paths import Paths, empty_paths, join_paths
from .potentials import Guide
from .profiles import KNOTS, Costs
from .search import (
    FORWARD,
    READY,
    Streets,
    Workspace,
    depart_from,
    find_route,
    new_workspace,
    search,
    start_fraction,
    trace_path,
)
from .summary import SUMMARY, drive_all

_USUAL_TRIP_S = 900
_EDGES_A_PATH = 128  # room to start with; a batch that needs more goes on in a new buffer


class Router:
    """Searches one graph under one set of costs. Positions are arrays of POSITION, times are of the week."""

    def __init__(self, graph: RoadGraph, costs: Costs, bounds: Bounds | None = None) -> None:
        self.graph, self.costs = graph, costs
        self.bounds = bounds or build_bounds(graph.network, costs)
        self.guides = Guides(graph, costs, self.bounds)
        self._local = threading.local()

    def __reduce__(self) -> tuple[type, tuple[RoadGraph, Costs, Bounds]]:
        return Router, (self.graph, self.costs, self.bounds)

    def with_higher_costs(self, costs: Costs) -> Router:
        """A router for costs that are nowhere lower, and so can share this one's bounds and memory."""
        other = Router.__new__(Router)
        vars(other).update(vars(self), costs=costs)
        return other

    def closing(self, closed: np.ndarray) -> Router:
        """A router on which the edges under this mask cannot be driven."""
        return self.with_higher_costs(self.costs._replace(low_s=np.where(closed, np.inf, self.costs.low_s)))

    def workspace(self) -> tuple[Workspace, Goals]:
        """This thread's search memory, with room for one target."""
        if not hasattr(self._local, "memory"):
            self._local.memory = (
                new_workspace(self.graph.streets),
                new_goals(self.graph.network.junction_count, 1),
            )
        return self._local.memory

    def plan(
        self, origins: np.ndarray, targets: np.ndarray, week_s: np.ndarray, *, algorithm: str = "auto"
    ) -> Paths:
        """The fastest path for each origin, its target and its departure."""
        order = np.lexsort((targets["edge"], self.regimes_at(week_s)))  # neighbours then share memory reads
        origins, targets, week_s, guide = (
            origins[order],
            targets[order],
            week_s[order],
            self.guides[algorithm],
        )
        parts, begin, (work, goals) = [empty_paths(0)], 0, self.workspace()
        while begin < len(order):
            pairs = origins[begin:], targets[begin:], week_s[begin:]
            paths = empty_paths(len(order) - begin, (len(order) - begin) * _EDGES_A_PATH + len(work.path))
            done, wanted = _plan_pairs(paths, self.graph.streets, self.costs, guide, work, goals, *pairs)
            if wanted != READY:
                self.guides.prepare(wanted)
            parts.append(_first_paths(paths, done))
            begin += done
        return join_paths(parts).take(np.argsort(order))

    def regimes_at(self, week_s: np.ndarray) -> np.ndarray:
        """The regimes that short trips use. Work is quickest in their order."""
        window = (week_s % HOUR_S > HOUR_S - _USUAL_TRIP_S).astype(int)
        return self.bounds.regime[window, (week_s // HOUR_S).astype(int) % KNOTS]

    def plan_from(self, origin: Record, targets: np.ndarray, week_s: float) -> Paths:
        """The fastest paths from one origin to all the targets, in one search."""
        if origin["edge"] == NO_EDGE or (targets["edge"] == NO_EDGE).all():
            return empty_paths(len(targets))
        streets, work = self.graph.streets, self.workspace()[0]
        goals = new_goals(self.graph.network.junction_count, len(targets))
        _search_many(streets, self.costs, self.guides["ucs"], work, goals, origin, targets, week_s)
        parts, arrivals = [], goals.arrivals
        while len(arrivals):
            paths = empty_paths(len(arrivals), len(arrivals) * _EDGES_A_PATH + len(work.path))
            done = _trace_paths(paths, 0, streets, work, origin, arrivals)
            parts.append(_first_paths(paths, done))
            arrivals = arrivals[done:]
        return join_paths(parts)

    def drive(self, paths: Paths, week_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A SUMMARY of each path, and for each entry of `paths.edges` the seconds until it is left."""
        summaries, exit_s = np.empty(len(paths.start), SUMMARY), np.empty(len(paths.edges))
        week_s = np.array(week_s, np.float64)
        drive_all(summaries, exit_s, self.graph.network.edges, self.graph.corners, self.costs, paths, week_s)
        return summaries, exit_s


def _first_paths(paths: Paths, count: int) -> Paths:
    edges = paths.edges[: paths.first[count]].copy()
    return Paths(paths.first[: count + 1], edges, paths.start[:count], paths.end[:count])


@lean_kernel
def _trace_paths(
    paths: Paths, done: int, streets: Streets, work: Workspace, origin: Record, arrivals: np.ndarray
) -> int:
    """Add the arrivals' paths after the first `done`, while there is room. Returns the new count."""
    for arrival in arrivals:
        path, begin = work.path[trace_path(streets.turns, work, arrival) :], paths.first[done]
        if begin + len(path) > len(paths.edges):
            break
        for i in range(len(path)):
            paths.edges[begin + i] = path[i]
        if len(path):
            paths.start[done], paths.end[done] = (
                start_fraction(streets.edges, origin, path[0]),
                arrival["fraction"],
            )
        paths.first[done + 1], done = begin + len(path), done + 1
    return done


@lean_kernel
def _plan_pairs(
    paths: Paths,
    streets: Streets,
    costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    origins: np.ndarray,
    targets: np.ndarray,
    week_s: np.ndarray,
) -> tuple[int, int]:
    """Plan pairs until `paths` is full or a regime is wanted. Returns how many were done, and the regime."""
    for i in range(len(origins)):
        if origins[i]["edge"] == NO_EDGE or targets[i]["edge"] == NO_EDGE:
            paths.first[i + 1] = paths.first[i]
            continue
        wanted = find_route(streets, costs, guide, work, goals, origins[i], targets[i : i + 1], week_s[i])
        if wanted != READY or _trace_paths(paths, i, streets, work, origins[i], goals.arrivals) == i:
            return i, wanted
    return len(origins), READY


@lean_kernel
def _search_many(
    streets: Streets,
    costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    origin: Record,
    targets: np.ndarray,
    week_s: float,
) -> None:
    set_targets(goals, streets.edges, targets)
    depart_from(streets, costs, work, goals, origin, week_s)
    search(streets.turns, streets.junctions, costs, guide, work, goals, week_s, np.inf, FORWARD)
