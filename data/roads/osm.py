"""Reading OSM files.

Handing each object from osmium to Python costs more than all the rest together. So osmium filters the file
and locates the nodes in C++, and writes what is left as OPL, a line of text for each object, which is then
parsed in bulk. OPL escapes spaces, commas and equals signs as `%hex%`, so splitting at them is safe.
"""

import ctypes
import functools
import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import osmium
from osmium.filter import KeyFilter, TagFilter
from osmium.index import create_map
from osmium.io import File, Reader
from osmium.osm import NODE, RELATION, WAY, Node

from ..errors import MapError
from ..network import RoadNetwork
from .build import build_network
from .screening import MapFile
from .tags import (
    FERRY_ROUTES,
    HIGHWAYS,
    VEHICLES,
    WAY_KEY,
    NodeRules,
    WayRules,
    node_rules,
    restriction_kind,
    way_rules,
)
from .ways import Restriction, Ways

_OPL = "opl,add_metadata=false,locations_on_ways=true"
_ESCAPE = re.compile(r"%([0-9a-f]+)%")
_RULE_TAG = re.compile(rf",((?:{WAY_KEY.pattern})=[^,]*)")
_NAME, _REF = re.compile(r",name=([^,]+)"), re.compile(r",ref=([^,]+)")
_POINTS_TO_ROWS = bytes.maketrans(b"xy,", b"  \n")
_POINT = np.dtype([("id", np.int64), ("lon", np.float64), ("lat", np.float64)])


def read_osm(file: MapFile) -> RoadNetwork:
    """Read a PBF or XML file. Its objects may come in any order."""
    source = File(str(file.path.absolute()), file.kind)
    with tempfile.TemporaryDirectory(prefix="roadclock-") as folder:
        selection = Path(folder, "roads.opl")
        try:
            _select_roads(source, selection, file.located_ways)
            ways = _locate_new_nodes(_parse_ways(_lines(selection, "w", file.deleted)), source)
            nodes = dict(_parse_nodes(_lines(selection, "n", file.deleted)))
            restrictions = list(_parse_restrictions(_lines(selection, "r", file.deleted)))
        except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
            raise MapError(
                f"The file is cut off, damaged or not OSM data ({error}). Fetch it again."
            ) from None
    return build_network(ways, nodes, restrictions)


def _select_roads(source: File, selection: Path, located_ways: bool) -> None:
    locations = osmium.NodeLocationsForWays(create_map("flex_mem"))
    locations.ignore_errors()
    roads = [("highway", name) for name in HIGHWAYS] + [("route", name) for name in FERRY_ROUTES]
    turns = [("type", "restriction"), *(("type", f"restriction:{vehicle}") for vehicle in VEHICLES)]
    with _opl_writer(selection) as writer:
        with Reader(source, NODE) as reader:
            osmium.apply(reader, locations, KeyFilter("barrier", "highway"), writer)
        with Reader(source, WAY | RELATION) as reader:
            features = [reader.header().get(f"pbf_optional_feature_{number}") for number in range(4)]
            locations.apply_nodes_to_ways = not (located_ways or "LocationsOnWays" in features)
            wanted = TagFilter(*roads).enable_for(WAY), TagFilter(*turns).enable_for(RELATION)
            osmium.apply(reader, *wanted, locations, writer)


@contextmanager
def _opl_writer(path: Path) -> Iterator[osmium.SimpleWriter]:
    writer = osmium.SimpleWriter(File(str(path), _OPL))
    try:
        with writer:
            yield writer
    except BaseException:
        # The destructor of a writer that has failed aborts the process, so it must never run.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(writer))
        raise


def _lines(selection: Path, letter: str, deleted: frozenset[str]) -> Iterator[tuple[int, str, str]]:
    """The id, the tags (each after a comma) and the remaining field of each object of one type."""
    with selection.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            if line[0] == letter:
                osm_id, tags, rest = line.split(" ", 2)
                if osm_id not in deleted:
                    yield int(osm_id[1:]), "," + tags[1:], rest[1:-1]


def _parse_ways(lines: Iterator[tuple[int, str, str]]) -> Ways:
    rules: dict[WayRules, int] = {}
    names = {"": 0}

    @functools.cache
    def rule_of(pairs: tuple[str, ...]) -> int | None:
        found = way_rules(_parse_tags(",".join(pairs)))
        return found and rules.setdefault(found, len(rules))

    rows: dict[int, tuple[int, int, int, int]] = {}  # by id, as joined extracts repeat their common ways
    points: dict[int, str] = {}
    for osm_id, tags, nodes in lines:
        rule = rule_of(tuple(_RULE_TAG.findall(tags)))
        if rule is not None and nodes:
            label = _NAME.search(tags) or _REF.search(tags)
            name = names.setdefault(_unescape(label[1]) if label else "", len(names))
            rows[osm_id], points[osm_id] = (osm_id, rule, name, nodes.count(",") + 1), nodes
    osm_ids, rule, name, counts = np.array(list(rows.values()), np.int64).reshape(-1, 4).T
    table = _parse_points(",".join(points.values()))
    first = np.concatenate([[0], np.cumsum(counts)])
    return Ways(osm_ids, rule, name, first, table["id"], table["lat"], table["lon"], list(rules), list(names))


def _parse_points(text: str) -> np.ndarray:
    """Read `n1x-8.6y41.1,n2xy`, in which node 2 has no location."""
    if not text:
        return np.empty(0, _POINT)
    rows = text.encode().translate(_POINTS_TO_ROWS, delete=b"n").replace(b"  ", b" nan nan")
    return np.loadtxt(io.BytesIO(rows), dtype=_POINT, ndmin=1)


def _locate_new_nodes(ways: Ways, source: File) -> Ways:
    """Editors give negative ids to the nodes that they create, and osmium's index leaves those out."""
    new = np.flatnonzero((ways.node_id < 0) & np.isnan(ways.lat))
    if len(new):
        nodes = osmium.FileProcessor(source, NODE)
        places = {n.id: (n.lat, n.lon) for n in nodes if isinstance(n, Node) and n.id < 0}
        found = [places.get(node, (np.nan, np.nan)) for node in ways.node_id[new].tolist()]
        ways.lat[new], ways.lon[new] = np.array(found).T
    return ways


def _parse_nodes(lines: Iterator[tuple[int, str, str]]) -> Iterator[tuple[int, NodeRules]]:
    for osm_id, tags, _ in lines:
        if ",barrier=" in tags or ",highway=traffic_signals" in tags:
            yield osm_id, node_rules(_parse_tags(tags))


def _parse_restrictions(lines: Iterator[tuple[int, str, str]]) -> Iterator[Restriction]:
    for _, tags, members in lines:
        kind = restriction_kind(_parse_tags(tags))
        from_ways, via_nodes, via_ways, to_ways = (
            [int(ref) for ref in re.findall(rf"{letter}(-?\d+)@{role}(?:,|$)", members)]
            for letter, role in (("w", "from"), ("n", "via"), ("w", "via"), ("w", "to"))
        )
        if kind and len(via_nodes) + bool(via_ways) == 1:
            yield Restriction(kind, from_ways, via_nodes[0] if via_nodes else None, via_ways, to_ways)


def _parse_tags(text: str) -> dict[str, str]:
    return {key: _unescape(value) for key, _, value in (pair.partition("=") for pair in text.split(","))}


@functools.lru_cache(maxsize=1 << 14)
def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)
