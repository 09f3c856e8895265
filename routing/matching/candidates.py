"""The matcher's input, and the places on roads that might explain each fix."""

from typing import Any, NamedTuple

import numpy as np

from ...data.compiled import inlined, lean_kernel
from ...data.geometry import DEGREE_M, plane_at
from ...data.network import NO_EDGE, Shapes
from ...data.snap import Grid, between, project

MAX_SKIPPED = 3  # fixes in a row that a piece may pass over as outliers
MAX_ROADS = 12  # near one fix; each gives a candidate for either direction

# A point to match, and what it costs to explain it badly. All costs are in metres of driving.
FIX = np.dtype(
    [
        ("lat", "f8"),
        ("lon", "f8"),
        ("radius_m", "f8"),  # roads farther away than this are not considered
        ("slope", "f8"),  # cost of each further metre between the fix and its road, once well past `blur_m`
        ("blur_m", "f8"),  # offsets well under this cost next to nothing
        ("habit", "f8"),  # how much of the drivers' reluctances and turn penalties to apply, from 0 to 1
        ("open_sky", "f8"),  # extra cost of each metre outside a tunnel, on the way here after a silence
        ("miss_m", "f8"),  # cost of leaving the fix unexplained
        ("off_road_m", "f8"),  # cost of coming from the fix before by no road
        ("break_m", "f8"),  # cost of starting a new piece here
        ("beam_m", "f8"),  # a candidate this much dearer than the best of the fix is dropped
        ("follows", "u1", MAX_SKIPPED + 1),  # whether a piece may come straight from 1, 2, ... fixes back
    ],
    align=True,
)

# One hidden state: the vehicle was here at a fix.
CANDIDATE = np.dtype(
    [
        ("edge", "i4"),
        ("before", "i4"),  # the candidate that the cheapest way here passed last, or NOBODY
        ("fix", "i4"),
        ("starts_piece", "?"),
        ("fraction", "f8"),
        ("offset_m", "f8"),
        ("misfit_m", "f8"),  # cost of the offset
        ("cost_m", "f8"),  # of the cheapest way here from the start of the trace, misfit included
    ],
    align=True,
)
NOBODY = -1


class RoadIndex(NamedTuple):
    """What finding candidates needs of a map."""

    grid: Grid
    shapes: Shapes
    twin: np.ndarray


@inlined
def misfit_m(fix: Any, offset_m: Any) -> Any:
    """The pseudo-Huber loss of one FIX or of many: errors are normal near the road, with heavier tails."""
    return fix["slope"] * (np.sqrt(offset_m * offset_m + fix["blur_m"] * fix["blur_m"]) - fix["blur_m"])


@lean_kernel
def find_candidates(out: np.ndarray, roads: RoadIndex, fix: np.record) -> int:
    """Write the nearest place on each of the nearest roads, for each direction. Returns how many."""
    grid, lat, lon = roads.grid, fix["lat"], fix["lon"]
    plane, reach = plane_at(lat, lon), fix["radius_m"] / DEGREE_M
    height, width, rows, columns = grid.frame[2], grid.frame[3], grid.frame[4], grid.frame[5]
    y, x = (lat - grid.frame[0]) / height, (lon - grid.frame[1]) / width
    up, across = reach / height, reach / (width * plane.squeeze)
    if not (-up <= y < rows + up and -across <= x < columns + across):
        return 0

    count, west, east = 0, int(max(x - across, 0.0)), int(min(x + across + 1, columns))
    for row in range(int(max(y - up, 0.0)), int(min(y + up + 1, rows))):
        for entry in range(grid.first[row * int(columns) + west], grid.first[row * int(columns) + east]):
            along, squared = project(roads.shapes, grid.point[entry], plane)
            if squared <= reach * reach:
                fraction = between(roads.shapes.fraction, grid.point[entry], along)
                count = _keep_nearest(out, count, grid.edge[entry], fraction, np.sqrt(squared) * DEGREE_M)

    for i in range(count):
        one = out[i]
        one["misfit_m"] = misfit_m(fix, one["offset_m"])
        if roads.twin[one["edge"]] != NO_EDGE:
            other, count = out[count], count + 1
            other["edge"], other["fraction"] = roads.twin[one["edge"]], 1.0 - one["fraction"]
            other["offset_m"], other["misfit_m"] = one["offset_m"], one["misfit_m"]
    return count


@inlined
def _keep_nearest(out: np.ndarray, count: int, edge: int, fraction: float, offset_m: float) -> int:
    """Offer a place to a list of at most MAX_ROADS, with one for each edge. Returns the list's length."""
    slot = 0
    while slot < count and out[slot]["edge"] != edge:
        slot += 1
    if slot == MAX_ROADS:
        slot = 0
        for i in range(1, count):
            if out[i]["offset_m"] > out[slot]["offset_m"]:
                slot = i
    if slot == count or offset_m < out[slot]["offset_m"]:
        out[slot]["edge"], out[slot]["fraction"], out[slot]["offset_m"] = edge, fraction, offset_m
    return max(count, slot + 1)
