"""How today's traffic differs from the usual, by the drives of the last few hours.

Each edge's cost is multiplied by 1 + a sum of effects, one for each group of roads that it belongs to. An
effect has a brief part and a lasting one, each of which drifts and tends back to zero. How large each
family's two parts are is learned from the same drives. So a calm day stays near the usual, and a jam fades
as fast as today's jams have.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...data.clock import HOUR_S
from ...data.network import RoadNetwork
from ...routing.costs.overlay import EDGE_ONLY, Overlay, Schedule, scaling, stack
from ..eta.sums import USUAL_CORRELATION
from .curves import CURVES
from .effects import FAMILIES, effects_of
from .evidence import Evidence
from .gradient import add_effects, spread_slopes
from .incidents import find_incidents

_FADE_S = np.array([0.75, 8]) * HOUR_S  # the brief part, and the lasting one, fall by e in so long
_KNOT_AGES_S = np.array([0, 12, 27, 47, 75, 120, 200, 360]) * 60.0  # as many as `add_effects` takes
LOOK_BACK_S = float(_KNOT_AGES_S[-1])
_STEPS_S = 1000 * (1.12 ** np.arange(45) - 1)  # of fading: two minutes at first, and 40 hours in all
_BLENDS = 8  # of the two rates of fading

_USED = [number for number, family in enumerate(FAMILIES) if family.today_sd]
_PRIOR_VARIANCE = np.array([[FAMILIES[number].today_sd ** 2] * 2 for number in _USED])  # family by part
_PRIOR_WEIGHT = 2.0  # in effects that the drives pin down
_TRIP_VARIANCE = 0.2  # that the drives of one trip have in common, in units of each one's own

_ROUNDS, _LEARNING_ROUNDS, _SOLVER_STEPS = 6, 4, 20
_SLOPE_OF_TANH = 0.61  # on average, for standard normal errors
_MEDIAN_ERROR = 0.67  # of the same
_WILD = 5.0  # standard deviations
_LEAST_FACTOR, _MOST_FACTOR = 0.4, 20.0


def nowcast_overlay(
    network: RoadNetwork, drives: Evidence, now_s: float, day_correlation: float, *, by_place: bool = True
) -> Overlay:
    """Today's traffic, fading before and after `now_s`; unless `by_place`, as one factor for the map.

    In a city whose training days were all alike, by their `day_correlation`, a change takes more evidence.
    """
    prior = _PRIOR_VARIANCE[: None if by_place else 1] * np.clip(day_correlation / USUAL_CORRELATION, 0.1, 1)
    (brief, lasting), delay_s = _fit(network, drives, now_s, prior, by_place)
    effect, count = brief + lasting, network.edge_count
    blend = np.rint(_BLENDS * np.divide(brief, effect, out=np.zeros(count), where=effect != 0).clip(0, 1))
    overlays = [
        scaling(
            count,
            np.flatnonzero(blend == each),
            _factor(effect[blend == each]),
            _fading(now_s, each / _BLENDS),
        )
        for each in np.unique(blend)
    ]
    blocked = np.flatnonzero(delay_s)
    incidents = scaling(count, blocked, 1.0, _fading(now_s, 1.0), fixed_s=delay_s[blocked], after=EDGE_ONLY)
    return stack([*overlays, incidents])


def _fading(now_s: float, brief_share: float) -> Schedule:
    weight = np.exp(-_STEPS_S[:-1, None] / _FADE_S) @ [brief_share, 1 - brief_share]
    from_s = np.r_[-np.inf, now_s - _STEPS_S[:0:-1], now_s + _STEPS_S[1:]]
    return Schedule(from_s, np.r_[0, weight[:0:-1], weight, 0])


def _factor(effect: Any) -> Any:
    return np.where(effect > 0, 1 + effect, np.exp(np.minimum(effect, 0))).clip(_LEAST_FACTOR, _MOST_FACTOR)


def _fit(
    network: RoadNetwork, drives: Evidence, now_s: float, prior: np.ndarray, by_place: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The two parts of each edge's effect, and its delay by an incident.

    Each round pulls the fit towards the drives, by so little for any one of them that it aims at their
    median.
    """
    process, count = _Process(network, drives, now_s, prior), len(drives.trip)
    fitted, weights, probed, held_up_s = np.zeros((4, count))
    probe, delay_s = np.random.default_rng(0).choice([-1.0, 1.0], count), np.zeros(network.edge_count)
    if by_place:
        delay_s, held_up_s = find_incidents(network, drives, now_s)
    for number in range(_ROUNDS):
        factor = _factor(fitted) + held_up_s / drives.expected_s
        error = np.log(drives.duration_s / drives.expected_s / factor) / drives.spread
        typical = np.median(np.r_[abs(error[drives.is_first_of_trip()]), [_MEDIAN_ERROR] * 6])
        scale = max(typical / _MEDIAN_ERROR, 1)
        pull = np.tanh(error / scale) / _SLOPE_OF_TANH * ~_is_wild(drives, error / scale)
        noise = scale * drives.spread * factor * np.where(held_up_s > 0, 3, 1)
        weights = process.solve(noise, fitted + noise * pull, weights)
        fitted = process.covariance_times(weights)
        if number < _LEARNING_ROUNDS:
            probed = process.solve(noise, noise * probe, probed)
            process.learn(weights, probed, probe / noise)
    return process.effects_now(weights), delay_s


def _is_wild(drives: Evidence, error: np.ndarray) -> np.ndarray:
    """The drives that are far off, and all those of a trip that is far off as a whole."""
    trip = np.unique(drives.trip, return_inverse=True)[1]
    count = np.bincount(trip)
    of_trip = np.bincount(trip, error) / np.sqrt(count + _TRIP_VARIANCE * count**2)
    return (abs(error) > _WILD) | (abs(of_trip) > _WILD)[trip]


class _Process:
    """A Gaussian process of effects by group and age. Its unknowns are the weights of the drives."""

    def __init__(self, network: RoadNetwork, drives: Evidence, now_s: float, prior: np.ndarray) -> None:
        families = len(prior)
        self._of_edge, self._bias_sd = effects_of(network).of_edge[:, _USED[:families]], drives.bias_sd
        edges, place = np.unique(drives.paths.edges, return_inverse=True)
        self._groups, first, group = np.unique(self._of_edge[edges], return_index=True, return_inverse=True)
        self._family, self._of_driven = first % families, group.reshape(len(edges), -1).astype(np.int32)
        self._begins = np.searchsorted(self._family, np.arange(families))
        self._shares = _shares(drives, place, len(edges), now_s)
        self._transposed, self._trip = self._shares.T, np.unique(drives.trip, return_inverse=True)[1]
        self._variance = self._prior = prior
        apart_s = abs(_KNOT_AGES_S[:, None] - _KNOT_AGES_S)
        self._in_time = np.exp(-apart_s / _FADE_S[:, None, None]).astype(np.float32)  # part by knot by knot

    def covariance_times(self, weights: np.ndarray) -> np.ndarray:
        effects, by_edge = self._by_group(weights), np.zeros((len(self._of_driven), CURVES), np.float32)
        covariances = np.tensordot(self._variance.astype(np.float32), self._in_time, 1)
        for family, covariance in zip(np.split(effects, self._begins[1:]), covariances, strict=True):
            family[:] = family @ covariance
        add_effects(by_edge, effects, self._of_driven)
        return self._shares @ by_edge.ravel() + self._bias_sd * (self._bias_sd @ weights)

    def solve(self, noise: np.ndarray, target: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """The weights of the posterior mean."""

        def times(scaled: np.ndarray) -> np.ndarray:
            by_trip = _TRIP_VARIANCE * np.bincount(self._trip, scaled)
            return self.covariance_times(scaled / noise) / noise + by_trip[self._trip]

        return _solve(times, target / noise, guess * noise) / noise

    def learn(self, weights: np.ndarray, probed: np.ndarray, probe: np.ndarray) -> None:
        """MacKay's update of the variances. A solved random probe counts the effects that are pinned down."""
        size, pinned = self._product(weights, weights), self._product(probed, probe)
        found = (self._variance * size + _PRIOR_WEIGHT * self._prior) / (pinned + _PRIOR_WEIGHT)
        self._variance = found.clip(self._variance / 3, self._variance * 3)

    def effects_now(self, weights: np.ndarray) -> np.ndarray:
        """Part by edge."""
        effects = np.zeros((2, self._of_edge.max() + 1))
        effects[:, self._groups] = self._variance[self._family].T * (
            self._in_time[:, 0] @ self._by_group(weights).T
        )
        return effects[:, self._of_edge].sum(axis=2)

    def _product(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Family by part: of two sets of weights, under that one's share of the covariance."""
        by_group = ((self._by_group(left) @ self._in_time) * self._by_group(right)).sum(axis=2)
        return self._variance * np.add.reduceat(by_group, self._begins, axis=1).T.clip(0)

    def _by_group(self, weights: np.ndarray) -> np.ndarray:
        """Group by knot."""
        sums = np.zeros((len(self._groups), CURVES), np.float32)
        spread_slopes(
            sums, (self._transposed @ weights.astype(np.float32)).reshape(-1, CURVES), self._of_driven
        )
        return sums


def _shares(drives: Evidence, place: np.ndarray, edge_count: int, now_s: float) -> Any:
    """Drive by (edge, knot): the share of the drive's time that was spent there and then."""
    knots, share = len(_KNOT_AGES_S), drives.entry_s / drives.expected_s[drives.paths.owners()]
    age = np.interp(now_s - drives.passed_s(), _KNOT_AGES_S, np.arange(knots))
    before = np.minimum(age.astype(np.int32), knots - 2)
    values = np.column_stack([before + 1 - age, age - before]) * share[:, None]
    columns = ((place * knots + before)[:, None] + [0, 1]).ravel().astype(np.int32)
    entries = values.ravel().astype(np.float32), columns, 2 * drives.paths.first.astype(np.int32)
    return csr_array(entries, (len(drives.trip), edge_count * knots))


def _solve(times: Callable[[np.ndarray], np.ndarray], target: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Solve x + times(x) = target, by conjugate gradients in the inner product that `times` defines.

    In the plain one, stopping early would leave errors that `times` magnifies (Gratton and Tshimanga, 2009).
    """
    solution, left = guess, target - guess - times(guess)
    direction, moved, size = np.zeros_like(left), np.zeros_like(left), 1.0
    for _ in range(_SOLVER_STEPS):
        slope = times(left)
        last, size = size, slope @ left
        if size < 0.01:  # of one effect's variance
            break
        direction, moved = left + size / last * direction, slope + size / last * moved
        step = size / ((direction + moved) @ moved)
        solution, left = solution + step * direction, left - step * (direction + moved)
    return solution
