"""The kernels of one step of the fit: loadings from effects, the slope of the loss, and the update."""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import HOUR_S
from ...data.compiled import inlined, kernel, lean_kernel
from ...routing.costs.profiles import KNOTS
from ..observations import Legs
from .curves import CURVES

# By kind of leg, inferred or matched: the residual, in noise scales, past which it pulls little harder. For
# whole trips that finds about the median. Short legs need about the mean, for their stops add up.
_KNEE = (1.0, 2.5)
_PACE_RULES_S = 800.0  # in a leg longer than this, the driver's pace scatters more than the luck of its stops


class Terms(NamedTuple):
    """All that a leg's expected time depends on; or, in the same shapes, the loss's slope along each."""

    loadings: np.ndarray  # float32, edge by curve
    curves: np.ndarray  # float32, hour by curve
    turn_s: np.ndarray  # float64, by turn class
    day_level: np.ndarray  # float64, by day: a log factor that keeps storms and holidays out of the costs


class Noise(NamedTuple):
    """How times scatter. Each array has a float64 for inferred legs, and one for matched legs."""

    scale: np.ndarray
    total: np.ndarray  # of the sizes of the latest residuals
    legs: np.ndarray  # how many those were


class Slice(NamedTuple):
    """The legs `begin:end`."""

    legs: Legs
    least_s: np.ndarray  # by leg: the part of its time that no term can take away
    begin: int
    end: int


@kernel
def add_slopes(slope: Terms, terms: Terms, noise: Noise, part: Slice, factor: float) -> None:
    """Add the slope of the loss on some legs, times a factor."""
    legs, paths, loadings, loadings_slope = part.legs, part.legs.paths, terms.loadings, slope.loadings
    longest = 0
    for leg in range(part.begin, part.end):
        longest = max(longest, paths.first[leg + 1] - paths.first[leg])
    costs_s = np.empty(longest, np.float32)
    curve, curve_slope = np.empty(CURVES, np.float32), np.empty(CURVES, np.float32)

    for leg in range(part.begin, part.end):
        hours = (legs.week_s[leg] + legs.duration_s[leg] / 2) / HOUR_S
        this, following, late = int(hours) % KNOTS, (int(hours) + 1) % KNOTS, hours % 1
        for k in range(CURVES):
            curve[k] = (1 - late) * terms.curves[this, k] + late * terms.curves[following, k]
            curve_slope[k] = 0

        first, count = paths.first[leg], paths.first[leg + 1] - paths.first[leg]
        for i in range(count):
            costs_s[i] = np.exp(_dot(loadings, np.uint32(paths.edges[first + i]), curve))
        before_start_s = paths.start[leg] * costs_s[0]
        costs_s[count - 1] *= paths.end[leg]
        costs_s[0] -= before_start_s
        usual_s, level = part.least_s[leg], np.exp(terms.day_level[legs.day[leg]])
        for i in range(count):
            usual_s += costs_s[i]
        for turn in range(len(terms.turn_s)):
            usual_s += legs.turns[leg, turn] * terms.turn_s[turn]

        pull = _loss_slope(noise, int(legs.matched[leg]), level * usual_s, legs.duration_s[leg])
        pull *= factor * legs.weight[leg] * level
        slope.day_level[legs.day[leg]] += pull * usual_s
        for turn in range(len(terms.turn_s)):
            slope.turn_s[turn] += pull * legs.turns[leg, turn]
        for i in range(count):
            edge, edge_pull = np.uint32(paths.edges[first + i]), np.float32(pull) * costs_s[i]
            for k in range(CURVES):
                loadings_slope[edge, k] += edge_pull * curve[k]
                curve_slope[k] += edge_pull * loadings[edge, k]
        for k in range(CURVES):
            slope.curves[this, k] += (1 - late) * curve_slope[k]
            slope.curves[following, k] += late * curve_slope[k]


@inlined
def _dot(loadings: np.ndarray, edge: np.uint32, curve: np.ndarray) -> np.float32:
    total = np.float32(0)
    for k in range(CURVES):
        total += loadings[edge, k] * curve[k]
    return min(total, np.float32(20))  # so that its exponential cannot overflow


@inlined
def _loss_slope(noise: Noise, kind: int, expected_s: float, actual_s: float) -> float:
    """The slope, by the expected time, of a pseudo-Huber loss on the standardised residual."""
    noise_s = noise.scale[kind] * scatter_s(expected_s)
    residual, knee = (expected_s - actual_s) / noise_s, _KNEE[kind]
    noise.total[kind] += noise.scale[kind] * min(abs(residual), 3.0)
    noise.legs[kind] += 1
    return residual * np.sqrt((knee**2 + 1) / (knee**2 + residual**2)) / noise_s


@inlined
def scatter_s(expected_s: Any) -> Any:
    """How a leg's time scatters, but for a factor. Takes arrays of legs outside kernels."""
    return np.sqrt((expected_s + 5.0) * (expected_s + _PACE_RULES_S))


@lean_kernel
def add_effects(loadings: np.ndarray, effects: np.ndarray, of_edge: np.ndarray) -> None:
    """Add to each row of loadings the effects that the same row of `of_edge` lists."""
    for edge in range(len(of_edge)):
        for effect in of_edge[edge]:
            for k in range(CURVES):
                loadings[edge, k] += effects[np.uint32(effect), k]


@lean_kernel
def spread_slopes(effects: np.ndarray, loadings: np.ndarray, of_edge: np.ndarray) -> None:
    """The transpose of `add_effects`."""
    for edge in range(len(of_edge)):
        for effect in of_edge[edge]:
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
    one, stride, tiny = np.float32(1), np.float32(rate), np.float32(1e-12)
    for i in range(len(value)):
        pull = slope[i] * sd[i] + value[i] / (sd[i] + tiny) + tiny  # never denormal, which is slow
        mean[i] += fresh * (pull - mean[i])
        square[i] += fresh_square * (pull * pull - square[i])
        value[i] -= stride * sd[i] * mean[i] / (np.sqrt(square[i]) + one)
