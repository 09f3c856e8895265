"""Which roads are alike: the groups through which a road that nobody drove borrows from the others."""

from typing import NamedTuple

import numpy as np

from ..data.geometry import DEGREE_M
from ..data.network import NO_EDGE, ROAD_CLASSES, RoadNetwork
from ..routing.turns import build_corners

_FIRST_SLOW, _FIRST_MINOR = ROAD_CLASSES.index("primary"), ROAD_CLASSES.index("unclassified")
P = dict(
    cell=0.06,
    celld=0.04,
    edge=0.2,
    edged=0.08,
    street=0.1,
    streetd=0.05,
    kind=0.15,
    kindd=0.06,
    sig=4.0,
    cross=1.0,
)


class Effects(NamedTuple):
    """An edge's log cost is a sum of effects, one from each family of groups."""

    of_edge: np.ndarray  # int32, edge by family: the number of the edge's effect
    static_sd: np.ndarray  # float32, by effect: how far it is expected to shift a log cost at all times
    dynamic_sd: np.ndarray  # float32, by effect: the same for its loading on each weekly curve


def prior_s(network: RoadNetwork) -> np.ndarray:
    """A first guess at each edge's time: its speed limit, and a little for what stands at its end."""
    return (
        network.free_flow_s
        + P["sig"] * network.edges.signals
        + P["cross"] * (build_corners(network).crossing > 0)
    )


def build_effects(network: RoadNetwork) -> Effects:
    columns, static_sd, dynamic_sd, count = [], [], [], 0
    for keys, static, dynamic in _families(network):
        groups, group = np.unique(_combine(keys), return_inverse=True)
        columns.append((count + group).astype(np.int32))
        static_sd.append(np.full(len(groups), static, np.float32))
        dynamic_sd.append(np.full(len(groups), dynamic, np.float32))
        count += len(groups)
    return Effects(np.column_stack(columns), np.concatenate(static_sd), np.concatenate(dynamic_sd))


def _families(network: RoadNetwork) -> list[tuple[tuple[np.ndarray, ...], float, float]]:
    """For each family: the keys that its groups share, and the static and dynamic spread of its effects."""
    edges, junctions, corners = network.edges, network.junctions, build_corners(network)
    lat, lon = junctions.lat[edges.head], junctions.lon[edges.head]
    north_m, east_m = lat * DEGREE_M, lon * DEGREE_M * np.cos(np.radians(lat.mean()))

    def cell(size_m: float) -> np.ndarray:
        """Squares, turned by an angle of their own so that no two sizes share their borders."""
        turned = (east_m + 1j * north_m) * np.exp(1j * size_m) / size_m
        return _combine((np.floor(turned.real), np.floor(turned.imag)))

    tier = np.digitize(edges.road_class, [_FIRST_SLOW, _FIRST_MINOR])
    heading = _headings(network)
    street = _combine((np.where(edges.name > 0, -edges.name, edges.way_id), heading))
    length = np.log2(edges.length_m.clip(4, 2000))
    top_class = np.full(network.junction_count, len(ROAD_CLASSES), np.uint8)
    np.minimum.at(top_class, edges.tail, edges.road_class)
    np.minimum.at(top_class, edges.head, edges.road_class)
    yields = top_class[edges.head] // 2 < edges.road_class // 2
    fast = tier == 0
    k, kd, c, cd, s, sd = P["kind"], P["kindd"], P["cell"], P["celld"], P["street"], P["streetd"]
    return [
        ((np.zeros(network.edge_count),), 1.0, 0.1),
        ((edges.road_class,), k, kd),
        ((np.round(edges.speed_limit_kph / 10), tier), k, kd),
        ((edges.lanes.clip(0, 4), edges.twin == NO_EDGE, tier), k / 2, kd / 2),
        ((edges.flags,), k / 2, kd / 2),
        ((np.floor(length), edges.signals > 0), k, kd),
        ((corners.crossing, yields, tier), k, kd),
        *(((cell(size_m), fast), c, cd) for size_m in (200, 400, 800, 1600, 3200)),
        ((cell(700), heading, tier), c, cd),
        ((cell(2000), heading, tier), c, cd),
        ((street,), s, sd),
        ((street, cell(1100)), s, sd),
        ((street, cell(450)), s, sd),
        ((np.arange(network.edge_count),), P["edge"], P["edged"]),
    ]


def _headings(network: RoadNetwork) -> np.ndarray:
    """Each edge's direction as one of four, aligned with the street grid."""
    return np.round((_angles(network) - grid_angle(network)) / (np.pi / 2)) % 4


def grid_angle(network: RoadNetwork) -> float:
    """How far the map's street grid, if it has one, is turned anticlockwise from the compass, in radians."""
    return float(np.angle(np.sum(network.edges.length_m * np.exp(4j * _angles(network)))) / 4)


def _angles(network: RoadNetwork) -> np.ndarray:
    junctions = network.junctions
    place = junctions.lon * np.cos(np.radians(junctions.lat.mean())) + 1j * junctions.lat
    return np.angle(place[network.edges.head] - place[network.edges.tail])


def _combine(keys: tuple[np.ndarray, ...]) -> np.ndarray:
    """One number for each combination of whole-number keys."""
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        combined = combined * np.int64(6364136223846793005) + key.astype(np.int64)  # wraps, as a hash does
        combined ^= combined >> 29
    return combined
