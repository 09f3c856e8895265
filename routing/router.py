"""Exact routes on a graph with costs, one pair or many at a time, from any number of threads."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from ..data.clock import HOUR_S, Instant
from ..data.compiled import Record, lean_kernel
from ..data.network import NO_EDGE
from .costs.overlay import Overlay, least_under, no_overlay, stack
from .costs.profiles import KNOTS, Profiles
from .costs.timed import timed_overlay
from .costs.travel import Costs
from .graph import RoadGraph
from .paths import Paths, empty_paths, join_paths
from .search.bounds import Bounds
from .search.goals import Goals, new_goals, set_targets
from .search.heuristics import Heuristics
from .search.loop import FORWARD, SearchGraph, Workspace, new_workspace, search
from .search.potentials import Heuristic
from .search.regimes import build_bounds
from .search.route import READY, depart_from, find_route, start_fraction, trace_path
from .summary import SUMMARY, drive_all

_USUAL_TRIP_S = 900
_MUCH_OF_MAP = 0.01
_EDGES_A_PATH = 128  # room to start with; a batch that needs more goes on in a new buffer


class Router:
    """Searches one graph under one set of costs. Positions are arrays of POSITION.

    The costs are the usual week, under the map's timed rules and then under `overlay`.
    """

    def __init__(
        self, graph: RoadGraph, usual: Profiles, bounds: Bounds | None = None, overlay: Overlay | None = None
    ) -> None:
        usual = Profiles._make(map(np.ascontiguousarray, usual))  # or each kernel would be compiled again
        self.graph, self.overlay = graph, overlay or no_overlay(graph.network.edge_count)
        self.costs = Costs(usual, stack([timed_overlay(graph.network), self.overlay]))
        self.bounds = bounds or build_bounds(graph.network, usual)
        self.heuristics = Heuristics(graph, self.costs_without_rules, self.bounds)  # closures lower no cost
        self._local = threading.local()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Router, (self.graph, self.costs.usual, self.bounds, self.overlay)

    def overlaid(self, overlay: Overlay) -> Router:
        """A router with an overlay on top of this one's costs. The two share their search memory.

        Bounds stay true while no cost is lowered, and are then shared too, unless much of the map is slowed.
        """
        other = self._sharing(stack([self.costs.overlay, overlay]))
        other.overlay = stack([self.overlay, overlay])
        scale = overlay.rules["scale"]
        if (scale < 1).any() or (scale > 1).sum() > _MUCH_OF_MAP * self.graph.network.edge_count:
            other.heuristics = Heuristics(self.graph, other.costs_without_rules, self.bounds)
        return other

    def admitted_to(self, zones: np.ndarray) -> Router:
        """A router for trips that start or end in these of the graph's zones, and so may use their roads."""
        network = self.graph.network
        lifted = network.timed.through_only & np.isin(self.graph.zones[network.timed.edge], zones)
        return self._sharing(stack([timed_overlay(network, lifted), self.overlay]))

    def _sharing(self, whole_overlay: Overlay) -> Router:
        other = Router.__new__(Router)
        vars(other).update(vars(self), costs=self.costs._replace(overlay=whole_overlay))
        return other

    @property
    def costs_without_rules(self) -> Costs:
        """The costs without the map's timed rules."""
        return self.costs._replace(overlay=self.overlay)

    def closed(self) -> np.ndarray:
        """A mask of the edges that can never be driven."""
        return np.isinf(least_under(self.overlay, self.costs.usual.low_s))

    def workspace(self) -> tuple[Workspace, Goals]:
        """This thread's search memory, with room for one target."""
        if not hasattr(self._local, "memory"):
            self._local.memory = (
                new_workspace(self.graph.for_search),
                new_goals(self.graph.network.junction_count, 1),
            )
        return self._local.memory

    def plan(
        self, origins: np.ndarray, targets: np.ndarray, depart: Instant, *, algorithm: str = "auto"
    ) -> Paths:
        """The fastest path for each origin, its target and its departure."""
        return self.plan_by(self.heuristics[algorithm], origins, targets, depart)

    def plan_by(
        self, heuristic: Heuristic, origins: np.ndarray, targets: np.ndarray, depart: Instant
    ) -> Paths:
        order = np.lexsort(
            (targets["edge"], self.regimes_at(depart.week_s))
        )  # neighbours then share memory reads
        origins, targets, depart = origins[order], targets[order], depart.take(order)
        parts, begin, (work, goals) = [empty_paths(0)], 0, self.workspace()
        while begin < len(order):
            pairs = origins[begin:], targets[begin:], depart.take(slice(begin, None))
            paths = empty_paths(len(order) - begin, (len(order) - begin) * _EDGES_A_PATH + len(work.path))
            done, wanted = _plan_pairs(
                paths, self.graph.for_search, self.costs, heuristic, work, goals, *pairs
            )
            if wanted != READY:
                self.heuristics.prepare(wanted)
            parts.append(_first_paths(paths, done))
            begin += done
        return join_paths(parts).take(np.argsort(order))

    def summarise(self, origins: np.ndarray, targets: np.ndarray, depart: Instant) -> np.ndarray:
        """The SUMMARY of each of those paths."""
        return self.drive(self.plan(origins, targets, depart), depart)[0]

    def regimes_at(self, week_s: np.ndarray) -> np.ndarray:
        """The regimes that short trips use. Work is quickest in their order."""
        window = (week_s % HOUR_S > HOUR_S - _USUAL_TRIP_S).astype(int)
        return self.bounds.regime[window, (week_s // HOUR_S).astype(int) % KNOTS]

    def plan_from(self, origin: Record, targets: np.ndarray, depart: Instant) -> Paths:
        """The fastest paths from one origin to all the targets, in one search."""
        if origin["edge"] == NO_EDGE or (targets["edge"] == NO_EDGE).all():
            return empty_paths(len(targets))
        graph, work = self.graph.for_search, self.workspace()[0]
        goals = new_goals(self.graph.network.junction_count, len(targets))
        _search_many(graph, self.costs, self.heuristics["ucs"], work, goals, origin, targets, depart)
        parts, arrivals = [], goals.arrivals
        while len(arrivals):
            paths = empty_paths(len(arrivals), len(arrivals) * _EDGES_A_PATH + len(work.path))
            done = _trace_paths(paths, 0, graph, work, origin, arrivals)
            parts.append(_first_paths(paths, done))
            arrivals = arrivals[done:]
        return join_paths(parts)

    def drive(self, paths: Paths, depart: Instant, *, given: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """A SUMMARY of each path, and for each entry of `paths.edges` the seconds until it is left.

        A `given` path is taken at its word: like the map's other bans, its timed rules do not stop it.
        """
        costs = self.costs_without_rules if given else self.costs
        summaries, exit_s = np.empty(len(paths.start), SUMMARY), np.empty(len(paths.edges))
        drive_all(summaries, exit_s, self.graph.network.edges, self.graph.corners, costs, paths, depart)
        return summaries, exit_s


def _first_paths(paths: Paths, count: int) -> Paths:
    edges = paths.edges[: paths.first[count]].copy()
    return Paths(paths.first[: count + 1], edges, paths.start[:count], paths.end[:count])


@lean_kernel
def _trace_paths(
    paths: Paths, done: int, graph: SearchGraph, work: Workspace, origin: Record, arrivals: np.ndarray
) -> int:
    """Add the arrivals' paths after the first `done`, while there is room. Returns the new count."""
    for arrival in arrivals:
        path, begin = work.path[trace_path(graph.turns, work, arrival) :], paths.first[done]
        if begin + len(path) > len(paths.edges):
            break
        for i in range(len(path)):
            paths.edges[begin + i] = path[i]
        if len(path):
            paths.start[done], paths.end[done] = (
                start_fraction(graph.edges, origin, path[0]),
                arrival["fraction"],
            )
        paths.first[done + 1], done = begin + len(path), done + 1
    return done


@lean_kernel
def _plan_pairs(
    paths: Paths,
    graph: SearchGraph,
    costs: Costs,
    heuristic: Heuristic,
    work: Workspace,
    goals: Goals,
    origins: np.ndarray,
    targets: np.ndarray,
    depart: Instant,
) -> tuple[int, int]:
    """Plan pairs until `paths` is full or a regime is wanted. Returns how many were done, and the regime."""
    for i in range(len(origins)):
        if origins[i]["edge"] == NO_EDGE or targets[i]["edge"] == NO_EDGE:
            paths.first[i + 1] = paths.first[i]
            continue
        start = Instant(depart.week_s[i], depart.utc_s[i])
        wanted = find_route(graph, costs, heuristic, work, goals, origins[i], targets[i : i + 1], start)
        if wanted != READY or _trace_paths(paths, i, graph, work, origins[i], goals.arrivals) == i:
            return i, wanted
    return len(origins), READY


@lean_kernel
def _search_many(
    graph: SearchGraph,
    costs: Costs,
    heuristic: Heuristic,
    work: Workspace,
    goals: Goals,
    origin: Record,
    targets: np.ndarray,
    depart: Instant,
) -> None:
    set_targets(goals, graph.edges, targets)
    depart_from(graph, costs, work, goals, origin, depart)
    search(graph.turns, graph.junctions, costs, heuristic, work, goals, depart, np.inf, FORWARD)
