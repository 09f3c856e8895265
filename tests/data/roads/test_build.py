from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.maps import ascii_map, edge, edge_names, letters

from roadclock.data.geometry import haversine_m
from roadclock.data.network import ENDS_ONLY, NO_EDGE, TOLL

LINE = "A-B-C-D-E"
GRID = """
    A B C
    D E F
    G H I
"""
LIGHT = {"highway": "traffic_signals"}
APPROACH = """
              N
    A----P---SXT----B
"""


def edges_where(roads, chosen):
    return {name for name, is_chosen in zip(edge_names(roads), chosen, strict=True) if is_chosen}


def junctions_where(roads, chosen):
    return set(letters(roads.junctions.osm_id[chosen]))


def test_ways_are_cut_only_at_ends_shared_nodes_and_barriers():
    roads = ascii_map(GRID, ["ABC", "BEH", "GDE", "CFI"], node_tags={"F": {"barrier": "bollard"}})
    assert set(letters(roads.junctions.osm_id)) == set("ABCEFGHI")
    assert junctions_where(roads, roads.junctions.barrier) == {"F"}


def test_one_ways_in_both_senses():
    roads = ascii_map(LINE, {"ABC": {"oneway": "yes"}, "CDE": {"oneway": "-1"}})
    assert set(edge_names(roads)) == {"ABC", "EDC"}
    assert (roads.edges.twin == NO_EDGE).all()


def test_a_closed_way_is_a_loop():
    roads = ascii_map(GRID, ["ABEDA", "AG"])
    assert roads.edges.twin[edge(roads, "ABEDA")] == edge(roads, "ADEBA")


def test_a_way_that_leaves_the_extract_is_not_bridged():
    assert set(edge_names(ascii_map(LINE, ["xABxyCDzE"]))) == {"AB", "BA", "CD", "DC"}


def test_a_node_repeated_in_a_row_is_no_junction():
    assert set(edge_names(ascii_map(LINE, ["AABBC", "DD"]))) == {"ABC", "CBA"}


def test_nodes_in_one_place_still_give_a_length():
    roads = ascii_map(LINE, ["ABC"], metres_per_char=0)
    assert roads.edges.length_m.tolist() == [0.01, 0.01]
    assert roads.shapes.fraction.tolist() == [0, 0.5, 1] * 2


def test_a_ferry_takes_its_duration_over_all_of_its_edges():
    ferry = {"highway": None, "route": "ferry", "motorcar": "yes", "duration": "00:10"}
    roads = ascii_map(LINE, {"ABC": ferry, "BD": {}, "DEx": ferry})
    assert roads.free_flow_s[[edge(roads, "AB"), edge(roads, "BC")]].sum() == pytest.approx(600, rel=1e-5)
    assert roads.edges.speed_limit_kph[edge(roads, "DE")] == 15  # cut by the border


@pytest.mark.parametrize(
    ("tags", "flag"),
    [({"barrier": "gate", "access": "private"}, ENDS_ONLY), ({"barrier": "toll_booth"}, TOLL)],
)
def test_a_gate_marks_its_road(tags, flag):
    roads = ascii_map(LINE, ["AB", "BCD", "DE"], node_tags={"C": tags})
    assert edges_where(roads, roads.edges.flags & flag) == {"BCD", "DCB"}


def test_a_private_gate_drawn_on_the_street_does_not_close_it():
    gate = {"B": {"barrier": "gate", "access": "private"}}
    roads = ascii_map(GRID, {"ABC": {}, "BE": {"highway": "service"}}, node_tags=gate)
    assert edges_where(roads, roads.edges.flags & ENDS_ONLY) == {"BE", "EB"}


@pytest.mark.parametrize(
    ("ways", "lights", "stopped", "governed"),
    [
        (["APSXTB"], {"X": LIGHT}, {"APSX", "BTX", "NX"}, {"X"}),
        (["APSXTB"], {"S": LIGHT, "T": LIGHT}, {"APSX", "BTX"}, {"X"}),
        (["APS", "SXTB"], {"S": LIGHT}, {"APS"}, {"X"}),
        (["APSXTB"], {"P": LIGHT}, {"APSX", "XSPA"}, set()),
        (["AP", "PSXTB"], {"P": LIGHT}, {"AP", "XSP"}, {"P"}),
        (["APSXTB"], {"P": LIGHT | {"traffic_signals:direction": "backward"}}, {"XSPA"}, set()),
        (["APSXTB"], {"T": LIGHT | {"direction": "forward"}}, {"XTB"}, set()),
    ],
)
def test_which_traffic_a_light_stops(ways, lights, stopped, governed):
    roads = ascii_map(APPROACH, [*ways, "NX"], node_tags=lights, metres_per_char=10)
    assert edges_where(roads, roads.edges.signals) == stopped
    assert junctions_where(roads, roads.junctions.signal) == governed


def test_the_time_zone_comes_from_the_map():
    assert ascii_map(LINE, ["AE"]).zone == "Europe/Lisbon"
    assert ascii_map(LINE, ["AE"], origin=(-33.87, 151.2)).zone == "Australia/Sydney"


WAYS = st.dictionaries(
    st.text("ABCDEFGHIx", min_size=1, max_size=6), st.sampled_from([{}, {"oneway": "yes"}, {"oneway": "-1"}])
)


@given(WAYS)
def test_any_ways_keep_the_contract_and_every_segment(ways):
    ways = {"AB": {}} | ways
    roads = ascii_map(GRID, ways)
    edges, shapes, names = roads.edges, roads.shapes, edge_names(roads)

    steps = [(a, b, tags.get("oneway")) for nodes, tags in ways.items() for a, b in pairwise(nodes)]
    steps = [step for step in steps if step[0] != step[1] and "x" not in step]
    expected = [(a, b) for a, b, oneway in steps if oneway != "-1"]
    expected += [(b, a) for a, b, oneway in steps if oneway != "yes"]
    assert sorted(step for name in names for step in pairwise(name)) == sorted(expected)

    assert (np.diff(edges.tail) >= 0).all()
    for number, (start, end) in enumerate(pairwise(shapes.first)):
        lat, lon, fraction = shapes.lat[start:end], shapes.lon[start:end], shapes.fraction[start:end]
        along_m = np.cumsum([0, *haversine_m(lat[:-1], lon[:-1], lat[1:], lon[1:])])
        assert fraction * edges.length_m[number] == pytest.approx(along_m, abs=1e-3)
        assert (fraction[0], fraction[-1]) == (0, 1)
        ends = roads.junctions.osm_id[[edges.tail[number], edges.head[number]]]
        assert letters(ends) == names[number][0] + names[number][-1]
        if (twin := edges.twin[number]) != NO_EDGE:
            assert (edges.twin[twin], names[twin]) == (number, names[number][::-1])
            assert edges.length_m[twin] == edges.length_m[number]
