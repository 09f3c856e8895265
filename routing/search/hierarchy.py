"""A customizable contraction hierarchy (Dibbelt, Strasser and Wagner) of the junctions.

Junctions are ranked by nested dissection, and shortcuts added until every shortest path, under any
weights, can be driven as a climb through the ranks followed by a descent. Weights are whole
milliseconds, so that comparisons are exact.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...data.compiled import Index, inlined, kernel, lean_kernel
from ...data.geometry import to_complex
from ...data.network import RoadNetwork
from .dissection import nested_dissection

FAR_MS = 2**30 - 1  # stands for any longer distance too, so two distances can be added in 32 bits
ROOT = -1
CLIMB, DESCEND = range(2)


class Hierarchy(NamedTuple):
    """Rank `r` is linked to the higher ranks `above[first[r]:first[r + 1]]`, in rising order."""

    rank: np.ndarray  # int32, by junction
    parent: np.ndarray  # int32, by rank: its lowest link, or ROOT. All its links are among its ancestors.
    first: np.ndarray  # int32
    above: np.ndarray  # int32


def build_hierarchy(network: RoadNetwork) -> Hierarchy:
    from scipy.sparse import coo_array, triu

    count, edges = network.junction_count, network.edges
    proper = edges.tail != edges.head
    ends = np.r_[edges.tail[proper], edges.head[proper]], np.r_[edges.head[proper], edges.tail[proper]]
    neighbours = coo_array((np.ones(len(ends[0]), bool), ends), shape=(count, count)).tocsr()
    places = to_complex(network.plane, network.junctions.lat, network.junctions.lon)
    rank = nested_dissection(neighbours.indptr, neighbours.indices, places)
    ranked = coo_array((np.ones(len(ends[0]), bool), (rank[ends[0]], rank[ends[1]])), shape=(count, count))
    below = triu(ranked).tocsc()
    return Hierarchy(rank, *_contract(below.indptr.astype(np.int32), below.indices.astype(np.int32)))


@kernel
def _contract(first_below: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Link each rank to all that lie on the tree's paths from its lower neighbours up to it.

    The first sweep grows the tree and counts the links; the second writes them.
    """
    count = len(first_below) - 1
    parent, first = np.full(count, ROOT, np.int32), np.zeros(count + 1, np.int32)
    above, filled, seen_from = np.empty(0, np.int32), np.zeros(count, np.int32), np.empty(count, np.int32)
    for sweep in range(2):
        for high in range(count):
            seen_from[high] = high
            for low in below[first_below[high] : first_below[high + 1]]:
                while seen_from[low] != high:
                    seen_from[low] = high
                    if parent[low] == ROOT:
                        parent[low] = high
                    if sweep:
                        above[filled[low]] = high
                    filled[low] += 1
                    low = parent[low]
        if not sweep:
            for low in range(count):
                first[low + 1], filled[low] = first[low] + filled[low], first[low]
            above = np.empty(first[count], np.int32)
    return parent, first, above


def customize(
    hierarchy: Hierarchy, tail: np.ndarray, head: np.ndarray, weight_ms: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For CLIMB and then DESCEND, where each rank's links begin, and rows of their higher rank and weight.

    Links that a detour over higher ranks beats are left out.
    """
    weights = np.full((2, len(hierarchy.above)), FAR_MS, np.int32)
    needed = np.ones(weights.shape, bool)
    _weigh(hierarchy, tail, head, weight_ms, weights[CLIMB], weights[DESCEND], needed)
    for direction in (CLIMB, DESCEND):
        kept = np.flatnonzero(needed[direction] & (weights[direction] < FAR_MS))
        yield np.searchsorted(kept, hierarchy.first), np.c_[hierarchy.above[kept], weights[direction][kept]]


@lean_kernel
def _weigh(
    hierarchy: Hierarchy,
    tail: np.ndarray,
    head: np.ndarray,
    weight_ms: np.ndarray,
    up: np.ndarray,
    down: np.ndarray,
    needed: np.ndarray,
) -> None:
    """Visit each triangle low < middle < high twice: upwards to weigh shortcuts, downwards to prune."""
    rank, first, above = hierarchy.rank, hierarchy.first, hierarchy.above
    for edge in range(len(tail)):
        source, target = rank[tail[edge]], rank[head[edge]]
        if source != target:
            link = first[min(source, target)]
            while above[link] != max(source, target):
                link += 1
            weights = up if source < target else down
            weights[link] = min(weights[link], weight_ms[edge])

    one = np.uint64(1)  # unsigned indices need no test for a negative
    for low in range(len(rank)):
        end = np.uint64(first[low + 1])
        for to_middle in range(np.uint64(first[low]), end):
            across, up_ms, down_ms = np.uint64(first[above[to_middle]]), up[to_middle], down[to_middle]
            for to_high in range(to_middle + one, end):
                while above[across] != above[to_high]:
                    across += one
                up[across] = min(up[across], down_ms + up[to_high])
                down[across] = min(down[across], down[to_high] + up_ms)
                across += one

    for low in range(len(rank) - 1, -1, -1):
        end = np.uint64(first[low + 1])
        for to_middle in range(np.uint64(first[low]), end):
            across = np.uint64(first[above[to_middle]])
            for to_high in range(to_middle + one, end):
                while above[across] != above[to_high]:
                    across += one
                _bypass(up, needed[CLIMB], to_high, up[to_middle] + up[across])
                _bypass(up, needed[CLIMB], to_middle, up[to_high] + down[across])
                _bypass(down, needed[DESCEND], to_high, down[across] + down[to_middle])
                _bypass(down, needed[DESCEND], to_middle, up[across] + down[to_high])
                across += one


@inlined
def _bypass(weights: np.ndarray, needed: np.ndarray, link: Index, detour_ms: int) -> None:
    needed[link] &= detour_ms >= weights[link]
    weights[link] = min(weights[link], detour_ms)
