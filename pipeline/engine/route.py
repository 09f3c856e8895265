"""A planned route."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.geometry import Point, haversine_m
from ...data.network import UNKNOWN_NODE
from ...data.snap import FAR_OFFSET_M, far_remark
from ...models.eta.predict import check_probability, check_seconds, probability_within, quantile_s
from ...routing.graph import RoadGraph
from ...routing.lines import line_of
from .leg import RouteLeg
from .request import Request
from .steps import Step, steps_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Line = tuple[np.ndarray, np.ndarray, np.ndarray]  # latitudes, longitudes and OSM ids


@dataclass(eq=False, repr=False)
class Route:
    """A route for one departure. ETAs include waits at via points; `drive_s` does not."""

    eta_s: float  # what the trip is likely to take
    eta_low_s: float  # an 80% interval around it
    eta_high_s: float
    drive_s: float  # the learned costs along the route, which the search minimises
    distance_m: float
    depart: datetime
    arrive: datetime
    legs: list[RouteLeg] = field(repr=False)
    request: Request = field(repr=False)
    prefer: str = field(repr=False)
    graph: RoadGraph = field(repr=False)
    quantiles: np.ndarray = field(repr=False)  # of log(realised / eta_s) / spread
    spread: float = field(repr=False)

    def __repr__(self) -> str:
        minutes = minutes_in_words(self.eta_s, self.eta_low_s, self.eta_high_s)
        lines = [
            f"Route: {minutes}, {self.distance_m / 1000:.1f} km, {self.main_street}".rstrip(", "),
            f"{self.depart:%a %Y-%m-%d %H:%M} to {self.arrive:%a %H:%M %Z}",
            *self.remarks,
        ]
        return "\n  ".join(lines)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves the map behind, and holds what the route would read from it."""
        read = ("coordinates", "leg_lines", "leg_steps", "passing_s", "main_street")
        return vars(self) | {name: getattr(self, name) for name in read} | {"graph": None}

    @property
    def start_s(self) -> float:
        """The part of `eta_s` that is spent before moving off. A vehicle under way has none."""
        return self.legs[0].start_s

    @property
    def end_s(self) -> float:
        """The part of `eta_s` that is spent at the destination."""
        return self.legs[-1].end_s

    @property
    def closed_s(self) -> float:
        """The part of `eta_s` that is spent waiting for a closed road or turn to open."""
        return sum(leg.closed_s for leg in self.legs)

    @property
    def origin_offset_m(self) -> float:
        """How far from the origin the route starts."""
        return self.legs[0].origin.offset_m

    @property
    def dest_offset_m(self) -> float:
        """How far from the destination it ends."""
        return self.legs[-1].target.offset_m

    @property
    def remarks(self) -> list[str]:
        """What a reader of the ETA must know: each point that the route misses by far, and any wait."""
        stops = [f"via point {number}" for number in range(1, len(self.legs))]
        return remarks_on(self, ["the origin", *stops, "the destination"])

    @cached_property
    def coordinates(self) -> list[Point]:
        """The line as (lat, lon) pairs."""
        line, *others = [self.graph.coordinates.along(leg.edges, leg.start, leg.end) for leg in self.legs]
        for other in others:
            line += other[1:]
        return line

    @cached_property
    def nodes(self) -> list[int]:
        """The OSM ids of the nodes passed."""
        osm_id = self.line[2]
        return [node for node, _ in groupby(osm_id[osm_id != UNKNOWN_NODE].tolist())]

    @property
    def line(self) -> Line:
        """Arrays of the line's latitudes, longitudes and OSM ids."""
        first, *others = self.leg_lines
        if not others:
            return first
        lat, lon, osm_id = (np.concatenate([first[i], *(line[i][1:] for line in others)]) for i in range(3))
        return lat, lon, osm_id

    @property
    def steps(self) -> list[Step]:
        """The route street by street."""
        return [step for steps in self.leg_steps for step in steps]

    @cached_property
    def leg_lines(self) -> list[Line]:
        return [line_of(self.graph.network.shapes, leg.edges, leg.start, leg.end) for leg in self.legs]

    @cached_property
    def leg_steps(self) -> list[list[Step]]:
        return [steps_of(self.graph, leg) for leg in self.legs]

    @cached_property
    def passing_s(self) -> list[np.ndarray]:
        """For each leg, its cost up to each point of its line."""
        length_m, passing_s = self.graph.network.edges.length_m, []
        for leg, (lat, lon, _) in zip(self.legs, self.leg_lines, strict=True):
            driven_m = np.r_[0, np.cumsum(haversine_m(lat[:-1], lon[:-1], lat[1:], lon[1:]))]
            exit_m = np.r_[0, np.cumsum(leg.shares() * length_m[leg.edges])]
            passing_s.append(np.interp(driven_m, exit_m, np.r_[0, leg.exit_s]))
        return passing_s

    @cached_property
    def main_street(self) -> str:
        """The named street on which the route runs longest."""
        network, edges = self.graph.network, np.concatenate([leg.edges for leg in self.legs])
        names = network.edges.name[edges]
        return network.names[np.bincount(names, network.edges.length_m[edges] * (names > 0)).argmax()]

    def within_s(self, probability: float) -> float:
        """The time within which the trip ends with this probability, from 0.01 to 0.99."""
        check_probability(probability)
        return float(quantile_s(self.quantiles, self.eta_s, self.spread, probability))

    def probability_within(self, seconds: float) -> float:
        """The probability that the trip ends within so many seconds."""
        check_seconds(seconds)
        return float(probability_within(self.quantiles, np.float64(self.eta_s), self.spread, seconds))

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """A GeoJSON Feature: the line, with the route's figures and steps."""
        return {
            "type": "Feature",
            "properties": self.figures() | {"steps": [step.to_dict() for step in self.steps]},
            "geometry": {"type": "LineString", "coordinates": [[lon, lat] for lat, lon in self.coordinates]},
        }

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the route on its roads.

        Args:
            ax: Where to draw; a new figure by default.
        """
        from ..export.canvas import shown_axes
        from ..export.route_maps import routes_map

        return routes_map([self], ax or shown_axes())

    def figures(self) -> dict[str, Any]:
        """The route's times and length, ready for JSON."""
        return {
            "eta_s": self.eta_s,
            "eta_low_s": self.eta_low_s,
            "eta_high_s": self.eta_high_s,
            "start_s": self.start_s,
            "end_s": self.end_s,
            "drive_s": self.drive_s,
            "closed_s": self.closed_s,
            "distance_m": self.distance_m,
            "origin_offset_m": self.origin_offset_m,
            "dest_offset_m": self.dest_offset_m,
            "remarks": self.remarks,
            "depart": self.depart.isoformat(),
            "arrive": self.arrive.isoformat(),
        }

    def to_dict(self) -> dict[str, Any]:
        """The whole route, ready for JSON."""
        steps = [step.to_dict() for step in self.steps]
        return self.figures() | {"steps": steps, "coordinates": self.coordinates, "nodes": self.nodes}


def minutes_in_words(eta_s: float, low_s: float, high_s: float) -> str:
    return f"{eta_s / 60:.1f} min (80%: {low_s / 60:.1f} to {high_s / 60:.1f})"


def remarks_on(route: Route, names: list[str]) -> list[str]:
    """A route's remarks, with these names for its origin and for the end of each leg."""
    offsets_m = [route.origin_offset_m, *(leg.target.offset_m for leg in route.legs)]
    named = zip(names, offsets_m, strict=False)  # a tour's return has no name of its own
    remarks = [far_remark(name, offset_m) for name, offset_m in named if offset_m > FAR_OFFSET_M]
    if waited_s := round(route.closed_s):
        wait = f"{waited_s} s" if waited_s < 120 else f"{waited_s / 60:,.0f} min"
        remarks.append(f"The route waits {wait} for a closure to end.")
    return remarks
