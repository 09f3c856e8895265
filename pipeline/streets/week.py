"""A model's streets through the week, as arrays."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from ...data.clock import HOUR_S, instant_of
from ...data.network import speed_kph
from ...data.streets import find_streets
from ...models.costs.sightings import (
    FROM_TRUTH,
    PERIOD_OF_HOUR,
    Doubt,
    Sightings,
    hour_variance,
    week_variance,
)
from ...routing.costs.profiles import KNOTS, usual_at
from ..engine.engine import Engine
from ..engine.leg import INTERVAL
from ..queries.inferred import share_inferred

INFERRED = "Trips with only two ends were put on their likeliest routes, so their roads are inferred."


class StreetWeek:
    """Arrays have an entry for each street and direction, unless they say otherwise."""

    def __init__(self, engine: Engine, sightings: Sightings, facts: dict[str, Any]) -> None:
        self.engine, self.network, self.sightings = engine, engine.network, sightings
        self.is_sighted, self.is_inferred = len(sightings.street) > 0, share_inferred(facts) > 0
        self.street = sightings.street if self.is_sighted else find_streets(self.network)  # by edge
        self.length_m = self.total(self.network.edges.length_m)
        self.trips = self.along(sightings.trips)
        self._flexibility = facts.get("tuning", {}).get("flexibility", 1.0)

    def total(self, by_edge: np.ndarray) -> np.ndarray:
        return np.bincount(self.street, by_edge)

    def along(self, by_edge: np.ndarray) -> np.ndarray:
        """The mean, by length."""
        return self.total(by_edge * self.network.edges.length_m) / self.length_m

    def hours(self, within: datetime) -> Iterator[datetime]:
        """Each whole hour on the wall clock of a date's week, from Monday 00:00."""
        monday = datetime.combine(within.date() - timedelta(within.weekday()), datetime.min.time())
        return (self.engine.clock.resolve(monday + timedelta(hours=hour)) for hour in range(KNOTS))

    def usual_s(self, time: datetime) -> np.ndarray:
        """By edge."""
        return usual_at(self.engine.router.costs.usual, instant_of(time).week_s)

    def open_s(self, time: datetime) -> np.ndarray:
        """By edge: its time, or the usual one while it is closed."""
        seconds = self.engine.edge_seconds(time)
        return np.where(np.isinf(seconds), self.usual_s(time), seconds)

    def figures(self, time: datetime) -> dict[str, np.ndarray]:
        """The columns that change with the clock. The speed is of the parts that are open."""
        seconds = self.engine.edge_seconds(time)
        is_open = np.isfinite(seconds)
        kph = speed_kph(
            self.total(self.network.edges.length_m * is_open), self.total(np.where(is_open, seconds, 0))
        )
        margin = np.exp(ndtri(INTERVAL[1]) * np.sqrt(self.variance(FROM_TRUTH, time)))
        return {
            "speed_kph": kph,
            "speed_low_kph": kph / margin,
            "speed_high_kph": kph * margin,
            "trips_an_hour": self.trips * self.share_of_trips(time),
            "lost_vehicle_h": self.lost_vehicle_h(time),
        }

    def share_of_trips(self, time: datetime) -> np.ndarray:
        """Of those that drove a street, the share that did so in one such hour."""
        if not self.is_sighted:
            return np.full(len(self.trips), np.nan)
        return self.sightings.by_period[:, PERIOD_OF_HOUR[_hour(time)]] * self.sightings.an_hour[_hour(time)]

    def lost_vehicle_h(self, time: datetime) -> np.ndarray:
        """What the fleet loses in an hour, against driving each street at its best hour."""
        lost_s = self.total(self.sightings.trips * (self.open_s(time) - self.best_s))
        return lost_s.clip(0) * self.share_of_trips(time) / HOUR_S

    def variance(self, doubt: Doubt, time: datetime | None = None) -> np.ndarray:
        """Of the log time at one moment, or over the whole week."""
        if not self.is_sighted:
            return np.full(len(self.trips), np.nan)
        variance = week_variance(doubt, self.sightings, self.network.edges.length_m, self._flexibility)
        if time is None:
            return variance
        rush = np.log(max(self._fleet_s(self.usual_s(time)) / self._best[1], 1))
        return variance + hour_variance(doubt, self.sightings, _hour(time), rush, self._flexibility)

    @property
    def best_s(self) -> np.ndarray:
        """By edge: its time at the hour of the usual week at which its street is quickest."""
        return self._best[0]

    @cached_property
    def _best(self) -> tuple[np.ndarray, float]:
        """That, and the least of `_fleet_s`."""
        best_s, least_s = np.zeros(len(self.street)), np.inf
        total_s = np.full(len(self.trips), np.inf)
        for hour in range(KNOTS):
            seconds = usual_at(self.engine.router.costs.usual, hour * HOUR_S)
            is_better = (street_s := self.total(seconds)) < total_s
            best_s, total_s = np.where(is_better[self.street], seconds, best_s), np.minimum(street_s, total_s)
            least_s = min(least_s, self._fleet_s(seconds))
        return best_s, least_s

    def _fleet_s(self, seconds: np.ndarray) -> float:
        """What all the training trips would take on these costs."""
        return float((self.sightings.trips * seconds).sum()) + 1e-9


def _hour(time: datetime) -> int:
    return 24 * time.weekday() + time.hour
