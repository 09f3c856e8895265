import networkx as nx
import numpy as np
import osmnx as ox
import pytest
import shapely
from support.maps import ascii_map, edge_names, letters, osmnx_graph

from roadclock.data.errors import MapError
from roadclock.data.network import ENDS_ONLY, NO_EDGE, ROAD_CLASSES
from roadclock.data.roads.read import read_roads

ART = """
    A-a-B---C-c-D
        |   |   |
    p-q E---F-f-G
    r-P
"""
WAYS = {
    "AaBC": {"name": "High Street", "highway": "primary", "maxspeed": "40", "lanes": "4"},
    "CcD": {"name": "[Low] Street", "highway": "secondary", "maxspeed": "60"},
    "BEF": {"oneway": "yes"},
    "FC": {"oneway": "-1", "access": "private"},
    "DGfF": {},
    "EP": {},
    "PqprP": {},
}
LIGHTS = {"B": {"highway": "traffic_signals"}}


def summary(roads):
    table = (
        roads.edge_table().drop(columns="name").assign(nodes=edge_names(roads) if roads.has_osm_nodes else "")
    )
    return sorted(map(str, table.round(5).to_numpy().tolist()))


def two_nodes(**edge):
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from([(1, {"x": -8.62, "y": 41.16}), (2, {"x": -8.61, "y": 41.16})])
    graph.add_edge(1, 2, **edge)
    return graph


def test_an_unsimplified_graph_gives_the_network_of_its_file():
    roads = read_roads(osmnx_graph(ART, WAYS, node_tags=LIGHTS, simplify=False))
    assert roads.has_osm_nodes
    assert summary(roads) == summary(ascii_map(ART, WAYS, node_tags=LIGHTS))


def test_a_simplified_graph_keeps_its_nodes_and_edges():
    graph = osmnx_graph(ART, WAYS)
    roads = read_roads(graph)
    assert not roads.has_osm_nodes
    assert set(roads.junctions.osm_id) == set(graph)
    assert sorted(roads.edges.length_m) == pytest.approx(
        sorted(nx.get_edge_attributes(graph, "length").values())
    )
    assert (roads.edges.twin == NO_EDGE).sum() == 3


@pytest.mark.parametrize("simplify", [True, False])
def test_projecting_and_saving_change_nothing(simplify, tmp_path):
    graph = osmnx_graph(ART, WAYS, node_tags=LIGHTS, simplify=simplify)
    projected = ox.project_graph(graph)
    ox.save_graphml(projected, tmp_path / "map.graphml.gz")
    through_tables = ox.graph_from_gdfs(*ox.graph_to_gdfs(graph))
    for source in (projected, tmp_path / "map.graphml.gz", through_tables):
        assert summary(read_roads(source)) == summary(read_roads(graph))


@pytest.mark.parametrize("form", [list, str])
def test_merged_attributes(form):
    merged = {"osmid": [9, 10], "highway": ["residential", "primary"], "maxspeed": ["30", "50"]}
    merged |= {"access": ["yes", "private"], "name": ["B", "A"]}
    roads = read_roads(two_nodes(**{key: form(values) for key, values in merged.items()}))
    edges = roads.edges
    assert (edges.way_id[0], ROAD_CLASSES[edges.road_class[0]], edges.speed_limit_kph[0]) == (
        9,
        "primary",
        40,
    )
    assert edges.flags[0] & ENDS_ONLY
    assert roads.names == ["", "A"]


def test_paths_for_walkers_are_left_out():
    graph = two_nodes(highway=["footway", "residential"])
    graph.add_edge(2, 1, highway="residential")
    assert read_roads(graph).edge_count == 1


def test_a_bare_digraph_with_numpy_ids():
    graph = nx.DiGraph(
        nx.relabel_nodes(two_nodes(length=1, maxspeed=50.0), {1: np.int64(65), 2: np.int32(66)})
    )
    roads = read_roads(graph)
    assert letters(roads.shapes.osm_id) == "AB"
    assert (round(roads.edges.length_m[0]), roads.edges.speed_limit_kph[0]) == (837, 50)


def test_a_geometry_drawn_backwards_is_turned_round():
    line = shapely.LineString([(-8.61, 41.16), (-8.612, 41.161), (-8.618, 41.161), (-8.62, 41.16)])
    assert read_roads(two_nodes(geometry=line)).shapes.lon.tolist() == [-8.62, -8.618, -8.612, -8.61]


def changed(change):
    graph = two_nodes()
    change(graph)
    return graph


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.MultiDiGraph(), "no edges"),
        (two_nodes().to_undirected(), "undirected"),
        (two_nodes(highway="footway"), "no roads"),
        (two_nodes(geometry="LINESTRING (1"), "geometry"),
        (two_nodes(geometry="LINESTRING (1 1, nan 1e400, 2 2)"), "do not fit"),
        (two_nodes(geometry=shapely.box(0, 0, 1, 1)), "single line"),
        (nx.relabel_nodes(two_nodes(), {1: "depot"}), "'depot'"),
        (nx.relabel_nodes(two_nodes(), {1: 1 << 63}), "64-bit"),
        (changed(lambda graph: graph.nodes[1].clear()), "no coordinates"),
        (changed(lambda graph: graph.nodes[1].update(x=531_000)), "do not fit"),
        (changed(lambda graph: graph.graph.update(crs="flat")), "unknown"),
    ],
)
def test_a_graph_that_cannot_be_read(graph, message):
    with pytest.raises(MapError, match=message):
        read_roads(graph)
