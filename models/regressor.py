"""The default model of road costs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..data.errors import InputError
from .curves import CITY, CONSTANT, CURVES, bending_basis, bending_sd, curves_at, starting_curves
from .effects import build_effects, prior_s
from .gradient import Noise, Terms, adam_step, add_effects, add_slopes, spread_slopes
from .observations import Legs, Observations

if TYPE_CHECKING:
    import pandas as pd

R = dict(
    steps=240,
    epochs=12,
    rate=0.2,
    knee0=1.0,
    knee1=2.5,
    pat0=300.0,
    pat1=1000.0,
    day=0.06,
    over=1.0,
    cityload=1.5,
    dayn=1e9,
)
USUAL_TURN_S = np.array([0, 0.3, 2, 4, 15, 0.5, 3, 7, 20])  # by TURN_CLASSES


class RoadCostRegressor(BaseEstimator):
    """Learns each road's time at each moment of the week from the durations of whole legs.

    log cost(edge, t) = log prior(edge) + Σ_k loading_k(edge) · curve_k(t)
    """

    def __init__(self, *, static_spread: float = 1.0, dynamic_spread: float = 1.0) -> None:
        self.static_spread = static_spread
        self.dynamic_spread = dynamic_spread

    def fit(self, observations: Observations) -> Self:
        descent = _Descent(observations, self.static_spread, self.dynamic_spread)
        descent.run()
        self.loadings_ = descent.loadings_everywhere()
        self.curves_ = descent.terms.curves
        self.turn_delays_s_ = descent.terms.turn_s
        self.overhead_s_ = descent.terms.overhead_s[0]
        self.noise_ = descent.noise.scale
        return self

    def predict(self, edges: pd.DataFrame, week_s: np.ndarray | float) -> np.ndarray:
        """Seconds to drive each row of `RoadNetwork.edge_table()`, entered that long after Monday 00:00."""
        check_is_fitted(self)
        loadings, moments = self.loadings_.take(edges.index, axis=0), np.ravel(week_s)
        if (moments == moments[:1]).all():
            moments = moments[:1]
        curves = curves_at(self.curves_, moments).astype(np.float32)
        return np.exp(np.einsum("ek,ek->e", loadings, np.broadcast_to(curves, loadings.shape)))


class _Unknowns:
    """Values with a normal prior around zero, and Adam's memory of their slopes."""

    def __init__(self, sd: np.ndarray) -> None:
        self.sd = np.ascontiguousarray(sd, np.float32)
        self.value, self._mean, self._square = np.zeros((3, *sd.shape), np.float32)

    def descend(self, slope: np.ndarray, rate: float, step: int) -> None:
        arrays = self.value, slope.astype(np.float32, copy=False), self.sd, self._mean, self._square
        adam_step(*(array.ravel() for array in arrays), rate, step)


class _Census(NamedTuple):
    """What one pass over the observations shows."""

    legs: int
    edges: np.ndarray  # those driven
    days: np.ndarray  # those with legs, sorted
    log_pace: float  # of the median leg, against the prior


def _take_census(observations: Observations, guess_s: np.ndarray) -> _Census:
    count, driven, days, paces = 0, np.zeros(len(guess_s), bool), [], []
    for legs in observations:
        count += len(legs.draw)
        driven[legs.paths.edges] = True
        days.append(np.unique(legs.day))
        expected_s = np.add.reduceat(guess_s[legs.paths.edges] * legs.paths.shares(), legs.paths.first[:-1])
        paces.append(np.median(np.log((legs.duration_s + 1) / (expected_s + 1))))
    if not count:
        raise InputError("There are no observations to learn from.")
    return _Census(count, np.flatnonzero(driven), np.unique(np.concatenate(days)), float(np.mean(paces)))


class _Descent:
    """Finds the most probable effects and curves by Adam, a slice of the observations at a step."""

    def __init__(self, observations: Observations, static_spread: float, dynamic_spread: float) -> None:
        network = observations.network
        effects, guess_s = build_effects(network), prior_s(network)
        self.observations, self.census = observations, _take_census(observations, guess_s)
        self.log_prior = np.log(guess_s) + self.census.log_pace
        self.of_edge = effects.of_edge

        # Only the effects of driven edges can move, so a large map with few trips costs little.
        is_used = np.zeros(len(effects.static_sd), bool)
        is_used[effects.of_edge[self.census.edges]] = True
        self.used = np.flatnonzero(is_used)
        self.renumbered = np.where(is_used, np.cumsum(is_used) - 1, len(self.used)).astype(np.int32)
        sd = np.repeat(dynamic_spread * effects.dynamic_sd[self.used, None], CURVES, axis=1)
        sd[:, CITY] *= R["cityload"]
        sd[:, CONSTANT] = static_spread * effects.static_sd[self.used]

        self.effects = _Unknowns(sd)
        self.basis, self.starting_curves = bending_basis(), starting_curves()
        self.bends = _Unknowns(np.tile(bending_sd(), (self.basis.shape[1], 1)))
        self.log_turns = _Unknowns(np.full(len(USUAL_TURN_S), 0.7))
        self.day_levels = _Unknowns(np.full(len(self.census.days), R["day"]))
        self.log_overhead = _Unknowns(np.array([1.0]))
        self.noise = Noise(
            np.full(2, 0.3),
            np.array([R["knee0"], R["knee1"]]),
            np.zeros(2),
            np.zeros(2),
            np.array([R["pat0"], R["pat1"]]),
        )

    def run(self) -> None:
        census = self.census
        slices_a_pass = max(R["steps"] // R["epochs"], census.legs // 40_000)
        slice_size = max(-(-census.legs // slices_a_pass), 300)
        steps = max(R["steps"], 2 * slices_a_pass)
        base, of_driven = self._base_loadings(census.edges), self.renumbered[self.of_edge[census.edges]]
        all_driven = np.arange(len(base))
        loadings = np.empty_like(base)
        for step, (legs, day, begin, end) in enumerate(itertools.islice(self._slices(slice_size), steps)):
            loadings[:] = base
            add_effects(loadings, self.effects.value, all_driven, of_driven)
            self.terms = terms = self._terms(loadings)
            slope = Terms(*(np.zeros_like(term) for term in terms))
            add_slopes(slope, terms, self.noise, legs, day, legs.weight, begin, end)
            for term in slope:
                term *= census.legs / (end - begin)

            rate = R["rate"] * (1 - step / steps)
            effects_slope = np.zeros_like(self.effects.value)
            spread_slopes(effects_slope, slope.loadings, all_driven, of_driven)
            self.effects.descend(effects_slope, rate, step)
            self.bends.descend(self.basis.T @ slope.curves, rate / 2, step)
            self.log_turns.descend(slope.turn_s * terms.turn_s, rate / 2, step)
            self.log_overhead.descend(slope.overhead_s * terms.overhead_s, rate / 2, step)
            self.day_levels.descend(slope.day_level, rate, step)
            self._update_noise()

    def _slices(self, size: int) -> Iterator[tuple[Legs, np.ndarray, int, int]]:
        """Endless passes over the legs, with edges and days numbered as in the census."""
        place = np.zeros(len(self.log_prior), np.int32)
        place[self.census.edges] = np.arange(len(self.census.edges))

        def one_pass() -> Iterator[tuple[Legs, np.ndarray, int, int]]:
            for legs in self.observations:
                legs = legs._replace(paths=legs.paths._replace(edges=place[legs.paths.edges]))
                day = np.searchsorted(self.census.days, legs.day)
                cuts = np.linspace(0, len(day), max(round(len(day) / size), 1) + 1).astype(int)
                yield from ((legs, day, begin, end) for begin, end in itertools.pairwise(cuts.tolist()))

        if self.census.legs < 1_000_000:
            return itertools.cycle(one_pass())
        return itertools.chain.from_iterable(one_pass() for _ in itertools.count())

    def _base_loadings(self, edges: np.ndarray) -> np.ndarray:
        loadings = np.zeros((len(edges), CURVES), np.float32)
        loadings[:, CONSTANT], loadings[:, CITY] = self.log_prior[edges], 1.0
        return loadings

    def _terms(self, loadings: np.ndarray) -> Terms:
        return Terms(
            loadings,
            (self.starting_curves + self.basis @ self.bends.value).astype(np.float32),
            USUAL_TURN_S * np.exp(self.log_turns.value),
            self.day_levels.value.astype(np.float64),
            R["over"] * 10 * np.exp(self.log_overhead.value.astype(np.float64)),
        )

    def _update_noise(self) -> None:
        """Follow the size of the residuals, as if a few typical ones had been seen as well."""
        noise = self.noise
        noise.scale[:] = (1.25 * noise.total + 5 * 0.2) / (noise.count + 5)
        noise.total[:] *= 0.8
        noise.count[:] *= 0.8

    def loadings_everywhere(self) -> np.ndarray:
        edges = np.arange(len(self.log_prior))
        loadings = self._base_loadings(edges)
        effects = np.vstack([self.effects.value, np.zeros(CURVES, np.float32)])
        add_effects(loadings, effects, edges, self.renumbered[self.of_edge])
        return loadings
