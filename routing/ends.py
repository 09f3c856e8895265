"""A trip's ends, when the roads there are closed for a time.

Nobody waits all Sunday to drive the last metres of a pedestrian street: the trip ends at its corner. And a
street that is closed only to through traffic is open to the trips that start or end in its zone.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.arrays import owners
from ..data.clock import WEEK_S, Instant
from ..data.geometry import haversine_m
from ..data.network import NO_EDGE
from ..data.snap import FAR_OFFSET_M, snap
from .costs.travel import later
from .router import Router
from .zones import NO_ZONE, mainland_without

PATIENCE_S = 300.0  # a trip that would wait longer has its ends moved, if they are the cause
_MARGIN_S = 300.0  # a road that closes this soon may close before one is through
_SLOW_PACE_S_M = 0.3  # as the crow flies: when a trip that has no route might have arrived
_KEPT_PATTERNS, _KEPT_ZONES = 64, 16


class Asked(NamedTuple):
    """One end of each of many trips: the point asked for, and its POSITION on the open map."""

    lat: np.ndarray
    lon: np.ndarray
    heading: np.ndarray
    position: np.ndarray


class PassingClosures:
    """The closures of a router that begin or end at some time. Any number of threads may share it."""

    def __init__(self, router: Router, usable: np.ndarray, *, is_admitted: bool = False) -> None:
        self.router, self._graph, self._overlay = router, router.graph, router.costs.overlay
        self._usable, self._is_admitted = usable, is_admitted
        rules = self._overlay.rules
        self._rules = np.flatnonzero(np.isinf(rules["fixed_s"]) & (rules["end"] - rules["begin"] > 1))
        self._roads_under: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
        self._admitting: dict[bytes, PassingClosures] = {}

    def zones_of(self, positions: np.ndarray) -> np.ndarray:
        """For each POSITION, the zone that is yet to be opened for a trip that has an end there."""
        is_asking = (positions["edge"] != NO_EDGE) & (not self._is_admitted)
        return np.where(is_asking, self._graph.zones[positions["edge"]], NO_ZONE)

    def admitting(self, zones: np.ndarray) -> PassingClosures:
        """The closures that still bind a trip with ends in these zones."""
        found = self._admitting.get(zones.tobytes())
        if found is None:
            found = PassingClosures(self.router.admitted_to(zones), self._usable, is_admitted=True)
            if len(self._admitting) < _KEPT_ZONES:
                self._admitting[zones.tobytes()] = found
        return found

    def hold_up(self, drive_s: np.ndarray | float, closed_s: np.ndarray | float) -> np.ndarray | bool:
        """Whether they may be why a trip waits long, or has no route. Takes one trip or many."""
        return ((closed_s > PATIENCE_S) | (drive_s != drive_s)) & (len(self._rules) > 0)

    def clear_trips(
        self, origins: Asked, targets: Asked, depart: Instant, moving_s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`clear` for both ends. `moving_s` is each trip's time less its waits, or NaN if it has no route."""
        apart_m = haversine_m(origins.lat, origins.lon, targets.lat, targets.lon)
        arrive = later(depart, np.where(np.isnan(moving_s), _SLOW_PACE_S_M * apart_m, moving_s))
        return self.clear(origins, depart), self.clear(targets, arrive)

    def clear(self, ends: Asked, when: Instant, until_s: float = _MARGIN_S) -> np.ndarray:
        """Each end on the nearest road that can be reached, both at its moment and `until_s` later.

        An end whose own road is open, but cut off, moves only a little. Otherwise the trip has to wait.
        """
        network, cleared = self._graph.network, ends.position.copy()
        shut = self._shut_at(when) | self._shut_at(later(when, until_s))
        patterns, pattern = np.unique(shut, axis=0, return_inverse=True)
        for number in np.flatnonzero(patterns.any(axis=1)):
            rows = np.flatnonzero((pattern == number) & (cleared["edge"] != NO_EDGE))
            closed, reachable = self._roads(patterns[number])
            lat, lon, heading, old = (field[rows] for field in ends)
            new = snap(network, self._graph.grid, lat, lon, heading=heading, usable=reachable)
            is_near = new["offset_m"] <= old["offset_m"] + FAR_OFFSET_M
            moves = (new["edge"] != NO_EDGE) & (is_near | closed[old["edge"]])
            cleared[rows[moves]] = new[moves]
        return cleared

    def _shut_at(self, when: Instant) -> np.ndarray:
        """Moment by schedule: whether it is in force."""
        schedules = self._schedules[0]
        shut = np.empty((len(when.utc_s), len(schedules)), bool)
        for column, rule in zip(shut.T, schedules, strict=True):
            steps = self._overlay.steps[rule["begin"] : rule["end"]]
            now_s = when.week_s % WEEK_S if rule["weekly"] else when.utc_s
            column[:] = steps["weight"][np.searchsorted(steps["from_s"], now_s, side="right") - 1] > 0
        return shut

    @cached_property
    def _schedules(self) -> tuple[np.ndarray, np.ndarray]:
        """A rule of each schedule, and each rule's schedule."""
        rules = self._overlay.rules[self._rules]
        _, first, schedule = np.unique(rules["begin"], return_index=True, return_inverse=True)
        return rules[first], schedule

    def _roads(self, shut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the edges that are closed under some schedules, and of those still on the mainland."""
        if found := self._roads_under.get(shut.tobytes()):
            return found
        network, rules = self._graph.network, self._rules[shut[self._schedules[1]]]
        edge, after = owners(self._overlay.first)[rules], self._overlay.rules["after"][rules]
        closed = np.zeros(network.edge_count, bool)
        closed[edge[after < 0]] = True
        found = closed, mainland_without(network, self._graph.turns, edge, after) & self._usable
        if len(self._roads_under) < _KEPT_PATTERNS:
            self._roads_under[shut.tobytes()] = found
        return found
