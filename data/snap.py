"""Finding the nearest position on a road."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .compiled import inlined, lean_kernel
from .errors import InputError, OffMap
from .geometry import DEGREE_M, Plane, bearing_deg, haversine_m, nearest_on_segment, plane_at
from .network import NO_EDGE, NO_STOPPING, Edges, RoadNetwork, Shapes

MAX_OFFSET_M = 500.0  # a point farther than this from every road is off the map
FAR_OFFSET_M = 100.0  # a point that was moved farther than this deserves a remark
NO_STOPPING_M = 100.0  # from an address, a motorway, a tunnel or a ferry counts as this much farther away
_ASKEW_M = 40.0  # a road at right angles to a vehicle's heading counts as this much farther away
_AGAINST_M = 150.0  # and one that does not run its way at all, this much
_CELL_M = 80.0
_AT_JUNCTION_M = 0.1  # about what rounding a coordinate to six decimals moves it


class Grid(NamedTuple):
    """Road segments by the cells that they cross. Of two twin edges, only the lower-numbered is listed.

    Cell `c = row * columns + column` holds entries `first[c]:first[c + 1]`.
    """

    frame: np.ndarray  # float64: south, west, cell height and cell width in degrees, rows, columns
    first: np.ndarray  # int32
    edge: np.ndarray  # int32
    point: np.ndarray  # int32: the segment runs from this shape point to the next


class Position(NamedTuple):
    """A place on an edge, and the way to it from the point asked for. Exactly 0 or 1 is a junction."""

    edge: int  # NO_EDGE if no road is near
    fraction: float
    lat: float
    lon: float
    offset_m: float
    moving: bool = False  # a vehicle that is under way along the edge, and cannot leave the other way


POSITION = np.dtype(
    [("edge", "i8"), ("fraction", "f8"), ("lat", "f8"), ("lon", "f8"), ("offset_m", "f8"), ("moving", "?")],
    align=True,
)  # a Position in an array


def build_grid(network: RoadNetwork) -> Grid:
    edges, shapes = network.edges, network.shapes
    edge = np.repeat(np.arange(network.edge_count, dtype=np.int32), np.diff(shapes.first))
    listed = (edges.twin == NO_EDGE) | (edges.twin > np.arange(network.edge_count))
    point = np.flatnonzero((edge[:-1] == edge[1:]) & listed[edge[:-1]])

    south, west, north, east = network.bounds
    squeeze = plane_at((south + north) / 2, west).squeeze
    sparse_height = np.sqrt((north - south) * (east - west) * squeeze / (8 * len(point)))
    height = max(_CELL_M / DEGREE_M, sparse_height)
    width = height / squeeze
    rows, columns = int((north - south) / height) + 1, int((east - west) / width) + 1

    # Cut segments into pieces shorter than a cell: each then lies within the cells of its box's corners.
    y, x = (shapes.lat - south) / height, (shapes.lon - west) / width
    pieces = np.maximum(abs(y[point + 1] - y[point]), abs(x[point + 1] - x[point])).astype(int) + 1
    step = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    point, along = np.repeat(point, pieces), np.stack([step, step + 1]) / np.repeat(pieces, pieces)
    row = (y[point] + along * (y[point + 1] - y[point])).astype(int).clip(0, rows - 1)
    column = (x[point] + along * (x[point + 1] - x[point])).astype(int).clip(0, columns - 1)
    keys = np.sort(((row[:, None] * columns + column) << 32 | point).ravel())
    keys = keys[np.diff(keys, prepend=-1) != 0]
    point = (keys & 0xFFFFFFFF).astype(np.int32)
    first = np.searchsorted(keys >> 32, np.arange(rows * columns + 1)).astype(np.int32)
    return Grid(np.array([south, west, height, width, rows, columns]), first, edge[point], point)


@inlined
def project(shapes: Shapes, point: int, plane: Plane) -> tuple[float, float]:
    """`nearest_on_segment` for the segment that begins at a shape point."""
    lat, lon = shapes.lat, shapes.lon
    return nearest_on_segment(plane, lat[point], lon[point], lat[point + 1], lon[point + 1])


@inlined
def between(values: np.ndarray, point: int, along: float) -> float:
    """Interpolate a column of `Shapes` along a segment."""
    return values[point] * (1.0 - along) + values[point + 1] * along


@lean_kernel
def nearest(
    grid: Grid,
    edges: Edges,
    shapes: Shapes,
    usable: np.ndarray,
    lat: float,
    lon: float,
    heading: float,
    max_m: float,
    no_stopping_m: float = NO_STOPPING_M,
) -> Position:
    """The nearest position on a usable edge, searching rings of cells outwards.

    With a compass heading, which is otherwise NaN, roads that run that way count as nearer. Without
    one, roads on which nobody may stop count as `no_stopping_m` farther.
    """
    nowhere = Position(NO_EDGE, np.nan, np.nan, np.nan, np.inf, False)
    if not (abs(lat) <= 90.0 and abs(lon) <= 180.0):
        return nowhere
    plane = plane_at(lat, lon)
    height, width, rows, columns = grid.frame[2], grid.frame[3], int(grid.frame[4]), int(grid.frame[5])
    y, x = (lat - grid.frame[0]) / height, (lon - grid.frame[1]) / width
    row, column = int(np.floor(y)), int(np.floor(x))
    margin = min(y - row, row + 1 - y, x - column, column + 1 - x)
    cell_size = min(height, width * plane.squeeze)

    moving, limit = not np.isnan(heading), (max_m / DEGREE_M) ** 2
    best, best_entry, best_along, best_squared, backward = np.inf, -1, 0.0, 0.0, False
    first_ring = max(0, -row, row - rows + 1, -column, column - columns + 1)
    for ring in range(first_ring, first_ring + max(rows, columns)):
        if ring > 0 and ((ring - 1 + margin) * cell_size) ** 2 > min(best, limit):
            break
        for r in range(max(row - ring, 0), min(row + ring + 1, rows)):
            for c in range(column - ring, column + ring + 1, 1 if abs(r - row) == ring else 2 * ring):
                if not 0 <= c < columns:
                    continue
                for entry in range(grid.first[r * columns + c], grid.first[r * columns + c + 1]):
                    along, squared = project(shapes, grid.point[entry], plane)
                    if squared >= min(best, limit):
                        continue
                    edge, twin = grid.edge[entry], edges.twin[grid.edge[entry]]
                    along_it, against_it = usable[edge], twin != NO_EDGE and usable[twin]
                    if along_it or against_it:
                        score, reverse = squared, not along_it
                        if moving:
                            cosine = _cosine(shapes, grid.point[entry], heading)
                            reverse = reverse or (against_it and cosine < 0)
                            misfit = _misfit_m(-cosine if reverse else cosine) / DEGREE_M
                            score = (np.sqrt(squared) + misfit) ** 2
                        elif edges.flags[edge] & NO_STOPPING:
                            score = (np.sqrt(squared) + no_stopping_m / DEGREE_M) ** 2
                        if score < best:
                            best, best_entry, best_along = score, entry, along
                            best_squared, backward = squared, reverse
    if best_entry < 0:
        return nowhere

    edge, point = np.int64(grid.edge[best_entry]), grid.point[best_entry]
    fraction = between(shapes.fraction, point, best_along)
    if moving:  # never quite on a junction, which could be left by any road
        fraction = min(max(fraction, 1e-9), 1 - 1e-9)
    elif min(fraction, 1.0 - fraction) * edges.length_m[edge] < _AT_JUNCTION_M:
        fraction = np.rint(fraction)
        point, best_along = (shapes.first[edge + 1] - 2 if fraction else shapes.first[edge]), fraction
    if backward:
        edge, fraction = np.int64(edges.twin[edge]), 1.0 - fraction
    lat, lon = between(shapes.lat, point, best_along), between(shapes.lon, point, best_along)
    return Position(edge, fraction, lat, lon, np.sqrt(best_squared) * DEGREE_M, moving)  # pyright: ignore[reportArgumentType]


@inlined
def _cosine(shapes: Shapes, point: int, heading: float) -> float:
    """Of the angle between a segment and a heading."""
    lat, lon = shapes.lat, shapes.lon
    return np.cos(np.radians(bearing_deg(lat[point], lon[point], lat[point + 1], lon[point + 1]) - heading))


@inlined
def _misfit_m(cosine: float) -> float:
    return _ASKEW_M * (1.0 - cosine) + (_AGAINST_M if cosine < 0.05 else 0.0)


@lean_kernel
def snap_into(
    out: np.ndarray,
    grid: Grid,
    edges: Edges,
    shapes: Shapes,
    usable: np.ndarray,
    lat: np.ndarray,
    lon: np.ndarray,
    heading: np.ndarray,
    max_m: float,
    no_stopping_m: float,
) -> None:
    for i in range(len(out)):
        store(out[i], nearest(grid, edges, shapes, usable, lat[i], lon[i], heading[i], max_m, no_stopping_m))


@inlined
def store(record: np.record, position: Position) -> None:
    record["edge"], record["fraction"] = position.edge, position.fraction
    record["lat"], record["lon"], record["offset_m"] = position.lat, position.lon, position.offset_m
    record["moving"] = position.moving


def snap(
    network: RoadNetwork,
    grid: Grid,
    lat: np.ndarray,
    lon: np.ndarray,
    *,
    heading: ArrayLike = np.nan,
    usable: np.ndarray | None = None,
    max_m: float = MAX_OFFSET_M,
) -> np.ndarray:
    """An array of POSITION for many points, on the nearest edge; or as trips' ends, on `usable` ones."""
    limits_m = float(max_m), 0.0 if usable is None else NO_STOPPING_M
    usable = np.ones(network.edge_count, bool) if usable is None else usable
    lat, lon = np.array(lat, np.float64), np.array(lon, np.float64)
    positions, heading = np.zeros(len(lat), POSITION), np.full(len(lat), heading, np.float64)
    snap_into(positions, grid, network.edges, network.shapes, usable, lat, lon, heading, *limits_m)
    return positions


def far_remark(role: str, offset_m: float) -> str:
    return f"{role[:1].upper()}{role[1:]} was moved {offset_m:.0f} m, to the nearest road that can be used."


def off_map_error(
    network: RoadNetwork, grid: Grid, usable: np.ndarray, lat: float, lon: float, role: str
) -> InputError:
    """Explain why a point did not snap."""
    as_given, swapped = snap(
        network, grid, np.array([lat, lon]), np.array([lon, lat]), usable=usable, max_m=2e4
    )
    cure = (
        " Swapping lat and lon would fit: points are lat,lon." if swapped["offset_m"] <= MAX_OFFSET_M else ""
    )
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        return OffMap(f"The {role} {lat},{lon} is not a latitude and longitude in degrees.{cure}")
    distance_m = as_given["offset_m"]
    if as_given["edge"] == NO_EDGE:
        distance_m = haversine_m(lat, lon, network.junctions.lat, network.junctions.lon).min()
    distance = f"{distance_m:,.0f} m" if distance_m < 2000 else f"{distance_m / 1000:,.1f} km"
    south, west, north, east = network.bounds
    cure = cure or f" The map runs from {south:.4f},{west:.4f} to {north:.4f},{east:.4f}."
    return OffMap(
        f"The {role} {lat},{lon} is {distance} from the nearest usable road; "
        f"the limit is {MAX_OFFSET_M:.0f} m.{cure}"
    )
