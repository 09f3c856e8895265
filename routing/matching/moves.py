"""What the matcher believes of drivers: which roads and turns they avoid, priced in metres.

Unlike a planned route, a real one may break a rule, or follow one that has changed since. So every turn is
possible here, and the forbidden ones are only dear. Nothing depends on learned costs.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...data.network import ENDS_ONLY, ROAD_CLASSES, TUNNEL
from ..graph import RoadGraph
from ..turns import TURN_CLASSES, turn_classes

# What a metre of each class costs beyond the metre itself.
_RELUCTANCE = {
    "motorway": 0.0, "motorway_link": 0.1, "trunk": 0.0, "trunk_link": 0.1, "primary": 0.1,
    "primary_link": 0.15, "secondary": 0.12, "secondary_link": 0.17, "tertiary": 0.17, "tertiary_link": 0.2,
    "unclassified": 0.25, "residential": 0.3, "living_street": 0.45, "service": 0.5, "ferry": 0.3,
}  # fmt: skip
_ENDS_ONLY_RELUCTANCE = 0.2
_TURN_M = {"none": 0.0, "straight": 0.0, "right": 12.0, "left": 15.0, "u_turn": 110.0}
_FORBIDDEN_M = 120.0


class Moves(NamedTuple):
    """Edge `e` is left by the moves `first[e]:first[e + 1]`."""

    length_m: np.ndarray  # float64, by edge, as are the next three
    reluctance: np.ndarray
    head_lat: np.ndarray
    head_lon: np.ndarray
    under_sky: np.ndarray  # bool, by edge: not in a tunnel
    first: np.ndarray  # int64
    next_edge: np.ndarray  # int32, by move
    penalty_m: np.ndarray  # float32, by move


_moves_by_graph: WeakKeyDictionary[RoadGraph, Moves] = WeakKeyDictionary()


def moves_of(graph: RoadGraph) -> Moves:
    """A graph's moves, built once and kept for as long as the graph lives."""
    if graph not in _moves_by_graph:
        _moves_by_graph[graph] = _build_moves(graph)
    return _moves_by_graph[graph]


def _build_moves(graph: RoadGraph) -> Moves:
    edges, junctions, turns = graph.network.edges, graph.network.junctions, graph.turns
    count = graph.network.edge_count
    first_exit = np.searchsorted(edges.tail, np.arange(graph.network.junction_count + 1))[edges.head]
    exits = np.bincount(edges.tail, minlength=graph.network.junction_count)[edges.head]
    first = np.r_[0, np.cumsum(exits)]
    edge = np.repeat(np.arange(count), exits)
    next_edge = (np.arange(first[-1]) + (first_exit - first[:-1])[edge]).astype(np.int32)

    turn_m = np.array([_TURN_M[name.removeprefix("signal_")] for name in TURN_CLASSES], np.float32)
    penalty_m = turn_m[turn_classes(graph.corners, edge, next_edge)]
    penalty_m[next_edge == edges.twin[edge]] = _TURN_M["u_turn"]
    legal_from, legal_to = np.repeat(turns.edge, np.diff(turns.first)), turns.edge[turns.next_state]
    forbidden = np.ones(len(edge), bool)
    forbidden[first[legal_from] + legal_to - first_exit[legal_from]] = False
    penalty_m[forbidden] = np.maximum(penalty_m[forbidden], _FORBIDDEN_M)

    reluctance = np.array([_RELUCTANCE[name] for name in ROAD_CLASSES])[edges.road_class]
    reluctance += _ENDS_ONLY_RELUCTANCE * (edges.flags & ENDS_ONLY != 0)
    head_lat, head_lon = junctions.lat[edges.head], junctions.lon[edges.head]
    length_m, under_sky = np.array(edges.length_m), edges.flags & TUNNEL == 0
    return Moves(length_m, reluctance, head_lat, head_lon, under_sky, first, next_edge, penalty_m)
