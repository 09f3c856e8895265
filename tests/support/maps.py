"""Test maps drawn as text, written as OSM XML and read by the real reader.

Each letter or digit of a drawing is a node whose OSM id is its character code. Lines between them are only
for the eye: `ways` says what is joined. Ways get the ids 1, 2, 3... in order. As in any map, a node is a
junction only if it ends a way, is shared, or is a barrier.
"""

import math
import tempfile
import textwrap
from itertools import groupby, pairwise
from pathlib import Path
from xml.etree import ElementTree

from roadclock.data.geometry import DEGREE_M
from roadclock.data.roads.read import read_roads

NORTH_WEST = (41.16, -8.62)  # in Porto, so the zone is Europe/Lisbon


def ascii_map(art, ways, *, reading=None, **options):
    """The RoadNetwork of a drawing. `reading` is for `read_roads`; see `ascii_osm` for the options."""
    return _through_file(ascii_osm(art, ways, **options), lambda path: read_roads(path, **reading or {}))


def osmnx_graph(art, ways, *, simplify=True, **options):
    """The graph that OSMnx makes of a drawing."""
    import osmnx

    xml = ascii_osm(art, ways, **options)
    return _through_file(xml, lambda path: osmnx.graph_from_xml(path, simplify=simplify, retain_all=True))


def ascii_osm(art, ways, *, banned=(), only=(), node_tags=None, metres_per_char=50.0, origin=NORTH_WEST):
    """OSM XML for a drawing, whose columns and rows are both `metres_per_char` apart.

    `ways` is a list such as ["ABC", "BD"], or a dict of those to tags. A way is a two-way residential street
    (30 km/h) unless its tags say otherwise, and a tag set to None is left out. `banned` and `only` list turns
    such as "ABD", or "ABCD" via a way; as dicts, they give each relation further tags.
    """
    ways = _with_tags(ways)
    root = ElementTree.Element("osm", version="0.6")
    for letter, (lat, lon) in sorted(_places(art, metres_per_char, origin).items()):
        _add(root, "node", ord(letter), (node_tags or {}).get(letter, {}), lat=f"{lat:.7f}", lon=f"{lon:.7f}")
    for number, (nodes, tags) in enumerate(ways.items(), 1):
        way = _add(root, "way", number, {"highway": "residential"} | tags)
        for letter in nodes:
            ElementTree.SubElement(way, "nd", ref=str(ord(letter)))
    turns = [(turn, _ban_value(turn), tags) for turn, tags in _with_tags(banned).items()]
    turns += [(turn, "only_straight_on", tags) for turn, tags in _with_tags(only).items()]
    for number, (turn, value, tags) in enumerate(turns, 1):
        relation = _add(root, "relation", number, {"type": "restriction", "restriction": value} | tags)
        for kind, ref, role in _members(turn, list(ways)):
            ElementTree.SubElement(relation, "member", type=kind, ref=str(ref), role=role)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def point(roads, letter):
    """The (lat, lon) of a letter, whether a junction or a bend."""
    index = roads.shapes.osm_id.tolist().index(ord(letter))
    return float(roads.shapes.lat[index]), float(roads.shapes.lon[index])


def letters(node_ids):
    return "".join(chr(node) for node in node_ids)


def edge_names(roads):
    """Each edge spelled by all of its nodes, such as "ABC"."""
    return [letters(roads.shapes.osm_id[start:end]) for start, end in pairwise(roads.shapes.first)]


def edge(roads, name):
    """The number of the edge with these nodes."""
    return edge_names(roads).index(name)


def _through_file(xml, read):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "map.osm")
        path.write_text(xml, encoding="utf-8")
        return read(path)


def _places(art, metres_per_char, origin):
    north, west = origin
    step = metres_per_char / DEGREE_M
    return {
        letter: (north - row * step, west + column * step / math.cos(math.radians(north)))
        for row, line in enumerate(textwrap.dedent(art).strip("\n").splitlines())
        for column, letter in enumerate(line)
        if letter.isalnum()
    }


def _with_tags(names):
    return names if isinstance(names, dict) else {name: {} for name in names}


def _add(root, kind, osm_id, tags, **attributes):
    element = ElementTree.SubElement(root, kind, id=str(osm_id), **attributes)
    for key, value in tags.items():
        if value is not None:
            ElementTree.SubElement(element, "tag", k=key, v=str(value))
    return element


def _ban_value(turn):
    return "no_u_turn" if turn[0] == turn[-1] else "no_straight_on"


def _members(turn, ways):
    def way_of(step):
        return next(n for n, nodes in enumerate(ways, 1) if step in nodes or step[::-1] in nodes)

    steps = [way_of(a + b) for a, b in pairwise(turn)]
    if len(steps) == 2:
        via = [("node", ord(turn[1]), "via")]
    else:
        via = [("way", way, "via") for way, _ in groupby(steps[1:-1])]
    return [("way", steps[0], "from"), *via, ("way", steps[-1], "to")]
