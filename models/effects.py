"""Which roads are alike: the groups through which a road that nobody drove borrows from the others."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..data.geometry import DEGREE_M
from ..data.network import NO_EDGE, ROAD_CLASSES, RoadNetwork
from ..routing.turns import build_corners

_FIRST_SLOW, _FIRST_MINOR = ROAD_CLASSES.index("primary"), ROAD_CLASSES.index("unclassified")
USUAL_TURN_S = np.array([0, 0.3, 2, 4, 20, 0.5, 4, 7, 22])  # by TURN_CLASSES


class Effects(NamedTuple):
    """An edge's log cost is a sum of effects, one from each family of groups."""

    of_edge: np.ndarray  # int32, edge by family: the number of the edge's effect
    static_sd: np.ndarray  # float32, by effect: how far it is expected to shift a log cost at all times
    dynamic_sd: np.ndarray  # float32, by effect: the same for its loading on each weekly curve


def prior_s(network: RoadNetwork) -> np.ndarray:
    """A first guess at each edge's time: its speed limit, and a little for what stands at its end."""
    return network.free_flow_s + 4.0 * network.edges.signals + (build_corners(network).crossing > 0)


def least_s(network: RoadNetwork) -> np.ndarray:
    """Each edge's time at a speed that no traffic keeps up. Lost fixes, as in tunnels, can suggest any."""
    limit_kph = network.edges.speed_limit_kph
    return network.edges.length_m * 3.6 / (2 * limit_kph).clip(90, np.maximum(130, 1.25 * limit_kph))


_built: WeakKeyDictionary[RoadNetwork, Effects] = WeakKeyDictionary()  # training fits one map many times


def effects_of(network: RoadNetwork) -> Effects:
    if network not in _built:
        _built[network] = _build_effects(network)
    return _built[network]


def _build_effects(network: RoadNetwork) -> Effects:
    columns, static_sd, dynamic_sd, count = [], [], [], 0
    for keys, static, dynamic in _families(network):
        groups, group = np.unique(_combine(keys), return_inverse=True)
        columns.append((count + group).astype(np.int32))
        static_sd.append(np.full(len(groups), static, np.float32))
        dynamic_sd.append(np.full(len(groups), dynamic, np.float32))
        count += len(groups)
    return Effects(np.column_stack(columns), np.concatenate(static_sd), np.concatenate(dynamic_sd))


def _families(network: RoadNetwork) -> Iterator[tuple[tuple[np.ndarray, ...], float, float]]:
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

    yield (np.zeros(network.edge_count),), 1.0, 0.1
    yield (edges.road_class,), 0.15, 0.06
    yield (np.round(edges.speed_limit_kph / 10), tier), 0.15, 0.06
    yield (edges.lanes.clip(0, 4), edges.twin == NO_EDGE, tier), 0.08, 0.03
    yield (edges.flags,), 0.08, 0.03
    yield (np.floor(length), edges.signals > 0), 0.15, 0.06
    yield (corners.crossing, yields, tier), 0.15, 0.06
    for size_m in (200, 400, 800, 1600, 3200):
        yield (cell(size_m), tier == 0), 0.06, 0.04
    for size_m in (700, 2000):
        yield (cell(size_m), heading, tier), 0.06, 0.04
    yield (street,), 0.1, 0.05
    for size_m in (450, 1100):
        yield (street, cell(size_m)), 0.1, 0.05
    yield (np.arange(network.edge_count),), 0.2, 0.06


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
