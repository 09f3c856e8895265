"""What the training trips saw of each street, and so how sure its learned time is."""

from typing import NamedTuple

import numpy as np

from ...data.clock import HOUR_S
from ...data.streets import find_streets
from ...routing.costs.profiles import KNOTS, Profiles, at_knots
from ..observations import Legs, Observations
from .gradient import scatter_s
from .passages import Passages, no_passages, time_passages

PERIODS = 48  # the hours of a weekday, then those of a Saturday or Sunday
PERIOD_OF_HOUR = np.arange(KNOTS) % 24 + 24 * (np.arange(KNOTS) >= 5 * 24)

_SAMPLE_EDGES = 3_000_000
_FLEET_LIKE_TRIPS = 5.0  # a street's hours are taken to be the fleet's, until its own trips outnumber these
_ALIKE_H = 3.0  # what a trip tells of other periods falls by e in so many hours
_OTHER_DAYS = 0.4  # and by this between a weekday and the weekend


class Sightings(NamedTuple):
    """Without training trips, and in a model of format 1, all but the first are empty."""

    trips: np.ndarray  # int32, by edge: how many drove it
    street: np.ndarray  # int32, by edge: from `find_streets`
    precision: np.ndarray  # float32, by street: of its log time, were all other streets' known
    by_period: np.ndarray  # float16, street by period: the shares of its traffic
    an_hour: np.ndarray  # float64, by hour of the week: the share of its period's trips in one such hour
    passages: Passages


class Doubt(NamedTuple):
    """Standard deviations of a street's log time. All but the floor shrink as trips add precision."""

    floor: float
    street: float
    edge: float  # of each edge alone, so it averages out along a street
    hour: float  # of one hour against the street's whole week
    rush: float  # the same, for each unit by which the map's log time is then above its least
    half_known: float  # the precision at which they begin to shrink
    flexibility_power: float  # a fit that was allowed larger effects is less sure


# Fitted to simulations on four maps; and to pairs of models from two halves of the trips of three cities.
FROM_TRUTH = Doubt(0.09, 0.115, 0.14, 0.08, 0.25, 11.0, 0.0)
BETWEEN_SAMPLES = Doubt(0.035, 0.061, 0.112, 0.041, 0.069, 140.0, 0.5)


def only_counts(trips: np.ndarray) -> Sightings:
    empty = np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros((0, PERIODS), np.float16), np.zeros(0)
    return Sightings(trips.astype(np.int32), *empty, no_passages())


def sight(observations: Observations, usual: Profiles) -> Sightings:
    network, legs = observations.network, observations.sample(_SAMPLE_EDGES)
    sampled, legs, street = len(legs.draw) / len(observations), legs.once_each(), find_streets(network)
    count, owners, edges = street.max() + 1, legs.paths.owners(), legs.paths.edges
    hour = ((legs.week_s + legs.duration_s / 2) // HOUR_S).astype(int) % KNOTS
    precision = _precision(legs, usual, hour, street) / sampled

    driven_m = network.edges.length_m[edges] * legs.paths.shares()
    by_hour = np.bincount(hour[owners], driven_m, KNOTS) + 1e-9
    fleet = np.bincount(PERIOD_OF_HOUR, by_hour)
    passes = np.bincount(street[edges] * PERIODS + PERIOD_OF_HOUR[hour][owners], driven_m, count * PERIODS)
    passes = passes.reshape(count, -1) / np.bincount(street, network.edges.length_m)[:, None]
    passes += _FLEET_LIKE_TRIPS * fleet / fleet.sum()
    days = np.bincount((np.unique(legs.day) + 3) % 7, minlength=7).clip(1)  # 1970 began on a Thursday
    return Sightings(
        trips=observations.trips_by_edge(),
        street=street,
        precision=precision.astype(np.float32),
        by_period=(passes / passes.sum(axis=1, keepdims=True)).astype(np.float16),
        an_hour=by_hour / fleet[PERIOD_OF_HOUR] / np.repeat(days, 24),
        passages=time_passages(observations, usual, street),
    )


def _precision(legs: Legs, usual: Profiles, hour: np.ndarray, street: np.ndarray) -> np.ndarray:
    """Fisher's information: each leg adds the square of its time on a street over its own scatter."""
    owners, edges, count = legs.paths.owners(), legs.paths.edges, int(street.max()) + 1
    entry_s = at_knots(usual, edges, hour[owners]) * legs.paths.shares()
    expected_s = np.bincount(owners, entry_s) + legs.turns @ usual.turn_s
    unit_s = scatter_s(expected_s)
    noise_s = unit_s * max(1.48 * float(np.median(abs(legs.duration_s - expected_s) / unit_s)), 0.02)
    visits, visit = np.unique(owners.astype(np.int64) * count + street[edges], return_inverse=True)
    leg, visited = np.divmod(visits, count)
    return np.bincount(visited, (np.bincount(visit, entry_s) / noise_s[leg]) ** 2 * legs.weight[leg], count)


def week_variance(doubt: Doubt, sightings: Sightings, length_m: np.ndarray, flexibility: float) -> np.ndarray:
    """Of each street's log time over the whole week. `length_m` is by edge."""
    lumpiness = np.bincount(sightings.street, length_m**2) / np.bincount(sightings.street, length_m) ** 2
    unknown = (doubt.street**2 + doubt.edge**2 * lumpiness) / np.sqrt(
        1 + sightings.precision / doubt.half_known
    )
    return flexibility ** (2 * doubt.flexibility_power) * (doubt.floor**2 + unknown)


def hour_variance(
    doubt: Doubt, sightings: Sightings, hour: int, rush: float, flexibility: float
) -> np.ndarray:
    """What one hour adds to that. `rush` is the log of the map's time at that hour over its least."""
    periods, period = np.arange(PERIODS), PERIOD_OF_HOUR[hour]
    alike = np.exp(-abs((periods - period + 12) % 24 - 12) / _ALIKE_H)
    alike *= np.where(periods // 24 == period // 24, 1, _OTHER_DAYS)
    precision = sightings.precision * (sightings.by_period @ alike.astype(np.float32))
    unknown = (doubt.hour**2 + (doubt.rush * rush) ** 2) / (1 + precision / doubt.half_known) ** 0.25
    return flexibility ** (2 * doubt.flexibility_power) * unknown
