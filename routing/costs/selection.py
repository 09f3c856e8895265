"""Which edges a user means by kinds of road, OSM ways and areas."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...data.errors import InputError
from ...data.network import ROAD_CLASSES, TOLL, RoadNetwork

AVOIDABLE = ("tolls", "motorways", "ferries")

WayIds = int | Iterable[int]
Polygon = Any  # (lat, lon) corners, or a GeoJSON or Shapely polygon, which puts the longitude first
Areas = Polygon | Iterable[Polygon]


def select_edges(network: RoadNetwork, kinds: Iterable[str], ways: WayIds, areas: Areas) -> np.ndarray:
    """A mask of the edges that are of any of these kinds or ways, or touch any of these areas."""
    edges, chosen = network.edges, np.zeros(network.edge_count, bool)
    for kind in kinds:
        if kind == "tolls":
            chosen |= edges.flags & TOLL != 0
        elif kind == "motorways":
            chosen |= edges.road_class <= ROAD_CLASSES.index("motorway_link")
        elif kind == "ferries":
            chosen |= edges.road_class == ROAD_CLASSES.index("ferry")
        else:
            raise InputError(f"Cannot avoid {kind!r}. Choose among {', '.join(AVOIDABLE)}.")
    for way in _way_ids(ways):
        of_way = edges.way_id == way
        if not of_way.any():
            raise InputError(f"Way {way} is not a drivable road of this map. Check the id.")
        chosen |= of_way
    for area in _listed(areas):
        chosen[_edges_in(network, area)] = True
    return chosen


def _way_ids(ways: Any) -> list[int]:
    listed = ways if isinstance(ways, Iterable) and not isinstance(ways, str) else [ways]
    try:
        return [int(str(way).removesuffix(".0")) for way in listed]
    except ValueError:
        raise InputError(f"Cannot read the ways {ways!r}. Give OSM ids, such as 12 or [12, 13].") from None


def _listed(areas: Any) -> list[Polygon]:
    """One area does as well as a list of one."""
    if (
        isinstance(areas, dict | str)
        or hasattr(areas, "__geo_interface__")
        or not isinstance(areas, Iterable)
    ):
        return [areas]
    areas = list(areas)
    is_corner = [isinstance(each, Sequence | np.ndarray) and len(each) == 2 for each in areas]
    return [areas] if areas and all(is_corner) else areas


def _edges_in(network: RoadNetwork, area: Any) -> np.ndarray:
    import shapely

    polygon, shapes = _as_polygon(area), network.shapes
    west, south, east, north = polygon.bounds
    if not polygon.intersects(shapely.box(*np.array(network.bounds)[[1, 0, 3, 2]])):
        raise InputError(
            f"The area, from {south:.4f},{west:.4f} to {north:.4f},{east:.4f}, is off the map. "
            "Corners are lat,lon, but GeoJSON and Shapely put the longitude first."
        )
    near = np.ones(network.edge_count, bool)
    for values, least, most in ((shapes.lat, south, north), (shapes.lon, west, east)):
        near &= np.maximum.reduceat(values, shapes.first[:-1]) >= least
        near &= np.minimum.reduceat(values, shapes.first[:-1]) <= most
    counts = np.diff(shapes.first)
    points, candidates = np.repeat(near, counts), np.flatnonzero(near)
    if not len(candidates):
        return candidates
    owners = np.repeat(np.arange(len(candidates)), counts[near])
    lines = shapely.linestrings(shapes.lon[points], shapes.lat[points], indices=owners)
    shapely.prepare(polygon)
    return candidates[shapely.intersects(polygon, lines)]


def _as_polygon(area: Any) -> Any:
    import shapely
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    try:
        if isinstance(area, dict) and area.get("type") == "FeatureCollection":
            return shapely.union_all([_as_polygon(feature) for feature in area["features"]])
        if isinstance(area, dict) or hasattr(area, "__geo_interface__"):
            polygon = shape(area)
        else:
            polygon = shapely.Polygon([(lon, lat) for lat, lon in area])
        polygon = shapely.make_valid(polygon)
    except (ShapelyError, ValueError, TypeError, KeyError, AttributeError):
        polygon = None
    if polygon is None or not polygon.area > 0:
        raise InputError("An area must be a polygon: three or more (lat, lon) corners, or GeoJSON.")
    return polygon
