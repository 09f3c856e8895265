"""From fixes to places on roads, and from places to paths: the steps that traces and lines share."""

import numpy as np

from ...data.arrays import owners
from ...data.compiled import lean_kernel
from ...data.geometry import haversine_m
from ...data.network import NO_EDGE
from ...data.snap import snap
from ..graph import RoadGraph
from ..paths import Paths
from .candidates import CANDIDATE, MAX_ROADS, MAX_SKIPPED, RoadIndex
from .moves import Moves, moves_of
from .sweep import SEED, Scratch, new_scratch, sweep
from .viterbi import PLACE, decode

_NOISE_REACH_M = 50.0  # a fix farther from every road tells of the map, not of the receiver
_AT_JUNCTION_M = 0.2


def steps_m(first: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Each point's distance from the one before it in its group, or 0."""
    step_m = haversine_m(np.roll(lat, 1), np.roll(lon, 1), lat, lon)
    step_m[first[:-1][np.diff(first) > 0]] = 0.0
    return np.nan_to_num(step_m)


def noise_m(graph: RoadGraph, first: np.ndarray, fixes: np.ndarray) -> np.ndarray:
    """For each fix, the standard deviation of its trace about the nearest roads."""
    offset_m = snap(graph.network, graph.grid, fixes["lat"], fixes["lon"], max_m=_NOISE_REACH_M)["offset_m"]
    owner, near = owners(first), np.isfinite(offset_m)
    total_m = np.bincount(owner, np.where(near, offset_m, 0.0))
    return (np.sqrt(np.pi / 2) * total_m / np.maximum(np.bincount(owner, near), 1))[owner]


class Matcher:
    """Holds the search memory of one call, so calls from many threads share nothing that they write."""

    def __init__(self, graph: RoadGraph) -> None:
        self.roads = RoadIndex(graph.grid, graph.network.shapes, graph.network.edges.twin)
        self.moves = moves_of(graph)
        self.scratch = new_scratch(graph.network.edge_count)

    def place(self, first: np.ndarray, fixes: np.ndarray) -> np.ndarray:
        """The most likely PLACE of each fix."""
        lattice = np.empty(2 * MAX_ROADS * np.diff(first).max(initial=0), CANDIDATE)
        seeds, places = np.empty(2 * MAX_ROADS * (MAX_SKIPPED + 1), SEED), np.empty(len(fixes), PLACE)
        decode(places, self.roads, self.moves, self.scratch, lattice, seeds, first, fixes)
        return places

    def join(
        self, places: np.ndarray, fixes: np.ndarray, limit_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Drive from place to place. Returns the edges of all pieces, and each place's entry among them.

        A place that costs more than its `limit_m` to reach is marked as starting a piece.
        """
        entry, room = np.empty(len(places), np.int64), 4 * len(places) + 1024
        seed, target = np.zeros(1, SEED), np.zeros(1, CANDIDATE)
        while True:
            edges = np.empty(room, np.int32)
            count = _join(edges, entry, self.moves, self.scratch, seed, target, places, fixes, limit_m)
            if count >= 0:
                return edges[:count], entry
            room *= 8

    def pieces(self, places: np.ndarray, edges: np.ndarray, entry: np.ndarray) -> tuple[Paths, np.ndarray]:
        """Joined places as a path for each piece, and how many entries of `edges` were cut before each.

        A path neither starts on the last point of an edge nor ends on the first. One of no length is empty.
        """
        begins = np.flatnonzero(places["starts_piece"])
        ends = np.r_[begins, len(places)][1:] - 1
        low, high, length_m = entry[begins], entry[ends], self.moves.length_m
        start, end = places["fraction"][begins], places["fraction"][ends]
        late = (high > low) & ((1.0 - start) * length_m[edges[low]] < _AT_JUNCTION_M)
        low, start = low + late, np.where(late, 0.0, start)
        early = (high > low) & (end * length_m[edges[high]] < _AT_JUNCTION_M)
        high, end = high - early, np.where(early, 1.0, end)

        counts = np.where((high > low) | (end > start), high - low + 1, 0)
        first = np.r_[0, np.cumsum(counts)]
        cut = low - first[:-1]
        return Paths(first, edges[np.repeat(cut, counts) + np.arange(first[-1])], start, end), cut


@lean_kernel
def _join(
    edges: np.ndarray,
    entry: np.ndarray,
    moves: Moves,
    scratch: Scratch,
    seed: np.ndarray,
    target: np.ndarray,
    places: np.ndarray,
    fixes: np.ndarray,
    limit_m: np.ndarray,
) -> int:
    """Returns how many edges were written, or -1 if there was no room."""
    count = 0
    for i in range(len(places)):
        place, before, added, last = places[i], places[i - 1], 1, NO_EDGE
        ahead = place["fraction"] - before["fraction"]
        if not place["starts_piece"] and place["edge"] == before["edge"] and ahead >= 0:
            if ahead * moves.length_m[place["edge"]] <= limit_m[i]:
                entry[i] = count - 1
                continue
            place["starts_piece"] = True
        if not place["starts_piece"]:
            seed[0]["edge"], seed[0]["fraction"] = before["edge"], before["fraction"]
            target[0]["edge"], target[0]["fraction"] = place["edge"], place["fraction"]
            # The search aims at the fix, so it overrates what is left by up to the offset.
            target[0]["misfit_m"], target[0]["cost_m"] = place["offset_m"], limit_m[i]
            sweep(moves, scratch, seed, target, fixes[i], 0.0)
            last = np.int64(scratch.last_edge[0])
            place["starts_piece"] = last == NO_EDGE

        edge = last
        while edge != NO_EDGE and scratch.labels[edge]["parent"] != NO_EDGE:
            edge, added = np.int64(scratch.labels[edge]["parent"]), added + 1
        count += added
        if count > len(edges):
            return -1
        entry[i], edges[count - 1] = count - 1, place["edge"]
        for back in range(2, added + 1):
            edges[count - back], last = last, np.int64(scratch.labels[last]["parent"])
    return count
