"""A four-way min-heap of states, whose keys can be lowered. The caller keeps its size."""

from typing import Any, NamedTuple

import numpy as np

from ..data.compiled import Index, inlined

ABSENT = -1


class Heap(NamedTuple):
    key: np.ndarray  # float64, by slot; infinite past the end, so that every parent has four children
    state: np.ndarray  # int32, by slot
    slot: np.ndarray  # int32, by state, or ABSENT


def new_heap(states: int) -> Heap:
    return Heap(np.full(states + 4, np.inf), np.empty(states, np.int32), np.full(states, ABSENT, np.int32))


@inlined
def _place(heap: Heap, slot: Index, state: Index, key: Any) -> None:
    heap.key[slot], heap.state[slot], heap.slot[state] = key, state, slot


@inlined
def push(heap: Heap, size: int, state: Index, key: float) -> int:
    """Add a state, or lower its key. Returns the new size."""
    slot = np.int64(heap.slot[state])
    if slot == ABSENT:
        slot, size = size, size + 1
    while slot > 0:
        parent = (slot - 1) >> 2
        if heap.key[parent] <= key:
            break
        _place(heap, slot, heap.state[parent], heap.key[parent])
        slot = parent
    _place(heap, slot, state, key)
    return size


@inlined
def pop(heap: Heap, size: int) -> int:
    """Remove the state in slot 0. Returns the new size."""
    size -= 1
    heap.slot[heap.state[0]] = ABSENT
    state, key = heap.state[size], heap.key[size]
    heap.key[size] = np.inf
    if size == 0:
        return size
    slot, child = 0, 1
    while child < size:
        left = child + (heap.key[child + 1] < heap.key[child])
        right = child + 2 + (heap.key[child + 3] < heap.key[child + 2])
        child = left + (right - left) * (heap.key[right] < heap.key[left])
        if heap.key[child] >= key:
            break
        _place(heap, slot, heap.state[child], heap.key[child])
        slot, child = child, 4 * child + 1
    _place(heap, slot, state, key)
    return size


@inlined
def clear(heap: Heap, size: int) -> None:
    for slot in range(size):
        heap.key[slot], heap.slot[heap.state[slot]] = np.inf, ABSENT
