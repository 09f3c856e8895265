"""Lower bounds on the costs, from which A* gets its potentials.

The week's hours are grouped into a few regimes, in which the same roads are slow. Each regime has a floor
under every edge's cost, and for every knot `k` the largest ratio such that, on all edges,

    cost(edge, k) >= ratio[regime, k] * floor[regime, edge].

Costs are linear between knots, so the interpolated ratio holds between them too. Distances under one floor,
times the smallest ratio that a trip meets, therefore bound the trip at any time; within the regime's own
hours they do so tightly.
"""

from typing import NamedTuple

import numpy as np

from ..data.clock import HOUR_S
from ..data.compiled import inlined, lean_kernel
from ..data.network import RoadNetwork
from .hierarchy import FAR_MS
from .profiles import KNOTS, Costs, knot_s

_REGIMES = 24
_SAMPLE_EDGES = 2000
_SAFETY = 1 - 1e-6  # covers rounding in the ratios


class Bounds(NamedTuple):
    regime: np.ndarray  # int64, by hour of the week
    level: np.ndarray  # float64, by knot: how slow the whole map is, against its week's best
    ratio: np.ndarray  # float64, regime by knot
    straight_line: np.ndarray  # float64: fewest seconds a metre on any edge with a cost; metres that are free


def build_bounds(network: RoadNetwork, costs: Costs) -> Bounds:
    from scipy.cluster.hierarchy import fcluster, linkage

    # Fast, long roads carry most of a route, so they decide which hours are alike.
    weight = np.cumsum(network.edges.length_m * network.edges.speed_limit_kph**2.0)
    sample = np.searchsorted(weight, np.linspace(0, weight[-1], _SAMPLE_EDGES, endpoint=False))
    log_s = np.log(costs.low_s[sample] + costs.step_s[sample] * costs.levels[:, sample].astype(float) + 1e-3)
    log_level = log_s.mean(axis=1)
    pattern = log_s - log_level[:, None]
    tree = linkage(np.hstack([pattern, np.roll(pattern, -1, axis=0)]), "ward")
    regime = fcluster(tree, _REGIMES, "maxclust").astype(np.int64) - 1

    length_m, free = network.edges.length_m, costs.low_s == 0
    pace = (costs.low_s / length_m)[~free].min(initial=1e6)
    straight_line = np.array([pace * _SAFETY, length_m[free].sum() + 1.0])  # a metre more covers snapping
    bounds = Bounds(
        regime, np.exp(log_level - log_level.min()), np.empty((regime.max() + 1, KNOTS)), straight_line
    )
    for each, ratio in enumerate(bounds.ratio):
        floor = floor_ms(costs, bounds, each)
        _smallest_ratios(ratio, costs, np.where(floor > 0, 1000 / np.maximum(floor, 1), 0))
    return bounds


def floor_ms(costs: Costs, bounds: Bounds, regime: int) -> np.ndarray:
    """Each edge's least cost at the knots around the regime's hours, with the map's level taken out."""
    hours = bounds.regime == regime
    floor_s = np.full(len(costs.low_s), FAR_MS // 1000, np.float32)
    for knot in np.flatnonzero(hours | np.roll(hours, 1)).tolist():
        np.minimum(
            floor_s,
            (costs.low_s + costs.step_s * costs.levels[knot]) / np.float32(bounds.level[knot]),
            out=floor_s,
        )
    return (floor_s * 1000).astype(np.int32)


@lean_kernel
def _smallest_ratios(ratio: np.ndarray, costs: Costs, per_floor: np.ndarray) -> None:
    for knot in range(KNOTS):
        smallest = 1e6
        for edge in range(len(per_floor)):
            candidate = knot_s(costs, edge, knot) * per_floor[edge]
            if candidate < smallest and per_floor[edge] > 0:
                smallest = candidate
        ratio[knot] = smallest * _SAFETY


@inlined
def smallest_ratio(ratio: np.ndarray, week_s: float, duration_s: float) -> float:
    """The least of a regime's interpolated ratios over a span of time."""
    start = week_s / HOUR_S
    end = start + min(duration_s / HOUR_S, KNOTS)
    smallest = min(_ratio_at(ratio, start), _ratio_at(ratio, end))
    for knot in range(int(start) + 1, int(end) + 1):
        smallest = min(smallest, ratio[knot % KNOTS])
    return smallest


@inlined
def _ratio_at(ratio: np.ndarray, hours: float) -> float:
    knot = int(hours)
    return ratio[knot % KNOTS] + (hours - knot) * (ratio[(knot + 1) % KNOTS] - ratio[knot % KNOTS])
