"""A search's labels, and its front: the states whose arcs are still to be tried.

There is no heap. A *bar* rises in strides. States whose key is under it have their arcs queued in any order,
and the others wait. The choice is made by arithmetic, since no processor could predict it as a branch.
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import Index, Record, inlined
from ..turns import Turns

_LABEL = np.dtype([("enter_s", "f8"), ("exit_s", "f8"), ("key", "f8"), ("parent", "i4"), ("waits", "u4")])
_STATUS = np.dtype(
    [
        ("head", "u8"),  # `queue[head:tail]` is still to be tried
        ("tail", "u8"),
        ("reached", "u8"),  # how much of that list is filled
        ("waiting", "u8"),
        ("bar", "f8"),
        ("least", "f8"),  # no key of a waiting state is lower
        ("settled", "u8"),  # how often a state's arcs were queued, in all searches so far
    ]
)
_AT_ONCE = 4  # arcs that are written to the queue without counting them
_UNLESS_WAITING = np.array([np.inf, 0.0])


class Front(NamedTuple):
    """Each search tidies up only what the last one touched."""

    labels: np.ndarray  # by state; times count from the search's start
    reached: np.ndarray  # uint32: the states that have a label
    waiting: np.ndarray  # uint32: the states whose label `waits`
    queue: np.ndarray  # uint64: a state in the high half, and one of its arcs in the low half
    status: np.ndarray  # one element


def new_front(turns: Turns) -> Front:
    """The queue takes states while it holds fewer arcs than the graph has, so twice that is room enough."""
    states = len(turns.edge)
    labels = np.zeros(states, _LABEL)
    labels["enter_s"] = np.inf
    reached, waiting = np.empty((2, states + 1), np.uint32)
    queue = np.empty(2 * len(turns.next_state) + _AT_ONCE, np.uint64)
    return Front(labels, reached, waiting, queue, np.zeros(1, _STATUS))


@inlined
def clear(front: Front) -> None:
    status = front.status[0]
    for state in front.reached[: status["reached"]]:
        front.labels[state]["enter_s"], front.labels[state]["waits"] = np.inf, 0
    status["head"] = status["tail"] = status["reached"] = status["waiting"] = 0
    status["bar"], status["least"] = -np.inf, np.inf


@inlined
def improve(front: Front, turns: Turns, move: Record) -> None:
    """Give a state the label that a move found for it, and queue its arcs or let it wait."""
    state, key, status = move["state"], move["key"], front.status[0]
    label, tail = front.labels[state], status["tail"]
    front.reached[status["reached"]] = state
    status["reached"] += np.uint64(label["enter_s"] == np.inf)
    label["enter_s"], label["exit_s"] = move["enter_s"], move["exit_s"]
    label["key"], label["parent"] = key, move["parent"]

    is_due = np.uint64((key <= status["bar"]) & (tail <= np.uint64(len(turns.next_state))))
    waits = is_due ^ np.uint64(1)
    front.waiting[status["waiting"]] = state
    status["waiting"] += waits & ~np.uint64(label["waits"])
    label["waits"] |= waits
    status["least"] = min(status["least"], key + _UNLESS_WAITING[waits])
    status["tail"] = tail + is_due * _write_arcs(front.queue, tail, turns, state, is_due)
    status["settled"] += is_due


@inlined
def raise_bar(front: Front, turns: Turns, bar: float) -> None:
    """Refill the empty queue from the waiting states."""
    status, kept, due, least = front.status[0], np.uint64(0), np.uint64(0), np.inf
    waiting, count = front.waiting, status["waiting"]
    for i in range(count):  # those that stay go to the front, and the others follow them
        state = waiting[i]
        key = front.labels[state]["key"]
        waits = np.uint64(key > bar)
        waiting[i], waiting[kept] = waiting[kept], state
        kept += waits
        least = min(least, key + _UNLESS_WAITING[waits])
    for i in range(kept, count):
        front.labels[waiting[i]]["waits"] = 0
        due += _write_arcs(front.queue, due, turns, waiting[i], np.uint64(1))
    status["head"], status["tail"], status["waiting"] = 0, due, kept
    status["bar"], status["least"] = bar, least
    status["settled"] += count - kept


@inlined
def _write_arcs(queue: np.ndarray, at: Index, turns: Turns, state: Index, is_due: Index) -> Index:
    """Write a state's arcs, or only the first few unless it `is_due`. Returns how many it has."""
    first = np.uint64(np.uint32(turns.first[state]))
    count = np.uint64(np.uint32(turns.first[np.uint64(state) + np.uint64(1)])) - first
    arc = np.uint64(state) << np.uint64(32) | first
    for i in range(np.uint64(_AT_ONCE)):
        queue[at + i] = arc + i
    for i in range(np.uint64(_AT_ONCE), count * is_due):
        queue[at + i] = arc + i
    return count
