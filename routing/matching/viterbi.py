"""The hidden Markov model, and its most likely sequence of places.

Negative log probabilities are scaled to metres. The sequence chosen minimises

    the length driven, with reluctances and turn penalties      (transitions)
  + each explained fix's misfit, and each other fix's `miss_m`  (emissions)
  + `break_m` for each further piece, and `off_road_m` for each step between pieces

so outliers and breaks are part of the one optimisation: a detour is driven only if it is the cheaper story.
"""

import numpy as np

from ...data.compiled import inlined, lean_kernel
from ...data.network import NO_EDGE
from .candidates import MAX_SKIPPED, NOBODY, RoadIndex, find_candidates, misfit_m
from .moves import Moves
from .sweep import Scratch, edge_cost_m, sweep

PLACE = np.dtype([("edge", "i4"), ("starts_piece", "?"), ("fraction", "f8"), ("offset_m", "f8")], align=True)


@lean_kernel
def decode(
    places: np.ndarray,
    roads: RoadIndex,
    moves: Moves,
    scratch: Scratch,
    lattice: np.ndarray,
    seeds: np.ndarray,
    first: np.ndarray,
    fixes: np.ndarray,
) -> None:
    """Fill in a PLACE for each fix of each trace. An unexplained fix gets NO_EDGE."""
    for place in places:
        place["edge"], place["starts_piece"] = NO_EDGE, False
    for trace in range(len(first) - 1):
        chosen = _fill_lattice(lattice, roads, moves, scratch, seeds, fixes[first[trace] : first[trace + 1]])
        while chosen != NOBODY:
            candidate = lattice[chosen]
            place = places[first[trace] + candidate["fix"]]
            place["edge"], place["starts_piece"] = candidate["edge"], candidate["starts_piece"]
            place["fraction"], place["offset_m"] = candidate["fraction"], candidate["offset_m"]
            chosen = candidate["before"]


@inlined
def _fill_lattice(
    lattice: np.ndarray,
    roads: RoadIndex,
    moves: Moves,
    scratch: Scratch,
    seeds: np.ndarray,
    fixes: np.ndarray,
) -> int:
    """The forward pass over one trace. Returns the last candidate of the cheapest sequence, or NOBODY."""
    size, ended = 0, NOBODY
    nothing_m = 0.0  # of explaining no fix so far
    ended_m = np.inf  # of the cheapest sequence whose last piece has ended, at the candidate `ended`
    for i in range(len(fixes)):
        fix = fixes[i]
        nothing_m, ended_m = nothing_m + fix["off_road_m"], ended_m + fix["off_road_m"]
        found = lattice[size : size + find_candidates(lattice[size:], roads, fix)]
        start_m = min(nothing_m, ended_m + fix["break_m"])
        for candidate in found:
            candidate["fix"], candidate["starts_piece"] = i, True
            candidate["before"] = NOBODY if start_m == nothing_m else ended
            candidate["cost_m"] = start_m + candidate["misfit_m"]
        if len(found):
            sources = seeds[: _gather_seeds(seeds, lattice[:size], fixes, i)]
            sweep(moves, scratch, sources, found, fix, fix["beam_m"])
            _stay_on_edge(moves, sources, found, fix)

        nothing_m, ended_m = nothing_m + fix["miss_m"], ended_m + fix["miss_m"]
        best_m = np.inf
        for candidate in found:
            best_m = min(best_m, candidate["cost_m"])
        for candidate in found:
            if candidate["cost_m"] <= best_m + fix["beam_m"]:
                if candidate["cost_m"] < ended_m:
                    ended_m, ended = candidate["cost_m"], size
                lattice[size], size = candidate, size + 1
    return ended


@inlined
def _gather_seeds(seeds: np.ndarray, lattice: np.ndarray, fixes: np.ndarray, i: int) -> int:
    """List the candidates from which a piece may go on to fix `i`, charging for the fixes passed over."""
    count, candidate, missed_m = 0, len(lattice) - 1, 0.0
    for skipped in range(min(MAX_SKIPPED + 1, i)):
        while candidate >= 0 and lattice[candidate]["fix"] == i - 1 - skipped:
            if fixes[i]["follows"][skipped]:
                seed, source, count = seeds[count], lattice[candidate], count + 1
                seed["edge"], seed["fraction"] = source["edge"], source["fraction"]
                seed["candidate"], seed["cost_m"] = candidate, source["cost_m"] + missed_m
            candidate -= 1
        missed_m += fixes[i - 1 - skipped]["miss_m"]
    return count


@inlined
def _stay_on_edge(moves: Moves, seeds: np.ndarray, targets: np.ndarray, fix: np.record) -> None:
    """Reach targets along a seed's own edge. A fix behind the seed means that the vehicle has not moved."""
    for target in targets:
        edge, fraction = target["edge"], target["fraction"]
        for seed in seeds:
            if seed["edge"] != edge:
                continue
            ahead = fraction - seed["fraction"]
            if ahead >= 0:
                cost_m = seed["cost_m"] + ahead * edge_cost_m(moves, edge, fix) + target["misfit_m"]
            else:
                offset_m = np.sqrt(target["offset_m"] ** 2 + (ahead * moves.length_m[edge]) ** 2)
                cost_m = seed["cost_m"] + misfit_m(fix, offset_m) if offset_m <= fix["radius_m"] else np.inf
            if cost_m < target["cost_m"]:
                target["cost_m"], target["before"], target["starts_piece"] = cost_m, seed["candidate"], False
                target["fraction"] = max(fraction, seed["fraction"])
