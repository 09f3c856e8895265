"""Delays that belong to a trip's ends and not to its roads, such as a taxi rank or a usual detour.

A trip has a key in each of several families, such as its first edge or the pair of squares that it joins.
Keys are hashed into one table of effects, whose size depends on the trips and not on the map.
"""

import numpy as np

from ...data.compiled import inlined

_END_SQUARES_M = (60.0, 150.0, 400.0)
_PAIR_SQUARES_M = (500.0, 900.0, 1600.0)
END_FAMILIES = len(_END_SQUARES_M) + 2  # the origin's come first, then the target's, then those of the pair
FAMILIES = 2 * END_FAMILIES + len(_PAIR_SQUARES_M)


@inlined
def place_keys(out: np.ndarray, first_edge: int, last_edge: int, start: complex, end: complex) -> None:
    """Fill in a whole number for each family. Places are in metres."""
    step, family = end - start, 0
    heading = 2 * (step.real > step.imag) + (step.real > -step.imag)
    for edge, place in ((first_edge, start), (last_edge, end)):
        out[family], out[family + 1] = _hash(family, edge, 0), _hash(family + 1, edge, heading)
        family += 2
        for size_m in _END_SQUARES_M:
            out[family] = _square(family, place, size_m)
            family += 1
    for size_m in _PAIR_SQUARES_M:
        out[family] = _hash(family, _square(0, start, size_m), _square(1, end, size_m))
        family += 1


@inlined
def place_effect(effects: np.ndarray, keys: np.ndarray) -> float:
    """The sum of a trip's effects. The table's length is a power of two."""
    total = 0.0
    for key in keys:
        total += effects[np.int64(key) & (len(effects) - 1)]
    return total


@inlined
def _square(salt: int, place: complex, size_m: float) -> int:
    # The shift keeps the borders of different sizes apart, and away from the centre.
    return _hash(salt, int(np.floor(place.real / size_m + 0.37)), int(np.floor(place.imag / size_m + 0.37)))


@inlined
def _hash(a: int, b: int, c: int) -> int:
    """31 bits, which a float64 holds exactly."""
    mixed = np.uint64(0)
    for part in (np.int64(a), np.int64(b), np.int64(c)):
        mixed = (mixed + np.uint64(part) + np.uint64(1)) * np.uint64(0x2545F4914F6CDD1D)
        mixed ^= mixed >> np.uint64(32)
    return np.int64(mixed >> np.uint64(33))  # pyright: ignore[reportReturnType]
