"""Placing a request's coordinates on the roads, and the `nearest` service."""

from typing import Any

import numpy as np

from ...data.geometry import Point
from ...data.network import NO_EDGE, UNKNOWN_NODE, Shapes
from ...data.snap import MAX_OFFSET_M, Position, snap
from ...routing.lines import locate
from ..model import Model
from .queries import Query
from .refusals import Refusal

MAX_NEAREST = 100


def place(model: Model, query: Query, *, any_road: bool = False) -> tuple[list[Point], list[Position]]:
    """Points that the model accepts, and their positions. A wide radius moves a far point onto its road."""
    radii_m = _radii_m(query)
    headings = np.array(query.headings(range(len(radii_m))), float)
    lat, lon = np.array(query.points).T
    usable, grid = None if any_road else model.engine.usable, model.router.graph.grid
    snapped = snap(model.network, grid, lat, lon, heading=headings, usable=usable, max_m=max(radii_m))
    positions = [Position(*position) for position in snapped.tolist()]
    for index, (position, radius_m) in enumerate(zip(positions, radii_m, strict=True)):
        if position.edge == NO_EDGE or position.offset_m > radius_m:
            raise Refusal(
                "NoSegment",
                f"Could not find a matching segment for coordinate {index}: no road is within "
                f"{radius_m:g} m. Coordinates are lon,lat, and radiuses widens the search.",
            )
    points = [
        point if position.offset_m < MAX_OFFSET_M else (position.lat, position.lon)
        for point, position in zip(query.points, positions, strict=True)
    ]
    return points, positions


def waypoint(model: Model, position: Position, options: dict[str, Any]) -> dict[str, Any]:
    network = model.network
    fields = {
        "name": network.names[network.edges.name.item(position.edge)],
        "location": location(position.lat, position.lon),
        "distance": round(position.offset_m * 100) / 100,
    }
    if options["generate_hints"]:
        fields["hint"] = ""
    return fields


def location(lat: float, lon: float) -> tuple[float, float]:
    return round(lon * 1e6) / 1e6, round(lat * 1e6) / 1e6  # several times as fast as round(x, 6)


def segment_nodes(shapes: Shapes, edge: int, fraction: float) -> list[int]:
    """The OSM nodes on either side of a place on an edge."""
    point, _ = locate(shapes, edge, fraction)
    return node_ids(shapes.osm_id[point : point + 2])


def node_ids(osm_id: np.ndarray) -> list[int]:
    """With 0 for the nodes that a simplified graph has lost."""
    return np.where(osm_id == UNKNOWN_NODE, 0, osm_id).tolist()


def nearest(model: Model, query: Query) -> dict[str, Any]:
    number, shapes = query.options["number"], model.network.shapes
    query.departure(model.clock)  # refuses the profiles of other vehicles
    if not 1 <= number <= MAX_NEAREST:
        raise Refusal("TooBig" if number else "InvalidOptions", f"Ask for 1 to {MAX_NEAREST} roads.")
    _, positions = place(model, query)
    if query.options["skip_waypoints"]:
        return {}
    if number > 1:
        positions = _nearest_roads(model, query, number)
    return {
        "waypoints": [
            waypoint(model, position, query.options) | {"nodes": segment_nodes(shapes, *position[:2])}
            for position in positions
        ]
    }


def _nearest_roads(model: Model, query: Query, number: int) -> list[Position]:
    """The nearest place on each of the nearest roads."""
    graph, usable, found = model.router.graph, model.engine.usable.copy(), []
    lat, lon = np.array(query.points).T
    heading, (radius_m,) = np.array(query.headings([0]), float), _radii_m(query)
    while len(found) < number:
        snapped = snap(graph.network, graph.grid, lat, lon, heading=heading, usable=usable, max_m=radius_m)
        position = Position(*snapped.item(0))
        if position.edge == NO_EDGE:
            break
        found.append(position)
        twin = graph.network.edges.twin[position.edge]
        usable[position.edge] = usable[position.edge if twin == NO_EDGE else twin] = False
    return found


def _radii_m(query: Query) -> tuple[float, ...]:
    return query.options["radiuses"] or (MAX_OFFSET_M,) * len(query.points)
