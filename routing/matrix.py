"""The cost of the best path from each of many origins to each of many targets, without the paths."""

from typing import Any, NamedTuple

import numpy as np

from ..data.clock import Instant
from ..data.compiled import Record, inlined, lean_kernel
from ..data.geometry import to_metres
from ..data.lanes import WIDTH
from ..data.network import Edges, RoadNetwork
from ..data.threads import map_threads, thread_count
from .costs.travel import Costs
from .router import Router
from .search.abreast import FROM_SEED, REACHED, WideFront, new_wide_front, search_abreast, with_parents
from .search.goals import ARRIVAL, NONE, Goals, new_goals, set_targets, ways_in
from .search.heuristics import LARGE_MAP_EDGES
from .search.loop import SearchGraph
from .search.route import start_fraction
from .summary import SUMMARY, drive
from .turns import Corners, Turns

# A search's lead is about how far apart in time a group's origins may be. It affects only the speed.
_LEAD_S, _LEAD_S_M = 300.0, 0.03
# A search abreast takes as long as so many routes. A few origins add more, since they lie far apart.
_ROUTES_A_GROUP, _ROUTES_AN_ORIGIN, _MOST_SCATTERED = 56, 25, 8


class Cells(NamedTuple):
    """Arrays of origin by target, with the meanings that they have in a SUMMARY."""

    drive_s: np.ndarray
    closed_s: np.ndarray
    reopened_s: np.ndarray
    distance_m: np.ndarray  # empty unless it is asked for


class _Scratch(NamedTuple):
    path: np.ndarray  # int32
    exit_s: np.ndarray
    summary: np.ndarray  # SUMMARY, one
    before_m: np.ndarray  # by state: the metres before its edge, or NaN


def are_few(router: Router, trips: int, origins: np.ndarray, targets: np.ndarray) -> bool:
    """Whether so many trips between these positions are quicker as routes than by `best_cells`."""
    if not trips:
        return True
    network, ends = router.graph.network, np.concatenate([origins, targets])
    south, west, north, east = network.bounds
    share = np.ptp(ends["lat"]) * np.ptp(ends["lon"]) / max((north - south) * (east - west), 1e-12)
    size = max(share * network.edge_count / LARGE_MAP_EDGES, 1)  # searches abreast grow faster than routes
    if size == 1 and router.heuristics.are_slow_to_build():
        return False
    scattered = _ROUTES_AN_ORIGIN * min(len(origins) - 1, _MOST_SCATTERED)
    return trips <= _ROUTES_A_GROUP * -(-len(origins) // WIDTH) * size**0.5 + scattered * size


def best_cells(
    router: Router,
    origins: np.ndarray,
    targets: np.ndarray,
    depart: Instant,
    *,
    with_distances: bool,
    jobs: int,
) -> Cells:
    """From each POSITION on the map to each other."""
    shape = len(origins), len(targets)
    # Pages of zeros that are never written take no memory.
    cells = Cells(
        np.empty(shape), np.zeros(shape), np.zeros(shape), np.empty(shape if with_distances else (0, 0))
    )
    graph, costs, groups = router.graph.for_search, router.costs, neighbours(router.graph.network, origins)
    ways, states = ways_in(graph.edges, graph.turns, targets), len(graph.turns.edge)
    tasks = iter(groups)

    def work(_: int) -> None:
        memory, goals = router.workspace()[0], new_goals(router.graph.network.junction_count, len(targets))
        front = with_parents(new_wide_front(states)) if with_distances else new_wide_front(states)
        arrivals, waited = np.empty((WIDTH, len(targets)), ARRIVAL), np.empty((WIDTH, len(targets)), bool)
        scratch = _Scratch(memory.path, np.empty(states + 1), np.empty(1, SUMMARY), np.empty(states))
        _set_targets(goals, graph.edges, targets)
        for rows, apart_m in tasks:  # each thread takes the next
            own, found = origins[rows], (arrivals[: len(rows)], waited)
            asked = goals, ways, own, depart, _LEAD_S + _LEAD_S_M * apart_m
            search_abreast(*found, graph, costs, memory, front, *asked)
            if not len(front.parent) and waited.any():  # rare, and parents cost a fifth of a search
                front = with_parents(front)
                search_abreast(*found, graph, costs, memory, front, *asked)
            _fill(cells, rows, *found, graph, router.graph.corners, costs, front, own, depart, scratch)

    map_threads(work, range(min(thread_count(jobs), len(groups))), jobs)
    return cells


def neighbours(network: RoadNetwork, origins: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """As few groups of up to WIDTH as hold the origins: the indices of some that lie close, and how close."""
    places = np.column_stack(to_metres(network.plane, origins["lat"], origins["lon"]))

    def halve(chosen: np.ndarray, groups: int) -> list[tuple[np.ndarray, float]]:
        extent = np.ptp(places[chosen], axis=0)
        if groups == 1:
            return [(chosen, float(np.hypot(*extent)))]
        chosen = chosen[np.argsort(places[chosen, extent.argmax()], kind="stable")]
        middle = len(chosen) * (groups // 2) // groups
        return halve(chosen[:middle], groups // 2) + halve(chosen[middle:], groups - groups // 2)

    return halve(np.arange(len(origins)), -(-len(origins) // WIDTH))


@lean_kernel
def _set_targets(goals: Goals, edges: Edges, targets: np.ndarray) -> None:
    set_targets(goals, edges, targets)


@lean_kernel
def _fill(
    cells: Cells,
    rows: np.ndarray,
    arrivals: np.ndarray,
    waited: np.ndarray,
    graph: SearchGraph,
    corners: Corners,
    costs: Costs,
    front: WideFront,
    origins: np.ndarray,
    depart: Instant,
    scratch: _Scratch,
) -> None:
    """Only the few paths that may hold a wait are traced and driven."""
    path, summary, with_distances = scratch.path, scratch.summary[0], len(cells.distance_m) > 0
    for lane, row in enumerate(rows):
        for state in front.reached[: front.counts[REACHED] * with_distances]:
            scratch.before_m[np.uint32(state)] = np.nan
        for target, arrival in enumerate(arrivals[lane]):
            drive_s, distance_m = arrival["seconds"], np.nan
            if drive_s == np.inf:
                drive_s = np.nan
            elif arrival["state"] == NONE or waited[lane, target]:
                edges = path[_trace(path, graph.turns, front, lane, arrival) :]
                start, end = start_fraction(graph.edges, origins[lane], edges[0]), arrival["fraction"]
                drive(summary, scratch.exit_s, graph.edges, corners, costs, edges, start, end, depart)
                drive_s, distance_m = summary["drive_s"], summary["distance_m"]
                if summary["closed_s"]:
                    cells.closed_s[row, target] = summary["closed_s"]
                    cells.reopened_s[row, target] = summary["reopened_s"]
            elif with_distances:
                distance_m = _measure(scratch, graph, front, lane, origins[lane], arrival)
            cells.drive_s[row, target] = drive_s
            if with_distances:
                cells.distance_m[row, target] = distance_m


@inlined
def _trace(path: np.ndarray, turns: Turns, front: WideFront, lane: int, arrival: Record) -> int:
    """Write an arrival's edges at the back of `path`, and return where they begin."""
    begin, state = len(path) - 1, np.int64(arrival["state"])
    while state >= 0:
        path[begin], begin, state = turns.edge[state], begin - 1, np.int64(front.parent[state, lane])
    path[begin] = arrival["edge"] if state == NONE else FROM_SEED - state
    return begin


@inlined
def _measure(
    scratch: _Scratch, graph: SearchGraph, front: WideFront, lane: int, origin: Record, arrival: Record
) -> Any:
    """The length of an arrival's path. Paths share their beginnings, which are measured once."""
    before_m, stack, length_m, edge = scratch.before_m, scratch.path, graph.edges.length_m, graph.turns.edge
    state, count = np.int64(arrival["state"]), 0
    while state >= 0 and np.isnan(before_m[state]):
        stack[count], count, state = state, count + 1, np.int64(front.parent[state, lane])
    if state >= 0:
        metres = before_m[state] + length_m[edge[state]]
    else:
        metres = (1.0 - start_fraction(graph.edges, origin, FROM_SEED - state)) * length_m[FROM_SEED - state]
    for i in range(count - 1, -1, -1):
        before_m[stack[i]], metres = metres, metres + length_m[edge[stack[i]]]
    return before_m[arrival["state"]] + arrival["fraction"] * length_m[edge[arrival["state"]]]
