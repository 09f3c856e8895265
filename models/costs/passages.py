"""What GPS fixes show of single edges, beside the costs.

The fit sees only whole legs, and shrinks a short street towards its neighbours. That is best for ETAs, but it
blurs a change on one street. The fixes themselves tell that far more sharply.
"""

from typing import NamedTuple

import numpy as np

from ...routing.costs.profiles import Profiles, at_knots, nearest_knot
from ..observations import Observations

_SAMPLE_EDGES = 5_000_000
_FEWEST_TRIPS = 10  # that show how a street's times scatter
_SHARED_SD = 0.02  # what a street's trips have in common, such as their days


class Passages(NamedTuple):
    """Of a sample of the traces. A lag is the log of a time over the cost at that hour."""

    timed: np.ndarray  # float32, by edge: how many were timed along all of it
    lag: np.ndarray  # float32, by edge: their mean
    variance: np.ndarray  # float32, by street: of its mean lag; 1 where too few trips show it


def no_passages() -> Passages:
    return Passages(*np.zeros((3, 0), np.float32))


def time_passages(observations: Observations, usual: Profiles, street: np.ndarray) -> Passages:
    traced, streets = observations.where(lambda legs: legs.matched), int(street.max()) + 1
    if not traced:
        nothing = np.zeros(len(street), np.float32)
        return Passages(nothing, nothing, np.ones(streets, np.float32))
    legs = traced.sample(_SAMPLE_EDGES)
    timed = np.flatnonzero(legs.entry_tenths)
    leg, edge = legs.paths.owners()[timed], legs.paths.edges[timed]
    hour, weight = nearest_knot(legs.week_s + legs.duration_s / 2)[leg], legs.weight[leg]
    cost_s = at_knots(usual, edge, hour) + 1e-3
    lag, count = np.log(legs.entry_tenths[timed] / 10 / cost_s), np.bincount(edge, weight, len(street))
    mean_lag = np.bincount(edge, weight * lag, len(street)) / (count + 1e-9)

    # The edges of one trip err together, so a street's scatter goes by whole visits.
    visits, visit = np.unique(legs.trip_numbers()[leg] * streets + street[edge], return_inverse=True)
    excess_s = np.bincount(visit, weight * cost_s * (lag - mean_lag[edge]))
    visited, total_s = visits % streets, np.bincount(street[edge], weight * cost_s, streets) + 1e-9
    variance = np.bincount(visited, excess_s**2, streets) / total_s**2 + _SHARED_SD**2
    visit_weight = np.bincount(visit, weight) / np.bincount(visit)  # old trips count less
    variance[np.bincount(visited, visit_weight, streets) < _FEWEST_TRIPS] = 1.0
    return Passages(*(each.astype(np.float32) for each in (count, mean_lag, variance)))
