"""The graph that the search walks: its states are directed edges, and its arcs are legal turns.

State `e` is edge `e`. Further states repeat an edge where the way that one came decides where one may go:

- part-way through a restriction that runs via ways;
- in a later phase of a route, which keeps private roads and forced U-turns to its ends (see `phases`).
"""

from typing import NamedTuple

import numpy as np

from ..data.arrays import owners
from ..data.compiled import inlined, lean_kernel
from ..data.geometry import bearing_deg
from ..data.network import ENDS_ONLY, NO_EDGE, NO_STOPPING, ROAD_CLASSES, ROUNDABOUT, RoadNetwork
from .phases import PRIVATE_RESORT, U_TURN_RESORT, Arcs, split_into_phases

TURN_CLASSES = (
    "none",
    "straight", "right", "left", "u_turn",
    "signal_straight", "signal_right", "signal_left", "signal_u_turn",
)  # fmt: skip
NO_TURN, STRAIGHT, RIGHT, LEFT, U_TURN = range(5)
AT_SIGNAL = 4  # added to the class

_STRAIGHT_DEG, _U_TURN_DEG = 40.0, 160.0
_DODGE_M = 300.0  # a U-turn this near to a banned turn would serve to get round the ban


class Corners(NamedTuple):
    """What classifies a turn, for each edge."""

    start_deg: np.ndarray  # float32: compass heading on leaving the tail
    end_deg: np.ndarray  # float32: compass heading on reaching the head
    crossing: np.ndarray  # uint8: at the head, 0 the road only goes on, 1 roads meet, 2 they meet at signals
    circling: np.ndarray  # bool: part of a roundabout


class Turns(NamedTuple):
    """State `s` drives `edge[s]`, and leaves it by the arcs `first[s]:first[s + 1]`."""

    edge: np.ndarray  # int32
    junction: np.ndarray  # int32: where the state's arcs are
    first: np.ndarray  # int32
    next_state: np.ndarray  # int32, for each arc
    turn_class: np.ndarray  # uint8, for each arc


def build_corners(network: RoadNetwork) -> Corners:
    edges, shapes = network.edges, network.shapes

    def heading_deg(point: np.ndarray) -> np.ndarray:
        lat, lon = shapes.lat, shapes.lon
        return bearing_deg(lat[point], lon[point], lat[point + 1], lon[point + 1]).astype(np.float32)

    once = edges.twin < np.arange(network.edge_count)
    arms = np.bincount(np.r_[edges.tail[once], edges.head[once]], minlength=network.junction_count)
    crossing = ((arms >= 3) * (1 + network.junctions.signal)).astype(np.uint8)[edges.head]
    start_deg, end_deg = heading_deg(shapes.first[:-1]), heading_deg(shapes.first[1:] - 2)
    return Corners(start_deg, end_deg, crossing, edges.flags & ROUNDABOUT != 0)


@inlined
def turn_class(corners: Corners, edge: int, next_edge: int) -> int:
    """Index into TURN_CLASSES for going from one edge onto the next."""
    angle = np.float64(corners.start_deg[next_edge] - corners.end_deg[edge])
    angle -= 360.0 * np.rint(angle / 360.0)
    crossing = corners.crossing[edge]
    if crossing == 0:
        return U_TURN if abs(angle) > 179.9 else NO_TURN
    if abs(angle) < _STRAIGHT_DEG or (corners.circling[edge] and corners.circling[next_edge]):
        kind = STRAIGHT
    else:
        kind = U_TURN if abs(angle) > _U_TURN_DEG else RIGHT if angle > 0 else LEFT
    return kind + AT_SIGNAL if crossing == 2 else kind


@lean_kernel
def _classify_into(out: np.ndarray, corners: Corners, edge: np.ndarray, next_edge: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = turn_class(corners, edge[i], next_edge[i])


def turn_classes(corners: Corners, edge: np.ndarray, next_edge: np.ndarray) -> np.ndarray:
    """`turn_class` for arrays of edges."""
    classes = np.empty(len(edge), np.uint8)
    _classify_into(classes, corners, edge.astype(np.int32), next_edge.astype(np.int32))
    return classes


def build_turns(network: RoadNetwork, corners: Corners) -> tuple[Turns, np.ndarray]:
    """The turn graph, and a mask of the edges that are not on an island."""
    edge, source, target = _apply_long_bans(network, *_legal_turns(network, corners))
    edges, before, after = network.edges, edge[source], edge[target]
    public = edges.flags & ENDS_ONLY == 0
    is_forced = (after == edges.twin[before]) & ~_may_turn_round(network, corners)[before]
    resort = U_TURN_RESORT * is_forced + PRIVATE_RESORT * (public[before] & ~public[after])
    twin = np.where(edges.twin[edge] == NO_EDGE, np.arange(len(edge)), edges.twin[edge])
    copied, (_, source, target), mainland = split_into_phases(
        Arcs(len(edge), source, target), resort, public[edge], twin
    )
    connected = np.bincount(edge[mainland], minlength=network.edge_count) > 0
    edge = edge[copied]
    turns = _pack(edge, edges.head, source, target, turn_classes(corners, edge[source], edge[target]))
    return turns, connected | ~connected.any()  # a map with no round trip at all has no mainland to prefer


def reverse_turns(network: RoadNetwork, turns: Turns) -> Turns:
    """The same states with every arc reversed, for searching back from an arrival."""
    source = owners(turns.first)
    return _pack(turns.edge, network.edges.tail, turns.next_state, source, turns.turn_class)


def _pack(
    edge: np.ndarray, end: np.ndarray, source: np.ndarray, target: np.ndarray, classes: np.ndarray
) -> Turns:
    order = np.argsort(source, kind="stable")
    first = np.searchsorted(source[order], np.arange(len(edge) + 1)).astype(np.int32)
    return Turns(edge.astype(np.int32), end[edge], first, target[order].astype(np.int32), classes[order])


def _legal_turns(network: RoadNetwork, corners: Corners) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of edges that may follow each other, sorted. U-turns need a crossing or the public road's end."""
    edges, bans, count = network.edges, network.bans, network.edge_count
    first_out = np.searchsorted(edges.tail, np.arange(network.junction_count + 1))
    exits = np.diff(first_out)[edges.head]
    source = np.repeat(np.arange(count), exits)
    target = np.arange(len(source)) + np.repeat(first_out[edges.head] - np.cumsum(exits) + exits, exits)

    short = bans.first[:-1][np.diff(bans.first) == 2]
    banned = np.isin(
        source * count + target, bans.edges[short].astype(np.int64) * count + bans.edges[short + 1]
    )
    u_turn = target == edges.twin[source]
    onward = ~banned & ~u_turn & ~network.junctions.barrier[edges.head[source]]
    public = edges.flags & ENDS_ONLY == 0
    dead_end = np.bincount(source[onward & (public[target] | ~public[source])], minlength=count) == 0
    legal = onward | (u_turn & ~banned & (dead_end | (corners.crossing > 0))[source])
    return source[legal], target[legal]


def _apply_long_bans(
    network: RoadNetwork, source: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add a state for each unfinished beginning of a ban via ways. Returns states' edges, and the arcs."""
    first, count = network.bans.first, network.edge_count
    bans = {
        tuple(network.bans.edges[first[b] : first[b + 1]].tolist())
        for b in np.flatnonzero(np.diff(first) > 2)
    }
    beginnings = sorted({ban[:length] for ban in bans for length in range(2, len(ban))})
    state_after = {driven: count + i for i, driven in enumerate(beginnings)}

    first_arc = np.searchsorted(source, np.arange(count + 1))
    redirected, added = target.copy(), []
    for driven, state in state_after.items():
        if len(driven) == 2:
            arcs = redirected[first_arc[driven[0]] : first_arc[driven[0] + 1]]
            arcs[arcs == driven[1]] = state
        for next_edge in target[first_arc[driven[-1]] : first_arc[driven[-1] + 1]].tolist():
            endings = [(*driven[start:], next_edge) for start in range(len(driven))]
            if bans.isdisjoint(endings):
                added.append((state, next((state_after[e] for e in endings if e in state_after), next_edge)))
    more = np.array(added, np.int64).reshape(-1, 2)
    edge = np.r_[np.arange(count), np.array([driven[-1] for driven in beginnings], np.int64)]
    return edge, np.r_[source, more[:, 0]], np.r_[redirected, more[:, 1]]


def _may_turn_round(network: RoadNetwork, corners: Corners) -> np.ndarray:
    """A mask of the edges at whose head a driver would choose to make a U-turn.

    That is at a crossing without lights, on a street with one lane each way, and away from banned turns.
    """
    edges, bans, timed = network.edges, network.bans, network.timed
    banned = np.zeros(network.junction_count, bool)
    last, before_last = bans.edges[bans.first[1:] - 1], bans.edges[bans.first[1:] - 2]
    banned[edges.tail[last[last != edges.twin[before_last]]]] = True
    banned[edges.tail[timed.edge[timed.after != NO_EDGE]]] = True
    roads = np.unique(np.c_[edges.tail, edges.head] @ [1 << 32, 1], return_index=True)[1]  # no parallels
    from_ban_m = (
        Arcs(len(banned), edges.tail, edges.head).where(roads).distances(banned, edges.length_m[roads])
    )
    is_street = (edges.road_class >= ROAD_CLASSES.index("primary")) & (edges.flags & NO_STOPPING == 0)
    return is_street & (edges.lanes < 2) & (corners.crossing == 1) & (from_ban_m[edges.tail] > _DODGE_M)
