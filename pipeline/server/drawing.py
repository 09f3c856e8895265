"""What the page needs to draw the roads. Arrays are little-endian, in the order of the edges."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from ...data.arrays import gather_runs
from ...data.clock import instant_of
from ...data.network import NO_EDGE, speed_kph
from ...routing.costs.profiles import KNOTS
from ...routing.costs.travel import Costs, costs_at
from ..model import Model
from ..queries.inferred import share_inferred
from .served import Served

_SAMPLE_EDGES = 5000


def facts(served: Served) -> dict[str, Any]:
    model, network, edges = served.usual, served.usual.network, _sample(served.usual)
    usual = model.router.costs.usual
    kph = speed_kph(
        network.edges.length_m[edges], usual.low_s[edges] + usual.step_s[edges] * usual.levels[:, edges]
    )
    return {
        "bounds": network.bounds,
        "zone": network.zone,
        "examples": served.examples,
        "inferred": share_inferred(model.facts),
        "names": network.names,
        "usual_kph": np.quantile(kph, [0.03, 0.97]).tolist(),
    }


def week_kph(model: Model, monday: datetime) -> list[float]:
    """The whole map's speed at each hour, on its open roads, each weighing as much as it was driven."""
    edges = _sample(model)
    seconds = _hourly_seconds(model, edges, monday)
    is_open, weights = np.isfinite(seconds), 1.0 + model.trips_by_edge[edges]
    metres = is_open * model.network.edges.length_m[edges]
    return speed_kph(metres @ weights, np.where(is_open, seconds, 0) @ weights).tolist()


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


def speeds(model: Model, time: datetime) -> bytes:
    """Each edge's speed at one moment; 0 where no route can go."""
    seconds = model.edge_seconds(time)
    tenths = _tenths(speed_kph(model.network.edges.length_m, seconds))
    return (tenths * (model.engine.usable & np.isfinite(seconds))).tobytes()


def _hourly_seconds(model: Model, edges: np.ndarray, start: datetime) -> np.ndarray:
    """`model.edge_seconds` at each hour of a week, worked out for these edges alone."""
    usual, overlay = model.router.costs
    first, rules = gather_runs(overlay.first[edges], overlay.first[edges + 1] - overlay.first[edges])
    costs = Costs(
        usual._replace(low_s=usual.low_s[edges], step_s=usual.step_s[edges], levels=usual.levels[:, edges]),
        overlay._replace(first=first.astype(np.int32), rules=overlay.rules[rules]),
    )
    times = [model.clock.resolve(start + timedelta(hours=hour)) for hour in range(KNOTS)]
    return np.array([costs_at(costs, instant_of(time)) for time in times])


def _sample(model: Model) -> np.ndarray:
    edges = np.flatnonzero(model.router.graph.connected)
    return edges[:: len(edges) // _SAMPLE_EDGES + 1]


def _tenths(kph: np.ndarray) -> np.ndarray:
    return np.rint(10 * kph).clip(1, np.iinfo(np.uint16).max).astype("<u2")
