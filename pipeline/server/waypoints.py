"""Places on the roads as OSRM describes them, and the `nearest` service."""

from typing import Any

import numpy as np

from ...data.network import UNKNOWN_NODE, Shapes
from ...data.snap import MAX_OFFSET_M, Position
from ...routing.lines import locate
from ..model import Model
from .ends import on_bearing, place
from .options import Bearing
from .queries import Query
from .refusals import Refusal

MAX_NEAREST = 100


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
    (end,) = place(model, query)
    if query.options["skip_waypoints"]:
        return {}
    positions = [end.position] if number == 1 else _nearest_roads(model, query, number)
    return {
        "waypoints": [
            waypoint(model, position, query.options) | {"nodes": segment_nodes(shapes, *position[:2])}
            for position in positions
        ]
    }


def _nearest_roads(model: Model, query: Query, number: int) -> list[Position]:
    """The nearest place on each of the nearest roads."""
    (point,), (bearing,), (radius_m,) = query.points, query.each("bearings"), query.each("radiuses")
    limits = bearing or Bearing(0, 180), MAX_OFFSET_M if radius_m is None else radius_m
    found: dict[int, Position] = {}
    for position, _ in on_bearing(model, point, *limits, model.engine.usable):
        found.setdefault(max(position.edge, model.network.edges.twin.item(position.edge)), position)
        if len(found) == number:
            break
    return list(found.values())
