"""A* potentials: for each junction, a lower bound on the progress left, worked out when first asked for.

With a hierarchy they are exact distances under a floor of the costs (Strasser and Zeitz, CH-Potentials).
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import Index, inlined
from ...data.geometry import haversine_m
from ...data.network import Junctions
from .hierarchy import CLIMB, DESCEND, FAR_MS, ROOT

UCS, HAVERSINE, HIERARCHY, TABLE = range(4)
UNKNOWN = -1
KNOWN, REGIME = range(2)


class Heuristic(NamedTuple):
    """All that one kind of potential needs. Each regime's links are filled in when a search first asks."""

    kind: int
    progress: np.ndarray  # from `progress_table`; without a hierarchy, progress is plain time
    slowest_tempo: float
    least_s: np.ndarray  # float64, by edge: its cost at the best of times
    least_pace: float  # these two are the `straight_line_bound`
    free_m: float
    regime: np.ndarray  # as in Bounds
    dated: np.ndarray  # from `dated_windows`
    rank: np.ndarray  # as in Hierarchy
    parent: np.ndarray
    ready: np.ndarray  # bool, by regime
    first: np.ndarray  # uint32, by regime, CLIMB or DESCEND, and rank: where its rows of `links` begin
    links: np.ndarray  # int32: rows of a higher rank and a weight
    table_ms: np.ndarray  # int32, by state: a TABLE's potentials towards its one target; else empty


class Potentials(NamedTuple):
    """One thread's memory of the potentials towards one target. Indexed by rank."""

    left_ms: np.ndarray  # int32, or UNKNOWN
    descent_ms: np.ndarray  # int32: from an ancestor of the target down to it, else FAR_MS
    known: np.ndarray  # int32: the ranks to forget afterwards
    state: np.ndarray  # int64: how many are KNOWN, and the REGIME in use
    target: np.ndarray  # float64: lat and lon


def new_potentials(junctions: int) -> Potentials:
    left_ms, descent_ms = np.full(junctions, UNKNOWN, np.int32), np.full(junctions, FAR_MS, np.int32)
    return Potentials(left_ms, descent_ms, np.empty(junctions, np.int32), np.zeros(2, np.int64), np.zeros(2))


@inlined
def forget(potentials: Potentials) -> None:
    for rank in potentials.known[: potentials.state[KNOWN]]:
        potentials.left_ms[np.uint32(rank)], potentials.descent_ms[np.uint32(rank)] = UNKNOWN, FAR_MS
    potentials.state[KNOWN] = 0


@inlined
def descend_to(heuristic: Heuristic, potentials: Potentials, lowest: Index) -> None:
    """Pass `descent_ms` up from a rank to all its ancestors, and settle their potentials."""
    first, descent_ms, rank = (
        heuristic.first[potentials.state[REGIME], DESCEND],
        potentials.descent_ms,
        lowest,
    )
    while rank != ROOT:
        low = np.uint32(rank)
        here_ms = descent_ms[low]
        if here_ms < FAR_MS:
            for link in range(first[low], first[low + np.uint32(1)]):
                above = np.uint32(heuristic.links[link, 0])
                descent_ms[above] = min(descent_ms[above], here_ms + heuristic.links[link, 1])
        rank = heuristic.parent[low]
    _climb_from(heuristic, potentials, np.int32(lowest))


@inlined
def potential_ms(heuristic: Heuristic, potentials: Potentials, junctions: Junctions, junction: Index) -> int:
    if heuristic.kind == UCS:
        return 0
    rank = np.uint32(heuristic.rank[junction])
    if potentials.left_ms[rank] == UNKNOWN:
        if heuristic.kind == HIERARCHY:
            _climb_from(heuristic, potentials, np.int32(rank))
        else:
            lat, lon = potentials.target[0], potentials.target[1]
            paid_m = (
                haversine_m(junctions.lat[junction], junctions.lon[junction], lat, lon) - heuristic.free_m
            )
            potentials.left_ms[rank] = min(max(paid_m, 0.0) * heuristic.least_pace * 1000, FAR_MS)
            potentials.known[potentials.state[KNOWN]] = rank
            potentials.state[KNOWN] += 1
    return potentials.left_ms[rank]


@inlined
def _climb_from(heuristic: Heuristic, potentials: Potentials, rank: Index) -> None:
    """Find the ancestors that are still unknown, then settle them from the top down."""
    first, left_ms, known = (
        heuristic.first[potentials.state[REGIME], CLIMB],
        potentials.left_ms,
        potentials.known,
    )
    begin = end = potentials.state[KNOWN]
    while rank != ROOT and left_ms[np.uint32(rank)] == UNKNOWN:
        known[end], end, rank = rank, end + 1, heuristic.parent[np.uint32(rank)]
    potentials.state[KNOWN] = end
    for i in range(end - 1, begin - 1, -1):
        low = np.uint32(known[i])
        best_ms = potentials.descent_ms[low]
        for link in range(first[low], first[low + np.uint32(1)]):
            best_ms = min(best_ms, heuristic.links[link, 1] + left_ms[np.uint32(heuristic.links[link, 0])])
        left_ms[low] = best_ms
