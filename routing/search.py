"""The one search loop: time-dependent A* over the turn graph, for routes, matrices and isochrones.

A state's label is the earliest time at which its edge can be entered. Costs are FIFO, so that is also the
best time to leave it. A label that improves is queued again, so potentials need only be admissible.
"""

from typing import Any, NamedTuple

import numpy as np

from ..data.clock import HOUR_S
from ..data.compiled import Index, Record, inlined, lean_kernel
from ..data.network import NO_EDGE, Edges, Junctions
from .bounds import progress_s, window_for
from .goals import NONE, Goals, forget_arrivals, junction_at, offer, set_targets
from .heap import Heap, clear, new_heap, pop, push
from .potentials import HIERARCHY, REGIME, Guide, Potentials, descend_to, forget, new_potentials, potential_ms
from .profiles import KNOTS, Costs, travel_back_s, travel_s
from .turns import Turns

_LABEL = np.dtype([("enter_s", "f8"), ("exit_s", "f8"), ("parent", "i8")])
_SEED = np.dtype([("state", "i8"), ("share", "f8")])
REACHED, SEEDED, SETTLED = range(3)
READY = -1
FORWARD = np.False_  # typed as a flag rather than as a literal, so that `search` is compiled only once
_SHORT_TRIP_S = 240.0
_OVER_BOUND = 1.1  # a trip's time over its lower bound; a wrong guess costs only a second search


class Streets(NamedTuple):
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
    path: np.ndarray  # int32: `trace_path` fills it from the back


def new_workspace(streets: Streets) -> Workspace:
    states = len(streets.turns.edge)
    labels = np.empty(states, _LABEL)
    labels["enter_s"] = np.inf
    return Workspace(
        labels,
        np.empty(states, np.int32),
        np.empty(states, _SEED),
        np.zeros(3, np.int64),
        new_heap(states),
        new_potentials(len(streets.junctions.lat)),
        np.empty(states + 1, np.int32),
    )


@lean_kernel
def search(
    turns: Turns,
    junctions: Junctions,
    costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    week_s: float,
    horizon_s: float,
    backward: Any,
) -> None:
    """Settle states from the seeds until every goal is certain, or the horizon is reached.

    Backward, `turns` must be reversed, and labels count the time before an arrival at `week_s`.
    """
    labels, heap = work.labels, work.heap
    for state in work.reached[: work.counts[REACHED]]:
        labels[state]["enter_s"] = np.inf
    size = reached = settled = 0

    for seed in work.seeds[: work.counts[SEEDED]]:
        state = seed["state"]
        exit_s = _cross_s(costs, turns.edge[state], seed["share"], week_s, 0.0, backward)
        if exit_s < np.inf:
            work.reached[reached], reached = state, reached + 1
            labels[state]["enter_s"], labels[state]["exit_s"], labels[state]["parent"] = 0.0, exit_s, NONE
            size = push(heap, size, state, progress_s(guide.progress, week_s + exit_s))

    limit = _limit(guide, goals, week_s, horizon_s)
    while size > 0 and heap.key[0] < limit:
        state = np.uint32(heap.state[0])
        size, settled = pop(heap, size), settled + 1
        now_s = labels[state]["exit_s"]
        if goals.first_door[np.uint32(turns.junction[state])] != NONE:
            _try_doors(turns, costs, goals, state, week_s, now_s)
            limit = _limit(guide, goals, week_s, horizon_s)
        for arc in range(np.uint32(turns.first[state]), np.uint32(turns.first[state + 1])):
            next_state = np.uint32(turns.next_state[arc])
            label, enter_s = labels[next_state], now_s + costs.turn_s[turns.turn_class[arc]]
            if enter_s >= label["enter_s"]:
                continue
            exit_s = enter_s + _cross_s(
                costs, np.uint32(turns.edge[next_state]), 1.0, week_s, enter_s, backward
            )
            if exit_s == np.inf:
                continue
            if label["enter_s"] == np.inf:
                work.reached[reached], reached = next_state, reached + 1
            label["enter_s"], label["exit_s"], label["parent"] = enter_s, exit_s, state
            left_ms = potential_ms(guide, work.potentials, junctions, np.uint32(turns.junction[next_state]))
            size = push(heap, size, next_state, progress_s(guide.progress, week_s + exit_s) + left_ms * 0.001)

    clear(heap, size)
    work.counts[REACHED] = reached
    work.counts[SETTLED] += settled


@inlined
def _limit(guide: Guide, goals: Goals, week_s: float, horizon_s: float) -> float:
    """The key from which on nothing in the heap matters."""
    seconds = min(horizon_s, goals.latest_s[0])
    return progress_s(guide.progress, week_s + seconds) if seconds < np.inf else np.inf


@inlined
def _cross_s(
    costs: Costs, edge: Index, share: float, week_s: float, elapsed_s: float, backward: bool
) -> float:
    if backward:
        return travel_back_s(costs, edge, share, week_s - elapsed_s)
    return share * travel_s(costs, edge, week_s + elapsed_s)


@inlined
def _try_doors(turns: Turns, costs: Costs, goals: Goals, state: Index, week_s: float, now_s: Any) -> None:
    index = np.int64(goals.first_door[turns.junction[state]])
    while index != NONE:
        door = goals.doors[index]
        if door["edge"] == NO_EDGE:
            offer(goals, index, now_s, state, NO_EDGE, 1.0)
        for arc in range(turns.first[state], turns.first[state + 1]):
            if turns.edge[turns.next_state[arc]] == door["edge"]:
                enter_s = now_s + costs.turn_s[turns.turn_class[arc]]
                seconds = enter_s + door["fraction"] * travel_s(costs, door["edge"], week_s + enter_s)
                offer(goals, index, seconds, state, door["edge"], door["fraction"])
        index = door["next"]


@lean_kernel
def depart_from(
    streets: Streets, costs: Costs, work: Workspace, goals: Goals, origin: Record, week_s: float
) -> None:
    """Seed every legal way out of a position, and offer the targets that lie on those same edges."""
    edges, junction = streets.edges, junction_at(streets.edges, origin)
    if junction == NONE:
        count, twin = 1, edges.twin[origin["edge"]]
        work.seeds[0]["state"], work.seeds[0]["share"] = origin["edge"], 1.0 - origin["fraction"]
        if twin != NO_EDGE:
            count, work.seeds[1]["state"], work.seeds[1]["share"] = 2, twin, origin["fraction"]
    else:
        count = streets.first_out[junction + 1] - streets.first_out[junction]
        for i in range(count):
            work.seeds[i]["state"], work.seeds[i]["share"] = streets.first_out[junction] + i, 1.0
    work.counts[SEEDED] = count

    forget_arrivals(goals)
    for seed in work.seeds[:count]:
        edge = seed["state"]
        start, index = start_fraction(edges, origin, edge), np.int64(goals.first_door[edges.tail[edge]])
        while index != NONE:
            door = goals.doors[index]
            if door["edge"] in (edge, NO_EDGE) and door["fraction"] >= start:
                seconds = (door["fraction"] - start) * travel_s(costs, edge, week_s)
                offer(goals, index, seconds, NONE, edge, door["fraction"])
            index = door["next"]


@inlined
def start_fraction(edges: Edges, origin: Record, edge: Index) -> float:
    """Where a path from `origin` joins its first edge."""
    if junction_at(edges, origin) != NONE:
        return 0.0
    return origin["fraction"] if edge == origin["edge"] else 1.0 - origin["fraction"]


@lean_kernel
def find_route(
    streets: Streets,
    costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    origin: Record,
    target: np.ndarray,
    week_s: float,
) -> int:
    """Search from a position to the only one in `target`, leaving the answer in `goals.arrivals[0]`.

    Returns READY, or a regime that must be prepared before asking again.
    """
    potentials, hour = work.potentials, int(week_s / HOUR_S) % KNOTS
    set_targets(goals, streets.edges, target)
    potentials.target[0], potentials.target[1] = target[0]["lat"], target[0]["lon"]
    work.counts[SETTLED], table, regimes = 0, guide.progress, guide.regime[:, hour]
    window = window_for(table, week_s, _SHORT_TRIP_S)
    while True:
        forget(potentials)
        potentials.state[REGIME] = regime = regimes[window]
        if guide.kind == HIERARCHY:
            if not guide.ready[regime]:
                return regime
            likely_s = _OVER_BOUND * _aim(streets, costs, guide, potentials, goals, origin)
            window = max(window, window_for(table, week_s, likely_s))
            if regimes[window] != regime:
                continue
        depart_from(streets, costs, work, goals, origin, week_s)
        search(streets.turns, streets.junctions, costs, guide, work, goals, week_s, np.inf, FORWARD)
        seconds = goals.arrivals[0]["seconds"]
        if guide.kind != HIERARCHY or seconds == np.inf:
            return READY
        # The best route takes no longer than the one found, so a window that holds that one holds both.
        found_s = progress_s(table, week_s + seconds) - progress_s(table, week_s)
        window = max(window, window_for(table, week_s, found_s))
        if regimes[window] == regime:
            return READY


@inlined
def _aim(
    streets: Streets, costs: Costs, guide: Guide, potentials: Potentials, goals: Goals, origin: Record
) -> float:
    """Point the hierarchy's potentials at the doors. Returns about the least progress that the trip takes."""
    lowest = len(guide.rank)
    for door in goals.doors:
        if door["junction"] != NONE:
            rank = guide.rank[door["junction"]]
            rest_ms = 1000 * door["fraction"] * min(costs.low_s[door["edge"]], HOUR_S) * guide.slowest_tempo
            potentials.descent_ms[rank] = min(potentials.descent_ms[rank], int(rest_ms))
            lowest = min(lowest, rank)
    descend_to(guide, potentials, lowest)  # the doors share an edge, so the other is an ancestor of this one
    return potential_ms(guide, potentials, streets.junctions, streets.edges.head[origin["edge"]]) / 1000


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
