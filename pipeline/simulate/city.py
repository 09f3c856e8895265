"""An invented city, as OpenStreetMap XML.

A river, a ring road, a boulevard and avenues cut the land into districts, and each district gets a street
grid of its own. All is drawn in metres east and north of the centre, then split wherever two lines cross.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations, product
from typing import Any, NamedTuple
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import shapely
from shapely import LineString, Polygon

from ...data.geometry import plane_at, to_degrees

CENTRE = (48.0, 3.0)  # lat, lon: open country, so the time zone is Europe/Paris

_BOULEVARD_M, _RING_M, _AVENUE_END_M = 750.0, 2150.0, 2750.0
_AVENUES = {"Northgate": 90, "Orchard": 38, "Quarry": 143, "Southgate": 270, "Harbour": 322, "Abbey": 222}
_NAME_STARTS = (
    "Alder", "Ash", "Barley", "Birch", "Bram", "Clover", "Elm", "Fern", "Fox", "Hazel", "Heron", "Holly",
    "Lark", "Linden", "Maple", "Mill", "Oak", "Otter", "Reed", "Rowan", "Stone", "Thorn", "Willow", "Wren",
)  # fmt: skip
_NAME_ENDS = ("", "bank", "brook", "combe", "croft", "field", "ford", "hill", "mead", "well", "wick", "wood")
_BANNED_LEFTS = 12

Tags = dict[str, str]
Node = tuple[float, ...]


class City(NamedTuple):
    osm: str
    river: np.ndarray  # its outline, as rows of (lat, lon)


class _Road(NamedTuple):
    line: LineString
    tags: Tags


def generate_city(*, seed: int = 0) -> City:
    """A city of about 1,500 junctions around CENTRE. The same seed gives the same city."""
    random = np.random.default_rng(seed)
    east = np.linspace(-3300, 3300, 111)
    north = -230 + 170 * np.sin(east / 620 + random.uniform(0.5, 1.1)) + 0.06 * east
    stream = LineString(np.column_stack([east, north]))
    river = stream.buffer(55, cap_style="flat")

    main = list(_main_roads(stream, random))
    names = iter(random.permutation([start + end for start, end in product(_NAME_STARTS, _NAME_ENDS)] * 4))
    streets = [
        road for district in _districts(main, stream, random) for road in _grid(district, names, random)
    ]
    ways = _split_at_crossings(main + streets, river, random)
    return City(_to_xml(ways, random), _lat_lon(shapely.get_coordinates(river.exterior)))


def _lat_lon(metres: Any) -> np.ndarray:
    """Rows of (east, north) from the centre, as rows of (lat, lon)."""
    return np.column_stack(to_degrees(plane_at(*CENTRE), *np.transpose(metres)))


def _loop(radius_m: float, wobble: float, lobes: range, random: np.random.Generator) -> LineString:
    angle = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    radius = radius_m * (1 + sum(wobble / k * np.sin(k * angle + random.uniform(0, 7)) for k in lobes))
    return Polygon(np.column_stack([1.08 * radius * np.cos(angle), 0.94 * radius * np.sin(angle)])).exterior


def _main_roads(stream: LineString, random: np.random.Generator) -> Iterator[_Road]:
    def road(line: Any, highway: str, name: str, limit_kph: int) -> _Road:
        return _Road(LineString(line), {"highway": highway, "name": name, "maxspeed": str(limit_kph)})

    ring = _loop(_RING_M, 0.08, range(2, 5), random)
    yield road(ring, "trunk", "Ring Road", 70)
    yield road(_loop(_BOULEVARD_M, 0.12, range(2, 6), random), "secondary", "Rampart Boulevard", 50)
    for name, degrees in _AVENUES.items():
        radius = np.linspace(0 if degrees % 90 == 0 else 0.75 * _BOULEVARD_M, _AVENUE_END_M, 40)
        angle = np.radians(degrees) + 0.07 * np.sin(radius / 650 + random.uniform(0, 7))
        line = LineString(np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]))
        yield road(line, "primary", f"{name} Avenue", 50)
    for name, side_m in (("North Quay", 95), ("South Quay", -95)):
        yield road(stream.offset_curve(side_m).intersection(Polygon(ring).buffer(1)), "tertiary", name, 40)


def _districts(main: list[_Road], stream: LineString, random: np.random.Generator) -> list[Polygon]:
    """The built-up land between main roads. No street meets the ring road."""
    town = Polygon(_loop(1.17 * _RING_M, 0.2, range(3, 9), random))
    land = town - main[0].line.buffer(70) - stream.buffer(95)
    borders = shapely.union_all([road.line for road in main[1:]]).buffer(0.01)
    return [part for part in shapely.get_parts(land - borders) if part.area > 40_000]


def _grid(district: Polygon, names: Iterator[str], random: np.random.Generator) -> Iterator[_Road]:
    """Gently bent streets across a district. Near the centre, blocks are small and streets one-way."""
    middle = complex(*district.centroid.coords[0])
    central, block_m = abs(middle) < _BOULEVARD_M, 88 + abs(middle) / 45
    turn = np.exp(1j * (np.angle(middle) + random.normal(0, 0.25)))
    along, area = np.linspace(-1800, 1800, 61), district.buffer(2)
    for direction, spacing_m, kind in ((turn, block_m, "Street"), (turn * 1j, 1.3 * block_m, "Lane")):
        bend = 28 * np.sin(along / 300 + random.uniform(0, 7))
        for i, across in enumerate(np.cumsum(random.uniform(0.7, 1.3, 44) * spacing_m) - 22 * spacing_m):
            points = middle + direction * (along + 1j * (across + bend + random.normal(0, 0.025) * along))
            line = LineString(np.column_stack([points.real, points.imag])[:: 1 if i % 2 else -1]) & area
            if line.length < 60:
                continue
            tags = {"highway": "residential", "name": f"{next(names)} {kind}", "maxspeed": "30"}
            if central:
                tags["oneway"] = "yes"
            elif i % 5 == 0 and line.length > 600:
                tags |= {"highway": "tertiary", "name": f"{next(names)} Road", "maxspeed": "40"}
            yield from (_Road(part, tags) for part in shapely.get_parts(line))


def _split_at_crossings(roads: list[_Road], river: Polygon, random: np.random.Generator) -> list[_Road]:
    """One way for each block of each road, less the overshoots, some residential blocks, and any islands."""
    lines = [road.line for road in roads]
    blocks = shapely.get_parts(shapely.union_all(lines, grid_size=0.01))
    middles = shapely.line_interpolate_point(blocks, 0.5, normalized=True)
    graph = nx.MultiGraph()
    for block, owner in zip(blocks, shapely.STRtree(lines).nearest(middles), strict=True):
        line, tags = roads[owner]
        if tags["highway"] == "residential" and "oneway" not in tags and random.random() < 0.13:
            continue
        start, end = (line.project(shapely.Point(block.coords[i])) for i in (0, -1))
        tags = tags | {"bridge": "yes"} if block.intersects(river) else tags
        way = _Road(block if start < end else block.reverse(), tags)
        graph.add_edge(block.coords[0], block.coords[-1], way=way)

    mainland = max(nx.connected_components(graph), key=len)
    return [
        way
        for a, b, way in graph.edges(data="way")
        if a in mainland and (min(graph.degree[a], graph.degree[b]) > 1 or _is_dead_end_street(way))
    ]


def _is_dead_end_street(way: _Road) -> bool:
    return way.line.length > 45 and "oneway" not in way.tags


def _to_xml(ways: list[_Road], random: np.random.Generator) -> str:
    node_ids: dict[Node, int] = {}
    arms: dict[Node, list[int]] = defaultdict(list)
    for number, way in enumerate(ways):
        for node in way.line.coords:
            node_ids.setdefault(node, len(node_ids) + 1)
        for end in (0, -1):
            arms[way.line.coords[end]].append(number)
    signals = [node for node, numbers in arms.items() if _has_signals([ways[n].tags for n in numbers])]

    root = ElementTree.Element("osm", version="0.6", generator="roadclock (an invented city)")
    for (node, osm_id), (lat, lon) in zip(node_ids.items(), _lat_lon(list(node_ids)), strict=True):
        element = ElementTree.SubElement(root, "node", id=str(osm_id), lat=f"{lat:.7f}", lon=f"{lon:.7f}")
        _add_tags(element, {"highway": "traffic_signals"} if node in signals else {})
    for number, way in enumerate(ways):
        element = ElementTree.SubElement(root, "way", id=str(number + 1))
        for node in way.line.coords:
            ElementTree.SubElement(element, "nd", ref=str(node_ids[node]))
        _add_tags(element, way.tags)
    lefts = [(node, *turn) for node in signals for turn in _left_turns_off_avenues(node, arms[node], ways)]
    for number, choice in enumerate(random.permutation(len(lefts))[:_BANNED_LEFTS]):
        node, source, target = lefts[choice]
        element = ElementTree.SubElement(root, "relation", id=str(number + 1))
        for kind, ref, role in (
            ("way", source + 1, "from"),
            ("node", node_ids[node], "via"),
            ("way", target + 1, "to"),
        ):
            ElementTree.SubElement(element, "member", type=kind, ref=str(ref), role=role)
        _add_tags(element, {"type": "restriction", "restriction": "no_left_turn"})
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _add_tags(element: ElementTree.Element, tags: Tags) -> None:
    for key, value in tags.items():
        ElementTree.SubElement(element, "tag", k=key, v=value)


def _has_signals(arms: list[Tags]) -> bool:
    """Lights stand where a main road crosses an avenue or the boulevard. The ring road flows freely."""
    classes = {tags["highway"] for tags in arms}
    main_names = {tags["name"] for tags in arms if tags["highway"] != "residential"}
    return (
        len(arms) > 2
        and len(main_names) > 1
        and bool(classes & {"primary", "secondary"})
        and "trunk" not in classes
    )


def _left_turns_off_avenues(node: Node, arms: list[int], ways: list[_Road]) -> Iterator[tuple[int, int]]:
    def outwards(number: int) -> complex:
        points = ways[number].line.coords
        return complex(*points[1 if points[0] == node else -2]) - complex(*node)

    for source, target in permutations(arms, 2):
        off_avenue = (ways[source].tags["highway"], ways[target].tags["highway"]) == ("primary", "tertiary")
        if off_avenue and np.angle(outwards(target) / -outwards(source)) > 0.7:
            yield source, target
