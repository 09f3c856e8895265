from itertools import pairwise

import networkx as nx
import numpy as np
import osmnx as ox
import pytest
from support.costs import model_of
from support.maps import NORTH_WEST, ascii_map, edge, letters, osmnx_graph

from roadclock.data.errors import MapError
from roadclock.data.roads.read import read_roads
from roadclock.pipeline.export.graphs import write_graphml

ART = """
    A-a-B---C-c-D
        |   |   |
    p-q E---F-f-G   Y-Z
    r-P
"""
WAYS = {
    "AaBC": {"name": "High Street", "highway": "primary", "maxspeed": "40", "lanes": "4"},
    "CcD": {"highway": "secondary"},
    "BEF": {"oneway": "yes"},
    "FC": {},
    "DGfF": {},
    "EP": {},
    "PqprP": {},
}
RUSH, NIGHT = "2027-03-02 08:00", "2027-03-02 03:00"
A, B, C, D, E, F, G = map(ord, "ABCDEFG")


def times(graph, attribute="travel_time"):
    return nx.get_edge_attributes(graph, attribute)


def test_osmnx_routes_plots_and_saves_the_graph(model_of, tmp_path):
    model = model_of(ascii_map(ART, WAYS))
    graph = model.to_networkx(depart=RUSH)
    route = ox.shortest_path(graph, A, D, weight="travel_time")
    assert letters(route) == "ABCD"
    driven = [edge(model.network, name) for name in ("AaB", "BC", "CcD")]
    table = ox.routing.route_to_gdf(graph, route)
    assert table["travel_time"].tolist() == pytest.approx(model.edge_seconds(RUSH)[driven])
    assert (table["length"] * 3.6 / table["speed_kph"]).tolist() == pytest.approx(
        table["travel_time"].tolist()
    )
    assert graph.nodes[B]["street_count"] == 3

    figure, _ = ox.plot_graph_route(graph, route, show=False, close=True)
    assert figure.axes[0].lines
    ox.save_graphml(graph, tmp_path / "city.graphml")
    assert times(ox.load_graphml(tmp_path / "city.graphml")) == times(graph)


def test_the_graph_reads_back_as_the_same_roads(model_of):
    roads = ascii_map(ART, WAYS)
    again = read_roads(model_of(roads).to_networkx(depart=RUSH))
    tables = (network.edge_table().astype(str).to_numpy().tolist() for network in (roads, again))
    assert sorted(next(tables)) == sorted(next(tables))


def test_no_path_passes_a_barrier_or_a_closed_road_and_no_node_is_on_an_island(model_of):
    model = model_of(ascii_map(ART, WAYS | {"YZ": {}}, node_tags={"c": {"barrier": "bollard"}}))
    graph = model.to_networkx(depart=RUSH)
    assert letters(ox.shortest_path(graph, C, D, weight="travel_time")) == "CFD"
    assert nx.is_strongly_connected(graph)
    closed = model.avoiding(ways=[4])
    assert not closed.to_networkx(depart=RUSH).has_edge(C, F)


@pytest.mark.parametrize("project", [False, True])
@pytest.mark.parametrize("simplify", [False, True])
def test_a_model_of_the_file_annotates_any_graph_of_it(model_of, simplify, project):
    model = model_of(ascii_map(ART, WAYS))
    graph = osmnx_graph(ART, WAYS, simplify=simplify)
    graph = ox.project_graph(graph) if project else graph
    annotated = model.annotate(graph, depart=RUSH)

    assert list(annotated.edges) == list(graph.edges)
    assert not times(graph)
    assert set(times(annotated, "learned_share").values()) == {1}
    assert sum(times(annotated).values()) == pytest.approx(model.edge_seconds(RUSH).sum())
    driven = [edge(model.network, name) for name in ("CB", "BaA")]
    by_graph = nx.shortest_path_length(annotated, C, A, "travel_time")
    assert by_graph == pytest.approx(model.edge_seconds(RUSH)[driven].sum())
    at_night = model.annotate(graph, depart=NIGHT)
    assert times(annotated) == pytest.approx({key: 2 * value for key, value in times(at_night).items()})


def test_parallel_edges_keep_their_keys_and_their_own_times(model_of):
    graph = osmnx_graph(ART, WAYS)
    twin = dict(graph.edges[B, C, 0], osmid=50)
    graph.add_edge(B, C, key="flyover", **twin)
    model = model_of(graph)
    annotated = model.annotate(graph, depart=NIGHT)
    assert sorted(times(annotated).values()) == pytest.approx(sorted(model.edge_seconds(NIGHT)))
    assert annotated.edges[B, C, "flyover"]["travel_time"] > 4 * annotated.edges[B, C, 0]["travel_time"]


def test_a_later_edition_of_the_map(model_of):
    model = model_of(ascii_map(ART, WAYS))
    added = {"GY": {"maxspeed": "60"}, "YZ": {"highway": "footway"}}
    moved = (NORTH_WEST[0] + 3e-5, NORTH_WEST[1])
    annotated = model.annotate(osmnx_graph(ART, WAYS | added, simplify=False, origin=moved), depart=RUSH)

    old, new, footway = (annotated.edges[ord(u), ord(v), 0] for u, v in ("BC", *pairwise("GYZ")))
    seconds = model.edge_seconds(RUSH)
    assert old["travel_time"] == pytest.approx(seconds[edge(model.network, "BC")], rel=1e-4)
    assert new["speed_kph"] == pytest.approx(60 / np.median(seconds / model.network.free_flow_s))
    assert footway["speed_kph"] == pytest.approx(5)
    assert [data["learned_share"] for data in (old, new, footway)] == [1, 0, 0]


def test_a_graph_of_another_city_is_refused(model_of):
    with pytest.raises(MapError, match="same area"):
        model_of(ascii_map(ART, WAYS)).annotate(osmnx_graph(ART, WAYS, origin=(45.46, 9.19)))


def test_graphml_holds_what_osmnx_would_write(tmp_path):
    roads = ascii_map("A-B\n| |\nC-D", {"AB": {"name": 'Fish & <Chips> "Row"'}, "ACDB": {"oneway": "yes"}})
    graph = model_of(roads).to_networkx(depart="tue 08:00")
    ox.save_graphml(graph, tmp_path / "theirs.graphml")
    write_graphml(graph, tmp_path / "ours.graphml.gz")
    ours, theirs = (ox.load_graphml(tmp_path / name) for name in ("ours.graphml.gz", "theirs.graphml"))
    assert len(ours.edges) > 1 and nx.utils.graphs_equal(ours, theirs)
