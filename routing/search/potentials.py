"""A* potentials: for each junction, a lower bound on the progress left, worked out when first asked for.

With a hierarchy they are exact distances under a floor of the costs (Strasser and Zeitz, CH-Potentials).
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import Index, inlined, prefetch
from ...data.geometry import haversine_m
from ...data.network import Junctions
from .blocks import Blocks, unpack_link
from .hierarchy import CLIMB, DESCEND, FAR_MS, ROOT

UCS, HAVERSINE, HIERARCHY, TABLE = range(4)
UNKNOWN = -(2**31)
KNOWN, REGIME = range(2)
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
    first: np.ndarray  # uint32, by regime, CLIMB or DESCEND, and block: offsets into `links`
    links: np.ndarray  # int64, from `pack_links`
    table_ms: np.ndarray  # int32, by state: a TABLE's potentials towards its one target; else empty


class Potentials(NamedTuple):
    """One thread's memory of the potentials towards one target."""

    left_ms: np.ndarray  # int32, by rank, or UNKNOWN
    known: np.ndarray  # int32: the blocks to forget afterwards
    state: np.ndarray  # int64: how many are KNOWN, and the REGIME in use
    target: np.ndarray  # float64: lat and lon


def new_potentials(junctions: int) -> Potentials:
    left_ms, known = np.full(junctions, UNKNOWN, np.int32), np.empty(junctions, np.int32)
    return Potentials(left_ms, known, np.zeros(2, np.int64), np.zeros(2))


@inlined
def forget(blocks: Blocks, potentials: Potentials) -> None:
    for block in potentials.known[: potentials.state[KNOWN]]:
        _fill(blocks, potentials, block, UNKNOWN)
    potentials.state[KNOWN] = 0


@inlined
def open_ancestors(heuristic: Heuristic, potentials: Potentials, rank: Index) -> None:
    """List a rank's block and its unknown ancestors as known, and start them all at FAR_MS."""
    blocks, first = heuristic.blocks, heuristic.first[potentials.state[REGIME], CLIMB]
    block = blocks.block[rank]
    while block != ROOT and potentials.left_ms[blocks.begin[block]] == UNKNOWN:
        for link in range(first[block + 1], first[block], _LINKS_A_LINE):
            prefetch(heuristic.links, link)
        _fill(blocks, potentials, block, FAR_MS)
        potentials.known[potentials.state[KNOWN]], block = block, blocks.parent[block]
        potentials.state[KNOWN] += 1


@inlined
def descend(heuristic: Heuristic, potentials: Potentials) -> None:
    """Settle the target's ancestors, which are open, from the potentials that were set at the target."""
    first, left_ms = heuristic.first[potentials.state[REGIME], DESCEND], potentials.left_ms
    for block in potentials.known[: potentials.state[KNOWN]]:
        begin = heuristic.blocks.begin[block]
        for link in range(first[block], first[block + 1]):
            low, high, weight_ms = unpack_link(heuristic.links[link], begin)
            left_ms[high] = min(left_ms[high], np.int32(left_ms[low] + weight_ms))
    _climb(heuristic, potentials, 0)


@inlined
def potential_ms(heuristic: Heuristic, potentials: Potentials, junctions: Junctions, junction: Index) -> int:
    if heuristic.kind == UCS:
        return 0
    rank = np.uint32(heuristic.blocks.rank[junction])
    if potentials.left_ms[rank] == UNKNOWN:
        _find_block(heuristic, potentials, junctions, rank)
    return potentials.left_ms[rank]


@inlined
def _find_block(heuristic: Heuristic, potentials: Potentials, junctions: Junctions, rank: Index) -> None:
    blocks, known = heuristic.blocks, potentials.state[KNOWN]
    if heuristic.kind == HIERARCHY:
        open_ancestors(heuristic, potentials, rank)
        _climb(heuristic, potentials, known)
        return
    block, lat, lon = blocks.block[rank], potentials.target[0], potentials.target[1]
    potentials.known[known], potentials.state[KNOWN] = block, known + 1
    for each in range(blocks.begin[block], blocks.begin[block + 1]):
        junction = blocks.junction[each]
        paid_m = haversine_m(junctions.lat[junction], junctions.lon[junction], lat, lon) - heuristic.free_m
        potentials.left_ms[each] = min(max(paid_m, 0.0) * heuristic.least_pace * 1000, FAR_MS)


@inlined
def _climb(heuristic: Heuristic, potentials: Potentials, since: Index) -> None:
    """Settle the blocks that were opened last, from the top down."""
    first, left_ms = heuristic.first[potentials.state[REGIME], CLIMB], potentials.left_ms
    for i in range(potentials.state[KNOWN] - 1, since - 1, -1):
        block = potentials.known[i]
        begin = heuristic.blocks.begin[block]
        for link in range(first[block + 1], first[block]):
            low, high, weight_ms = unpack_link(heuristic.links[link], begin)
            left_ms[low] = min(left_ms[low], np.int32(left_ms[high] + weight_ms))


@inlined
def _fill(blocks: Blocks, potentials: Potentials, block: Index, value: int) -> None:
    for rank in range(blocks.begin[block], blocks.begin[block + 1]):
        potentials.left_ms[rank] = value
