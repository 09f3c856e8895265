"""The one search loop: time-dependent A* over the turn graph, for routes and isochrones.

A state's label is the earliest time at which its edge can be entered. Costs are FIFO, so that is also the
best time to leave it. A state whose label improves is tried again, so the result is exact in any order, and
potentials need only be admissible.
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import Instant
from ...data.compiled import Index, inlined, lean_kernel
from ...data.network import NO_EDGE, Edges, Junctions
from ..costs.overlay import has_rules
from ..costs.travel import Costs, edge_s, later
from ..turns import Turns
from .bounds import progress_s
from .front import Front, clear, improve, new_front, raise_bar
from .goals import NONE, Goals, offer
from .moves import BATCH, MOVE, arc_s, break_tie, gains, prefetch_next, take_moves, time_move
from .potentials import (
    HAVERSINE,
    HIERARCHY,
    TABLE,
    UCS,
    Heuristic,
    Potentials,
    ask_for,
    find_asked,
    new_potentials,
    potential_ms,
)

_SEED = np.dtype([("state", "i8"), ("share", "f8")])
FORWARD = np.False_  # typed as a flag rather than as a literal, so that `search` is compiled only once


class SearchGraph(NamedTuple):
    """The part of a road graph that the search reads."""

    junctions: Junctions
    edges: Edges
    first_out: np.ndarray  # int32: junction `j` is the tail of edges `first_out[j]:first_out[j + 1]`
    turns: Turns


class Workspace(NamedTuple):
    """One thread's search memory."""

    seeds: np.ndarray  # the first states, and the share of each that is left to drive
    seed_count: np.ndarray  # int64, one element
    front: Front
    moves: np.ndarray  # a batch of ways onto a state
    potentials: Potentials
    path: np.ndarray  # int32: `trace_path` fills it from the back


def new_workspace(graph: SearchGraph) -> Workspace:
    states = len(graph.turns.edge)
    return Workspace(
        np.empty(states, _SEED),
        np.zeros(1, np.int64),
        new_front(graph.turns),
        np.empty(BATCH, MOVE),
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
    """Label states from the seeds until every goal is certain, or the horizon is reached.

    Backward, `turns` must be reversed, and labels count the time before an arrival at `start`.
    """
    front, status, moves = work.front, work.front.status[0], work.moves
    clear(front)
    sown, limit = 0, _limit(heuristic, goals, start.week_s, horizon_s)
    while True:
        if sown < work.seed_count[0]:
            move, seed = moves[0], work.seeds[sown]
            move["state"], move["parent"], move["enter_s"], move["is_ruled"] = seed["state"], NONE, 0.0, False
            count, share, sown = np.uint64(1), seed["share"], sown + 1
        else:
            if status["head"] == status["tail"]:
                if not status["least"] < limit:
                    return
                raise_bar(front, turns, min(status["least"] + heuristic.stride_s, limit))
            by_junction = heuristic.blocks.rank, goals.first_entry
            count, share = take_moves(moves, front, turns, costs, by_junction, backward), 1.0

        if heuristic.kind in (HAVERSINE, HIERARCHY):
            for i in range(count):
                ask_for(heuristic, work.potentials, np.uint32(turns.junction[moves[i]["state"]]))
        for i in range(count):
            time_move(moves[i], share, front, turns, costs, start, backward)
        find_asked(heuristic, work.potentials, junctions)
        for i in range(count):
            if moves[i]["exit_s"] < np.inf:
                state, week_s = moves[i]["state"], start.week_s + moves[i]["exit_s"]
                prefetch_next(front, turns, costs, state, week_s)
                left_ms = _left_ms(turns, heuristic, work.potentials, state)
                moves[i]["key"] = progress_s(heuristic.progress, week_s) + left_ms * 0.001
        for i in range(count):
            if gains(moves[i], front):
                improve(front, turns, moves[i])
                if goals.first_entry[np.uint32(turns.junction[moves[i]["state"]])] != NONE:
                    _try_entries(front, turns, costs, goals, moves[i]["state"], start)
                    limit = _limit(heuristic, goals, start.week_s, horizon_s)
                    status["bar"] = min(status["bar"], limit)


@inlined
def _left_ms(turns: Turns, heuristic: Heuristic, potentials: Potentials, state: Index) -> int:
    if heuristic.kind == UCS:
        return 0
    if heuristic.kind == TABLE:
        return int(heuristic.table_ms[state])
    return potential_ms(heuristic, potentials, np.uint32(turns.junction[state]))


@inlined
def _limit(heuristic: Heuristic, goals: Goals, week_s: float, horizon_s: float) -> float:
    """The key from which on no state matters."""
    seconds = min(horizon_s, goals.latest_s[0])
    return progress_s(heuristic.progress, week_s + seconds) if seconds < np.inf else np.inf


@inlined
def _try_entries(
    front: Front, turns: Turns, costs: Costs, goals: Goals, state: Index, start: Instant
) -> None:
    index, now_s = np.int64(goals.first_entry[turns.junction[state]]), float(front.labels[state]["exit_s"])
    while index != NONE:
        entry = goals.entries[index]
        if entry["edge"] == NO_EDGE:
            offer(goals, index, now_s, state, NO_EDGE, 1.0)
        for arc in range(turns.first[state], turns.first[state + 1]):
            if turns.edge[turns.next_state[arc]] == entry["edge"]:
                seconds = now_s + arc_s(turns, costs, state, arc, start, now_s, FORWARD)
                if seconds < np.inf:
                    seconds += edge_s(costs, entry["edge"], entry["fraction"], later(start, seconds))[0]
                    if has_rules(costs.overlay, entry["edge"]):
                        best = goals.arrivals[index // 2]
                        seconds = break_tie(front, seconds, state, best["seconds"], best["state"])
                    offer(goals, index, seconds, state, entry["edge"], entry["fraction"])
        index = entry["next"]
