"""What closures cut off from the rest of the map."""

import numpy as np

from ..data.arrays import owners
from ..data.network import NO_EDGE, RoadNetwork
from .phases import Arcs, mainland_of
from .turns import Turns

NO_ZONE = 0


def mainland_without(network: RoadNetwork, turns: Turns, edge: np.ndarray, after: np.ndarray) -> np.ndarray:
    """A mask of the edges that stay on the mainland when these close, or the turns onto them from `after`."""
    twin, count = network.edges.twin, network.edge_count
    two_way = np.flatnonzero(twin != NO_EDGE)  # a trip may start or end in either direction
    source = np.r_[turns.edge[owners(turns.first)], two_way].astype(np.int64)
    target = np.r_[turns.edge[turns.next_state], twin[two_way]]
    is_closed = np.isin(target, edge[after < 0])
    is_closed |= np.isin(source * count + target, after.astype(np.int64) * count + edge)
    return mainland_of(Arcs(count, source, target).where(~is_closed).components())


def timed_zones(network: RoadNetwork, turns: Turns) -> np.ndarray:
    """Each edge's zone, or NO_ZONE.

    A zone is a connected set of roads that are closed to through traffic at certain times, together with
    the roads that can be reached only by them.
    """
    edges, timed = network.edges, network.timed
    if not timed.through_only.any():
        return np.full(network.edge_count, NO_ZONE, np.int32)
    restricted = timed.edge[timed.through_only]
    inside = ~mainland_without(network, turns, restricted, timed.after[timed.through_only])
    inside[restricted] = True
    inside |= inside[edges.twin] & (edges.twin != NO_EDGE)
    tail, head = edges.tail[inside], edges.head[inside]
    component = Arcs(network.junction_count, np.r_[tail, head], np.r_[head, tail]).components()
    return np.where(inside, 1 + component[edges.tail], NO_ZONE)
