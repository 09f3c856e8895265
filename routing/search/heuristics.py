"""The heuristics of the three algorithms, for one graph under one set of costs."""

import itertools
import threading
from functools import cached_property

import numpy as np

from ...data.clock import Clock
from ...data.errors import InputError
from ..costs.overlay import least_under
from ..costs.profiles import KNOTS, Profiles
from ..costs.travel import Costs
from ..graph import RoadGraph
from .blocks import pack_links
from .bounds import (
    Bounds,
    LeastDelays,
    dated_knots,
    dated_windows,
    floor_ms,
    least_delays,
    progress_table,
    straight_line_bound,
    weekly_knots,
)
from .hierarchy import customize
from .potentials import HAVERSINE, HIERARCHY, UCS, Heuristic

ALGORITHMS = ("auto", "astar", "ucs")
LARGE_MAP_EDGES = 300_000  # beyond this, weighing the hierarchy takes far longer than one search by A*
_ALL_WEEK = "auto, with one set of bounds"
_ALL_WEEK_ROUTES = 1000  # about as many as lose the time that a few more sets take to build


class Heuristics(dict[str, Heuristic]):
    """A Heuristic by the algorithm's name. Any number of threads may share it."""

    def __init__(self, graph: RoadGraph, costs: Costs, bounds: Bounds) -> None:
        self._graph, self._costs, self._bounds = graph, costs, bounds
        self._lock, self._rows_used = threading.Lock(), 0
        hierarchy, dated = graph.hierarchy, dated_windows(costs.overlay)
        regimes = bounds.regime.max() + 1 + len(dated)
        least_s = least_under(costs.overlay, costs.usual.low_s)
        self._routes = itertools.count()
        auto = Heuristic(
            HIERARCHY,
            _stride_s(costs.usual),
            progress_table(bounds.tempo),
            float(bounds.tempo.min()),
            least_s,
            *straight_line_bound(graph.network, least_s),
            bounds.regime,
            dated,
            graph.blocks,
            ready=np.zeros(regimes, bool),
            # Room for every link of every regime. Pages that are never written take no memory.
            first=np.empty((regimes, 2, len(graph.blocks.begin)), np.uint32),
            links=np.empty(regimes * 2 * len(hierarchy.above), np.int64),
            table_ms=np.zeros(0, np.int32),
        )
        astar = auto._replace(kind=HAVERSINE, progress=progress_table(np.ones(KNOTS)))
        super().__init__(auto=auto, astar=astar, ucs=astar._replace(kind=UCS))
        self[_ALL_WEEK] = auto._replace(regime=np.full_like(bounds.regime, bounds.regime.max()))

    def __missing__(self, algorithm: str) -> Heuristic:
        raise InputError(f"Unknown algorithm {algorithm!r}. Choose one of {', '.join(ALGORITHMS)}.")

    def quickest(self, algorithm: str) -> str:
        """The algorithm for a route. A large map builds its bounds only once enough routes have asked."""
        if algorithm != "auto" or self._graph.network.edge_count <= LARGE_MAP_EDGES:
            return algorithm
        earlier, ready = next(self._routes), self["auto"].ready.sum()
        if not (earlier or ready):
            return "astar"
        return _ALL_WEEK if earlier < _ALL_WEEK_ROUTES and ready < len(self["auto"].ready) else "auto"

    def are_slow_to_build(self) -> bool:
        return self._graph.network.edge_count > LARGE_MAP_EDGES and not self["auto"].ready.any()

    def prepare(self, regime: int) -> None:
        """Weigh the hierarchy with a regime's floor."""
        graph, heuristic = self._graph, self["auto"]
        with self._lock:
            if heuristic.ready[regime]:
                return
            edges, floor = graph.network.edges, self._floor_ms(regime)
            for direction, weighed in enumerate(customize(graph.hierarchy, edges.tail, edges.head, floor)):
                first, links = pack_links(graph.blocks, direction, *weighed)
                heuristic.first[regime, direction] = first + self._rows_used
                heuristic.links[self._rows_used : self._rows_used + len(links)] = links
                self._rows_used += len(links)
            heuristic.ready[regime] = True

    def prepare_all(self) -> None:
        for regime in range(len(self["auto"].ready)):
            self.prepare(regime)

    @cached_property
    def _delays(self) -> LeastDelays:
        return least_delays(self._graph.turns, self._costs.usual)

    def _floor_ms(self, regime: int) -> np.ndarray:
        graph, window = self._graph, regime - self._bounds.regime.max() - 1
        if window < 0:
            return floor_ms(self._delays, self._costs, self._bounds, weekly_knots(self._bounds, regime))
        period_s = self["auto"].dated[window]
        knots = dated_knots(Clock(graph.network.zone), period_s)
        return floor_ms(self._delays, self._costs, self._bounds, knots, tuple(period_s))


def _stride_s(usual: Profiles) -> float:
    """About one edge. Longer strides label many states twice, and shorter ones sort the waiting too often."""
    return float(np.quantile(usual.low_s[:: len(usual.low_s) // 1000 + 1], 0.7))
