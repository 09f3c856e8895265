"""Exact routes on a graph with costs, one pair or many at a time, from any number of threads."""

from __future__ import annotations

import threading
from functools import cached_property
from typing import Any

import numpy as np

from ..data.clock import HOUR_S
from ..data.compiled import lean_kernel
from ..data.errors import InputError
from ..data.network import NO_EDGE
from .bounds import Bounds, build_bounds, floor_ms
from .goals import Goals, new_goals, set_targets
from .graph import RoadGraph
from .hierarchy import Links, customize
from .paths import Paths, join_paths
from .potentials import HAVERSINE, HIERARCHY, UCS, Guide
from .profiles import KNOTS, Costs
from .search import (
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

ALGORITHMS = ("auto", "astar", "ucs")
_MID_TRIP_S = 450
_EDGES_A_PATH = 128  # room to start with; a batch that needs more goes on in a new buffer


class Router:
    """Searches one graph under one set of costs. Positions are arrays of POSITION, times are of the week."""

    def __init__(self, graph: RoadGraph, costs: Costs, bounds: Bounds | None = None) -> None:
        self.graph, self.costs = graph, costs
        self.bounds = bounds or build_bounds(graph.network, costs)
        self._bounded = costs  # what the bounds were made from
        self._guides: dict[int, Guide] = {}
        self._building = threading.Lock()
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

    def regimes_at(self, week_s: np.ndarray) -> np.ndarray:
        return self.bounds.regime[_guiding_hour(week_s).astype(int)]

    def guide(self, algorithm: str, week_s: float = 0.0) -> Guide:
        """The potentials for a departure. Those of a regime are built when first needed, and kept."""
        if algorithm != "auto":
            if algorithm not in ALGORITHMS:
                raise InputError(f"Unknown algorithm {algorithm!r}. Choose one of {', '.join(ALGORITHMS)}.")
            return self._plain_guides[algorithm]
        regime = self.bounds.regime.item(int(_guiding_hour(week_s)))
        if regime not in self._guides:
            with self._building:
                if regime not in self._guides:
                    self._guides[regime] = self._build_guide(regime)
        return self._guides[regime]

    @cached_property
    def _plain_guides(self) -> dict[str, Guide]:
        hierarchy, unused = self.graph.hierarchy, np.empty(0, np.int32)
        links = Links(unused, unused, unused)
        ucs = Guide(
            UCS,
            hierarchy.rank,
            self.bounds.straight_line,
            hierarchy.parent,
            links,
            links,
            unused,
            np.empty(0),
        )
        return {"ucs": ucs, "astar": ucs._replace(kind=HAVERSINE)}

    def _build_guide(self, regime: int) -> Guide:
        edges, floor = self.graph.network.edges, floor_ms(self._bounded, self.bounds, regime)
        climb, descend = customize(self.graph.hierarchy, edges.tail, edges.head, floor)
        return self.guide("ucs")._replace(
            kind=HIERARCHY, climb=climb, descend=descend, floor_ms=floor, ratio=self.bounds.ratio[regime]
        )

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
        if not len(origins):
            return _empty_paths(0, 0)
        regimes = self.regimes_at(week_s)
        order = np.lexsort((targets["edge"], regimes))  # neighbours in this order share their memory reads
        parts, (work, goals) = [], self.workspace()
        for chosen in np.split(order, np.flatnonzero(np.diff(regimes[order])) + 1):
            guide = self.guide(algorithm, week_s[chosen[0]])
            while len(chosen):
                paths = _empty_paths(len(chosen), len(chosen) * _EDGES_A_PATH + len(work.path))
                done = _plan_pairs(
                    paths,
                    self.graph.streets,
                    self.costs,
                    guide,
                    work,
                    goals,
                    origins[chosen],
                    targets[chosen],
                    week_s[chosen],
                )
                parts.append(_first_paths(paths, done))
                chosen = chosen[done:]
        return parts[0] if len(order) == 1 else join_paths(parts).take(np.argsort(order))

    def plan_from(self, origin: np.record, targets: np.ndarray, week_s: float) -> Paths:
        """The fastest paths from one origin to all the targets, in one search."""
        if origin["edge"] == NO_EDGE or (targets["edge"] == NO_EDGE).all():
            return _empty_paths(len(targets), 0)
        streets, work = self.graph.streets, self.workspace()[0]
        goals = new_goals(self.graph.network.junction_count, len(targets))
        _search_many(streets, self.costs, self.guide("ucs"), work, goals, origin, targets, week_s)
        parts, arrivals = [], goals.arrivals
        while len(arrivals):
            paths = _empty_paths(len(arrivals), len(arrivals) * _EDGES_A_PATH + len(work.path))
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


def _guiding_hour(week_s: Any) -> Any:
    """The hour in which a trip mostly runs, for one departure or an array of them."""
    return (week_s + _MID_TRIP_S) // HOUR_S % KNOTS


def _empty_paths(count: int, room: int) -> Paths:
    return Paths(np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.zeros(count), np.zeros(count))


def _first_paths(paths: Paths, count: int) -> Paths:
    edges = paths.edges[: paths.first[count]].copy()
    return Paths(paths.first[: count + 1], edges, paths.start[:count], paths.end[:count])


@lean_kernel
def _trace_paths(
    paths: Paths, done: int, streets: Streets, work: Workspace, origin: np.record, arrivals: np.ndarray
) -> int:
    """Add the arrivals' paths after the first `done`, while there is room. Returns how many there then are."""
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
) -> int:
    """Plan pairs until `paths` is full. Returns how many were done."""
    for i in range(len(origins)):
        if origins[i]["edge"] == NO_EDGE or targets[i]["edge"] == NO_EDGE:
            paths.first[i + 1] = paths.first[i]
            continue
        find_route(streets, costs, guide, work, goals, origins[i], targets[i : i + 1], week_s[i])
        if _trace_paths(paths, i, streets, work, origins[i], goals.arrivals) == i:
            return i
    return len(origins)


@lean_kernel
def _search_many(
    streets: Streets,
    costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    origin: np.record,
    targets: np.ndarray,
    week_s: float,
) -> None:
    set_targets(goals, streets.edges, targets)
    depart_from(streets, costs, work, goals, origin, week_s)
    search(streets.turns, streets.junctions, costs, guide, work, goals, week_s, 0.0, np.inf, np.bool_(False))
