"""Reading OSMnx graphs. The graph's arrows, not its `oneway` attributes, say which way cars may drive."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from ..errors import MapError
from ..geometry import Lines
from ..network import UNKNOWN_NODE
from ..vehicle import CAR, Vehicle
from .lines import as_id, attribute_values, edge_lines, way_ids
from .tags import NODE_KEYS, WAY_KEY, Direction, NodeRules, WayRules, node_rules, unread_in, way_rules
from .ways import MapContents, Ways

_Attributes = tuple[tuple[str, tuple[str, ...]], ...]


class _Road(NamedTuple):
    """An edge together with its opposite, if it has one."""

    way_id: int
    name: str
    rules: WayRules
    nodes: list[int]
    points: list[int]  # indices into the graph's Lines

    def flipped(self) -> "_Road":
        rules = self.rules._replace(forward=self.rules.backward, backward=self.rules.forward)
        return self._replace(rules=rules, nodes=self.nodes[::-1], points=self.points[::-1])


def read_graphml(path: Path, vehicle: Vehicle) -> MapContents:
    try:
        graph = nx.read_graphml(path, force_multigraph=True)
    except (nx.NetworkXError, SyntaxError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise MapError(f"The GraphML is damaged ({error}). Save it again with OSMnx.") from None
    return read_graph(graph, vehicle)


def read_graph(graph: nx.MultiDiGraph, vehicle: Vehicle) -> MapContents:
    """Read a graph, simplified or not and projected or not, without changing it."""
    lines = edge_lines(graph)
    node_id = _node_ids(graph)
    _check_tags_kept(graph, vehicle)
    roads = list(_roads(graph, lines, node_id, vehicle))
    is_marked = any(
        attribute_values(graph.graph.get(key)) == ("yes",) for key in ("simplified", "consolidated")
    )
    is_simplified = is_marked or any(len(road.nodes) > 2 for road in roads)
    ways = _as_ways(roads if is_simplified else list(_joined(roads)), lines)
    nodes = {node_id[node]: _node_rules(data, vehicle) for node, data in graph.nodes(data=True)}
    return MapContents(ways, nodes, [], _unread(graph, vehicle), has_osm_nodes=not is_simplified)


def edge_rules(
    data: Mapping[str, Any], *, two_way: bool, vehicle: Vehicle = CAR
) -> tuple[int, Direction] | None:
    """An edge's road class, and how cars may drive it. None if they may not."""
    return _merged_rules(
        _attributes(data), two_way, attribute_values(data.get("reversed")) == ("yes",), vehicle
    )


def _attributes(data: Mapping[str, Any]) -> _Attributes:
    return tuple((key, attribute_values(data[key])) for key in _rule_keys(tuple(data)))


def _check_tags_kept(graph: nx.MultiDiGraph, vehicle: Vehicle) -> None:
    """By default, OSMnx drops every tag that tells one vehicle from another."""
    needs = {"maxheight": vehicle.height_m, "maxweight": vehicle.weight_t, "psv|taxi": vehicle.kind == "taxi"}
    for pattern in filter(needs.get, needs):
        if not any(re.search(pattern, str(key)) for *_, data in graph.edges(data=True) for key in data):
            raise MapError(
                f"No edge of the graph has a {pattern.replace('|', ' or ')} tag, which this vehicle needs. "
                "Use an .osm.pbf, or add the tag to osmnx.settings.useful_tags_way."
            )


def _unread(graph: nx.MultiDiGraph, vehicle: Vehicle) -> Counter[str]:
    """A way counts once, however many edges it has."""
    distinct = {(*way_ids(data)[:1], _attributes(data)) for *_, data in graph.edges(data=True)}
    unread: Counter[str] = Counter()
    for attributes, count in Counter(each[-1] for each in distinct).items():
        tags = {key: values[0] for key, values in attributes if values}
        unread.update(dict.fromkeys(unread_in(tags, vehicle), count))
    return unread


def _node_ids(graph: nx.MultiDiGraph) -> dict[Hashable, int]:
    ids = {}
    for node in graph:
        ids[node] = as_id(node)
        if ids[node] is None:
            raise MapError(
                f"Node {node!r} is not a 64-bit whole number. Use networkx.convert_node_labels_to_integers."
            )
    return ids


def _node_rules(data: Mapping[str, Any], vehicle: Vehicle) -> NodeRules:
    """Direction tags refer to a way, and a graph does not say which."""
    keys = ("highway", "amenity", "railway", "bollard", "locked", *NODE_KEYS)
    tags = {key: values for key in keys if key in data and (values := attribute_values(data[key]))}
    if "traffic_signals" in tags.get("highway", ()):
        tags["highway"] = ("traffic_signals",)
    return node_rules({key: values[0] for key, values in tags.items()}, vehicle) if tags else NodeRules()


def _roads(
    graph: nx.MultiDiGraph, lines: Lines, node_id: Mapping[Hashable, int], vehicle: Vehicle
) -> Iterator[_Road]:
    edges, first = list(graph.edges(data=True)), lines.first.tolist()
    ways = [(way_ids(data) or [0])[0] for *_, data in edges]
    for edge, twin in _opposite_pairs(edges, ways, lines):
        forward = edge_rules(edges[edge][2], two_way=twin is not None, vehicle=vehicle)
        backward = None if twin is None else edge_rules(edges[twin][2], two_way=True, vehicle=vehicle)
        if either := forward or backward:
            u, v, data = edges[edge]
            rules = WayRules(either[0], forward and forward[1], backward and backward[1])
            name = (attribute_values(data.get("name")) or attribute_values(data.get("ref")) or ("",))[0]
            points = list(range(first[edge], first[edge + 1]))
            nodes = [node_id[u], *[UNKNOWN_NODE] * (len(points) - 2), node_id[v]]
            yield _Road(ways[edge], name, rules, nodes, points)


def _opposite_pairs(edges: list[Any], ways: list[int], lines: Lines) -> Iterator[tuple[int, int | None]]:
    """Pair each edge with one of the same way that has the same line backwards, or else with None."""
    places = np.column_stack([lines.lat, lines.lon])
    waiting: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for edge, (u, v, _) in enumerate(edges):
        bends = places[lines.first[edge] + 1 : lines.first[edge + 1] - 1]
        if opposites := waiting.get((v, u, ways[edge], bends[::-1].tobytes())):
            yield opposites.pop(), edge
        else:
            waiting[u, v, ways[edge], bends.tobytes()].append(edge)
    yield from ((edge, None) for unpaired in waiting.values() for edge in unpaired)


@functools.lru_cache(maxsize=1 << 10)
def _rule_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if WAY_KEY.fullmatch(str(key)) and not key.startswith("oneway")]


@functools.lru_cache(maxsize=1 << 14)
def _merged_rules(
    attributes: _Attributes, two_way: bool, against_way: bool, vehicle: Vehicle
) -> tuple[int, Direction] | None:
    """An edge may be several ways merged: a car must get through them all."""
    lists = {"highway": ("unclassified",)} | {key: values for key, values in attributes if values}
    tags = {key: ";".join(values) for key, values in lists.items()}
    tags["oneway"] = "no" if two_way else "-1" if against_way else "yes"
    classes, directions = [], []
    for part in range(max(map(len, lists.values()))):
        own = {key: values[part % len(values)] for key, values in lists.items() if "maxspeed" not in key}
        rules = way_rules(tags | own, vehicle)
        direction = rules and (rules.backward if against_way else rules.forward)
        if not (rules and direction):
            return None
        classes.append(rules.road_class)
        directions.append(direction)
    speeds_kph, flags, lanes, closed = zip(*directions, strict=True)
    speed_kph, closed = sum(speeds_kph) / len(speeds_kph), tuple(dict.fromkeys(sum(closed, ())))
    return min(classes), Direction(speed_kph, np.bitwise_or.reduce(flags), min(lanes), closed)


def _joined(roads: list[_Road]) -> Iterator[_Road]:
    """Put back together the ways that an unsimplified graph holds one segment at a time."""
    touching = defaultdict(list)
    for index, road in enumerate(roads):
        for node in road.nodes:
            touching[node].append(index)
    unused = set(range(len(roads)))

    def extended(road: _Road) -> _Road:
        while len(pair := touching[road.nodes[-1]]) == 2 and (left := unused.intersection(pair)):
            (index,) = left
            onward = roads[index] if roads[index].nodes[0] == road.nodes[-1] else roads[index].flipped()
            if (onward.way_id, onward.name, onward.rules) != (road.way_id, road.name, road.rules):
                break
            unused.remove(index)
            road.nodes.append(onward.nodes[1])
            road.points.append(onward.points[1])
        return road

    for index in range(len(roads)):
        if index in unused:
            unused.remove(index)
            yield extended(extended(roads[index].flipped()).flipped())


def _as_ways(roads: list[_Road], lines: Lines) -> Ways:
    rules: dict[WayRules, int] = {}
    names = {"": 0}
    points = np.array([point for road in roads for point in road.points], np.int64)
    return Ways(
        osm_id=np.array([road.way_id for road in roads], np.int64),
        rule=np.array([rules.setdefault(road.rules, len(rules)) for road in roads], np.int64),
        name=np.array([names.setdefault(road.name, len(names)) for road in roads], np.int64),
        first=np.cumsum([0, *(len(road.points) for road in roads)]),
        node_id=np.array([node for road in roads for node in road.nodes], np.int64),
        lat=lines.lat[points],
        lon=lines.lon[points],
        rules=list(rules),
        names=list(names),
    )
