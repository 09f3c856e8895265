"""Which roads are alike: the groups through which a road that nobody drove borrows from the others."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...data.geometry import to_complex
from ...data.network import NO_EDGE, ROAD_CLASSES, RoadNetwork
from ...data.roads.tags import USUAL_SPEED_KPH
from ...routing.turns import build_corners

_FIRST_SLOW, _FIRST_MINOR = ROAD_CLASSES.index("primary"), ROAD_CLASSES.index("unclassified")
_ALWAYS_BELIEVED_KPH, _MOST_OTHER_KPH, _MOST_FAST_KPH = 100, 125, 145
USUAL_TURN_S = np.array([0, 0.3, 2, 4, 20, 0.5, 4, 7, 22])  # by TURN_CLASSES


class _Family(NamedTuple):
    """Edges that share these traits, and a square of this size if there is one, share an effect."""

    traits: tuple[str, ...]
    static_sd: float
    dynamic_sd: float
    square_m: float = 0
    today_sd: float = 0  # how far a day's traffic differs from the usual, to begin with


FAMILIES = (
    _Family(("map",), static_sd=1.0, dynamic_sd=0.1, today_sd=0.06),
    _Family(("class",), static_sd=0.15, dynamic_sd=0.06, today_sd=0.02),
    _Family(("limit", "tier"), static_sd=0.15, dynamic_sd=0.06),
    _Family(("lanes", "oneway", "tier"), static_sd=0.08, dynamic_sd=0.03),
    _Family(("flags",), static_sd=0.08, dynamic_sd=0.03),
    _Family(("length", "has_signals"), static_sd=0.15, dynamic_sd=0.06),
    _Family(("crossing", "gives_way", "tier"), static_sd=0.15, dynamic_sd=0.06),
    *(
        _Family(("is_fast",), static_sd=0.06, dynamic_sd=0.04, square_m=m, today_sd=0.03)
        for m in (200, 400, 800, 1600, 3200)
    ),
    *(
        _Family(("heading", "tier"), static_sd=0.06, dynamic_sd=0.04, square_m=m, today_sd=0.04)
        for m in (700, 2000)
    ),
    *(
        _Family(("street",), static_sd=0.1, dynamic_sd=0.05, square_m=m, today_sd=0.05)
        for m in (0, 450, 1100)
    ),
    _Family(("edge",), static_sd=0.2, dynamic_sd=0.06, today_sd=0.08),
)


class Effects(NamedTuple):
    """An edge's log cost is a sum of effects, one from each family of groups."""

    of_edge: np.ndarray  # int32, edge by family: the number of the edge's effect
    static_sd: np.ndarray  # float32, by effect: how far it is expected to shift a log cost at all times
    dynamic_sd: np.ndarray  # float32, by effect: the same for its loading on each weekly curve


def believed_kph(network: RoadNetwork) -> np.ndarray:
    """The speed limits. One far above its class's, here or anywhere, gives way to the class's usual."""
    edges, believed = network.edges, network.edges.speed_limit_kph.copy()
    for road_class in np.unique(edges.road_class).tolist():
        members = edges.road_class == road_class
        usual_kph, high_kph = np.quantile(
            believed[members], [0.5, 0.9], weights=edges.length_m[members], method="inverted_cdf"
        )
        most_kph = _MOST_FAST_KPH if road_class < _FIRST_SLOW else _MOST_OTHER_KPH
        usual_kph = usual_kph if usual_kph <= most_kph else USUAL_SPEED_KPH[ROAD_CLASSES[road_class]]
        believed[members & (believed > min(most_kph, max(1.5 * high_kph, _ALWAYS_BELIEVED_KPH)))] = usual_kph
    return believed


def prior_s(network: RoadNetwork) -> np.ndarray:
    """A first guess at each edge's time: its speed limit, and a little for what stands at its end."""
    return (
        3.6 * network.edges.length_m / believed_kph(network)
        + 4.0 * network.edges.signals
        + (build_corners(network).crossing > 0)
    )


def least_s(network: RoadNetwork) -> np.ndarray:
    """Each edge's time at a speed that no traffic keeps up. Lost fixes, as in tunnels, can suggest any."""
    limit_kph = believed_kph(network)
    return network.edges.length_m * 3.6 / (2 * limit_kph).clip(90, np.maximum(130, 1.25 * limit_kph))


_built: WeakKeyDictionary[RoadNetwork, Effects] = WeakKeyDictionary()  # training fits one map many times


def effects_of(network: RoadNetwork) -> Effects:
    if network not in _built:
        _built[network] = _build_effects(network)
    return _built[network]


def _build_effects(network: RoadNetwork) -> Effects:
    traits = _traits(network)
    columns, static_sd, dynamic_sd, count = [], [], [], 0
    for family in FAMILIES:
        keys = [traits[name] for name in family.traits]
        if family.square_m:
            keys.append(_squares(network, family.square_m))
        groups, group = np.unique(_combine(keys), return_inverse=True)
        columns.append((count + group).astype(np.int32))
        static_sd.append(np.full(len(groups), family.static_sd, np.float32))
        dynamic_sd.append(np.full(len(groups), family.dynamic_sd, np.float32))
        count += len(groups)
    return Effects(np.column_stack(columns), np.concatenate(static_sd), np.concatenate(dynamic_sd))


def _traits(network: RoadNetwork) -> dict[str, np.ndarray]:
    """Whole numbers for each edge, by which families group them."""
    edges = network.edges
    tier, heading = np.digitize(edges.road_class, [_FIRST_SLOW, _FIRST_MINOR]), _headings(network)
    top_class = np.full(network.junction_count, len(ROAD_CLASSES), np.uint8)
    np.minimum.at(top_class, edges.tail, edges.road_class)
    np.minimum.at(top_class, edges.head, edges.road_class)
    return {
        "map": np.zeros(network.edge_count),
        "class": edges.road_class,
        "tier": tier,
        "is_fast": tier == 0,
        "limit": np.round(believed_kph(network) / 10),
        "lanes": edges.lanes.clip(0, 4),
        "oneway": edges.twin == NO_EDGE,
        "flags": edges.flags,
        "length": np.floor(np.log2(edges.length_m.clip(4, 2000))),
        "has_signals": edges.signals > 0,
        "crossing": build_corners(network).crossing,
        "gives_way": top_class[edges.head] // 2 < edges.road_class // 2,
        "heading": heading,
        "street": _combine([np.where(edges.name > 0, -edges.name, edges.way_id), heading]),
        "edge": np.arange(network.edge_count),
    }


def _squares(network: RoadNetwork, size_m: float) -> np.ndarray:
    """The square of each edge's head. Each size is turned by its own angle, so that none share borders."""
    junctions, head = network.junctions, network.edges.head
    place = to_complex(network.plane._replace(lat=0.0, lon=0.0), junctions.lat[head], junctions.lon[head])
    turned = place * np.exp(1j * size_m) / size_m
    return _combine([np.floor(turned.real), np.floor(turned.imag)])


def _headings(network: RoadNetwork) -> np.ndarray:
    """Each edge's direction as one of four, aligned with the street grid."""
    return np.round((_angles(network) - grid_angle(network)) / (np.pi / 2)) % 4


def grid_angle(network: RoadNetwork) -> float:
    """How far the map's street grid, if it has one, is turned anticlockwise from the compass, in radians."""
    return float(np.angle(np.sum(network.edges.length_m * np.exp(4j * _angles(network)))) / 4)


def _angles(network: RoadNetwork) -> np.ndarray:
    place = to_complex(network.plane, network.junctions.lat, network.junctions.lon)
    return np.angle(place[network.edges.head] - place[network.edges.tail])


def _combine(keys: list[np.ndarray]) -> np.ndarray:
    """One number for each combination of whole-number keys."""
    combined = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        combined = combined * np.int64(6364136223846793005) + key.astype(np.int64)  # wraps, as a hash does
        combined ^= combined >> 29
    return combined
