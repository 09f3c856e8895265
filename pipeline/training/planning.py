"""Routing many trips on the workers, under costs that change from one step of training to the next."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...data.clock import Clock
from ...models.observations import Legs, make_legs
from ...models.rows import take_rows
from ...routing.bounds import Bounds, build_bounds
from ...routing.graph import RoadGraph
from ...routing.profiles import Costs
from ...routing.router import Router
from .placing import Trips
from .workers import Workers

T = TypeVar("T")

_TASK_TRIPS = 12_500
_DOUBTFUL_OFFSET_M = 100.0  # a record with an end this far from its road counts half
_building = threading.Lock()


class Crew(NamedTuple):
    """Workers, and the map that they hold."""

    workers: Workers
    graph: RoadGraph
    shared_graph: Any

    def run_with(
        self, costs: Costs, task: Callable[[Router, Trips], T], parts: Iterable[Trips]
    ) -> Iterator[T]:
        """`task(router, trips)` for each part, in order. Only the costs travel, since the map is there."""
        with self.workers.share(_Costed(costs, build_bounds(self.graph.network, costs), task)) as costed:
            for wave in self.workers.waves(parts):
                yield from self.workers.run(_run_task, wave, self.shared_graph, costed)


class _Costed:
    """A task and its costs. Each worker makes them into a router once."""

    def __init__(self, costs: Costs, bounds: Bounds, task: Callable[[Router, Trips], Any]) -> None:
        self.costs, self.bounds, self.task = costs, bounds, task
        self.router: Router | None = None


def _run_task(graph: RoadGraph, costed: _Costed, trips: Trips) -> Any:
    with _building:
        router = costed.router = costed.router or Router(graph, costed.costs, costed.bounds)
    return costed.task(router, trips)


def in_parts(trips: Trips) -> list[Trips]:
    """At least one part, and an even number where there are more, so that two cores finish together."""
    count = len(trips.draw)
    parts = 1 if count < 2000 else 2 * -(-count // (2 * _TASK_TRIPS))
    return [take_rows(trips, rows) for rows in np.array_split(np.arange(count), parts)]


def infer_legs(router: Router, trips: Trips) -> tuple[Legs, np.ndarray]:
    """Records as legs on their fastest routes, and a mask of the records that have one."""
    graph = router.graph
    paths = router.plan(trips.origin, trips.target, Clock(graph.network.zone).week_s(trips.depart_s))
    offset_m = np.maximum(trips.origin["offset_m"], trips.target["offset_m"])
    weight = 1 / (1 + (offset_m / _DOUBTFUL_OFFSET_M) ** 2)
    legs = make_legs(
        graph.network,
        graph.corners,
        paths,
        trips.depart_s,
        trips.duration_s,
        matched=False,
        weight=weight,
        draw=trips.draw,
    )
    return legs, paths.found


def summarise(router: Router, trips: Trips) -> tuple[np.ndarray, np.ndarray]:
    """A SUMMARY of each trip's fastest route, and one of the path that it drove."""
    week_s = Clock(router.graph.network.zone).week_s(trips.depart_s)
    planned = router.plan(trips.origin, trips.target, week_s)
    return router.drive(planned, week_s)[0], router.drive(trips.driven, week_s)[0]
