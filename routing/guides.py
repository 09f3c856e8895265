"""The guides of the three algorithms, for one graph under one set of costs."""

import threading

import numpy as np

from ..data.errors import InputError
from .bounds import Bounds, floor_ms, progress_table
from .graph import RoadGraph
from .hierarchy import customize
from .potentials import HAVERSINE, HIERARCHY, UCS, Guide
from .profiles import KNOTS, Costs

ALGORITHMS = ("auto", "astar", "ucs")


class Guides(dict[str, Guide]):
    """A Guide by the algorithm's name. Any number of threads may share it."""

    def __init__(self, graph: RoadGraph, costs: Costs, bounds: Bounds) -> None:
        self._graph, self._costs, self._bounds = graph, costs, bounds
        self._lock, self._rows_used = threading.Lock(), 0
        hierarchy, regimes = graph.hierarchy, bounds.regime.max() + 1
        auto = Guide(
            HIERARCHY,
            progress_table(bounds.tempo),
            float(bounds.tempo.min()),
            bounds.straight_line,
            bounds.regime,
            hierarchy.rank,
            hierarchy.parent,
            ready=np.zeros(regimes, bool),
            # Room for every link of every regime. Pages that are never written take no memory.
            first=np.empty((regimes, 2, len(hierarchy.first)), np.uint32),
            links=np.empty((regimes * 2 * len(hierarchy.above), 2), np.int32),
        )
        astar = auto._replace(kind=HAVERSINE, progress=progress_table(np.ones(KNOTS)))
        super().__init__(auto=auto, astar=astar, ucs=astar._replace(kind=UCS))

    def __missing__(self, algorithm: str) -> Guide:
        raise InputError(f"Unknown algorithm {algorithm!r}. Choose one of {', '.join(ALGORITHMS)}.")

    def prepare(self, regime: int) -> None:
        """Weigh the hierarchy with a regime's floor."""
        graph, guide = self._graph, self["auto"]
        with self._lock:
            if guide.ready[regime]:
                return
            edges, floor = graph.network.edges, floor_ms(graph.turns, self._costs, self._bounds, regime)
            for direction, (first, links) in enumerate(
                customize(graph.hierarchy, edges.tail, edges.head, floor)
            ):
                guide.first[regime, direction] = first + self._rows_used
                guide.links[self._rows_used : self._rows_used + len(links)] = links
                self._rows_used += len(links)
            guide.ready[regime] = True

    def prepare_all(self) -> None:
        for regime in range(len(self["auto"].ready)):
            self.prepare(regime)
