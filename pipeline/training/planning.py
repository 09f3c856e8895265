"""Routing many trips on the workers, under costs that change from one step of training to the next."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...data.clock import Clock, Instant
from ...data.geometry import haversine_m
from ...data.network import RoadNetwork
from ...models.eta.plannable import why_unplannable
from ...models.observations import Legs, make_legs
from ...models.rows import take_rows
from ...routing.costs.profiles import KNOTS, Profiles
from ...routing.graph import RoadGraph
from ...routing.lines import path_ends
from ...routing.paths import Paths
from ...routing.router import Router
from ...routing.search.bounds import WINDOW_HOURS, Bounds
from ...routing.search.regimes import build_bounds
from .placing import PlacedTrips
from .workers import Workers

T = TypeVar("T")

_TASK_EDGES = 600_000  # on all the routes of one task
_DOUBTFUL_WEIGHT = 0.1  # of a record for which no route may stand, such as a round trip
_TINY_MAP_EDGES = 1000  # on such a map, finding the bounds' windows takes longer than the searches
_ALL_WEEK = Bounds(np.ones(KNOTS), np.zeros((len(WINDOW_HOURS), KNOTS), np.int64))
_building = threading.Lock()


class RoutingPool(NamedTuple):
    """Workers, and the map that they hold."""

    workers: Workers
    graph: RoadGraph
    shared_graph: Any

    def run_with(
        self,
        costs: Profiles,
        task: Callable[[Router, PlacedTrips], T],
        parts: Iterable[PlacedTrips],
        trip_count: int,
    ) -> Iterator[T]:
        """`task(router, trips)` for each part, in order. Only the costs travel, since the map is there."""
        network = self.graph.network
        bounds = _ALL_WEEK if network.edge_count < _TINY_MAP_EDGES else build_bounds(network, costs)
        if trip_count < network.edge_count / 2:  # too few to repay bounds for each time of day
            bounds = bounds._replace(regime=np.zeros_like(bounds.regime))
        with self.workers.share(_Costed(costs, bounds, task)) as costed:
            for wave in self.workers.waves(parts):
                yield from self.workers.run(_run_task, wave, self.shared_graph, costed)


class Timed(NamedTuple):
    """Trips, or the last parts of trips, each with the cost of a path."""

    summary: np.ndarray  # SUMMARY
    origin: np.ndarray  # POSITION
    target: np.ndarray
    depart_s: np.ndarray
    duration_s: np.ndarray
    trip_hash: np.ndarray


class _Costed:
    """A task and its costs. Each worker makes them into a router once."""

    def __init__(self, costs: Profiles, bounds: Bounds, task: Callable[[Router, PlacedTrips], Any]) -> None:
        self.costs, self.bounds, self.task = costs, bounds, task
        self.router: Router | None = None


def _run_task(graph: RoadGraph, costed: _Costed, trips: PlacedTrips) -> Any:
    with _building:
        router = costed.router = costed.router or Router(graph, costed.costs, costed.bounds)
    return costed.task(router, trips)


def likely_edges(network: RoadNetwork, trips: PlacedTrips) -> np.ndarray:
    """About how many edges each trip's route will have, which is what its time and memory go by."""
    apart_m = haversine_m(trips.origin["lat"], trips.origin["lon"], trips.target["lat"], trips.target["lon"])
    return 10 + 1.3 * apart_m / network.edges.length_m.mean()


def in_parts(network: RoadNetwork, trips: PlacedTrips) -> list[PlacedTrips]:
    """At least one part. Their number is even where it is more, so that two cores finish together."""
    tasks = likely_edges(network, trips).sum() / _TASK_EDGES
    count = 1 if tasks < 0.1 else 2 * math.ceil(tasks / 2)
    return [take_rows(trips, rows) for rows in np.array_split(np.arange(len(trips.trip_hash)), count)]


def infer_legs(router: Router, trips: PlacedTrips) -> tuple[Legs, np.ndarray]:
    """Records as legs on their fastest routes, and the rows of those that are lost for want of one."""
    graph = router.graph
    paths = router.plan(trips.origin, trips.target, Clock(graph.network.zone).instants(trips.depart_s))
    is_doubtful = why_unplannable(trips.origin, trips.target, trips.duration_s) != ""
    weight = np.where(is_doubtful, _DOUBTFUL_WEIGHT, 1.0)
    legs = make_legs(
        graph.network,
        graph.corners,
        paths,
        trips.depart_s,
        trips.duration_s,
        matched=False,
        weight=weight,
        draw=trips.trip_hash,
    )
    return legs, trips.row[~paths.found & ~trips.traced]


def summarise(router: Router, trips: PlacedTrips) -> tuple[Timed, Timed, Timed]:
    """Each trip on its fastest route; from the moments at which it was moving; and on the path it drove."""
    graph, clock, facts = router.graph, Clock(router.graph.network.zone), trips.fix_facts
    depart, number = clock.instants(trips.depart_s), np.arange(len(trips.row))

    def timed(paths: Paths, ends: tuple[np.ndarray, np.ndarray], depart: Instant, trip: np.ndarray) -> Timed:
        summary = router.drive(paths, depart, given=paths is trips.driven)[0]
        duration_s = trips.depart_s[trip] - depart.utc_s + trips.duration_s[trip]
        rows = Timed(summary, *ends, depart.utc_s, duration_s, trips.trip_hash[trip])
        # A trip whose route would wait for a closure surely ended short of it, or was let through.
        return take_rows(rows, (summary["drive_s"] > 0) & (summary["closed_s"] == 0))

    is_tail = ~np.isnan(facts["time_s"])
    trip, moving = np.nonzero(is_tail)[0], clock.instants(facts["time_s"][is_tail])
    places = graph.snap(facts["lat"][is_tail], facts["lon"][is_tail], heading=facts["heading"][is_tail])
    return (
        timed(router.plan(trips.origin, trips.target, depart), (trips.origin, trips.target), depart, number),
        timed(router.plan(places, trips.target[trip], moving), (places, trips.target[trip]), moving, trip),
        timed(trips.driven, path_ends(graph.network.shapes, trips.driven), depart, number),
    )
