"""A leg, street by street."""

from typing import Any, NamedTuple

import numpy as np

from ...routing.graph import RoadGraph
from .leg import RouteLeg

_SIDES = ((20, "straight"), (50, "slight {}"), (130, "{}"), (170, "sharp {}"), (181, "uturn"))


class Step(NamedTuple):
    """One stretch of a street. The steps' `eta_s` add up to their leg's."""

    turn: str  # onto it: depart, straight, left, slight left, sharp left, the same to the right, or uturn
    street: str
    distance_m: float
    eta_s: float
    edges: np.ndarray
    start: float  # fractions of the first and last edge, as in a leg
    end: float

    def to_dict(self) -> dict[str, Any]:
        return {"turn": self.turn, "street": self.street, "distance_m": self.distance_m, "eta_s": self.eta_s}


def steps_of(graph: RoadGraph, leg: RouteLeg) -> list[Step]:
    """A new step begins where the name changes, at a U-turn, and at a clear turn off a straight course."""
    network, corners, edges = graph.network, graph.corners, leg.edges
    names = network.edges.name[edges]
    angles = (corners.start_deg[edges[1:]] - corners.end_deg[edges[:-1]] + 180) % 360 - 180
    turning = (abs(angles) > 60) & (corners.crossing[edges[:-1]] > 0) & ~corners.circling[edges[1:]]
    begins = np.r_[0, np.flatnonzero((names[1:] != names[:-1]) | turning | (abs(angles) > 179)) + 1]

    metres = np.add.reduceat(leg.shares() * network.edges.length_m[edges], begins)
    seconds = np.add.reduceat(np.diff(leg.exit_s, prepend=0), begins) if leg.drive_s else metres
    seconds = seconds * leg.eta_s / (seconds.sum() or 1)
    return [
        Step(
            _turn_name(angles.item(begin - 1)) if begin else "depart",
            network.names[names[begin]],
            float(metres[i]),
            float(seconds[i]),
            edges[begin:end],
            leg.start if begin == 0 else 0.0,
            leg.end if end == len(edges) else 1.0,
        )
        for i, (begin, end) in enumerate(zip(begins, [*begins[1:], len(edges)], strict=True))
    ]


def _turn_name(angle_deg: float) -> str:
    pattern = next(name for below, name in _SIDES if abs(angle_deg) < below)
    return pattern.format("right" if angle_deg > 0 else "left")
