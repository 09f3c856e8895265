"""Which traffic lights each edge passes, and which junctions they govern.

Mappers draw a light either on the junction or at the stop line a few metres before it, often without
saying which way it faces. A light close to a crossroads faces the traffic that is heading there.
"""

import numpy as np

from ..network import NO_EDGE, Edges, Shapes

STOP_LINE_M = 30.0
_MAX_JOINS = 3  # plain joins of two ways that may lie between a stop line and its crossroads


def place_signals(
    edges: Edges, shapes: Shapes, arms: np.ndarray, facing: np.ndarray, opposing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Edges.signals` and `Junctions.signal`.

    `facing` and `opposing` mark the shape points with a light for, and against, the edge's direction.
    """
    point = np.flatnonzero(facing | opposing)
    edge = np.searchsorted(shapes.first, point, side="right") - 1
    past_tail = point != shapes.first[edge]
    point, edge = point[past_tail], edge[past_tail]

    along_m = shapes.fraction[point] * edges.length_m[edge]
    crossroads, ahead_m = _next_crossroads(edges, arms, edge, edges.length_m[edge] - along_m)
    twin = edges.twin[edge]
    behind_m = np.where(twin == NO_EDGE, np.inf, _next_crossroads(edges, arms, twin, along_m)[1])
    faces_away = opposing[point] & (behind_m < np.minimum(ahead_m, STOP_LINE_M))
    at_head = point == shapes.first[edge + 1] - 1
    on_crossroads = at_head & (arms[edges.head[edge]] > 2)
    stops = on_crossroads | (facing[point] & ~faces_away)

    governed = np.zeros(len(arms), bool)
    governs_ahead = stops & (ahead_m <= STOP_LINE_M)
    governed[crossroads[governs_ahead]] = True
    governed[edges.head[edge[stops & at_head & ~governs_ahead]]] = True
    counts = np.bincount(edge[stops], minlength=len(edges.tail))
    return np.minimum(counts, 255).astype(np.uint8), governed


def _next_crossroads(
    edges: Edges, arms: np.ndarray, edge: np.ndarray, to_head_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Follow each edge to a junction of three or more roads. The distance is infinite if none is found."""
    distance_m, last = to_head_m, len(edges.tail) - 1
    for _ in range(_MAX_JOINS):
        head = edges.head[edge]
        onward = np.searchsorted(edges.tail, head)
        onward = np.minimum(onward + (onward == edges.twin[edge]), last)
        goes_on = (arms[head] == 2) & (edges.tail[onward] == head) & (onward != edges.twin[edge])
        edge = np.where(goes_on, onward, edge)
        distance_m = distance_m + goes_on * edges.length_m[edge]
    return edges.head[edge], np.where(arms[edges.head[edge]] > 2, distance_m, np.inf)
