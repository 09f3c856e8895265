"""The kernels of one step of the road-cost fit: loadings from effects, the loss's slope, and the update."""

from typing import NamedTuple

import numpy as np

from ..data.clock import HOUR_S
from ..data.compiled import inlined, kernel, lean_kernel
from ..routing.profiles import KNOTS
from .curves import CURVES
from .observations import Legs


class Terms(NamedTuple):
    """All that a leg's expected time depends on; or, in the same shapes, the loss's slope along each."""

    loadings: np.ndarray  # float32, edge by curve: log cost = loadings[edge] · curves[hour]
    curves: np.ndarray  # float32, hour by curve
    turn_s: np.ndarray  # float64, by turn class
    day_level: np.ndarray  # float64, by day: a log factor on all that day's times
    overhead_s: np.ndarray  # float64, one: what a record spends on starting and stopping


class Noise(NamedTuple):
    """How times scatter, for inferred and for matched legs."""

    scale: np.ndarray  # float64
    knee: np.ndarray  # float64: in scales; a residual beyond it pulls little harder
    total: np.ndarray  # float64: summed sizes of the residuals since it was last cleared
    count: np.ndarray  # float64: and how many they were
    patience: np.ndarray


@inlined
def spread_s(expected_s: float, patience: float) -> float:
    """Scatter, up to a factor. Stops are independent and rule short legs; drivers' pace rules long ones."""
    return np.sqrt((expected_s + 5.0) * (expected_s + patience))


@kernel
def add_slopes(
    slope: Terms,
    terms: Terms,
    noise: Noise,
    legs: Legs,
    day: np.ndarray,
    weight: np.ndarray,
    begin: int,
    end: int,
) -> None:
    """Add the slope of the loss on legs `begin:end`."""
    paths, loadings, loadings_slope = legs.paths, terms.loadings, slope.loadings
    costs_s = np.empty(np.diff(paths.first[begin : end + 1]).max(), np.float32)
    curve, curve_slope = np.empty(CURVES, np.float32), np.empty(CURVES, np.float32)
    for leg in range(begin, end):
        hours = (legs.week_s[leg] + legs.duration_s[leg] / 2) / HOUR_S
        this, following, late = int(hours) % KNOTS, (int(hours) + 1) % KNOTS, hours % 1
        for k in range(CURVES):
            curve[k] = (1 - late) * terms.curves[this, k] + late * terms.curves[following, k]

        first, count = paths.first[leg], paths.first[leg + 1] - paths.first[leg]
        for i in range(count):
            costs_s[i] = np.exp(_dot(loadings, np.uint32(paths.edges[first + i]), curve))
        before_start_s = paths.start[leg] * costs_s[0]
        costs_s[count - 1] *= paths.end[leg]
        costs_s[0] -= before_start_s

        kind = int(legs.matched[leg])
        usual_s = (1 - kind) * terms.overhead_s[0]
        for i in range(count):
            usual_s += costs_s[i]
        for turn in range(len(terms.turn_s)):
            usual_s += legs.turns[leg, turn] * terms.turn_s[turn]
        level = np.exp(terms.day_level[day[leg]])
        pull = weight[leg] * level * _loss_slope(noise, kind, level * usual_s, legs.duration_s[leg])

        slope.day_level[day[leg]] += pull * usual_s
        slope.overhead_s[0] += pull * (1 - kind)
        for turn in range(len(terms.turn_s)):
            slope.turn_s[turn] += pull * legs.turns[leg, turn]
        curve_slope[:] = 0
        for i in range(count):
            edge, edge_pull = np.uint32(paths.edges[first + i]), np.float32(pull) * costs_s[i]
            for k in range(CURVES):
                loadings_slope[edge, k] += edge_pull * curve[k]
                curve_slope[k] += edge_pull * loadings[edge, k]
        for k in range(CURVES):
            slope.curves[this, k] += (1 - late) * curve_slope[k]
            slope.curves[following, k] += late * curve_slope[k]


@inlined
def _dot(loadings: np.ndarray, edge: int, curve: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(CURVES):
        total += loadings[edge, k] * curve[k]
    return min(total, np.float32(20))


@inlined
def _loss_slope(noise: Noise, kind: int, expected_s: float, actual_s: float) -> float:
    """The slope of a pseudo-Huber loss on the standardised residual, by the expected time."""
    spread = spread_s(expected_s, noise.patience[kind])
    residual = (expected_s - actual_s) / (spread * noise.scale[kind])
    noise.total[kind] += noise.scale[kind] * min(abs(residual), 3.0)
    noise.count[kind] += 1
    knee = noise.knee[kind]
    return residual * np.sqrt((1 + 1 / knee**2) / (1 + (residual / knee) ** 2)) / (spread * noise.scale[kind])


@lean_kernel
def add_effects(loadings: np.ndarray, effects: np.ndarray, edges: np.ndarray, of_edge: np.ndarray) -> None:
    """Add to the loadings of each of `edges` the effects in its row of `of_edge`."""
    for i in range(len(edges)):
        edge = np.uint32(edges[i])
        for effect in of_edge[i]:
            for k in range(CURVES):
                loadings[edge, k] += effects[np.uint32(effect), k]


@lean_kernel
def spread_slopes(effects: np.ndarray, loadings: np.ndarray, edges: np.ndarray, of_edge: np.ndarray) -> None:
    """The transpose of `add_effects`."""
    for i in range(len(edges)):
        edge = np.uint32(edges[i])
        for effect in of_edge[i]:
            for k in range(CURVES):
                effects[np.uint32(effect), k] += loadings[edge, k]


@lean_kernel
def adam_step(
    value: np.ndarray,
    slope: np.ndarray,
    sd: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    step: int,
) -> None:
    """Move flat float32 values down the slope, and towards zero as a normal prior of width `sd` asks."""
    fresh, fresh_square = np.float32(0.15), np.float32(max(0.03, 1 / (step + 1)))
    one, stride = np.float32(1), np.float32(rate)
    for i in range(len(value)):
        pull = slope[i] * sd[i] + value[i] / (sd[i] + np.float32(1e-12)) + np.float32(1e-12)
        mean[i] += fresh * (pull - mean[i])
        square[i] += fresh_square * (pull * pull - square[i])
        value[i] -= stride * sd[i] * mean[i] / (np.sqrt(square[i]) + one)
