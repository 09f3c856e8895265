"""When simulated trips leave, and from where to where."""

import numpy as np

from ...data.clock import DAY_S, HOUR_S, Clock
from ...data.geometry import plane_at, to_complex
from ...data.network import ENDS_ONLY, NO_EDGE, ROAD_CLASSES
from ...data.snap import snap
from ...routing.graph import RoadGraph
from .traffic import centrality, offsets_from_centre_m

# Trips an hour, in any unit, as (hours, levels).
_WEEKDAY = ([0, 3, 5, 8, 10, 15, 18, 21, 24], [2.5, 1, 1.5, 10, 6, 6.5, 10, 5, 2.5])
_WEEKEND = ([0, 2, 6, 11, 20, 24], [5, 4, 1, 6, 6.5, 5])
_SLOT_S = 900
_MEDIAN_TRIP_M, _SHORTEST_TRIP_M = 3000.0, 400.0


class Demand:
    """People live everywhere and work near the centre: they drive in before noon, and out after it."""

    def __init__(self, graph: RoadGraph, start_s: float, days: float) -> None:
        network, edges = graph.network, graph.network.edges
        self._graph, self._clock = graph, Clock(network.zone)
        self._slots_s = np.linspace(start_s, start_s + days * DAY_S, int(np.ceil(days * DAY_S / _SLOT_S)) + 1)
        week_s = self._clock.week_s(self._slots_s[:-1])
        hour = week_s % DAY_S / HOUR_S
        rate = np.where(week_s < 5 * DAY_S, np.interp(hour, *_WEEKDAY), np.interp(hour, *_WEEKEND))
        self._share_before = np.r_[0, np.cumsum(rate)] / rate.sum()

        has_addresses = (edges.road_class > ROAD_CLASSES.index("trunk_link")) & (edges.flags & ENDS_ONLY == 0)
        has_addresses &= graph.connected & (edges.road_class != ROAD_CLASSES.index("ferry"))
        self._has_addresses = has_addresses if has_addresses.any() else graph.connected
        self._junction_m = offsets_from_centre_m(network)
        homes = np.minimum(edges.length_m, 300.0) * self._has_addresses
        self._homes = np.cumsum(homes)
        self._workplaces = np.cumsum(homes * (0.15 + centrality(self._junction_m)[edges.tail]))
        self._shortest_m = min(_SHORTEST_TRIP_M, float(np.median(abs(self._junction_m))) / 2)

    def departures_s(self, shares: np.ndarray) -> np.ndarray:
        """The whole seconds by which these shares of all trips have left."""
        return np.floor(np.interp(shares, self._share_before, self._slots_s))

    def ends(self, depart_s: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Origins and targets as arrays of POSITION. A draw that makes no sense gets NO_EDGE."""
        count = len(depart_s)
        home, work = self._draw(self._homes, count, random), self._draw(self._workplaces, count, random)
        network = self._graph.network
        span_m = abs(to_complex(plane_at(np.imag(home), np.real(home)), np.imag(work), np.real(work)))
        wanted_m = random.lognormal(np.log(_MEDIAN_TRIP_M), 0.7, count)
        work = home + (work - home) * wanted_m / np.maximum(span_m, wanted_m)

        inbound = random.random(count) < np.where(self._clock.week_s(depart_s) % DAY_S < DAY_S / 2, 0.7, 0.35)
        origins, targets = (
            snap(network, self._graph.grid, np.imag(place), np.real(place), usable=self._has_addresses)
            for place in (np.where(inbound, home, work), np.where(inbound, work, home))
        )
        targets["edge"][np.minimum(span_m, wanted_m) <= self._shortest_m] = NO_EDGE
        return origins, targets

    def _draw(self, cumulative: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Places along edges drawn by weight, as complex numbers: lon + i lat."""
        edges, junctions = self._graph.network.edges, self._graph.network.junctions
        edge = np.searchsorted(cumulative, random.uniform(0, cumulative[-1], count), side="right")
        tail, head = (
            junctions.lon[end[edge]] + 1j * junctions.lat[end[edge]] for end in (edges.tail, edges.head)
        )
        return tail + (head - tail) * random.random(count)
