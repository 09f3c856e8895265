"""Matching drawn lines, which have no times, to roads."""

import numpy as np

from ...data.arrays import owners
from ...data.compiled import lean_kernel
from ...data.geometry import DEGREE_M, nearest_on_segment, plane_at
from ...data.network import NO_EDGE
from ..graph import RoadGraph
from ..paths import Paths
from .candidates import FIX
from .matcher import Matcher, noise_m, steps_m

MAX_STRAY_M = 500.0  # a line may leave the roads for this far, or for a fifth of its length
MAX_JUMP_M = 300.0
_MAX_STRAY_SHARE = 0.2
_STRAIGHT_M = 0.15  # about what rounding coordinates to six decimals bends a line
_FREEHAND_NOISE_M = 3.0  # a line this far from the roads was not copied from them
_SLOPE = 4.0  # cutting a corner saves at most twice its offset, so it never pays on road geometry
_MAX_DETOUR_M = 2000.0


def match_lines(graph: RoadGraph, first: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> Paths:
    """A path for each line `first[i]:first[i + 1]`, empty where the roads cannot follow it.

    Road geometry gives exactly its own route. A freehand line gives the likely drive past its corners. Only
    corners count, so adding points along a line changes nothing.
    """
    is_corner, lat, lon = np.empty(len(lat), bool), np.array(lat, np.float64), np.array(lon, np.float64)
    _mark_corners(is_corner, np.array(first, np.int64), lat, lon)
    first, lat, lon = np.searchsorted(np.flatnonzero(is_corner), first), lat[is_corner], lon[is_corner]
    step_m, line, count = steps_m(first, lat, lon), owners(first), len(first) - 1
    fixes, matcher = _describe_corners(graph, first, lat, lon, step_m), Matcher(graph)
    places = matcher.place(first, fixes)

    explained = places["edge"] != NO_EDGE
    strays = ~explained | places["starts_piece"]
    stray_m, length_m = np.bincount(line, step_m * strays, count), np.bincount(line, step_m, count)
    near_roads = stray_m <= np.maximum(np.minimum(MAX_STRAY_M, length_m / 2), _MAX_STRAY_SHARE * length_m)
    explained &= near_roads[line]

    gap_m = np.diff(np.cumsum(step_m)[explained], prepend=0.0)
    return _bridge(matcher, places[explained], fixes[explained], gap_m, line[explained], count)


def _bridge(
    matcher: Matcher, places: np.ndarray, fixes: np.ndarray, gap_m: np.ndarray, line: np.ndarray, count: int
) -> Paths:
    """Join each line's pieces by road. A line that still falls into pieces gets no path.

    A short gap with no short way round, such as a bus lane against a one-way street, is stepped over: that is
    nearer to the route given than a long detour is.
    """
    opens, short = np.diff(line, prepend=-1) != 0, gap_m <= MAX_JUMP_M
    bridge_m = np.where(short, 2 * gap_m + 100.0, 3 * gap_m + _MAX_DETOUR_M)
    limit_m = np.where(places["starts_piece"], bridge_m, np.inf)
    places["starts_piece"] = opens
    pieces, _ = matcher.pieces(places, *matcher.join(places, fixes, limit_m))
    broken = np.bincount(line, places["starts_piece"] & ~opens & ~short, count) > 0
    line = line[places["starts_piece"]]
    kept = pieces.found & ~broken[line]
    return _chain(pieces.take(kept), line[kept], count)


def _chain(pieces: Paths, line: np.ndarray, count: int) -> Paths:
    """Each line's pieces as one path. Beside a jump, an edge counts in full if half of it was driven."""
    opens, closes = np.diff(line, prepend=-1) != 0, np.diff(line, append=-1) != 0
    kept = pieces.shares() >= 0.5
    kept[pieces.first[:-1][opens]] = kept[pieces.first[1:][closes] - 1] = True
    start, end = np.zeros(count), np.zeros(count)
    start[line[opens]], end[line[closes]] = pieces.start[opens], pieces.end[closes]
    first = np.searchsorted(line[pieces.owners()[kept]], np.arange(count + 1))
    return Paths(first, pieces.edges[kept], start, end)


@lean_kernel
def _mark_corners(is_corner: np.ndarray, first: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> None:
    """Keep a point unless it lies on the straight way from the last corner to the next point."""
    for line in range(len(first) - 1):
        corner, last = first[line], first[line + 1] - 1
        for i in range(first[line], last + 1):
            is_corner[i] = True
            if corner < i < last:
                here = plane_at(lat[i], lon[i])
                _, squared = nearest_on_segment(here, lat[corner], lon[corner], lat[i + 1], lon[i + 1])
                is_corner[i] = np.sqrt(squared) * DEGREE_M > _STRAIGHT_M
            if is_corner[i]:
                corner = i


def _describe_corners(
    graph: RoadGraph, first: np.ndarray, lat: np.ndarray, lon: np.ndarray, step_m: np.ndarray
) -> np.ndarray:
    """The closer a line keeps to the roads, the more it is taken at its word, and the less habits count."""
    fixes = np.zeros(len(lat), FIX)
    fixes["lat"], fixes["lon"], fixes["off_road_m"] = lat, lon, 2 * step_m
    sigma_m = noise_m(graph, first, fixes)
    fixes["slope"], fixes["blur_m"], fixes["radius_m"] = _SLOPE, sigma_m, 60.0 + 4 * sigma_m
    fixes["habit"] = ((sigma_m / _FREEHAND_NOISE_M) ** 2).clip(0.001, 1)
    fixes["miss_m"] = _SLOPE * fixes["radius_m"] + 2 * (step_m + np.roll(step_m, -1))
    fixes["break_m"], fixes["beam_m"], fixes["follows"] = 500.0 + 2 * step_m, 200.0, True
    return fixes
