"""Fitting the default model: the most probable effects and curves, by Adam, a slice of the legs at a step."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...data.errors import InputError
from ...routing.costs.profiles import KNOTS, nearest_knot
from ..observations import Legs, Observations
from .curves import (
    CITY,
    CONSTANT,
    CURVES,
    bending_basis,
    bending_sd,
    starting_curves,
    usual_contrast,
    usual_week,
    with_unseen_hours,
)
from .effects import USUAL_TURN_S, effects_of, least_s, prior_s
from .gradient import Noise, Slice, Terms, adam_step, add_effects, add_slopes, spread_slopes

_RATE = 0.3  # at the first step, in prior standard deviations; it falls evenly to zero
_PASSES, _FEWEST_PASSES = 8, 2
_SMALLEST_SLICE, _LARGEST_SLICE = 300, 40_000  # legs
_DAY_SD, _TURN_SD = 0.06, 0.7
_USUAL_NOISE, _USUAL_NOISE_LEGS = 0.12, 20
_CROWDED_DAY = 20  # times the median day's legs


class _Census(NamedTuple):
    """What one pass over the observations shows."""

    legs: int
    entries: int  # edges, counted each time that they are driven
    edges: np.ndarray  # those driven
    days: np.ndarray  # those with legs, sorted
    day_legs: np.ndarray
    day_weight: np.ndarray  # that of each day's heaviest leg
    pace: float  # the median leg's time over its prior
    legs_by_hour: np.ndarray  # by the knot of the week that is nearest to their start


class _Unknowns:
    """Values with a normal prior around zero, and Adam's memory of their slopes."""

    def __init__(self, sd: np.ndarray) -> None:
        self._sd = np.ascontiguousarray(sd, np.float32)
        self.value, self._mean, self._square = (np.zeros(sd.shape, np.float32) for _ in range(3))

    def descend(self, slope: np.ndarray, rate: float, step: int) -> None:
        arrays = self.value, slope.astype(np.float32, copy=False), self._sd, self._mean, self._square
        adam_step(*(array.ravel() for array in arrays), rate, step)  # pyright: ignore[reportCallIssue]


class Descent:
    """Works only on driven edges and their effects, so a large map with few trips costs little."""

    def __init__(self, observations: Observations, flexibility: float) -> None:
        network = observations.network
        effects, guess_s = effects_of(network), prior_s(network)
        self._observations = observations
        self._census = census = _take_census(observations, guess_s)
        self.least_s = np.minimum(least_s(network), 0.75 * census.pace * guess_s).astype(np.float32)
        contrast = self._contrast = usual_contrast(census.pace)
        busyness = np.average(usual_week(), weights=census.legs_by_hour)
        self._log_prior = np.log(census.pace * guess_s - self.least_s) - contrast * busyness

        used = np.zeros(len(effects.static_sd), bool)
        used[effects.of_edge[census.edges]] = True
        self._of_edge = effects.of_edge
        self._renumbered = np.where(used, np.cumsum(used) - 1, used.sum()).astype(np.int32)
        sd = np.repeat(effects.dynamic_sd[used, None], CURVES, axis=1)
        sd[:, CONSTANT], sd[:, CITY] = effects.static_sd[used], 1.5 * sd[:, CITY]

        self._effects = _Unknowns(flexibility * sd)
        self._basis, self._starting_curves = bending_basis(), starting_curves(contrast)
        self._bends = _Unknowns(np.tile(bending_sd(), (self._basis.shape[1], 1)))
        self._log_turns = _Unknowns(np.full(len(USUAL_TURN_S), _TURN_SD))
        # A day that counts less is freer to have a level of its own, so recent days set the costs' level.
        freedom = np.sqrt((census.day_weight.max() + 1e-9) / (census.day_weight + 1e-9)).clip(max=10)
        self._day_levels = _Unknowns(_DAY_SD * freedom)
        self._day_shares = freedom**-2.0 / (freedom**-2.0).sum()

    def run(self) -> Terms:
        census = self._census
        # The more often an edge was driven, the more finely its effects can be told apart.
        steps = int(np.clip(32 * (census.entries / len(census.edges)) ** (1 / 3), 80, 240))
        size = int(np.clip(census.legs * _PASSES / steps, _SMALLEST_SLICE, _LARGEST_SLICE))
        steps = max(steps, _FEWEST_PASSES * census.legs // size)

        base, of_driven = self._base_loadings(census.edges), self._renumbered[self._of_edge[census.edges]]
        noise = Noise(np.full(2, _USUAL_NOISE), np.zeros(2), np.zeros(2))
        effects_slope = np.empty_like(self._effects.value)
        for step, part in enumerate(itertools.islice(self._slices(size), steps)):
            terms = self._terms(base.copy())
            add_effects(terms.loadings, self._effects.value, of_driven)
            slope = Terms(*map(np.zeros_like, terms))
            add_slopes(slope, terms, noise, part, census.legs / (part.end - part.begin))
            effects_slope.fill(0)
            spread_slopes(effects_slope, slope.loadings, of_driven)

            rate = _RATE * (1 - step / steps)
            self._effects.descend(effects_slope, rate, step)
            self._day_levels.descend(slope.day_level - self._day_shares * slope.day_level.sum(), rate, step)
            self._bends.descend(self._basis.T @ slope.curves, rate / 2, step)
            self._log_turns.descend(slope.turn_s * terms.turn_s, rate / 2, step)
            if step < steps / 4:  # later, residuals shrink by overfitting, and following them would add to it
                _follow_residuals(noise)
        terms = self._terms(base)
        return terms._replace(curves=with_unseen_hours(terms.curves, census.legs_by_hour, self._contrast))

    def loadings_everywhere(self) -> np.ndarray:
        loadings = self._base_loadings(np.arange(len(self.least_s)))
        effects = np.vstack([self._effects.value, np.zeros(CURVES, np.float32)])  # the last for all unused
        add_effects(loadings, effects, self._renumbered[self._of_edge])
        return np.column_stack([loadings, np.ones(len(loadings), np.float32)])  # see `with_unseen_hours`

    def _slices(self, size: int) -> Iterator[Slice]:
        """Endless passes over the legs, with edges and days numbered as in the census."""
        census = self._census
        place = np.zeros(len(self.least_s), np.int32)
        place[census.edges] = np.arange(len(census.edges))
        # A day's trips share its weather and its roadworks, so a few very full days must not rule.
        discount = 1 / (1 + census.day_legs / (_CROWDED_DAY * np.median(census.day_legs)))

        def one_pass() -> Iterator[Slice]:
            for legs in self._observations:
                least_s, day = _along(legs, self.least_s), np.searchsorted(census.days, legs.day)
                paths = legs.paths._replace(edges=place[legs.paths.edges])
                legs = legs._replace(paths=paths, day=day, weight=legs.weight * discount[day])
                cuts = np.linspace(0, len(day), max(round(len(day) / size), 1) + 1).astype(int)
                yield from (Slice(legs, least_s, *span) for span in itertools.pairwise(cuts.tolist()))

        if self._observations.batch_count == 1:
            return itertools.cycle(one_pass())
        return itertools.chain.from_iterable(one_pass() for _ in itertools.count())

    def _base_loadings(self, edges: np.ndarray) -> np.ndarray:
        loadings = np.zeros((len(edges), CURVES), np.float32)
        loadings[:, CONSTANT], loadings[:, CITY] = self._log_prior[edges], 1.0
        return loadings

    def _terms(self, loadings: np.ndarray) -> Terms:
        curves = (self._starting_curves + self._basis @ self._bends.value).astype(np.float32)
        turn_s = USUAL_TURN_S * np.exp(self._log_turns.value)
        levels = self._day_levels.value.astype(np.float64)
        return Terms(loadings, curves, turn_s, levels - self._day_shares @ levels)  # the mean day's is zero


def _take_census(observations: Observations, guess_s: np.ndarray) -> _Census:
    driven, entries, paces, by_day = np.zeros(len(guess_s), bool), 0, [], []
    legs_by_hour = np.zeros(KNOTS)
    for legs in observations:
        driven[legs.paths.edges], entries = True, entries + len(legs.paths.edges)
        expected_s = _along(legs, guess_s) + legs.turns @ USUAL_TURN_S
        paces.append(np.median((legs.duration_s + 1) / (expected_s + 1)))
        legs_by_hour += np.bincount(nearest_knot(legs.week_s), minlength=KNOTS)
        by_day.append(_tally(legs.day, np.ones(len(legs.day)), legs.weight))
    if not paces:
        raise InputError("There are no observations to learn from.")
    days, counts, weights = _tally(*map(np.concatenate, zip(*by_day, strict=True)))
    pace = float(np.mean(paces))
    return _Census(
        int(counts.sum()),
        entries,
        np.flatnonzero(driven),
        days,
        counts,
        weights,
        pace,
        legs_by_hour,
    )


def _tally(
    day: np.ndarray, count: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct days, with each one's total count and greatest weight."""
    days, index = np.unique(day, return_inverse=True)
    heaviest = np.zeros(len(days), weight.dtype)
    np.maximum.at(heaviest, index, weight)
    return days, np.bincount(index, count), heaviest


def _along(legs: Legs, seconds: np.ndarray) -> np.ndarray:
    """Each leg's time, if every edge takes these seconds."""
    return np.add.reduceat(seconds[legs.paths.edges] * legs.paths.shares(), legs.paths.first[:-1])


def _follow_residuals(noise: Noise) -> None:
    """Set the noise to the size of the latest residuals, as if some usual ones were among them."""
    noise.scale[:] = (1.25 * noise.total + _USUAL_NOISE * _USUAL_NOISE_LEGS) / (
        noise.legs + _USUAL_NOISE_LEGS
    )
    noise.scale[:] = noise.scale.clip(min=_USUAL_NOISE / 6)
    noise.total[:] *= 0.7
    noise.legs[:] *= 0.7
