"""One A* search from many places on roads to the candidates of one fix.

Costs add up along a route, so seeding the search with each place's cost so far finds the best way to every
candidate at once, where a textbook Viterbi step would search once for each place.
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import inlined, lean_kernel
from ...data.geometry import Plane, plane_at, to_metres
from ...data.network import NO_EDGE
from .candidates import NOBODY
from .heap import Heap, clear, new_heap, pop, push
from .moves import Moves

_LABEL = np.dtype(
    [
        ("cost_m", "f8"),  # on reaching the edge's head
        ("sweep", "i8"),  # the search that wrote this; a label from an earlier one is void
        ("parent", "i4"),  # the edge before, or NO_EDGE on a seed's own edge
        ("seed", "i4"),
    ]
)
SEED = np.dtype([("edge", "i4"), ("candidate", "i4"), ("fraction", "f8"), ("cost_m", "f8")])


class Scratch(NamedTuple):
    """One thread's search memory."""

    heap: Heap
    labels: np.ndarray  # by edge
    target: np.ndarray  # int8, by edge: which target lies on it, or NOBODY
    last_edge: np.ndarray  # int32, by target: the edge from which it was reached, or NO_EDGE
    sweeps: np.ndarray  # int64: one number, the count of searches so far


def new_scratch(edge_count: int) -> Scratch:
    target, last_edge = np.full(edge_count, NOBODY, np.int8), np.empty(np.iinfo(np.int8).max, np.int32)
    return Scratch(
        new_heap(edge_count), np.zeros(edge_count, _LABEL), target, last_edge, np.zeros(1, np.int64)
    )


@inlined
def edge_cost_m(moves: Moves, edge: int, fix: np.record) -> float:
    extra = fix["habit"] * moves.reluctance[edge] + fix["open_sky"] * moves.under_sky[edge]
    return moves.length_m[edge] * (1.0 + extra)


@lean_kernel
def sweep(
    moves: Moves, scratch: Scratch, seeds: np.ndarray, targets: np.ndarray, fix: np.record, beam_m: float
) -> None:
    """Lower each target's cost by routes that leave a seed's edge and end within `beam_m` of the best."""
    heap, labels, habit = scratch.heap, scratch.labels, fix["habit"]
    plane, limit_m, size = plane_at(fix["lat"], fix["lon"]), np.inf, 0
    scratch.sweeps[0] += 1
    for i in range(len(targets)):
        scratch.target[targets[i]["edge"]], scratch.last_edge[i] = i, NO_EDGE
        limit_m = min(limit_m, targets[i]["cost_m"] + beam_m)
    for seed in seeds:
        edge = seed["edge"]
        cost_m = seed["cost_m"] + (1.0 - seed["fraction"]) * edge_cost_m(moves, edge, fix)
        size = _offer(moves, scratch, size, edge, cost_m, NO_EDGE, seed["candidate"], plane, limit_m)

    while size > 0 and heap.key[0] <= limit_m:
        edge = heap.state[0]
        size = pop(heap, size)
        reached_m, origin = labels[edge]["cost_m"], int(labels[edge]["seed"])
        for move in range(moves.first[edge], moves.first[edge + 1]):
            onto = moves.next_edge[move]
            entry_m, whole_m = reached_m + habit * moves.penalty_m[move], edge_cost_m(moves, onto, fix)
            if scratch.target[onto] != NOBODY:
                target = targets[scratch.target[onto]]
                cost_m = entry_m + target["fraction"] * whole_m + target["misfit_m"]
                if cost_m < target["cost_m"]:
                    target["cost_m"], target["before"], target["starts_piece"] = cost_m, origin, False
                    scratch.last_edge[scratch.target[onto]] = edge
                    limit_m = min(limit_m, cost_m + beam_m)
            size = _offer(moves, scratch, size, onto, entry_m + whole_m, edge, origin, plane, limit_m)

    clear(heap, size)
    for target in targets:
        scratch.target[target["edge"]] = NOBODY


@inlined
def _offer(
    moves: Moves,
    scratch: Scratch,
    size: int,
    edge: int,
    cost_m: float,
    parent: int,
    seed: int,
    plane: Plane,
    limit_m: float,
) -> int:
    """Queue an edge if this is the best way yet to its head, and might still pay. Returns the heap's size."""
    label = scratch.labels[edge]
    if label["sweep"] == scratch.sweeps[0] and label["cost_m"] <= cost_m:
        return size
    east, north = to_metres(plane, moves.head_lat[edge], moves.head_lon[edge])
    key = cost_m + np.sqrt(north * north + east * east)
    if key > limit_m:
        return size
    label["cost_m"], label["sweep"], label["parent"], label["seed"] = cost_m, scratch.sweeps[0], parent, seed
    return push(scratch.heap, size, edge, key)
