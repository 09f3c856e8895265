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
_BY_HEADING, _OWN_SQUARES, _PAIR_SQUARES = 1, 5, 5 + len(_END_SQUARES_M)  # among one end's keys
END_KEYS = _PAIR_SQUARES + len(_PAIR_SQUARES_M)


@inlined
def end_keys(out: np.ndarray, side: int, edge: int, place: complex) -> None:
    """Fill in the END_KEYS that an origin (side 0) or a target (1) has in any trip. Places are in metres."""
    family = side * END_FAMILIES
    out[0] = _hash(family, edge, 0)
    for heading in range(4):
        out[_BY_HEADING + heading] = _hash(family + 1, edge, heading)
    for i, size_m in enumerate(_END_SQUARES_M):
        out[_OWN_SQUARES + i] = _square(family + 2 + i, place, size_m)
    for i, size_m in enumerate(_PAIR_SQUARES_M):
        out[_PAIR_SQUARES + i] = _square(side, place, size_m)


@inlined
def place_keys(out: np.ndarray, origin: np.ndarray, target: np.ndarray, step: complex) -> None:
    """Fill in a whole number for each family, from the keys of two ends and the step between them."""
    heading = 2 * (step.real > step.imag) + (step.real > -step.imag)
    out[0], out[END_FAMILIES] = origin[0], target[0]
    out[1], out[END_FAMILIES + 1] = origin[_BY_HEADING + heading], target[_BY_HEADING + heading]
    for i in range(len(_END_SQUARES_M)):
        out[2 + i], out[END_FAMILIES + 2 + i] = origin[_OWN_SQUARES + i], target[_OWN_SQUARES + i]
    for i in range(len(_PAIR_SQUARES_M)):
        family = 2 * END_FAMILIES + i
        out[family] = _hash(family, origin[_PAIR_SQUARES + i], target[_PAIR_SQUARES + i])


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
