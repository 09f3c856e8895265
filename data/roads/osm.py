"""Reading OSM files.

Handing each object from osmium to Python costs more than all the rest together. So osmium filters the file
and locates the nodes in C++, and writes what is left as OPL, a line of text for each object, which is then
parsed in bulk. OPL escapes spaces, commas and equals signs as `%hex%`, so splitting at them is safe.
"""

import ctypes
import functools
import io
import re
from collections import Counter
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
from ..files import scratch_folder
from ..vehicle import CAR, MODES, Vehicle
from .screening import MapFile
from .tags import (
    FERRY_ROUTES,
    HIGHWAYS,
    NODE_KEYS,
    WAY_KEY,
    NodeRules,
    WayRules,
    node_rules,
    restriction_kinds,
    unread_in,
    way_rules,
)
from .ways import NO_ROADS, MapContents, Restriction, Ways

_Lines = Iterator[tuple[int, str, str]]

_OPL = "opl,add_metadata=false,locations_on_ways=true"
_ESCAPE = re.compile(r"%([0-9a-f]+)%")
_RULE_TAG = re.compile(rf",((?:{WAY_KEY.pattern})=[^,]*)")
_OBSTACLE_OR_SIGNAL = re.compile(rf",(?:{'|'.join(NODE_KEYS)})=|,highway=traffic_signals")
_NAME, _REF = re.compile(r",name=([^,]+)"), re.compile(r",ref=([^,]+)")
_POINTS_TO_ROWS = bytes.maketrans(b"xy,", b"  \n")
_POINT = np.dtype([("id", np.int64), ("lon", np.float64), ("lat", np.float64)])


def read_osm(file: MapFile, vehicle: Vehicle = CAR) -> MapContents:
    """Read a PBF or XML file. Its objects may come in any order."""
    source, unread = File(str(file.path.absolute()), file.kind), Counter[str]()
    with scratch_folder() as folder:
        selection = folder / "roads.opl"
        try:
            _select_roads(source, selection, file.located_ways)
            ways = _locate_new_nodes(
                _parse_ways(_lines(selection, "w", file.deleted), vehicle, unread), source
            )
            nodes = dict(_parse_nodes(_lines(selection, "n", file.deleted), ways, vehicle, unread))
            restrictions = list(_parse_restrictions(_lines(selection, "r", file.deleted), vehicle, unread))
        except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
            raise MapError(
                f"The file is cut off, damaged or not OSM data ({error}). Fetch it again."
            ) from None
    if np.isnan(ways.lat).all():
        raise MapError(NO_ROADS)
    return MapContents(ways, nodes, restrictions, unread)


def _select_roads(source: File, selection: Path, located_ways: bool) -> None:
    locations = osmium.NodeLocationsForWays(create_map("flex_mem"))
    locations.ignore_errors()
    roads = [("highway", name) for name in HIGHWAYS] + [("route", name) for name in FERRY_ROUTES]
    turns = [("type", "restriction"), *(("type", f"restriction:{mode}") for mode in MODES)]
    with _opl_writer(selection) as writer:
        with Reader(source, NODE) as reader:
            osmium.apply(reader, locations, KeyFilter("highway", *NODE_KEYS), writer)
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


def _lines(selection: Path, letter: str, deleted: frozenset[str]) -> _Lines:
    """The id, the tags (each after a comma) and the remaining field of each object of one type."""
    with selection.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            if line[0] == letter:
                osm_id, tags, rest = line.split(" ", 2)
                if osm_id not in deleted:
                    yield int(osm_id[1:]), "," + tags[1:], rest[1:-1]


def _parse_ways(lines: _Lines, vehicle: Vehicle, unread: Counter[str]) -> Ways:
    rules: dict[WayRules, int] = {}
    names = {"": 0}

    @functools.cache
    def rule_of(pairs: tuple[str, ...]) -> tuple[int | None, list[str]]:
        tags = _parse_tags(",".join(pairs))
        found = way_rules(tags, vehicle)
        faults = [kind for kind in unread_in(tags, vehicle) if found or kind == "conditions"]
        return found and rules.setdefault(found, len(rules)), faults

    rows: dict[int, tuple[int, int, int, int]] = {}  # by id, as joined extracts repeat their common ways
    points: dict[int, str] = {}
    for osm_id, tags, nodes in lines:
        rule, faults = rule_of(tuple(_RULE_TAG.findall(tags)))
        if faults and osm_id not in rows:
            unread.update(faults)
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


def _parse_nodes(
    lines: _Lines, ways: Ways, vehicle: Vehicle, unread: Counter[str]
) -> Iterator[tuple[int, NodeRules]]:
    """Those on the ways that may be an obstacle or a signal."""
    marked = {osm_id: tags for osm_id, tags, _ in lines if _OBSTACLE_OR_SIGNAL.search(tags)}
    ids = np.array(list(marked), np.int64)

    @functools.cache
    def read(text: str) -> tuple[NodeRules, list[str]]:
        tags = _parse_tags(text)
        return node_rules(tags, vehicle), unread_in(tags, vehicle)

    for osm_id in ids[np.isin(ids, ways.node_id)].tolist():
        rules, faults = read(marked[osm_id])
        unread.update(faults)
        yield osm_id, rules


def _parse_restrictions(lines: _Lines, vehicle: Vehicle, unread: Counter[str]) -> Iterator[Restriction]:
    for _, text, members in lines:
        tags = _parse_tags(text)
        unread.update(unread_in(tags, vehicle))
        from_ways, via_nodes, via_ways, to_ways = (
            [int(ref) for ref in re.findall(rf"{letter}(-?\d+)@{role}(?:,|$)", members)]
            for letter, role in (("w", "from"), ("n", "via"), ("w", "via"), ("w", "to"))
        )
        if len(via_nodes) + bool(via_ways) == 1:
            via_node = via_nodes[0] if via_nodes else None
            for kind, when in restriction_kinds(tags, vehicle).items():
                yield Restriction(kind, from_ways, via_node, via_ways, to_ways, when)


def _parse_tags(text: str) -> dict[str, str]:
    return {key: _unescape(value) for key, _, value in (pair.partition("=") for pair in text.split(","))}


@functools.lru_cache(maxsize=1 << 14)
def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text)
