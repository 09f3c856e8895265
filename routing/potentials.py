"""A* potentials: for each junction, a lower bound on the time that is left, worked out when first asked for.

With a hierarchy they are exact distances under a floor of the costs (Strasser and Zeitz, CH-Potentials).
"""

from typing import NamedTuple

import numpy as np

from ..data.compiled import inlined
from ..data.geometry import haversine_m
from ..data.network import Junctions
from .hierarchy import FAR_MS, ROOT, Links

UCS, HAVERSINE, HIERARCHY = range(3)
UNKNOWN = -1


class Guide(NamedTuple):
    """All that one kind of potential needs. Only the first three fields matter without a hierarchy."""

    kind: int
    rank: np.ndarray
    straight_line: np.ndarray  # as in Bounds
    parent: np.ndarray
    climb: Links
    descend: Links
    floor_ms: np.ndarray  # int32, by edge
    ratio: np.ndarray  # float64, by knot


class Potentials(NamedTuple):
    """One thread's memory of the potentials towards one target. Indexed by rank."""

    left_ms: np.ndarray  # int32, or UNKNOWN
    descent_ms: np.ndarray  # int32: from an ancestor of the target down to it, else FAR_MS
    known: np.ndarray  # int32: the ranks to forget afterwards
    count: np.ndarray  # int64: how many of those, as one element
    target: np.ndarray  # float64: lat and lon


def new_potentials(junctions: int) -> Potentials:
    left_ms, descent_ms = np.full(junctions, UNKNOWN, np.int32), np.full(junctions, FAR_MS, np.int32)
    return Potentials(left_ms, descent_ms, np.empty(junctions, np.int32), np.zeros(1, np.int64), np.zeros(2))


@inlined
def forget(potentials: Potentials) -> None:
    for rank in potentials.known[: potentials.count[0]]:
        potentials.left_ms[rank], potentials.descent_ms[rank] = UNKNOWN, FAR_MS
    potentials.count[0] = 0


@inlined
def descend_to(guide: Guide, potentials: Potentials, junction: int, rest_ms: int) -> None:
    """Note, for each ancestor of a junction that lies `rest_ms` before the target, the way down."""
    links, descent_ms, rank = guide.descend, potentials.descent_ms, guide.rank[junction]
    descent_ms[rank] = min(descent_ms[rank], rest_ms)
    while rank != ROOT:
        here_ms = descent_ms[rank]
        if here_ms < FAR_MS:
            for link in range(np.uint32(links.first[rank]), np.uint32(links.first[rank + 1])):
                above = np.uint32(links.above[link])
                descent_ms[above] = min(descent_ms[above], here_ms + links.weight_ms[link])
        rank = guide.parent[rank]


@inlined
def potential_ms(guide: Guide, potentials: Potentials, junctions: Junctions, junction: int) -> int:
    if guide.kind == UCS:
        return 0
    rank = guide.rank[junction]
    if potentials.left_ms[rank] == UNKNOWN:
        if guide.kind == HIERARCHY:
            _climb_from(guide, potentials, rank)
        else:
            lat, lon = potentials.target[0], potentials.target[1]
            paid_m = (
                haversine_m(junctions.lat[junction], junctions.lon[junction], lat, lon)
                - guide.straight_line[1]
            )
            potentials.left_ms[rank] = min(max(paid_m, 0.0) * guide.straight_line[0] * 1000, FAR_MS)
            potentials.known[potentials.count[0]] = rank
            potentials.count[0] += 1
    return potentials.left_ms[rank]


@inlined
def _climb_from(guide: Guide, potentials: Potentials, rank: int) -> None:
    """Find the ancestors that are still unknown, then settle them from the top down."""
    links, left_ms, known = guide.climb, potentials.left_ms, potentials.known
    begin = end = potentials.count[0]
    while rank != ROOT and left_ms[rank] == UNKNOWN:
        known[end], end, rank = rank, end + 1, guide.parent[rank]
    potentials.count[0] = end
    for i in range(end - 1, begin - 1, -1):
        rank = known[i]
        best_ms = potentials.descent_ms[rank]
        for link in range(np.uint32(links.first[rank]), np.uint32(links.first[rank + 1])):
            best_ms = min(best_ms, links.weight_ms[link] + left_ms[np.uint32(links.above[link])])
        left_ms[rank] = best_ms
