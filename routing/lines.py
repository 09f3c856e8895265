"""The geometry of a path."""

from collections.abc import Iterator

import numpy as np

from ..data.compiled import Index, inlined, kernel
from ..data.geometry import Point, bearing_deg
from ..data.network import NO_EDGE, UNKNOWN_NODE, Shapes
from ..data.snap import POSITION, between
from .paths import Paths

_MOST_KEPT_POINTS = 500_000


@inlined
def locate(shapes: Shapes, edge: Index, fraction: float) -> tuple[Index, float]:
    """The segment of an edge on which a fraction lies, and how far along that segment."""
    point = np.int64(shapes.first[edge])
    while point < shapes.first[edge + 1] - 2 and shapes.fraction[point + 1] <= fraction:
        point += 1
    behind, ahead = np.float64(shapes.fraction[point]), np.float64(shapes.fraction[point + 1])
    return point, (fraction - behind) / (ahead - behind) if ahead > behind else 1.0


@kernel
def _points_of(shapes: Shapes, path: np.ndarray, start: float, end: float) -> tuple[np.ndarray, Point, Point]:
    """The points of `shapes` along a path, of which the first and the last only stand in for its two ends."""
    room = 2
    for edge in path:
        room += shapes.first[edge + 1] - shapes.first[edge] - 1
    points, count = np.zeros(room, np.int64), 1
    for i, edge in enumerate(path):
        for point in range(shapes.first[edge] + 1, shapes.first[edge + 1]):
            after_start = i > 0 or shapes.fraction[point] > start
            if after_start and (i < len(path) - 1 or shapes.fraction[point] < end):
                points[count], count = point, count + 1
    return points[: count + 1], _point_on(shapes, path[0], start), _point_on(shapes, path[-1], end)


@inlined
def _point_on(shapes: Shapes, edge: Index, fraction: float) -> Point:
    point, along = locate(shapes, edge, fraction)
    return between(shapes.lat, point, along), between(shapes.lon, point, along)


@kernel
def line_of(
    shapes: Shapes, path: np.ndarray, start: float, end: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Latitudes, longitudes and OSM ids along a path: two points at least. An end between nodes has no id."""
    points, first, last = _points_of(shapes, path, start, end)
    lat, lon, osm_id = np.empty(len(points)), np.empty(len(points)), np.empty(len(points), np.int64)
    for i, point in enumerate(points):
        lat[i], lon[i], osm_id[i] = shapes.lat[point], shapes.lon[point], shapes.osm_id[point]
    (lat[0], lon[0]), (lat[-1], lon[-1]) = first, last
    for slot, edge, fraction in ((0, path[0], start), (-1, path[-1], end)):
        point, along = locate(shapes, edge, fraction)
        osm_id[slot] = shapes.osm_id[point + int(along)] if along in (0.0, 1.0) else UNKNOWN_NODE
    return lat, lon, osm_id


class Coordinates:
    """Lists paths as (lat, lon) tuples.

    To make the tuples takes as long as to find a route. So once lists have taken as many as the map has
    points, those are all made and kept, at 136 bytes each.
    """

    def __init__(self, shapes: Shapes) -> None:
        self._shapes, self._made, self._kept = shapes, 0, None

    def __reduce__(self) -> tuple[type, tuple[Shapes]]:
        return Coordinates, (self._shapes,)

    def keep_all(self) -> None:
        if self._kept is None and len(self._shapes.lat) <= _MOST_KEPT_POINTS:
            self._kept = np.fromiter(self._tuples(slice(None)), object)

    def along(self, path: np.ndarray, start: float, end: float) -> list[Point]:
        points, first, last = _points_of(self._shapes, path, start, end)
        if self._kept is None:
            line, self._made = list(self._tuples(points)), self._made + len(points)
            if self._made > len(self._shapes.lat):
                self.keep_all()
        else:
            line = self._kept.take(points).tolist()
        line[0], line[-1] = first, last
        return line

    def _tuples(self, points: np.ndarray | slice) -> Iterator[Point]:
        return zip(self._shapes.lat[points].tolist(), self._shapes.lon[points].tolist(), strict=True)


@kernel
def points_on(shapes: Shapes, edges: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes of places on edges."""
    lat, lon = np.empty(len(edges)), np.empty(len(edges))
    for i in range(len(edges)):
        lat[i], lon[i] = _point_on(shapes, edges[i], fractions[i])
    return lat, lon


def headings_on(shapes: Shapes, edges: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """The compass directions in which edges run at those places."""
    behind, ahead = (points_on(shapes, edges, (fractions + step).clip(0, 1)) for step in (-1e-4, 1e-4))
    return bearing_deg(*behind, *ahead)


def path_ends(shapes: Shapes, paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """Arrays of POSITION for where each path starts and ends; NO_EDGE for an empty one."""
    ends, found = np.zeros((2, len(paths.start)), POSITION), paths.found
    ends["edge"] = NO_EDGE
    for end, entry, fraction in zip(
        ends, (paths.first[:-1], paths.first[1:] - 1), (paths.start, paths.end), strict=True
    ):
        edges = paths.edges[entry[found]]
        end["edge"][found], end["fraction"] = edges, fraction
        end["lat"][found], end["lon"][found] = points_on(shapes, edges, fraction[found])
    return ends[0], ends[1]
