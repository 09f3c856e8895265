"""Hidden true travel times for any map.

The form is unlike the learned model's on purpose, so that a simulation tests learning rather than algebra.
Delays add up instead of multiplying, peaks have corners, and jams have edges in both space and time:

    seconds = open_road * (1 + load^2 + jam) + signals * wait * (1 + load)
    load    = exposure * (background + morning * inbound + evening * outbound)
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...data.clock import DAY_S, HOUR_S
from ...data.geometry import to_complex
from ...data.network import BRIDGE, ROAD_CLASSES, RoadNetwork
from ...routing.turns import TURN_CLASSES

if TYPE_CHECKING:
    import pandas as pd

# Levels of traffic as (hours, levels), joined by straight lines.
_WEEKDAY = ([0, 2, 5, 7, 19, 22, 24], [0.1, 0.0, 0.0, 0.45, 0.5, 0.2, 0.1])
_WEEKEND = ([0, 4, 8, 12, 18, 24], [0.1, 0.0, 0.05, 0.5, 0.45, 0.1])
_MORNING = ([6, 7, 8, 9, 10], [0.0, 0.3, 1.0, 0.75, 0.0])
_EVENING = ([15, 16, 17, 18, 20], [0.0, 0.3, 0.85, 1.0, 0.0])

_TURN_S = {
    "none": 0.0, "straight": 0.5, "right": 3.0, "left": 6.0, "u_turn": 25.0,
    "signal_straight": 0.5, "signal_right": 3.0, "signal_left": 11.0, "signal_u_turn": 30.0,
}  # fmt: skip
_MAIN_ROAD_M_A_JAM = 4000.0
_JAM_HOURS = (7, 8, 8, 8, 12, 15, 16, 17, 17, 17)


def main_roads(network: RoadNetwork) -> np.ndarray:
    """Mask of the edges that are tertiary or better."""
    return network.edges.road_class < ROAD_CLASSES.index("unclassified")


def street_numbers(network: RoadNetwork) -> np.ndarray:
    """For each edge, a number shared with the rest of its street, or of its way if that has no name."""
    edges = network.edges
    return np.unique(np.where(edges.name > 0, edges.name, -np.abs(edges.way_id)), return_inverse=True)[1]


def offsets_from_centre_m(network: RoadNetwork) -> np.ndarray:
    """Each junction's place as a complex number: metres east, and north, of the median junction."""
    return to_complex(network.plane, network.junctions.lat, network.junctions.lon)


def centrality(place_m: np.ndarray) -> np.ndarray:
    """1 at the centre, and one half at the median distance from it."""
    return 0.5 ** ((abs(place_m) / max(np.median(abs(place_m)), 1.0)) ** 2)


class TrueTraffic:
    """The true costs of a map, which depend only on the map and the seed.

    It is a fitted regressor, so `attach_costs(network, TrueTraffic(network))` routes on the truth.
    """

    turn_delays_s_ = np.array([_TURN_S[name] for name in TURN_CLASSES])

    def __init__(self, network: RoadNetwork, *, seed: int = 0) -> None:
        self.seed = seed
        edges, count, random = network.edges, network.edge_count, np.random.default_rng([seed, 0])
        junction_m = offsets_from_centre_m(network)
        place_m = (junction_m[edges.tail] + junction_m[edges.head]) / 2
        heading = np.angle(junction_m[edges.head] - junction_m[edges.tail])
        street, main = street_numbers(network), main_roads(network)

        slowness = np.where(main, 1.08, 1.25) * random.lognormal(0, 0.14, count)[street]
        self._open_road_s = network.free_flow_s * np.maximum(slowness * random.lognormal(0, 0.08, count), 0.9)
        self._signal_s = edges.signals * random.uniform(4, 14, network.junction_count)[edges.head]
        self._exposure = (0.35 + 0.85 * centrality(place_m)) * random.uniform(0.7, 1.2, count)[street]
        self._exposure *= np.where(main, 1.0, 0.6) * np.where(edges.flags & BRIDGE, 1.3, 1.0)
        self._inbound = 0.65 - 0.35 * np.cos(heading - np.angle(place_m))
        self._jam, self._jam_hour, self._jam_hours = _place_jams(network, place_m, heading, random)

    def predict(self, edges: pd.DataFrame, week_s: np.ndarray) -> np.ndarray:
        """Seconds to drive each row of `RoadNetwork.edge_table()` on an average day."""
        return self.seconds(edges.index.to_numpy(), week_s)

    def seconds(self, edge: np.ndarray, week_s: np.ndarray) -> np.ndarray:
        hour, weekday = week_s % DAY_S / HOUR_S, week_s < 5 * DAY_S
        inbound = self._inbound[edge]
        peaks = np.interp(hour, *_MORNING) * inbound + np.interp(hour, *_EVENING) * (1.3 - inbound)
        level = np.where(weekday, np.interp(hour, *_WEEKDAY) + peaks, np.interp(hour, *_WEEKEND))
        load = self._exposure[edge] * level
        since = hour - self._jam_hour[edge]
        jam = self._jam[edge] * weekday * np.minimum(since + 1, self._jam_hours[edge] + 1 - since).clip(0, 1)
        return self._open_road_s[edge] * (1 + load**2 + jam) + self._signal_s[edge] * (1 + load)

    def day_factors(self, day: np.ndarray) -> np.ndarray:
        """How much slower than usual these days since 1970 are. One in twenty has bad weather."""
        days, index = np.unique(day, return_inverse=True)
        draws = (np.random.default_rng([self.seed, 1, int(number) % 2**32]) for number in days)
        return np.array([r.lognormal(0, 0.03) * (1.15 if r.random() < 0.05 else 1.0) for r in draws])[index]


def _place_jams(
    network: RoadNetwork, place_m: np.ndarray, heading: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each edge: how severe its weekday jam is (mostly 0), the hour it is first full, and for how long.

    A jam holds one direction of one class of road, for some hundred metres around a point on a main road.
    """
    from scipy.spatial import KDTree

    edges = network.edges
    main_m = edges.length_m * main_roads(network)
    count = int(main_m.sum() / _MAIN_ROAD_M_A_JAM)
    if not count:
        return np.zeros(len(main_m)), np.zeros(len(main_m)), np.zeros(len(main_m))
    source = random.choice(len(main_m), count, p=main_m / main_m.sum())
    points = np.column_stack([np.real(place_m), np.imag(place_m)])
    distance_m, jam = KDTree(points[source]).query(points)
    held = (distance_m < random.uniform(150, 500, count)[jam]) & (
        np.cos(heading - heading[source][jam]) > 0.5
    )
    held &= edges.road_class == edges.road_class[source][jam]
    severity, hour = random.uniform(1.0, 3.5, count), random.choice(_JAM_HOURS, count)
    return held * severity[jam], hour[jam], random.integers(1, 4, count)[jam]
