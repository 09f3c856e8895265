"""The geometry of a path."""

import numpy as np

from ..data.compiled import Index, inlined, kernel
from ..data.geometry import bearing_deg
from ..data.network import NO_EDGE, UNKNOWN_NODE, Shapes
from ..data.snap import POSITION, between
from .paths import Paths


@inlined
def locate(shapes: Shapes, edge: Index, fraction: float) -> tuple[Index, float]:
    """The segment of an edge on which a fraction lies, and how far along that segment."""
    point = np.int64(shapes.first[edge])
    while point < shapes.first[edge + 1] - 2 and shapes.fraction[point + 1] <= fraction:
        point += 1
    behind, ahead = np.float64(shapes.fraction[point]), np.float64(shapes.fraction[point + 1])
    return point, (fraction - behind) / (ahead - behind) if ahead > behind else 1.0


@kernel
def line_of(
    shapes: Shapes, path: np.ndarray, start: float, end: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Latitudes, longitudes and OSM ids along a path: two points at least. An end between nodes has no id."""
    room = 2
    for edge in path:
        room += shapes.first[edge + 1] - shapes.first[edge] - 1
    lat, lon, osm_id = np.empty(room), np.empty(room), np.empty(room, np.int64)

    count = 1
    for i, edge in enumerate(path):
        for point in range(shapes.first[edge] + 1, shapes.first[edge + 1]):
            after_start = i > 0 or shapes.fraction[point] > start
            if after_start and (i < len(path) - 1 or shapes.fraction[point] < end):
                lat[count], lon[count], osm_id[count] = (
                    shapes.lat[point],
                    shapes.lon[point],
                    shapes.osm_id[point],
                )
                count += 1
    for slot, edge, fraction in ((0, path[0], start), (count, path[-1], end)):
        point, along = locate(shapes, edge, fraction)
        lat[slot], lon[slot] = between(shapes.lat, point, along), between(shapes.lon, point, along)
        osm_id[slot] = shapes.osm_id[point + int(along)] if along in (0.0, 1.0) else UNKNOWN_NODE
    return lat[: count + 1], lon[: count + 1], osm_id[: count + 1]


@kernel
def points_on(shapes: Shapes, edges: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes of places on edges."""
    lat, lon = np.empty(len(edges)), np.empty(len(edges))
    for i in range(len(edges)):
        point, along = locate(shapes, edges[i], fractions[i])
        lat[i], lon[i] = between(shapes.lat, point, along), between(shapes.lon, point, along)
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
