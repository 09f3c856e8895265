"""A four-way min-heap of states, whose keys can be lowered. The caller keeps its size."""

from typing import Any, NamedTuple

import numpy as np

from ...data.compiled import Index, inlined

ABSENT = -1


class Heap(NamedTuple):
    key: np.ndarray  # float64, by slot; infinite past the end, so that every parent has four children
    state: np.ndarray  # int32, by slot
    slot: np.ndarray  # int32, by state, or ABSENT


def new_heap(states: int) -> Heap:
    return Heap(np.full(states + 4, np.inf), np.empty(states, np.int32), np.full(states, ABSENT, np.int32))


@inlined
def _place(heap: Heap, slot: Index, state: Index, key: Any) -> None:
    slot, state = np.uint32(slot), np.uint32(state)
    heap.key[slot], heap.state[slot], heap.slot[state] = key, state, slot


@inlined
def push(heap: Heap, size: int, state: Index, key: float) -> int:
    """Add a state, or lower its key. Returns the new size."""
    slot = np.int64(heap.slot[state])
    if slot == ABSENT:
        slot, size = size, size + 1
    while slot > 0:
        parent = np.uint32((slot - 1) >> 2)
        if heap.key[parent] <= key:
            break
        _place(heap, slot, heap.state[parent], heap.key[parent])
        slot = np.int64(parent)
    _place(heap, slot, state, key)
    return size


@inlined
def pop(heap: Heap, size: int) -> int:
    """Remove the state in slot 0. Returns the new size."""
    size, keys = size - 1, heap.key
    heap.slot[heap.state[0]] = ABSENT
    state, key = heap.state[size], keys[size]
    keys[size] = np.inf
    if size == 0:
        return size
    slot = 0
    while 4 * slot + 1 < size:
        # The least of four children, without a branch to mispredict.
        a, b = keys[np.uint32(4 * slot + 1)], keys[np.uint32(4 * slot + 2)]
        c, d = keys[np.uint32(4 * slot + 3)], keys[np.uint32(4 * slot + 4)]
        left, right, least = 1 + (b < a), 3 + (d < c), min(min(a, b), min(c, d))
        child = 4 * slot + left + (right - left) * (min(c, d) < min(a, b))
        if least >= key:
            break
        _place(heap, slot, heap.state[np.uint32(child)], least)
        slot = child
    _place(heap, slot, state, key)
    return size


@inlined
def clear(heap: Heap, size: int) -> None:
    for slot in range(size):
        heap.key[slot], heap.slot[heap.state[slot]] = np.inf, ABSENT
