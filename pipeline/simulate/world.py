"""A map with its true traffic and its drivers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...data.clock import DAY_S, HOUR_S, Clock, Instant, Moment
from ...data.errors import InputError, MapError
from ...data.network import NO_EDGE
from ...data.roads.read import MapSource, read_roads
from ...models.costs.tabulate import predict_costs
from ...routing.costs.overlay import EDGE_ONLY, during, scaling
from ...routing.costs.profiles import constant_profiles, usual_at
from ...routing.costs.selection import WayIds, select_edges
from ...routing.graph import RoadGraph
from ...routing.paths import Paths, join_paths
from ...routing.router import Router
from .demand import Demand
from .traffic import TrueTraffic, street_numbers

# A quarter of the drivers take the true best route. The rest go by habit: each kind remembers the roads as
# they are at one hour of a weekday, and likes some streets more than it should.
_HABIT_HOURS = (3, 13, 21)
_HABIT_ERROR = 0.25
_TRIP_NOISE = 0.08
_MOST_DRAWS = 50


class Incident(NamedTuple):
    """Something that holds up every vehicle on some roads for a while. No driver knows of it beforehand."""

    ways: WayIds
    delay_s: float  # on each edge of those ways
    start: Moment = None
    until: Moment = None


class Drives(NamedTuple):
    """What really happened on some trips."""

    paths: Paths
    depart_s: np.ndarray  # by trip, in order
    seconds: np.ndarray  # by entry of `paths.edges`, waiting included

    @property
    def duration_s(self) -> np.ndarray:
        return np.add.reduceat(self.seconds, self.paths.first[:-1])


class World:
    """Everything that stays the same from one simulation to the next: it depends only on map and seed.

    Args:
        roads: A map file, an OSMnx graph, or a network already read.
        traffic_seed: Decides the true traffic.
    """

    def __init__(self, roads: MapSource | RoadGraph, *, traffic_seed: int = 0) -> None:
        self.graph = roads if isinstance(roads, RoadGraph) else RoadGraph.build(read_roads(roads))
        self.network, self.clock = self.graph.network, Clock(self.graph.network.zone)
        self.traffic = TrueTraffic(self.network, seed=traffic_seed)
        self.truth = Router(self.graph, predict_costs(self.network, self.traffic)[0])

    @cached_property
    def _drivers(self) -> list[Router]:
        random, street = np.random.default_rng([self.traffic.seed, 2]), street_numbers(self.network)
        drivers, costs = [self.truth], self.truth.costs.usual
        for hour in _HABIT_HOURS:
            believed_s = (
                usual_at(costs, hour * HOUR_S) * random.lognormal(0, _HABIT_ERROR, len(street))[street]
            )
            drivers.append(Router(self.graph, constant_profiles(believed_s, 2 * costs.turn_s)))
        return drivers

    def truth_with(self, incidents: Sequence[Incident]) -> Router:
        truth = self.truth
        for ways, delay_s, start, until in incidents:
            if not 0 <= delay_s <= DAY_S:
                raise InputError(f"An incident's delay is {delay_s:g} s. Give from 0 to a day.")
            edges = np.flatnonzero(select_edges(self.network, (), ways, ()))
            period = during(*self.clock.period_s(start, until))
            truth = truth.overlaid(
                scaling(self.network.edge_count, edges, 1.0, period, fixed_s=delay_s, after=EDGE_ONLY)
            )
        return truth

    def drive(
        self,
        demand: Demand,
        depart_s: np.ndarray,
        random: np.random.Generator,
        incidents: Sequence[Incident] = (),
    ) -> Drives:
        """One trip for each departure."""
        depart = self.clock.instants(depart_s)
        paths = self._choose_paths(demand, depart, random)
        exit_s = self.truth_with(incidents).drive(paths, depart, given=True)[1]
        seconds = np.diff(exit_s, prepend=0.0)
        seconds[paths.first[:-1]] = exit_s[paths.first[:-1]]

        pace = self.traffic.day_factors(self.clock.local_s(depart_s) // DAY_S)
        pace *= random.lognormal(0, _TRIP_NOISE, len(pace))
        luck = np.where(self.network.edges.signals[paths.edges] > 0, 0.5, 0.2)  # the light is red, or green
        return Drives(
            paths, depart_s, seconds * pace[paths.owners()] * random.lognormal(-(luck**2) / 2, luck)
        )

    def _choose_paths(self, demand: Demand, depart: Instant, random: np.random.Generator) -> Paths:
        """Draw ends and drivers, again and again for the trips that have no path yet."""
        waiting, parts, served = np.arange(len(depart.utc_s)), [], []
        for _ in range(_MOST_DRAWS):
            origins, targets = demand.ends(depart.utc_s[waiting], random)
            driver = random.integers(len(self._drivers), size=len(waiting))
            failed = (origins["edge"] == NO_EDGE) | (targets["edge"] == NO_EDGE)
            for number, router in enumerate(self._drivers):
                own = np.flatnonzero((driver == number) & ~failed)
                paths = router.plan(origins[own], targets[own], depart.take(waiting[own]))
                parts.append(paths.take(paths.found))
                served.append(waiting[own[paths.found]])
                failed[own[~paths.found]] = True
            waiting = waiting[failed]
            if not len(waiting):
                return join_paths(parts).take(np.argsort(np.concatenate(served)))
        raise MapError("Too few of the map's roads are joined up to simulate trips on. Use a larger map.")
