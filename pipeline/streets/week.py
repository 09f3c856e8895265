"""A model's streets through the week, as arrays."""

from __future__ import annotations

import copy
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
from ...routing.costs.travel import Costs, costs_at, costs_of
from ..engine.engine import Engine
from ..engine.leg import INTERVAL
from ..queries.inferred import share_inferred

INFERRED = "Trips with only two ends were put on their likeliest routes, so their roads are inferred."


class StreetWeek:
    """Arrays have an entry for each street and direction, unless they say otherwise."""

    def __init__(self, engine: Engine, sightings: Sightings, facts: dict[str, Any]) -> None:
        self.engine, self.network, self.sightings = engine, engine.network, sightings
        self.is_sighted, self.is_inferred = len(sightings.street) > 0, share_inferred(facts) > 0
        self._flexibility = facts.get("tuning", {}).get("flexibility", 1.0)
        usual, trips = engine.router.costs.usual, sightings.trips.astype(np.float32)
        steps_s = trips * usual.step_s
        fleet_s = trips @ usual.low_s + np.array([row @ steps_s for row in usual.levels]) + 1e-9
        self._rush = np.log(fleet_s / fleet_s.min())  # by knot: of what all the training trips would take
        street = sightings.street if self.is_sighted else find_streets(self.network)
        self._hold(street, self.network.edges.length_m, engine.router.costs)

    def only(self, streets: np.ndarray) -> StreetWeek:
        """The same for some streets, in their order, whose arrays by edge hold just their own edges."""
        number = np.full(len(self.trips), -1)
        number[streets] = np.arange(len(streets))
        edges, part, seen = np.flatnonzero(number[self.street] >= 0), copy.copy(self), self.sightings
        street = number[self.street[edges]]
        part.sightings = seen._replace(trips=seen.trips[edges])
        if self.is_sighted:
            own = {
                "street": street,
                "precision": seen.precision[streets],
                "by_period": seen.by_period[streets],
            }
            part.sightings = part.sightings._replace(**own)
        vars(part).pop("best_s", None)
        part._hold(street, self._edge_m[edges], costs_of(self._costs, edges))
        return part

    def _hold(self, street: np.ndarray, edge_m: np.ndarray, costs: Costs) -> None:
        self.street, self._edge_m, self._costs = street, edge_m, costs  # by edge
        self.length_m = self.total(edge_m)
        self.trips = self.along(self.sightings.trips)

    def total(self, by_edge: np.ndarray) -> np.ndarray:
        return np.bincount(self.street, by_edge)

    def along(self, by_edge: np.ndarray) -> np.ndarray:
        """The mean, by length."""
        return self.total(by_edge * self._edge_m) / self.length_m

    def hours(self, within: datetime) -> Iterator[datetime]:
        """Each whole hour on the wall clock of a date's week, from Monday 00:00."""
        monday = datetime.combine(within.date() - timedelta(within.weekday()), datetime.min.time())
        return (self.engine.clock.resolve(monday + timedelta(hours=hour)) for hour in range(KNOTS))

    def usual_s(self, time: datetime) -> np.ndarray:
        """By edge."""
        return usual_at(self._costs.usual, instant_of(time).week_s)

    def open_s(self, time: datetime) -> np.ndarray:
        """By edge: its time, or the usual one while it is closed."""
        seconds = costs_at(self._costs, instant_of(time))
        return np.where(np.isinf(seconds), self.usual_s(time), seconds)

    def figures(self, time: datetime) -> dict[str, np.ndarray]:
        """The columns that change with the clock. The speed is of the parts that are open."""
        seconds = costs_at(self._costs, instant_of(time))
        is_open = np.isfinite(seconds)
        kph = speed_kph(self.total(self._edge_m * is_open), self.total(np.where(is_open, seconds, 0)))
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
        variance = week_variance(doubt, self.sightings, self._edge_m, self._flexibility)
        if time is None:
            return variance
        rush = float(np.interp(instant_of(time).week_s / HOUR_S, np.arange(KNOTS), self._rush, period=KNOTS))
        return variance + hour_variance(doubt, self.sightings, _hour(time), rush, self._flexibility)

    @cached_property
    def best_s(self) -> np.ndarray:
        """By edge: its time at the hour of the usual week at which its street is quickest."""
        usual = self._costs.usual
        least_s, best = np.full(len(self.trips), np.inf), np.zeros(len(self.trips), np.intp)
        for knot, levels in enumerate(usual.levels):
            street_s = self.total(usual.step_s * levels)
            best[street_s < least_s], least_s = knot, np.minimum(street_s, least_s)
        return usual.low_s + usual.step_s * usual.levels[
            best[self.street], np.arange(len(self.street))
        ].astype(float)


def _hour(time: datetime) -> int:
    return 24 * time.weekday() + time.hour
