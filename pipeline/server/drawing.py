"""What the page needs to draw the roads. Arrays are little-endian, in the order of the edges."""

from typing import Any

import numpy as np

from ...data.clock import HOUR_S
from ...data.network import NO_EDGE, speed_kph
from ...routing.costs.profiles import usual_at
from ..model import Model
from .served import Served

_SAMPLE_EDGES = 5000


def facts(served: Served) -> dict[str, Any]:
    model, network = served.model, served.model.network
    costs, edges = model.router.costs.usual, np.flatnonzero(model.engine.usable)
    edges = edges[:: len(edges) // _SAMPLE_EDGES + 1]
    seconds = costs.low_s[edges] + costs.step_s[edges] * costs.levels[:, edges]
    weights = 1.0 + model.trips_by_edge[edges]
    kph = speed_kph(network.edges.length_m[edges], seconds)
    return {
        "bounds": network.bounds,
        "zone": network.zone,
        "trips": model.facts.get("trips_used"),
        "examples": served.examples,
        "names": network.names,
        "usual_kph": np.quantile(kph, [0.03, 0.97]).tolist(),
        "week_kph": speed_kph(network.edges.length_m[edges] @ weights, seconds @ weights).tolist(),
    }


def roads(model: Model) -> bytes:
    """The numbers of edges and points, then the arrays that `readRoads` in static/api.js names."""
    edges, shapes = model.network.edges, model.network.shapes
    arrays = (
        np.array([len(edges.tail), len(shapes.lat)], "<i4"),
        shapes.first.astype("<i4"),
        np.rint(shapes.lat * 1e7).astype("<i4"),
        np.rint(shapes.lon * 1e7).astype("<i4"),
        edges.name.astype("<i4"),
        _tenths(speed_kph(edges.length_m, model.router.costs.usual.low_s)),
        edges.road_class,
        edges.twin != NO_EDGE,
    )
    return b"".join(array.tobytes() for array in arrays)


def speeds(model: Model, hour: int) -> bytes:
    """Each edge's speed at one hour of the week."""
    return _tenths(
        speed_kph(model.network.edges.length_m, usual_at(model.router.costs.usual, hour * HOUR_S))
    ).tobytes()


def _tenths(kph: np.ndarray) -> np.ndarray:
    return np.rint(10 * kph).clip(1, np.iinfo(np.uint16).max).astype("<u2")
