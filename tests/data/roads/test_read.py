import bz2
import gzip
import lzma
import random
import re
from xml.etree import ElementTree

import numpy as np
import osmium
import pytest
from support.maps import ascii_map, ascii_osm, edge_names

from roadclock.data.errors import LimitError, MapError
from roadclock.data.roads import screening
from roadclock.data.roads.read import read_roads

ART = """
    A---B---C
        D   E
"""
NAME = 'Rua São João, nº 1 = 100% "<b>" 路 🚕,name=x %20%'
WAYS = {"AB": {"name": NAME}, "BC": {"ref": "N 12"}, "BDEC": {"oneway": "yes"}}
XML = ascii_osm(ART, WAYS, banned=["ABD"], node_tags={"E": {"barrier": "block"}})


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="map.osm"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_roads(tmp_path / name)

    return read_content


@pytest.fixture
def pbf(tmp_path):
    (tmp_path / "source.osm").write_text(XML, encoding="utf-8")
    with osmium.SimpleWriter(tmp_path / "source.osm.pbf") as writer:
        osmium.apply(tmp_path / "source.osm", writer)
    return (tmp_path / "source.osm.pbf").read_bytes()


def assert_same(roads, expected):
    for part in ("junctions", "shapes", "bans"):
        np.testing.assert_equal(tuple(getattr(roads, part)), tuple(getattr(expected, part)))
    assert roads.edge_table().astype(str).equals(expected.edge_table().astype(str))


def test_names_survive_and_a_ref_stands_in(read):
    assert read(XML).names == ["", NAME, "N 12"]


def test_a_network_is_returned_as_it_is():
    roads = ascii_map(ART, WAYS)
    assert read_roads(roads) is roads


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, bytes])
def test_the_content_tells_the_kind_whatever_the_name(read, pbf, pack):
    assert_same(read(pack(XML.encode()), "export"), read(XML))
    assert_same(read(pack(pbf), "map.osm.gz"), read(XML))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_ends(read, encoding):
    assert_same(read(XML.replace("\n", "\r\n").encode(encoding)), read(XML))


@pytest.mark.parametrize("seed", range(3))
def test_objects_in_any_order_and_repeated(read, seed):
    root = ElementTree.fromstring(XML)
    root[:] = random.Random(seed).sample([*root, *root], 2 * len(root))
    assert_same(read(ElementTree.tostring(root)), read(XML))


def test_negative_ids_from_an_editor(read):
    roads = read(re.sub(r'(id|ref)="(66|68|3)"', r'\1="-\2"', XML))
    assert sorted(roads.junctions.osm_id) == [-66, 65, 67, 69]
    assert sorted(roads.edges.length_m) == sorted(read(XML).edges.length_m)
    assert len(roads.bans.edges) == 2


def test_what_an_editor_deleted_is_gone(read):
    roads = read(re.sub(r'<(way id="2"|relation)', r'<\1 action="delete"', XML))
    assert set(edge_names(roads)) == {"AB", "BA", "BDE", "EC"}
    assert not len(roads.bans.edges)


def test_ways_that_carry_their_own_locations(read, tmp_path):
    root = ElementTree.fromstring(ascii_osm(ART, WAYS))
    expected = read(ElementTree.tostring(root))
    for node in root.findall("node"):
        for reference in root.findall(f"way/nd[@ref='{node.get('id')}']"):
            reference.attrib |= {"lat": node.get("lat"), "lon": node.get("lon")}
        root.remove(node)
    assert_same(read(ElementTree.tostring(root)), expected)
    with osmium.SimpleWriter(
        osmium.io.File(str(tmp_path / "map.pbf"), "pbf,locations_on_ways=true")
    ) as writer:
        osmium.apply(tmp_path / "map.osm", writer)
    assert_same(read_roads(tmp_path / "map.pbf"), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        ("trip_id,lat,lon\n1,2,3\n", "not a map"),
        ("<gpx><trk/></gpx>", "not a map"),
        ('{"elements": []}', "not a map"),
        ('<?xml version="1.0" encoding="nonsense"?><osm/>', "not a map"),
        (b"PK\x03\x04", "zip archive"),
        (XML[:-30], "cut off"),
        (XML.replace('lat="41.16', 'lat="north'), "damaged"),
        (gzip.compress(XML.encode())[:-30], "cut off"),
        (bz2.compress(XML.encode())[:-30], "cut off"),
        (ascii_osm(ART, {"AB": {"highway": "footway"}}), "no roads"),
        (ascii_osm(ART, ["xy"]), "no roads"),
        (XML.replace("</osm>", "<remark>runtime error: Query timed out</remark></osm>"), "timed out"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_bad_file_is_named_with_its_fault(read, content, message):
    with pytest.raises(MapError, match=rf"map\.osm: .*{message}"):
        read(content)


def test_a_pbf_cut_anywhere_before_its_relations_is_refused(read, pbf):
    for size in range(1, pbf.rindex(b"OSMData") - 6, 7):
        with pytest.raises(MapError):
            read(pbf[:size])


@pytest.mark.parametrize("broken", [b"bloc\xf0", b"b\xf7\xbf\xbf\xbf"])
def test_a_pbf_whose_text_is_not_unicode(read, tmp_path, broken):
    read(XML)
    with osmium.SimpleWriter(osmium.io.File(str(tmp_path / "map.pbf"), "pbf,pbf_compression=none")) as writer:
        osmium.apply(tmp_path / "map.osm", writer)
    with pytest.raises(MapError, match="damaged"):
        read((tmp_path / "map.pbf").read_bytes().replace(b"block", broken))


def test_a_node_off_the_globe_does_not_abort_the_process(read):
    for _ in range(50):  # whether osmium's writer notices before it is closed depends on its threads
        with pytest.raises(MapError, match="invalid location"):
            read(XML.replace('lat="41.16', 'lat="141.16'))


def test_a_missing_file_a_folder_and_another_object(tmp_path):
    for source in (tmp_path / "absent.osm.pbf", tmp_path, "https://localhost/map.osm.pbf"):
        with pytest.raises(MapError, match="Cannot open"):
            read_roads(source)
    with pytest.raises(MapError, match="not a map"):
        read_roads([1, 2])


@pytest.mark.parametrize("root", ["osm", "graphml"])
def test_entities_and_deep_nesting_are_refused(read, root):
    with pytest.raises(LimitError, match="entities"):
        read(f'<!DOCTYPE {root} [<!ENTITY a "aaaa">]><{root}>&a;</{root}>')
    with pytest.raises(LimitError, match="nested"):
        read(f"<{root}>" + "<a>" * 100_000)


def test_an_archive_that_unpacks_too_far_is_refused(read):
    with pytest.raises(LimitError, match="32 MB"):
        read(gzip.compress(b" " * (1 << 20)) * 100)


def test_oversized_graphml_is_refused(read, monkeypatch):
    monkeypatch.setattr(screening, "MAX_GRAPHML_BYTES", 10)
    with pytest.raises(LimitError, match="GraphML"):
        read("<graphml></graphml>")


def test_real_restrictions_are_connected_paths(real_data):
    roads = read_roads(real_data / "maps" / "oslo-east.osm.pbf")
    edges, bans = roads.edges, roads.bans
    inner = np.setdiff1d(np.arange(len(bans.edges)), bans.first)
    assert (edges.head[bans.edges[inner - 1]] == edges.tail[bans.edges[inner]]).all()
    assert np.diff(bans.first).max() > 2
