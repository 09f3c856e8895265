"""The one search loop: time-dependent A* over the turn graph, for routes and isochrones.

A state's label is the earliest time at which its edge can be entered. Costs are FIFO, so that is also the
best time to leave it. A label that improves is queued again, so potentials need only be admissible.
A state that offers no choice of roads is passed at once, which spares it the queue and its potential. Under
tight potentials, so is one that is nearly as promising as the best in the queue.
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import HOUR_S, Instant
from ...data.compiled import Index, Record, inlined, lean_kernel
from ...data.network import NO_EDGE, Edges, Junctions
from ..costs.travel import Costs, edge_back_s, edge_s, later, turn_back_s, turn_s
from ..turns import Turns
from .bounds import progress_s, regime_for
from .goals import NONE, Goals, forget_arrivals, junction_at, offer, set_targets, ways_in
from .heap import Heap, clear, new_heap, pop, push
from .potentials import (
    HIERARCHY,
    REGIME,
    TABLE,
    Heuristic,
    Potentials,
    descend_to,
    forget,
    new_potentials,
    potential_ms,
)

_LABEL = np.dtype([("enter_s", "f8"), ("exit_s", "f8"), ("parent", "i8")])
_SEED = np.dtype([("state", "i8"), ("share", "f8")])
REACHED, SEEDED, SETTLED = range(3)
READY = -1
FORWARD = np.False_  # typed as a flag rather than as a literal, so that `search` is compiled only once
_SHORT_TRIP_S = 240.0
_NEARLY_BEST_S = 8.0
OVER_BOUND = 1.1  # a trip's time over its lower bound; a wrong guess costs only a second search


class SearchGraph(NamedTuple):
    """The part of a road graph that the search reads."""

    junctions: Junctions
    edges: Edges
    first_out: np.ndarray  # int32: junction `j` is the tail of edges `first_out[j]:first_out[j + 1]`
    turns: Turns


class Workspace(NamedTuple):
    """One thread's search memory. Each search tidies up only what the last one touched."""

    labels: np.ndarray  # by state; times count from the search's start
    reached: np.ndarray  # int32: the states that have a label
    seeds: np.ndarray  # the first states, and the share of each that is left to drive
    counts: np.ndarray  # int64: REACHED, SEEDED, SETTLED
    heap: Heap
    potentials: Potentials
    path: np.ndarray  # int32: a search's stack of states to pass; then `trace_path` fills it from the back


def new_workspace(graph: SearchGraph) -> Workspace:
    states = len(graph.turns.edge)
    labels = np.empty(states, _LABEL)
    labels["enter_s"] = np.inf
    return Workspace(
        labels,
        np.empty(states, np.int32),
        np.empty(states, _SEED),
        np.zeros(3, np.int64),
        new_heap(states),
        new_potentials(len(graph.junctions.lat)),
        np.empty(states + 1, np.int32),
    )


@lean_kernel
def search(
    turns: Turns,
    junctions: Junctions,
    costs: Costs,
    heuristic: Heuristic,
    work: Workspace,
    goals: Goals,
    start: Instant,
    horizon_s: float,
    backward: Any,
) -> None:
    """Settle states from the seeds until every goal is certain, or the horizon is reached.

    Backward, `turns` must be reversed, and labels count the time before an arrival at `start`.
    """
    labels, heap, week_s = work.labels, work.heap, start.week_s
    for state in work.reached[: work.counts[REACHED]]:
        labels[state]["enter_s"] = np.inf
    size = reached = settled = passing = 0
    nearly_s, passing_key = _NEARLY_BEST_S if heuristic.kind >= HIERARCHY else -np.inf, -np.inf

    for seed in work.seeds[: work.counts[SEEDED]]:
        state = seed["state"]
        exit_s = _cross_s(costs, turns.edge[state], seed["share"], start, 0.0, backward)
        if exit_s < np.inf:
            work.reached[reached], reached = state, reached + 1
            labels[state]["enter_s"], labels[state]["exit_s"], labels[state]["parent"] = 0.0, exit_s, NONE
            size = push(heap, size, state, progress_s(heuristic.progress, week_s + exit_s))

    limit = _limit(heuristic, goals, week_s, horizon_s)
    while passing > 0 or (size > 0 and heap.key[0] < limit):
        if passing > 0:
            passing -= 1
            state = np.uint32(work.path[passing])
        else:
            state, passing_key = np.uint32(heap.state[0]), heap.key[0] + nearly_s
            size, settled = pop(heap, size), settled + 1
        now_s = labels[state]["exit_s"]
        if goals.first_entry[np.uint32(turns.junction[state])] != NONE:
            _try_entries(turns, costs, goals, state, start, now_s)
            limit = _limit(heuristic, goals, week_s, horizon_s)
        for arc in range(np.uint32(turns.first[state]), np.uint32(turns.first[state + 1])):
            next_state = np.uint32(turns.next_state[arc])
            label, edge = labels[next_state], np.uint32(turns.edge[next_state])
            enter_s = now_s + _turn_s(turns, costs, state, arc, start, now_s, backward)
            if enter_s >= label["enter_s"]:
                continue
            exit_s = enter_s + _cross_s(costs, edge, 1.0, start, enter_s, backward)
            if exit_s == np.inf:
                continue
            if label["enter_s"] == np.inf:
                work.reached[reached], reached = next_state, reached + 1
            label["enter_s"], label["exit_s"], label["parent"] = enter_s, exit_s, state
            choices = turns.first[next_state + np.uint32(1)] - turns.first[next_state]
            if choices > 1 or passing == len(work.path):
                left_ms = _left_ms(turns, junctions, heuristic, work, next_state)
                key = progress_s(heuristic.progress, week_s + exit_s) + left_ms * 0.001
                if key >= limit:
                    continue
                if key > passing_key or passing == len(work.path):
                    size = push(heap, size, next_state, key)
                    continue
                settled += 1
            work.path[passing], passing = next_state, passing + 1

    clear(heap, size)
    work.counts[REACHED] = reached
    work.counts[SETTLED] += settled


@inlined
def _left_ms(turns: Turns, junctions: Junctions, heuristic: Heuristic, work: Workspace, state: Index) -> int:
    if heuristic.kind == TABLE:
        return int(heuristic.table_ms[state])
    return potential_ms(heuristic, work.potentials, junctions, np.uint32(turns.junction[state]))


@inlined
def _limit(heuristic: Heuristic, goals: Goals, week_s: float, horizon_s: float) -> float:
    """The key from which on nothing in the heap matters."""
    seconds = min(horizon_s, goals.latest_s[0])
    return progress_s(heuristic.progress, week_s + seconds) if seconds < np.inf else np.inf


@inlined
def _cross_s(
    costs: Costs, edge: Index, share: float, start: Instant, elapsed_s: float, backward: Any
) -> float:
    if backward:
        return edge_back_s(costs, edge, share, later(start, -elapsed_s))
    return edge_s(costs, edge, share, later(start, elapsed_s))[0]


@inlined
def _turn_s(
    turns: Turns, costs: Costs, state: Index, arc: Index, start: Instant, elapsed_s: float, backward: Any
) -> float:
    if not len(costs.overlay.rules):  # then the edges need not be looked up
        return float(costs.usual.turn_s[turns.turn_class[arc]])
    edge, other = turns.edge[state], np.uint32(turns.edge[np.uint32(turns.next_state[arc])])
    if backward:
        return turn_back_s(costs, other, edge, turns.turn_class[arc], later(start, -elapsed_s))
    return turn_s(costs, edge, other, turns.turn_class[arc], later(start, elapsed_s))[0]


@inlined
def _try_entries(turns: Turns, costs: Costs, goals: Goals, state: Index, start: Instant, now_s: Any) -> None:
    index = np.int64(goals.first_entry[turns.junction[state]])
    while index != NONE:
        entry = goals.entries[index]
        if entry["edge"] == NO_EDGE:
            offer(goals, index, now_s, state, NO_EDGE, 1.0)
        for arc in range(turns.first[state], turns.first[state + 1]):
            if turns.edge[turns.next_state[arc]] == entry["edge"]:
                seconds = now_s + _turn_s(turns, costs, state, arc, start, now_s, FORWARD)
                if seconds < np.inf:
                    seconds += edge_s(costs, entry["edge"], entry["fraction"], later(start, seconds))[0]
                    offer(goals, index, seconds, state, entry["edge"], entry["fraction"])
        index = entry["next"]


@lean_kernel
def depart_from(
    graph: SearchGraph, costs: Costs, work: Workspace, goals: Goals, origin: Record, start: Instant
) -> None:
    """Seed every legal way out of a position, and offer the targets that lie on those same edges."""
    edges, junction = graph.edges, junction_at(graph.edges, origin)
    if junction == NONE:
        count, twin = 1, edges.twin[origin["edge"]]
        work.seeds[0]["state"], work.seeds[0]["share"] = origin["edge"], 1.0 - origin["fraction"]
        if twin != NO_EDGE and not origin["moving"]:
            count, work.seeds[1]["state"], work.seeds[1]["share"] = 2, twin, origin["fraction"]
    else:
        count = graph.first_out[junction + 1] - graph.first_out[junction]
        for i in range(count):
            work.seeds[i]["state"], work.seeds[i]["share"] = graph.first_out[junction] + i, 1.0
    work.counts[SEEDED] = count

    forget_arrivals(goals)
    for seed in work.seeds[:count]:
        edge = seed["state"]
        fraction, index = start_fraction(edges, origin, edge), np.int64(goals.first_entry[edges.tail[edge]])
        while index != NONE:
            entry = goals.entries[index]
            if entry["edge"] in (edge, NO_EDGE) and entry["fraction"] >= fraction:
                seconds, _ = edge_s(costs, edge, entry["fraction"] - fraction, start)
                offer(goals, index, seconds, NONE, edge, entry["fraction"])
            index = entry["next"]


def arrive_at(graph: SearchGraph, work: Workspace, target: Record) -> None:
    """Seed a backward search with the states in which a trip can end at a position."""
    _, states, shares = ways_in(graph.edges, graph.turns, np.array([target]))
    work.seeds["state"][: len(states)], work.seeds["share"][: len(states)] = states, shares
    work.counts[SEEDED] = len(states)


@inlined
def start_fraction(edges: Edges, origin: Record, edge: Index) -> float:
    """Where a path from `origin` joins its first edge."""
    if junction_at(edges, origin) != NONE:
        return 0.0
    return origin["fraction"] if edge == origin["edge"] else 1.0 - origin["fraction"]


@lean_kernel
def find_route(
    graph: SearchGraph,
    costs: Costs,
    heuristic: Heuristic,
    work: Workspace,
    goals: Goals,
    origin: Record,
    target: np.ndarray,
    start: Instant,
) -> int:
    """Search from a position to the only one in `target`, leaving the answer in `goals.arrivals[0]`.

    Returns READY, or a regime that must be prepared before asking again.
    """
    potentials, week_s, table, trip_s = work.potentials, start.week_s, heuristic.progress, _SHORT_TRIP_S
    set_targets(goals, graph.edges, target)
    potentials.target[0], potentials.target[1] = target[0]["lat"], target[0]["lon"]
    work.counts[SETTLED] = 0
    while True:
        forget(potentials)
        potentials.state[REGIME] = regime = regime_for(
            table, heuristic.regime, heuristic.dated, start, trip_s
        )
        if heuristic.kind == HIERARCHY:
            if not heuristic.ready[regime]:
                return regime
            trip_s = max(trip_s, OVER_BOUND * _aim(graph, heuristic, potentials, goals, origin))
            if regime_for(table, heuristic.regime, heuristic.dated, start, trip_s) != regime:
                continue
        depart_from(graph, costs, work, goals, origin, start)
        search(graph.turns, graph.junctions, costs, heuristic, work, goals, start, np.inf, FORWARD)
        seconds = goals.arrivals[0]["seconds"]
        if heuristic.kind != HIERARCHY or seconds == np.inf:
            return READY
        # The best route takes no longer than the one found, so a window that holds that one holds both.
        trip_s = max(trip_s, progress_s(table, week_s + seconds) - progress_s(table, week_s))
        if regime_for(table, heuristic.regime, heuristic.dated, start, trip_s) == regime:
            return READY


@inlined
def _aim(
    graph: SearchGraph, heuristic: Heuristic, potentials: Potentials, goals: Goals, origin: Record
) -> float:
    """Point the hierarchy's potentials at the entries. Returns about the trip's least progress."""
    lowest = len(heuristic.rank)
    for entry in goals.entries:
        if entry["junction"] != NONE:
            rank = heuristic.rank[entry["junction"]]
            rest_ms = (
                1000
                * entry["fraction"]
                * min(heuristic.least_s[entry["edge"]], HOUR_S)
                * heuristic.slowest_tempo
            )
            potentials.descent_ms[rank] = min(potentials.descent_ms[rank], int(rest_ms))
            lowest = min(lowest, rank)
    descend_to(heuristic, potentials, lowest)  # the entries share an edge, so the other is an ancestor
    return potential_ms(heuristic, potentials, graph.junctions, graph.edges.head[origin["edge"]]) / 1000


@inlined
def trace_path(turns: Turns, work: Workspace, arrival: Record) -> int:
    """Write an arrival's edges at the back of `work.path`, and return where they begin."""
    begin = len(work.path)
    if arrival["seconds"] == np.inf:
        return begin
    if arrival["edge"] != NO_EDGE:
        begin -= 1
        work.path[begin] = arrival["edge"]
    state = np.int64(arrival["state"])
    while state != NONE:
        begin -= 1
        work.path[begin], state = turns.edge[state], work.labels[state]["parent"]
    return begin
