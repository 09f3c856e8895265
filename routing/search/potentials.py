"""A* potentials: for each junction, a lower bound on the progress left, worked out when first asked for.

With a hierarchy they are exact distances under a floor of the costs (Strasser and Zeitz, CH-Potentials).
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.compiled import Index, inlined, prefetch
from ...data.geometry import haversine_m
from ...data.network import Junctions
from .blocks import Blocks, unpack_link
from .hierarchy import CLIMB, DESCEND, FAR_MS, ROOT

UCS, HAVERSINE, HIERARCHY, TABLE = range(4)
UNKNOWN = -(2**31)
OPENED, FOUND, REGIME = range(3)
_LINKS_A_LINE = 8  # of the processor's cache


class Heuristic(NamedTuple):
    """All that one kind of potential needs. Each regime's links are filled in when a search first asks."""

    kind: int
    stride_s: float  # by which the search raises its bar
    progress: np.ndarray  # from `progress_table`; without a hierarchy, progress is plain time
    slowest_tempo: float
    least_s: np.ndarray  # float64, by edge: its cost at the best of times
    least_pace: float  # these two are the `straight_line_bound`
    free_m: float
    regime: np.ndarray  # as in Bounds
    dated: np.ndarray  # from `dated_windows`
    blocks: Blocks
    ready: np.ndarray  # bool, by regime
    first: np.ndarray  # uint32, by regime, CLIMB or DESCEND, and block: where its `links` begin
    links: np.ndarray  # int64, from `pack_links`
    table_ms: np.ndarray  # int32, by state: a TABLE's potentials towards its one target; else empty


class Potentials(NamedTuple):
    """One thread's memory of the potentials towards one target.

    A block is first opened, which starts to load its links. A little later its potentials are found.
    """

    left_ms: np.ndarray  # int32, by rank; UNKNOWN until its block is opened
    opened: np.ndarray  # int32: blocks, each after its ancestors
    state: np.ndarray  # int64: how many blocks are OPENED, how many of those FOUND, and the REGIME in use
    target: np.ndarray  # float64: lat and lon


def new_potentials(junctions: int) -> Potentials:
    left_ms, opened = np.full(junctions, UNKNOWN, np.int32), np.empty(junctions, np.int32)
    return Potentials(left_ms, opened, np.zeros(3, np.int64), np.zeros(2))


@inlined
def forget(blocks: Blocks, potentials: Potentials) -> None:
    for block in potentials.opened[: potentials.state[OPENED]]:
        _fill(blocks, potentials, block, UNKNOWN)
    potentials.state[OPENED] = potentials.state[FOUND] = 0


@inlined
def ask_for(heuristic: Heuristic, potentials: Potentials, junction: Index) -> None:
    """Open a junction's block, and the ancestors that it needs."""
    blocks, state, opened = heuristic.blocks, potentials.state, potentials.opened
    rank = np.uint32(blocks.rank[junction])
    if potentials.left_ms[rank] != UNKNOWN:
        return
    block, begin = blocks.block[rank], state[OPENED]
    while block != ROOT and potentials.left_ms[blocks.begin[block]] == UNKNOWN:
        _fill(blocks, potentials, block, FAR_MS)
        opened[state[OPENED]], state[OPENED] = block, state[OPENED] + 1
        if heuristic.kind != HIERARCHY:
            break
        _prefetch_links(heuristic, state[REGIME], CLIMB, block)
        block = blocks.parent[block]
    for i in range((state[OPENED] - begin) // 2):
        opened[begin + i], opened[state[OPENED] - 1 - i] = opened[state[OPENED] - 1 - i], opened[begin + i]


@inlined
def descend(heuristic: Heuristic, potentials: Potentials) -> None:
    """Pass the potentials that were set at the target up to its ancestors, which are the open blocks."""
    regime, left_ms, count = potentials.state[REGIME], potentials.left_ms, potentials.state[OPENED]
    first = heuristic.first[regime, DESCEND]
    for block in potentials.opened[:count]:
        _prefetch_links(heuristic, regime, DESCEND, block)
    for i in range(count - 1, -1, -1):
        block = potentials.opened[i]
        begin = heuristic.blocks.begin[block]
        for link in range(first[block], first[block + 1]):
            low, high, weight_ms = unpack_link(heuristic.links[link], begin)
            left_ms[high] = min(left_ms[high], np.int32(left_ms[low] + weight_ms))


@inlined
def find_asked(heuristic: Heuristic, potentials: Potentials, junctions: Junctions) -> None:
    """Find the potentials of the blocks that were opened since the last time."""
    blocks, state, left_ms = heuristic.blocks, potentials.state, potentials.left_ms
    for i in range(state[FOUND], state[OPENED]):
        block = potentials.opened[i]
        begin = blocks.begin[block]
        if heuristic.kind == HIERARCHY:
            first = heuristic.first[state[REGIME], CLIMB]
            for link in range(first[block], first[block + 1]):
                low, high, weight_ms = unpack_link(heuristic.links[link], begin)
                left_ms[low] = min(left_ms[low], np.int32(left_ms[high] + weight_ms))
        else:
            for rank in range(begin, blocks.begin[block + 1]):
                left_ms[rank] = _straight_ms(heuristic, potentials, junctions, blocks.junction[rank])
    state[FOUND] = state[OPENED]


@inlined
def potential_ms(heuristic: Heuristic, potentials: Potentials, junction: Index) -> int:
    """Of a junction that was asked for and found."""
    return potentials.left_ms[np.uint32(heuristic.blocks.rank[junction])]


@inlined
def _straight_ms(heuristic: Heuristic, potentials: Potentials, junctions: Junctions, junction: Index) -> Any:
    lat, lon = potentials.target[0], potentials.target[1]
    paid_m = haversine_m(junctions.lat[junction], junctions.lon[junction], lat, lon) - heuristic.free_m
    return min(max(paid_m, 0.0) * heuristic.least_pace * 1000, FAR_MS)


@inlined
def _prefetch_links(heuristic: Heuristic, regime: Index, direction: int, block: Index) -> None:
    first = heuristic.first[regime, direction]
    for link in range(first[block], first[block + 1], _LINKS_A_LINE):
        prefetch((heuristic.links,), link)


@inlined
def _fill(blocks: Blocks, potentials: Potentials, block: Index, value: int) -> None:
    for rank in range(blocks.begin[block], blocks.begin[block + 1]):
        potentials.left_ms[rank] = value
