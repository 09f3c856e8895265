"""What OSRM tells of a leg: its line, its steps, and figures for each segment.

One of OSRM's legs is a Route here, since it may pass through coordinates without ending.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.geometry import bearing_deg, haversine_m
from ...data.network import ROAD_CLASSES
from ...routing.lines import line_of, locate
from ..engine.route import Route
from ..engine.steps import ROUNDABOUT, TURN, Step
from .polyline import encode
from .sides import drives_on_left
from .waypoints import location, node_ids, segment_nodes

_FERRY = ROAD_CLASSES.index("ferry")


def geometry(lat: np.ndarray, lon: np.ndarray, geometries: str) -> Any:
    if geometries == "geojson":
        return {"type": "LineString", "coordinates": np.column_stack((lon, lat)).round(6)}
    return encode(lat, lon, 6 if geometries == "polyline6" else 5)


def apportion(whole: dict[str, Any], **parts: Any) -> list[dict[str, Any]]:
    """For each part, its share of the whole's figures."""
    columns = [_tenths(whole[name], sizes).tolist() for name, sizes in parts.items()]
    return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True)]


def _tenths(total: float, sizes: Any) -> np.ndarray:
    """Amounts in proportion to the sizes, rounded to tenths in such a way that they add up to the total."""
    running = np.cumsum(sizes)
    running = np.rint(running * (10 * total / (running[-1] or 1)))
    running[1:] -= running[:-1]
    return running / 10


def steps(route: Route, whole: dict[str, Any], geometries: str) -> list[dict[str, Any]]:
    network, stretches = route.graph.network, route.steps
    seconds = [step.eta_s for step in stretches]
    listed = apportion(
        whole, duration=seconds, weight=seconds, distance=[step.distance_m for step in stretches]
    )
    heading, previous = 0, None
    for i, (fields, step) in enumerate(zip(listed, stretches, strict=True)):
        lat, lon, _ = line_of(network.shapes, step.edges, step.start, step.end)
        onward = _heading_deg(lat, lon, 0)
        fields |= _junction(location(lat.item(0), lon.item(0)), heading if previous else None, onward)
        fields["maneuver"] |= _manoeuvre(step, previous, onward - heading)
        fields["name"], fields["geometry"] = step.street, geometry(lat, lon, geometries)
        if previous and previous.kind == ROUNDABOUT and previous.exit:
            listed[i - 1]["name"] = step.street  # "take the second exit onto" this street
        fields["driving_side"] = "left" if drives_on_left(network.zone) else "right"
        fields["mode"] = "ferry" if network.edges.road_class.item(step.edges[0]) == _FERRY else "driving"
        heading, previous = _heading_deg(lat, lon, -2), step

    lat, lon = np.full(2, route.legs[-1].target.lat), np.full(2, route.legs[-1].target.lon)
    arrival = listed[-1] | _junction(location(lat.item(0), lon.item(0)), heading, None)
    arrival["maneuver"]["type"], arrival["geometry"] = "arrive", geometry(lat, lon, geometries)
    return [*listed, arrival | {"duration": 0, "weight": 0, "distance": 0}]


def summary(listed: list[dict[str, Any]]) -> str:
    """The two streets on which a leg runs longest, in the order driven."""
    metres: Counter[str] = Counter()
    for step in listed:
        metres[step["name"]] += step["distance"]
    del metres[""]
    longest = dict(metres.most_common(2))
    return ", ".join(name for name in metres if name in longest)


def _manoeuvre(step: Step, previous: Step | None, angle_deg: int) -> dict[str, Any]:
    if previous is None:
        return {"type": "depart"}
    if step.turn == "depart":  # from a coordinate that is only passed through
        return {"type": "continue", "modifier": "uturn" if 135 < angle_deg % 360 < 225 else "straight"}
    if step.kind != TURN:
        return {"type": step.kind, "modifier": step.turn} | ({"exit": step.exit} if step.exit else {})
    if step.street == previous.street and step.street:
        return {"type": "continue", "modifier": step.turn}
    return {"type": "new name" if step.turn == "straight" else "turn", "modifier": step.turn}


def _junction(place: tuple[float, float], before: int | None, after: int | None) -> dict[str, Any]:
    """A step's `maneuver` and `intersections`, with the arms that are driven."""
    if before is None or after is None:
        arm, bearing = ("out", after) if before is None else ("in", (before + 180) % 360)
        arms = {"bearings": [bearing], "entry": [True], arm: 0}
    elif (back := (before + 180) % 360) < after:
        arms = {"bearings": [back, after], "entry": [False, True], "in": 0, "out": 1}
    else:
        arms = {"bearings": [after, back], "entry": [True, False], "in": 1, "out": 0}
    maneuver = {"location": place, "bearing_before": before or 0, "bearing_after": after or 0}
    return {"maneuver": maneuver, "intersections": [{"location": place, **arms}]}


def _heading_deg(lat: np.ndarray, lon: np.ndarray, point: int) -> int:
    return (
        round(bearing_deg(lat.item(point), lon.item(point), lat.item(point + 1), lon.item(point + 1))) % 360
    )


def annotation(route: Route, whole: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Figures for each segment of the full line, and the OSM nodes at the ends of those segments."""
    shapes, first = route.graph.network.shapes, route.legs[0]
    metres, weights, seconds, nodes = [], [], [], segment_nodes(shapes, first.edges[0], first.start)[:1]
    for leg, (lat, lon, osm_id), passing_s in zip(route.legs, route.leg_lines, route.passing_s, strict=True):
        metres.append(haversine_m(lat[:-1], lon[:-1], lat[1:], lon[1:]))
        weights.append(np.diff(passing_s))
        seconds.append(weights[-1] * leg.eta_s / (leg.drive_s or 1))
        point, along = locate(shapes, leg.edges[-1], leg.end)
        nodes += node_ids(np.r_[osm_id[1:-1], shapes.osm_id[point + (along > 0)]])
    metres, weights, seconds = map(np.concatenate, (metres, weights, seconds))
    figures = {
        "distance": _tenths(whole["distance"], metres),
        "duration": _tenths(whole["duration"], seconds),
        "weight": _tenths(whole["weight"], weights),
        "speed": np.divide(metres, seconds, out=np.zeros(len(metres)), where=seconds > 0).round(1),
        "datasources": [0] * len(metres),
        "nodes": nodes,
    }
    sources = {"metadata": {"datasource_names": ["roadclock"]}} if "datasources" in names else {}
    return {name: figures[name] for name in names} | sources
