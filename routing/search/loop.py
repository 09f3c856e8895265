"""The one search loop: time-dependent A* over the turn graph, for routes and isochrones.

A state's label is the earliest time at which its edge can be entered. Costs are FIFO, so that is also the
best time to leave it. A state whose label improves is tried again, so the result is exact in any order, and
potentials need only be admissible.

Arcs are taken a batch at a time, through three short loops: which of them gain, what they cost, and what that
changes. Within the first two no step waits for another, so their reads of memory overlap.
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import Instant
from ...data.compiled import Index, Record, inlined, lean_kernel
from ...data.network import NO_EDGE, Edges, Junctions
from ..costs.overlay import SLACK_S, has_rules
from ..costs.profiles import prefetch_usual
from ..costs.travel import Costs, edge_back_s, edge_s, later, turn_back_s, turn_s
from ..turns import Turns
from .bounds import progress_s
from .front import Front, clear, improve, new_front, raise_bar
from .goals import NONE, Goals, offer
from .potentials import TABLE, Heuristic, Potentials, new_potentials, potential_ms

_MOVE = np.dtype(
    [
        ("enter_s", "f8"),
        ("exit_s", "f8"),
        ("key", "f8"),
        ("state", "u4"),
        ("parent", "i4"),
        ("arc", "u4"),
        ("is_ruled", "u4"),  # the overlay may change the turn's delay
    ]
)
_SEED = np.dtype([("state", "i8"), ("share", "f8")])
_BATCH = 128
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
        np.empty(_BATCH, _MOVE),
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
            seed, count, sown = work.seeds[sown], np.uint64(1), sown + 1
            moves[0]["state"], moves[0]["parent"], moves[0]["enter_s"] = seed["state"], NONE, 0.0
            moves[0]["is_ruled"] = False
            moves[0]["exit_s"] = _cross_s(
                costs, turns.edge[seed["state"]], seed["share"], start, 0.0, backward
            )
        else:
            if status["head"] == status["tail"]:
                if not status["least"] < limit:
                    return
                raise_bar(front, turns, min(status["least"] + heuristic.stride_s, limit))
            count = _take_gains(moves, front, turns, costs, backward)
            for i in range(count):
                _time_move(moves[i], front, turns, costs, start, backward)

        for i in range(count):
            if moves[i]["exit_s"] < np.inf:
                state, week_s = moves[i]["state"], start.week_s + moves[i]["exit_s"]
                _prefetch_next(turns, costs, state, week_s)
                left_ms = _left_ms(turns, junctions, heuristic, work, state)
                moves[i]["key"] = progress_s(heuristic.progress, week_s) + left_ms * 0.001
        for i in range(count):
            move, state = moves[i], moves[i]["state"]
            label = front.labels[state]
            if move["is_ruled"]:
                move["enter_s"] = _break_tie(
                    front, move["enter_s"], move["parent"], label["enter_s"], label["parent"]
                )
            if move["enter_s"] < label["enter_s"] and move["exit_s"] < np.inf:
                improve(front, turns, move)
                if goals.first_entry[np.uint32(turns.junction[state])] != NONE:
                    _try_entries(front, turns, costs, goals, state, start)
                    limit = _limit(heuristic, goals, start.week_s, horizon_s)
                    status["bar"] = min(status["bar"], limit)


@inlined
def _take_gains(moves: np.ndarray, front: Front, turns: Turns, costs: Costs, backward: Any) -> Index:
    """Take a batch of arcs from the queue, and list those that may improve a label. Returns how many."""
    status, labels, count = front.status[0], front.labels, np.uint64(0)
    end = min(status["tail"], status["head"] + np.uint64(_BATCH))
    for i in range(status["head"], end):
        parent, arc = np.uint32(front.queue[i] >> np.uint64(32)), np.uint32(front.queue[i])
        move, state = moves[count], np.uint32(turns.next_state[arc])
        enter_s = labels[parent]["exit_s"] + costs.usual.turn_s[turns.turn_class[arc]]
        is_ruled = has_rules(costs.overlay, np.uint32(turns.edge[parent if backward else state]))
        move["state"], move["parent"], move["arc"] = state, parent, arc
        move["enter_s"], move["is_ruled"] = enter_s, is_ruled
        count += np.uint64(is_ruled | (enter_s < labels[state]["enter_s"]))
    status["head"] = end
    return count


@inlined
def _time_move(move: Record, front: Front, turns: Turns, costs: Costs, start: Instant, backward: Any) -> None:
    if move["is_ruled"]:
        now_s = front.labels[move["parent"]]["exit_s"]
        move["enter_s"] = now_s + _turn_s(turns, costs, move["parent"], move["arc"], start, now_s, backward)
        if move["enter_s"] >= front.labels[move["state"]]["enter_s"] + SLACK_S:
            move["exit_s"] = np.inf
            return
    edge = np.uint32(turns.edge[move["state"]])
    move["exit_s"] = move["enter_s"] + _cross_s(costs, edge, 1.0, start, move["enter_s"], backward)


@inlined
def _break_tie(front: Front, seconds: Any, state: Index, best_s: Any, best_state: Index) -> float:
    """Ways that wait for the same moment tie. The first to get there wins, so that none drives about."""
    if not abs(seconds - best_s) <= SLACK_S:
        return seconds
    is_first = best_state != NONE and front.labels[state]["exit_s"] < front.labels[best_state]["exit_s"]
    return np.nextafter(best_s, 0.0) if is_first else best_s


@inlined
def _prefetch_next(turns: Turns, costs: Costs, state: Index, week_s: float) -> None:
    """The edges that leave a junction lie together, and nearly every state has the number of its edge."""
    arc = np.uint32(turns.first[state])
    if arc < len(turns.next_state):
        prefetch_usual(costs.usual, np.uint32(turns.next_state[arc]), week_s)


@inlined
def _left_ms(turns: Turns, junctions: Junctions, heuristic: Heuristic, work: Workspace, state: Index) -> int:
    if heuristic.kind == TABLE:
        return int(heuristic.table_ms[state])
    return potential_ms(heuristic, work.potentials, junctions, np.uint32(turns.junction[state]))


@inlined
def _limit(heuristic: Heuristic, goals: Goals, week_s: float, horizon_s: float) -> float:
    """The key from which on no state matters."""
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
    edge, other = turns.edge[state], np.uint32(turns.edge[np.uint32(turns.next_state[arc])])
    if backward:
        return turn_back_s(costs, other, edge, turns.turn_class[arc], later(start, -elapsed_s))
    return turn_s(costs, edge, other, turns.turn_class[arc], later(start, elapsed_s))[0]


@inlined
def _try_entries(
    front: Front, turns: Turns, costs: Costs, goals: Goals, state: Index, start: Instant
) -> None:
    index, now_s = np.int64(goals.first_entry[turns.junction[state]]), front.labels[state]["exit_s"]
    while index != NONE:
        entry = goals.entries[index]
        if entry["edge"] == NO_EDGE:
            offer(goals, index, now_s, state, NO_EDGE, 1.0)
        for arc in range(turns.first[state], turns.first[state + 1]):
            if turns.edge[turns.next_state[arc]] == entry["edge"]:
                seconds = now_s + _turn_s(turns, costs, state, arc, start, now_s, FORWARD)
                if seconds < np.inf:
                    seconds += edge_s(costs, entry["edge"], entry["fraction"], later(start, seconds))[0]
                    if has_rules(costs.overlay, entry["edge"]):
                        best = goals.arrivals[index // 2]
                        seconds = _break_tie(front, seconds, state, best["seconds"], best["state"])
                    offer(goals, index, seconds, state, entry["edge"], entry["fraction"])
        index = entry["next"]
