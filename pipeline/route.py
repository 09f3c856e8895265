"""A planned route, and the legs that it is made of."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.network import UNKNOWN_NODE
from ..data.snap import Position
from ..models.calibration import Calibration, quantile_s
from ..routing.graph import RoadGraph
from ..routing.lines import line_of
from ..routing.paths import Paths

if TYPE_CHECKING:
    from .steps import Step

Point = tuple[float, float]  # lat, lon
INTERVAL = (0.1, 0.9)  # the probabilities of eta_low_s and eta_high_s


class Leg(NamedTuple):
    """The drive from one stop to the next."""

    origin: Position
    target: Position
    edges: np.ndarray
    start: float  # the fraction at which the first edge is joined
    end: float  # the fraction at which the last edge is left
    exit_s: np.ndarray  # for each edge, the cost so far on leaving it
    drive_s: float
    distance_m: float
    eta_s: float
    eta_low_s: float
    eta_high_s: float
    spread: float  # of the ETA's error, as the calibration measures it
    settled: int  # states that the search settled
    wait_s: float  # at the target

    def shares(self) -> np.ndarray:
        """The share of each edge that is driven."""
        return Paths(
            np.array([0, len(self.edges)]), self.edges, np.array([self.start]), np.array([self.end])
        ).shares()

    def timed_like(self, fastest: Leg) -> Leg:
        """This leg with the calibration of another between the same ends, so that ETAs rank as costs do."""
        slower = self.drive_s / fastest.drive_s if fastest.drive_s else 1.0
        return self._replace(
            eta_s=fastest.eta_s * slower,
            eta_low_s=fastest.eta_low_s * slower,
            eta_high_s=fastest.eta_high_s * slower,
            spread=fastest.spread,
        )


@dataclass(eq=False)
class Route:
    """A route for one departure. ETAs include waits at via points; `drive_s` does not."""

    eta_s: float  # what the trip is likely to take
    eta_low_s: float  # an 80% interval around it
    eta_high_s: float
    drive_s: float  # the learned costs along the route, which the search minimises
    distance_m: float
    depart: datetime
    arrive: datetime
    legs: list[Leg] = field(repr=False)
    graph: RoadGraph = field(repr=False)
    calibration: Calibration = field(repr=False)

    @cached_property
    def coordinates(self) -> list[Point]:
        """The line as (lat, lon) pairs."""
        lat, lon, _ = self.line
        return list(zip(lat.tolist(), lon.tolist(), strict=True))

    @cached_property
    def nodes(self) -> list[int]:
        """The OSM ids of the nodes passed."""
        osm_id = self.line[2]
        return [node for node, _ in groupby(osm_id[osm_id != UNKNOWN_NODE].tolist())]

    @cached_property
    def line(self) -> tuple[np.ndarray, ...]:
        """Arrays of the line's latitudes, longitudes and OSM ids."""
        lines = [line_of(self.graph.network.shapes, leg.edges, leg.start, leg.end) for leg in self.legs]
        if len(lines) == 1:
            return lines[0]
        return tuple(np.concatenate([lines[0][i][:1], *(line[i][1:] for line in lines)]) for i in range(3))

    @property
    def steps(self) -> list[Step]:
        """The route street by street."""
        from .steps import steps_of

        return [step for leg in self.legs for step in steps_of(self.graph, leg)]

    @property
    def main_street(self) -> str:
        """The named street on which the route runs longest."""
        network, edges = self.graph.network, np.concatenate([leg.edges for leg in self.legs])
        names = network.edges.name[edges]
        return network.names[np.bincount(names, network.edges.length_m[edges] * (names > 0)).argmax()]

    def within_s(self, probability: float) -> float:
        """The time within which the trip ends with this probability."""
        return float(
            sum(
                quantile_s(self.calibration, leg.eta_s, leg.spread, probability) + leg.wait_s
                for leg in self.legs
            )
        )

    def figures(self) -> dict[str, Any]:
        """The route's times and length, ready for JSON."""
        return {
            "eta_s": self.eta_s,
            "eta_low_s": self.eta_low_s,
            "eta_high_s": self.eta_high_s,
            "drive_s": self.drive_s,
            "distance_m": self.distance_m,
            "depart": self.depart.isoformat(),
            "arrive": self.arrive.isoformat(),
        }

    def to_dict(self) -> dict[str, Any]:
        """The whole route, ready for JSON."""
        steps = [step.to_dict() for step in self.steps]
        return self.figures() | {"steps": steps, "coordinates": self.coordinates, "nodes": self.nodes}
