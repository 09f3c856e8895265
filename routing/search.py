"""The one search loop: time-dependent A* over the turn graph, for routes, matrices and isochrones.

A state's label is the earliest time at which its edge can be entered. Costs are FIFO, so that is also the
best time to leave it. A label that improves is queued again, so potentials need only be admissible.
"""

from typing import NamedTuple

import numpy as np

from ..data.compiled import inlined, lean_kernel
from ..data.network import NO_EDGE, Edges, Junctions
from .bounds import smallest_ratio
from .goals import NONE, Goals, forget_arrivals, junction_at, offer, set_targets
from .heap import Heap, clear, new_heap, pop, push
from .potentials import HIERARCHY, Guide, Potentials, descend_to, forget, new_potentials, potential_ms
from .profiles import Costs, travel_back_s, travel_s
from .turns import Turns

_LABEL = np.dtype([("enter_s", "f8"), ("exit_s", "f8"), ("parent", "i8")])
_SEED = np.dtype([("state", "i8"), ("share", "f8")])
REACHED, SEEDED, SETTLED = range(3)
_EXPECTED_DETOUR = 1.3  # a trip's time over its lower bound; a wrong guess costs only a second search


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
    seconds_per_ms: float,
    horizon_s: float,
    backward: bool,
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
            size = push(heap, size, state, exit_s)

    while size > 0 and heap.key[0] < min(horizon_s, goals.latest_s[0]):
        state = np.uint32(heap.state[0])
        size, settled = pop(heap, size), settled + 1
        now_s = labels[state]["exit_s"]
        if goals.first_door[np.uint32(turns.junction[state])] != NONE:
            _try_doors(turns, costs, goals, state, week_s, now_s)
        for arc in range(np.uint32(turns.first[state]), np.uint32(turns.first[state + 1])):
            next_state = np.uint32(turns.next_state[arc])
            label, enter_s = labels[next_state], now_s + costs.turn_s[turns.turn_class[arc]]
            if enter_s >= label["enter_s"]:
                continue
            exit_s = enter_s + _cross_s(
                costs, np.uint32(turns.edge[next_state]), 1.0, week_s, enter_s, backward
            )
            if label["enter_s"] == np.inf:
                work.reached[reached], reached = next_state, reached + 1
            label["enter_s"], label["exit_s"], label["parent"] = enter_s, exit_s, state
            left_ms = potential_ms(guide, work.potentials, junctions, np.uint32(turns.junction[next_state]))
            size = push(heap, size, next_state, exit_s + left_ms * seconds_per_ms)

    clear(heap, size)
    work.counts[REACHED] = reached
    work.counts[SETTLED] += settled


@inlined
def _cross_s(costs: Costs, edge: int, share: float, week_s: float, elapsed_s: float, backward: bool) -> float:
    if backward:
        return travel_back_s(costs, edge, share, week_s - elapsed_s)
    return share * travel_s(costs, edge, week_s + elapsed_s)


@inlined
def _try_doors(turns: Turns, costs: Costs, goals: Goals, state: int, week_s: float, now_s: float) -> None:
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
    streets: Streets, costs: Costs, work: Workspace, goals: Goals, origin: np.record, week_s: float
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
def start_fraction(edges: Edges, origin: np.record, edge: int) -> float:
    """Where a path from `origin` joins its first edge."""
    if junction_at(edges, origin) != NONE:
        return 0.0
    return origin["fraction"] if edge == origin["edge"] else 1.0 - origin["fraction"]


@inlined
def find_route(
    streets: Streets,
    costs: Costs,
    guide: Guide,
    work: Workspace,
    goals: Goals,
    origin: np.record,
    target: np.ndarray,
    week_s: float,
) -> None:
    """Search from a position to the only one in `target`, leaving the answer in `goals.arrivals[0]`."""
    potentials, junctions = work.potentials, streets.junctions
    set_targets(goals, streets.edges, target)
    forget(potentials)
    potentials.target[0], potentials.target[1] = target[0]["lat"], target[0]["lon"]
    work.counts[SETTLED] = 0

    ratio = 1.0
    if guide.kind == HIERARCHY:
        for door in goals.doors:
            if door["junction"] != NONE:
                descend_to(
                    guide, potentials, door["junction"], int(door["fraction"] * guide.floor_ms[door["edge"]])
                )
        floor_s = 0.0
        # Asking at the doors as well puts all their ancestors on the list to forget.
        for junction in (
            goals.doors[0]["junction"],
            goals.doors[1]["junction"],
            streets.edges.head[origin["edge"]],
        ):
            if junction != NONE:
                floor_s = potential_ms(guide, potentials, junctions, junction) / 1000
        expected_s = _EXPECTED_DETOUR * floor_s * smallest_ratio(guide.ratio, week_s, 0.0) + 60
        ratio = smallest_ratio(guide.ratio, week_s, expected_s)

    while True:
        depart_from(streets, costs, work, goals, origin, week_s)
        search(
            streets.turns, junctions, costs, guide, work, goals, week_s, ratio / 1000, np.inf, np.bool_(False)
        )
        seconds = goals.arrivals[0]["seconds"]
        if guide.kind != HIERARCHY or seconds == np.inf:
            return
        # The best route takes no longer than the one found, so a ratio that holds that long is admissible.
        safe_ratio = smallest_ratio(guide.ratio, week_s, seconds)
        if safe_ratio >= ratio:
            return
        ratio = safe_ratio


@inlined
def trace_path(turns: Turns, work: Workspace, arrival: np.record) -> int:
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
