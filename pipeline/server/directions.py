"""What OSRM tells of a leg: its line, its steps, and figures for each segment.

One of OSRM's legs may be several of ours, when it passes through coordinates without stopping.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.geometry import haversine_m
from ...data.network import ROAD_CLASSES
from ...routing.lines import line_of, locate
from ..model import Model
from ..route import Leg
from ..steps import Step, steps_of
from .polyline import encode
from .waypoints import node_ids, segment_nodes

_FERRY = ROAD_CLASSES.index("ferry")


def geometry(lat: np.ndarray, lon: np.ndarray, geometries: str) -> Any:
    if geometries == "geojson":
        return {"type": "LineString", "coordinates": np.column_stack((lon, lat)).round(6)}
    return encode(lat, lon, 6 if geometries == "polyline6" else 5)


def legs_line(model: Model, legs: Sequence[Leg]) -> tuple[np.ndarray, ...]:
    """Latitudes, longitudes and OSM ids along legs that follow one another."""
    first, *rest = [line_of(model.network.shapes, leg.edges, leg.start, leg.end) for leg in legs]
    if not rest:
        return first
    return tuple(np.concatenate([first[i], *(line[i][1:] for line in rest)]) for i in range(3))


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


def steps(model: Model, legs: Sequence[Leg], whole: dict[str, Any], geometries: str) -> list[dict[str, Any]]:
    network = model.network
    stretches = [step for leg in legs for step in steps_of(model.router.graph, leg)]
    seconds = [step.eta_s for step in stretches]
    listed = apportion(
        whole, duration=seconds, weight=seconds, distance=[step.distance_m for step in stretches]
    )
    heading, previous = 0, None
    for fields, step in zip(listed, stretches, strict=True):
        lat, lon, _ = line_of(network.shapes, step.edges, step.start, step.end)
        onward = _heading_deg(lat, lon, 0)
        fields |= _junction(lat[0], lon[0], heading if previous else None, onward)
        fields["maneuver"] |= _manoeuvre(step, previous, onward - heading)
        fields["name"], fields["geometry"] = step.street, geometry(lat, lon, geometries)
        fields["mode"] = "ferry" if network.edges.road_class[step.edges[0]] == _FERRY else "driving"
        heading, previous = _heading_deg(lat, lon, -2), step

    lat, lon = np.full(2, legs[-1].target.lat), np.full(2, legs[-1].target.lon)
    arrival = listed[-1] | _junction(lat[0], lon[0], heading, None)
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


def _manoeuvre(step: Step, previous: Step | None, angle_deg: int) -> dict[str, str]:
    if previous is None:
        return {"type": "depart"}
    if step.turn == "depart":  # from a coordinate that is only passed through
        return {"type": "continue", "modifier": "uturn" if 135 < angle_deg % 360 < 225 else "straight"}
    if step.street == previous.street and step.street:
        return {"type": "continue", "modifier": step.turn}
    return {"type": "new name" if step.turn == "straight" else "turn", "modifier": step.turn}


def _junction(lat: float, lon: float, before: int | None, after: int | None) -> dict[str, Any]:
    """A step's `maneuver` and `intersections`, with the arms that are driven."""
    location = round(float(lon), 6), round(float(lat), 6)
    arms = {"in": None if before is None else (before + 180) % 360, "out": after}
    arms = sorted((bearing, arm) for arm, bearing in arms.items() if bearing is not None)
    crossing = {
        "location": location,
        "bearings": [bearing for bearing, _ in arms],
        "entry": [arm == "out" or after is None for _, arm in arms],
    } | {arm: index for index, (_, arm) in enumerate(arms)}
    maneuver = {"location": location, "bearing_before": before or 0, "bearing_after": after or 0}
    return {"maneuver": maneuver, "intersections": [crossing]}


def _heading_deg(lat: np.ndarray, lon: np.ndarray, point: int) -> int:
    east = (lon[point + 1] - lon[point]) * np.cos(np.radians(lat[point]))
    return round(np.degrees(np.arctan2(east, lat[point + 1] - lat[point]))) % 360


def annotation(
    model: Model, legs: Sequence[Leg], whole: dict[str, Any], names: Sequence[str]
) -> dict[str, Any]:
    """Figures for each segment of the full line, and the OSM nodes at the ends of those segments."""
    metres, weights, seconds, nodes = [], [], [], segment_nodes(model, legs[0].edges[0], legs[0].start)[:1]
    for leg in legs:
        lat, lon, osm_id = legs_line(model, [leg])
        metres.append(haversine_m(lat[:-1], lon[:-1], lat[1:], lon[1:]))
        exit_m = np.cumsum(leg.shares() * model.network.edges.length_m[leg.edges])
        passed_s = np.interp(np.cumsum(metres[-1]), np.r_[0, exit_m], np.r_[0, leg.exit_s])
        weights.append(np.diff(passed_s, prepend=0))
        seconds.append(weights[-1] * leg.eta_s / (leg.drive_s or 1))
        point, along = locate(model.network.shapes, leg.edges[-1], leg.end)
        osm_id[-1] = model.network.shapes.osm_id[point + (along > 0)]
        nodes += node_ids(osm_id[1:])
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
