"""The `street` service: the speed of one street, hour by hour."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ...data.arrays import gather_runs
from ...data.clock import instant_of
from ...data.geometry import to_complex
from ...data.network import RoadNetwork, speed_kph
from ...routing.costs.profiles import KNOTS
from ...routing.costs.travel import Costs, costs_at
from ..model import Model
from .directions import geometry
from .ends import place
from .queries import Query
from .refusals import Refusal

_GAP_M = 300  # roads of one name that lie farther apart are different streets
_COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


def street(model: Model, query: Query) -> dict[str, Any]:
    network, hours = model.network, query.options["hours"]
    if not 1 <= hours <= KNOTS:
        raise Refusal("TooBig" if hours else "InvalidOptions", f"Ask for 1 to {KNOTS} hours.")
    position = place(model, query, any_road=True)[0].position
    edges = _edges_of_street(network, position.edge)
    times, seconds = hourly_seconds(model, edges, model.clock.resolve(query.departure(model.clock)), hours)
    directions = []
    for towards, chosen in _directions(network, edges).items():
        length_m = network.edges.length_m[edges[chosen]].sum()
        kph = speed_kph(length_m, seconds[:, chosen].sum(axis=1)).round(1)
        directions.append({"towards": towards, "length_m": length_m.round(1), "speed_kph": kph})
    shapes = network.shapes
    points = [slice(*shapes.first[edge : edge + 2]) for edge in edges[network.edges.twin[edges] < edges]]
    lines = [geometry(shapes.lat[each], shapes.lon[each], "geojson")["coordinates"] for each in points]
    return {
        "name": network.names[network.edges.name[position.edge]],
        "times": times,
        "directions": directions,
        "geometry": {"type": "MultiLineString", "coordinates": lines},
    }


def hourly_seconds(
    model: Model, edges: np.ndarray, start: datetime, hours: int
) -> tuple[list[datetime], np.ndarray]:
    """Hours on the wall clock, and `model.edge_seconds` at each, worked out for these edges alone."""
    usual, overlay = model.router.costs
    first, rules = gather_runs(overlay.first[edges], overlay.first[edges + 1] - overlay.first[edges])
    costs = Costs(
        usual._replace(low_s=usual.low_s[edges], step_s=usual.step_s[edges], levels=usual.levels[:, edges]),
        overlay._replace(first=first.astype(np.int32), rules=overlay.rules[rules]),
    )
    times = [model.clock.resolve(start + timedelta(hours=hour)) for hour in range(hours)]
    return times, np.array([costs_at(costs, instant_of(time)) for time in times])


def _edges_of_street(network: RoadNetwork, edge: int) -> np.ndarray:
    """Those that share an edge's name and hang together with it; without a name, those of its way."""
    labels = network.edges.name if network.edges.name[edge] else network.edges.way_id
    edges = np.flatnonzero(labels == labels[edge])
    ends, count = np.concatenate(_ends(network, edges)), len(edges)
    near = KDTree(np.c_[np.real(ends), np.imag(ends)]).query_pairs(_GAP_M, output_type="ndarray") % count
    _, part = connected_components(coo_array((np.ones(len(near)), near.T), (count, count)), directed=False)
    return edges[part == part[edges == edge]]


def _directions(network: RoadNetwork, edges: np.ndarray) -> dict[str, np.ndarray]:
    """For each way along the street's main axis, which of its edges run that way."""
    tail, head = _ends(network, edges)
    axis = np.angle(((head - tail) ** 2).sum()) / 2  # squaring makes opposite directions agree
    is_along, eighth = ((head - tail) * np.exp(-1j * axis)).real >= 0, round(axis * 4 / np.pi)
    ways = {_COMPASS[eighth]: is_along, _COMPASS[eighth + 4]: ~is_along}
    return {towards: chosen for towards, chosen in ways.items() if chosen.any()}


def _ends(network: RoadNetwork, edges: np.ndarray) -> list[np.ndarray]:
    lat, lon = network.junctions.lat, network.junctions.lon
    ends = network.edges.tail[edges], network.edges.head[edges]
    return [to_complex(network.plane, lat[end], lon[end]) for end in ends]
