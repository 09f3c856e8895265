"""A move is one arc, tried: a turn from a labelled state, and the drive along the next state's edge.

Moves go through each step a batch at a time. Within a step no move waits for another, so their reads of
memory overlap, and each step starts to load what a later one will read.
"""

from typing import Any

import numpy as np

from ...data.clock import Instant
from ...data.compiled import Index, Record, inlined, prefetch
from ..costs.overlay import SLACK_S, has_rules
from ..costs.profiles import prefetch_usual
from ..costs.travel import Costs, edge_back_s, edge_s, later, turn_back_s, turn_s
from ..turns import Turns
from .front import Front
from .goals import NONE

MOVE = np.dtype(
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
BATCH = 128


@inlined
def take_moves(
    moves: np.ndarray, front: Front, turns: Turns, costs: Costs, by_junction: Any, backward: Any
) -> Index:
    """Take a batch of arcs from the queue, and list those that may improve a label. Returns how many.

    `by_junction` is a tuple of the arrays that the search will read at the junctions that they lead to.
    """
    status, labels, count = front.status[0], front.labels, np.uint64(0)
    end = min(status["tail"], status["head"] + np.uint64(BATCH))
    for i in range(status["head"], end):
        parent, arc = np.uint32(front.queue[i] >> np.uint64(32)), np.uint32(front.queue[i])
        move, state = moves[count], np.uint32(turns.next_state[arc])
        edge = np.uint32(turns.edge[parent if backward else state])
        is_ruled, delay_s = has_rules(costs.overlay, edge), costs.usual.turn_s[turns.turn_class[arc]]
        if is_ruled:  # which may take away all of the delay, or leave a tie
            prefetch((costs.overlay.rules,), costs.overlay.first[edge])
            delay_s = -SLACK_S
        enter_s = labels[parent]["exit_s"] + delay_s
        move["state"], move["parent"], move["arc"] = state, parent, arc
        move["enter_s"], move["is_ruled"] = enter_s, is_ruled
        prefetch(by_junction, np.uint32(turns.junction[state]))
        prefetch((turns.next_state, turns.turn_class), np.uint32(turns.first[state]))
        count += np.uint64(enter_s < labels[state]["enter_s"])
    status["head"] = end
    return count


@inlined
def time_move(
    move: Record, share: float, front: Front, turns: Turns, costs: Costs, start: Instant, backward: Any
) -> None:
    """Fill in when a share of the edge is left; infinite if the move is of no use."""
    if move["is_ruled"]:
        now_s = float(front.labels[move["parent"]]["exit_s"])
        move["enter_s"] = now_s + arc_s(turns, costs, move["parent"], move["arc"], start, now_s, backward)
        if move["enter_s"] >= front.labels[move["state"]]["enter_s"] + SLACK_S:
            move["exit_s"] = np.inf
            return
    edge = np.uint32(turns.edge[move["state"]])
    move["exit_s"] = move["enter_s"] + _cross_s(costs, edge, share, start, move["enter_s"], backward)


@inlined
def gains(move: Record, front: Front) -> bool:
    label = front.labels[move["state"]]
    if move["is_ruled"]:
        move["enter_s"] = break_tie(front, move["enter_s"], move["parent"], label["enter_s"], label["parent"])
    return move["enter_s"] < label["enter_s"] and move["exit_s"] < np.inf


@inlined
def break_tie(front: Front, seconds: Any, state: Index, best_s: Any, best_state: Index) -> float:
    """Ways that wait for the same moment tie. The first to get there wins, so that none drives about."""
    if not abs(seconds - best_s) <= SLACK_S:
        return seconds
    is_first = best_state != NONE and front.labels[state]["exit_s"] < front.labels[best_state]["exit_s"]
    return np.nextafter(best_s, 0.0) if is_first else best_s


@inlined
def prefetch_next(front: Front, turns: Turns, costs: Costs, state: Index, week_s: float) -> None:
    """The edges that leave a junction lie together, and nearly every state has the number of its edge."""
    arc = np.uint32(turns.first[state])
    if arc < len(turns.next_state):
        onto = np.uint32(turns.next_state[arc])
        prefetch((front.labels, turns.edge, turns.junction, turns.first, costs.overlay.first), onto)
        prefetch((front.labels,), onto + np.uint32(2))
        prefetch_usual(costs.usual, onto, week_s)


@inlined
def _cross_s(
    costs: Costs, edge: Index, share: float, start: Instant, elapsed_s: float, backward: Any
) -> float:
    if backward:
        return edge_back_s(costs, edge, share, later(start, -elapsed_s))
    return edge_s(costs, edge, share, later(start, elapsed_s))[0]


@inlined
def arc_s(
    turns: Turns, costs: Costs, state: Index, arc: Index, start: Instant, elapsed_s: float, backward: Any
) -> float:
    edge, other = turns.edge[state], np.uint32(turns.edge[np.uint32(turns.next_state[arc])])
    if backward:
        return turn_back_s(costs, other, edge, turns.turn_class[arc], later(start, -elapsed_s))
    return turn_s(costs, edge, other, turns.turn_class[arc], later(start, elapsed_s))[0]
