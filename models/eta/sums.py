"""The time that several trips take, one after another.

Neither medians nor the bounds of intervals add up: a trip can be far slower than usual but not far quicker,
and errors partly cancel. So the trips are driven on many possible days. Each trip's errors follow its own
quantiles, and the trips of one day are tied by a Gaussian copula:

    score of a trip = sqrt(correlation) * score of the day + sqrt(1 - correlation) * a score of its own

The days are always the same ones, so an answer never changes between two calls.
"""

import functools
from statistics import NormalDist

import numpy as np

from .predict import PROBABILITIES

DAYS = 4001
USUAL_CORRELATION = 0.025

# Days to come stray further than held-out days do, whose neighbours showed the season and the trend.
_UNFORESEEN = 0.01
_USUAL_DAYS = 5  # what the training days show is half believed after so many full days
_LEVELS = np.linspace(0, 1, DAYS)


def day_correlation(errors: np.ndarray, day: np.ndarray) -> float:
    """The correlation to expect between two trips of one day, from held-out standardised errors."""
    scores = _normal_scores()[np.argsort(np.argsort(errors)) * (DAYS - 1) // max(len(errors) - 1, 1)]
    _, index, counts = np.unique(day, return_inverse=True, return_counts=True)
    pairs = counts * (counts - 1)
    mean_product = (np.bincount(index, scores) ** 2 - np.bincount(index, scores**2)) / np.maximum(pairs, 1)
    weights = (pairs > 0) / (1 + 1 / (USUAL_CORRELATION * counts)) ** 2  # a day of few trips shows little
    seen = weights @ mean_product + _USUAL_DAYS * (USUAL_CORRELATION - _UNFORESEEN)
    return round(float(np.clip(seen / (weights.sum() + _USUAL_DAYS), 0, 0.9)) + _UNFORESEEN, 4)


def possible_errors(quantiles: np.ndarray) -> np.ndarray:
    """A calibration's standardised errors, one for each day, from the least to the greatest."""
    return np.interp(_LEVELS, PROBABILITIES, quantiles)


def possible_durations_s(
    quantiles: np.ndarray, eta_s: float, spread: float, number: int, correlation: float
) -> np.ndarray:
    """What the trip with this number, counting from 0, takes on each of the possible days."""
    return eta_s * np.exp(spread * possible_errors(quantiles))[_ranks(number, correlation)]


def median(values: np.ndarray) -> float:
    """Of one value for each day. It takes a third of the time of NumPy's."""
    return float(np.partition(values, DAYS // 2)[DAYS // 2])


@functools.lru_cache(maxsize=256)
def _ranks(number: int, correlation: float) -> np.ndarray:
    """For each day, on how many others this trip is quicker."""
    of_day = _normal_scores()
    own = np.random.default_rng(number).permutation(of_day)
    ranks = np.empty(DAYS, np.int16)
    ranks[np.argsort(np.sqrt(correlation) * of_day + np.sqrt(1 - correlation) * own)] = np.arange(DAYS)
    return ranks


@functools.cache
def _normal_scores() -> np.ndarray:
    normal = NormalDist()
    return np.array([normal.inv_cdf((day + 0.5) / DAYS) for day in range(DAYS)])
