"""Whether empty runs should teach road costs. A van's may well; a cab that looks for a fare dawdles."""

import itertools

import numpy as np

from ...data.clock import DAY_S
from ...models.costs.regressor import RoadCostRegressor
from ...models.observations import Legs, Observations
from .store import TripStore

_HELD_OUT_SHARE, _FEWEST_HELD_OUT = 0.2, 30
_LEAST_GAIN = 0.01


def add_roaming(observations: Observations, store: TripStore) -> Observations | None:
    """The observations with the store's roaming legs, if these help to time the latest trips."""
    legs, network = next(iter(observations)), observations.network
    held_from_s = np.quantile(_local_s(legs), 1 - _HELD_OUT_SHARE)
    late = np.isin(legs.draw, legs.draw[_local_s(legs) >= held_from_s])
    earlier, later = legs.take(~late), legs.take(late & legs.matched)
    actual_s = np.bincount(later.trip_numbers(), later.duration_s)
    if len(actual_s) < _FEWEST_HELD_OUT or late.all():
        return None

    def error_s(*parts: Legs) -> float:
        fitted = RoadCostRegressor().fit(Observations(network, parts))
        expected_s = np.bincount(later.trip_numbers(), fitted.time_legs(later))
        return np.abs(np.median(actual_s / expected_s) * expected_s - actual_s).mean()

    as_large_a_share = (
        part.take((part.draw * observations.batch_count < 1) & (_local_s(part) < held_from_s))
        for part in map(store.aged, store.roaming)
    )
    if error_s(earlier, *as_large_a_share) > (1 - _LEAST_GAIN) * error_s(earlier):
        return None
    parts = itertools.chain(observations, map(store.aged, store.roaming))
    return Observations(network, parts, batch_count=2 * observations.batch_count)


def _local_s(legs: Legs) -> np.ndarray:
    return legs.day * float(DAY_S) + legs.week_s % DAY_S
