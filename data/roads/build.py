"""Ways to a road network, in whole-array steps.

Ways are cut at junctions into pieces, and each piece gives one edge for each direction that cars may drive.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..errors import MapError
from ..geometry import haversine_m
from ..network import NO_EDGE, ROAD_CLASSES, UNKNOWN_NODE, Edges, Junctions, RoadNetwork, Shapes
from ..vehicle import CAR, Vehicle
from .quantities import MAX_SPEED_KPH
from .restrictions import banned_sequences
from .signals import place_signals
from .tags import Direction, NodeRules
from .timed import closed_edges, closed_gates, timed_rules
from .ways import NO_ROADS, MapContents, Ways
from .zone import map_zone

MIN_LENGTH_M = 0.01


class _Points(NamedTuple):
    """The located points of all ways, in order. A run is a stretch of a way with no node missing."""

    way: np.ndarray
    node_id: np.ndarray
    lat: np.ndarray
    lon: np.ndarray
    starts_run: np.ndarray

    @property
    def ends_run(self) -> np.ndarray:
        return np.roll(self.starts_run, -1)


class _Spans(NamedTuple):
    """Edge `e` runs from point `start[e]` to point `end[e]`, which is the lower if it opposes its way."""

    start: np.ndarray
    end: np.ndarray
    twin: np.ndarray

    @property
    def backward(self) -> np.ndarray:
        return self.end < self.start


def build_network(contents: MapContents, vehicle: Vehicle = CAR, zone: str | None = None) -> RoadNetwork:
    """Join ways into a network, islands included."""
    ways, nodes = contents.ways, contents.nodes
    points = _located_points(ways)
    marks = _node_marks(points.node_id, nodes)
    junction, point_of = _number_junctions(points, marks["barrier"] | marks["closed"])
    spans = _directed_spans(ways, points, junction)
    shapes, length_m, source = _trace_shapes(points, spans)
    edges = _describe_edges(ways, points.way[spans.start], spans, junction, length_m)

    arms = _count_arms(edges, len(point_of))
    backward = np.repeat(spans.backward, np.diff(shapes.first))
    facing = np.where(backward, marks["signal_backward"][source], marks["signal_forward"][source])
    opposing = np.where(backward, marks["signal_forward"][source], marks["signal_backward"][source])
    signals, governed = place_signals(edges, shapes, arms, facing, opposing)
    flags = edges.flags | _flags_from_nodes(edges, shapes, arms, marks["flags"][source])
    edges = edges._replace(signals=signals, flags=flags)

    lat, lon = points.lat[point_of], points.lon[point_of]
    junctions = Junctions(points.node_id[point_of], lat, lon, governed, marks["barrier"][point_of])
    zone, banned = map_zone(lat, lon, zone), banned_sequences(junctions, edges, contents.restrictions)
    closed = [direction.closed for direction in _directions(ways)]
    closures = chain(
        closed_edges(closed, 2 * ways.rule[points.way[spans.start]] + spans.backward),
        closed_gates(junctions, edges, nodes),
        banned.timed,
    )
    timed = timed_rules(closures, zone, (float(np.median(lat)), float(np.median(lon))))
    unread = dict(sorted((contents.unread + Counter(hours_via_ways=banned.untimed)).items()))
    return RoadNetwork(
        junctions,
        edges,
        shapes,
        banned.always,
        ways.names,
        zone,
        contents.has_osm_nodes,
        timed,
        vehicle,
        unread,
    )


def _located_points(ways: Ways) -> _Points:
    """Drop missing nodes, nodes repeated in a row, and the lone points that this leaves."""
    way = np.repeat(np.arange(len(ways.osm_id), dtype=np.int32), np.diff(ways.first))
    located = (np.abs(ways.lat) <= 90) & (np.abs(ways.lon) <= 180)
    follows = (np.diff(way, prepend=-1) == 0) & located & np.roll(located, 1)
    repeats = follows & (ways.node_id == np.roll(ways.node_id, 1)) & (ways.node_id != UNKNOWN_NODE)
    kept = np.flatnonzero(located & ~repeats)
    kept = kept[follows[kept] | np.roll(follows[kept], -1)]
    if not len(kept):
        raise MapError(NO_ROADS)
    if np.ptp(ways.lon[kept]) > 180:
        raise MapError(
            "The map's roads lie on both sides of longitude 180°, which a model cannot span. "
            "Cut the map there, and make a model of each side."
        )
    return _Points(way[kept], ways.node_id[kept], ways.lat[kept], ways.lon[kept], ~follows[kept])


def _node_marks(node_id: np.ndarray, nodes: Mapping[int, NodeRules]) -> np.ndarray:
    """For each point, a record with the fields of NodeRules. `closed` says only whether it ever is."""
    fields = [(name, np.uint8 if name == "flags" else bool) for name in NodeRules._fields]
    ids = sorted(nodes)
    rows = [(*rules[:-1], bool(rules.closed)) for rules in (*map(nodes.__getitem__, ids), NodeRules())]
    table = np.array(rows, dtype=fields)
    sorted_ids = np.array([*ids, np.iinfo(np.int64).max], np.int64)
    row = np.searchsorted(sorted_ids, node_id)
    return table[np.where(sorted_ids[row] == node_id, row, -1)]


def _number_junctions(points: _Points, barrier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's junction (or -1), and a point of each junction."""
    ids, node, uses = np.unique(points.node_id, return_inverse=True, return_counts=True)
    is_junction = (uses > 1) & (ids != UNKNOWN_NODE)
    is_junction[node[points.starts_run | points.ends_run | barrier]] = True
    point_of = np.empty(len(ids), np.int64)
    point_of[node] = np.arange(len(node))
    point_of = point_of[is_junction]
    point_of = point_of[np.argsort(_hilbert_index(points.lat[point_of], points.lon[point_of]), kind="stable")]
    number = np.full(len(ids), -1, np.int32)
    number[node[point_of]] = np.arange(len(point_of))
    return number[node], point_of


def _hilbert_index(lat: np.ndarray, lon: np.ndarray, bits: int = 15) -> np.ndarray:
    cells = (1 << bits) - 1
    x, y = (((v - v.min()) / max(np.ptp(v), 1e-9) * cells).astype(np.int32) for v in (lon, lat))
    index = np.zeros(len(x), np.int32)
    for bit in reversed(range(bits)):
        right, up = x >> bit & 1, y >> bit & 1
        index = index << 2 | (3 * right) ^ up
        mirror = (right & ~up) * cells
        x, y = np.where(up, x, y ^ mirror), np.where(up, y, x ^ mirror)
    return index


def _directed_spans(ways: Ways, points: _Points, junction: np.ndarray) -> _Spans:
    cuts = np.flatnonzero(junction >= 0)
    same_run = ~points.starts_run[cuts[1:]]
    low, high = cuts[:-1][same_run], cuts[1:][same_run]
    way = points.way[low]
    is_open = np.array([(rules.forward is not None, rules.backward is not None) for rules in ways.rules])

    # Slot 2p is piece p along its way, and slot 2p + 1 is against it.
    start, end = np.column_stack([low, high]).ravel(), np.column_stack([high, low]).ravel()
    slots = np.flatnonzero(is_open[ways.rule[way]])
    tail_and_head = junction[start[slots]].astype(np.int64) << 32 | junction[end[slots]]
    slots = slots[np.lexsort((ways.osm_id[way[slots // 2]], tail_and_head))]
    edge_in = np.full(len(start), NO_EDGE, np.int32)
    edge_in[slots] = np.arange(len(slots))
    return _Spans(start[slots], end[slots], edge_in[slots ^ 1])


def _trace_shapes(points: _Points, spans: _Spans) -> tuple[Shapes, np.ndarray, np.ndarray]:
    """The shapes, their lengths, and for each shape point the way point that it copies."""
    counts = np.abs(spans.end - spans.start) + 1
    first = np.concatenate([[0], np.cumsum(counts)])
    rank = np.arange(first[-1]) - np.repeat(first[:-1], counts)
    source = np.repeat(spans.start, counts) + rank * np.repeat(np.where(spans.backward, -1, 1), counts)

    # Whole micrometres add exactly: twins are equally long, and no length depends on the order of the ways.
    step_m = haversine_m(points.lat[:-1], points.lon[:-1], points.lat[1:], points.lon[1:])
    step_um = np.maximum(np.ceil(step_m * 1e6), 1).astype(np.int64) * ~points.starts_run[1:]
    along_um = np.concatenate([[0], np.cumsum(step_um)])
    length_um = np.abs(along_um[spans.end] - along_um[spans.start])
    behind_um = np.abs(along_um[source] - np.repeat(along_um[spans.start], counts))
    fraction = (behind_um / np.repeat(length_um, counts)).astype(np.float32)
    shapes = Shapes(
        first.astype(np.int32), points.lat[source], points.lon[source], points.node_id[source], fraction
    )
    return shapes, np.maximum(length_um / 1e6, MIN_LENGTH_M), source


def _describe_edges(
    ways: Ways, way: np.ndarray, spans: _Spans, junction: np.ndarray, length_m: np.ndarray
) -> Edges:
    rule = ways.rule[way]
    directions = [(each.speed_kph, each.flags, each.lanes) for each in _directions(ways)]
    speed_kph, flags, lanes = np.array(directions, np.float32)[2 * rule + spans.backward].T
    timetabled_kph = _timetabled_kph(ways)[way]
    return Edges(
        tail=junction[spans.start],
        head=junction[spans.end],
        twin=spans.twin,
        length_m=length_m,
        speed_limit_kph=np.where(timetabled_kph > 0, timetabled_kph, speed_kph).astype(np.float32),
        road_class=np.array([rules.road_class for rules in ways.rules], np.uint8)[rule],
        flags=flags.astype(np.uint8),
        lanes=lanes.astype(np.uint8),
        signals=np.zeros(len(way), np.uint8),
        way_id=ways.osm_id[way],
        name=ways.name[way].astype(np.int32),
    )


def _directions(ways: Ways) -> list[Direction]:
    """Rule `r` has entry 2r along its ways, and 2r + 1 against them."""
    return [side or Direction(0) for rules in ways.rules for side in (rules.forward, rules.backward)]


def _timetabled_kph(ways: Ways) -> np.ndarray:
    """The speed that each way's `duration` implies: 0 if it has none, or is cut by the map's border."""
    duration_s = np.array([rules.duration_s for rules in ways.rules])[ways.rule]
    speed_kph = np.zeros(len(duration_s))
    for way in np.flatnonzero(duration_s):
        lat, lon = (values[ways.first[way] : ways.first[way + 1]] for values in (ways.lat, ways.lon))
        speed_kph[way] = haversine_m(lat[:-1], lon[:-1], lat[1:], lon[1:]).sum() * 3.6 / duration_s[way]
    return np.where((speed_kph > 0.01) & (speed_kph <= MAX_SPEED_KPH), speed_kph, 0)


def _count_arms(edges: Edges, junction_count: int) -> np.ndarray:
    """How many roads meet at each junction, whichever way they run."""
    ends = np.concatenate([edges.tail, edges.head[edges.twin == NO_EDGE]])
    return np.bincount(ends, minlength=junction_count)


def _flags_from_nodes(edges: Edges, shapes: Shapes, arms: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """A private gate or a toll booth marks its road. One drawn on a crossroads marks only service roads."""
    is_street = edges.road_class != ROAD_CLASSES.index("service")
    flags[shapes.first[:-1][is_street & (arms[edges.tail] > 2)]] = 0
    flags[shapes.first[1:][is_street & (arms[edges.head] > 2)] - 1] = 0
    return np.bitwise_or.reduceat(flags, shapes.first[:-1])
