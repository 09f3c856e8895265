"""Seeded maps with one-ways, parallel roads, loops, barriers and restrictions, and points on them."""

import string
from itertools import pairwise

import numpy as np
from support.maps import ascii_map

SYMBOLS = string.ascii_letters + string.digits


def random_map(seed, *, side=5, closed_share=0.0, restricted=True, metres_per_char=50.0):
    rng = np.random.default_rng(seed)
    names = np.array(list(SYMBOLS[: side * side])).reshape(side, side)
    canvas = np.full((4 * side, 4 * side), ".")
    canvas[::4, ::4] = names
    spare, ways = list(SYMBOLS[side * side :]), {}
    for row, column in np.ndindex(side, side):
        for down, right in ((0, 1), (1, 0)):
            if row + down == side or column + right == side or rng.random() < 0.1:
                continue
            ends = names[row, column], names[row + down, column + right]
            ways["".join(ends[:: rng.choice([1, -1])])] = _tags(rng, closed_share)
            if rng.random() < 0.15 and len(spare) > 2:  # a parallel road with a bend
                canvas[4 * row + 1 + down, 4 * column + 1 + right] = bend = spare.pop()
                ways[ends[0] + bend + ends[1]] = _tags(rng, closed_share)
    canvas[-3, -2], canvas[-2, -3] = loop = spare.pop(), spare.pop()
    ways[names[-1, -1] + "".join(loop) + names[-1, -1]] = {}

    walks = [_walk(rng, ways, rng.choice([3, 3, 4, 5])) for _ in range(14 * restricted)]
    walks = list(dict.fromkeys(walk for walk in walks if len(walk) > 2))
    barrier = {rng.choice(names.ravel()): {"barrier": "bollard"}} if restricted else {}
    art = "\n".join(map("".join, canvas))
    return ascii_map(
        art, ways, banned=walks[2:], only=walks[:2], node_tags=barrier, metres_per_char=metres_per_char
    )


def grid_town(side=7):
    """A two-way grid with blocks of 300 m."""
    rows = [SYMBOLS[side * i : side * (i + 1)] for i in range(side)]
    streets = {row: {"name": f"Street {i}"} for i, row in enumerate(rows)}
    avenues = {"".join(column): {"name": f"Avenue {i}"} for i, column in enumerate(zip(*rows, strict=True))}
    return ascii_map("\n".join(rows), streets | avenues, metres_per_char=300)


def random_points(roads, count, rng, scatter_deg=3e-4):
    """Points near the roads' nodes; a quarter lie exactly on one."""
    chosen = rng.integers(len(roads.shapes.lat), size=count)
    scatter = rng.normal(0, scatter_deg, (count, 2)) * (rng.random((count, 1)) < 0.75)
    return np.c_[roads.shapes.lat[chosen], roads.shapes.lon[chosen]] + scatter


def _tags(rng, closed_share):
    tags = {"maxspeed": rng.choice([20, 30, 50, 80]), "oneway": "yes" if rng.random() < 0.25 else None}
    return tags | ({"access": "destination"} if rng.random() < closed_share else {})


def _walk(rng, ways, length):
    steps = [pair for way in ways if len(way) == 2 for pair in (*pairwise(way), *pairwise(way[::-1]))]
    walk = str(rng.choice([start for start, _ in steps]))
    while len(walk) < length and (
        onward := [end for start, end in steps if start == walk[-1] and end not in walk]
    ):
        walk += rng.choice(onward)
    return walk
