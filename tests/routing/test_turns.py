import numpy as np
import pytest
from support.costs import junctions, model_of, part_way, route_between
from support.maps import ascii_map, edge, letters, point
from support.random_maps import random_map

from roadclock.data.arrays import owners
from roadclock.routing import TURN_CLASSES
from roadclock.routing.graph import RoadGraph
from roadclock.routing.phases import Arcs
from roadclock.routing.turns import build_corners, turn_class

BLOCK = """
    A---B---C
        |   |
        D---E
"""
BLOCK_WAYS = ["AB", "BC", "BD", "CE", "ED"]
LADDER = """
    A---B---C---D
    |   |   |   |
    |   |   |   |
    E---F---G---H
"""
LADDER_WAYS = ["AB", "BC", "CD", "EF", "FG", "GH", "AE", "BF", "CG", "DH"]


def test_banned_left_turn_goes_round_the_block():
    assert junctions(ascii_map(BLOCK, BLOCK_WAYS, banned=["ABD"]), "A", "D") == "ABCED"


def test_only_turn_bans_the_others():
    assert junctions(ascii_map(BLOCK, BLOCK_WAYS, only=["ABD"]), "A", "C") == "ABDEC"


def test_ban_via_a_way_binds_only_those_who_came_by_its_first_way():
    roads = ascii_map(LADDER, [way for way in LADDER_WAYS if way != "AE"], banned=["ABCD"])
    assert junctions(roads, "B", "D") == "BCD"
    assert junctions(roads, "A", "C") == "ABC"
    assert "ABCD" not in junctions(roads, "A", "D")


def test_one_way_street_is_not_driven_backwards():
    roads = ascii_map(BLOCK, {way: {} for way in BLOCK_WAYS} | {"BD": {"oneway": "yes"}})
    assert (junctions(roads, "B", "D"), junctions(roads, "D", "B")) == ("BD", "DECB")


def test_barrier_is_not_passed_but_both_sides_are_served():
    roads = ascii_map(BLOCK, BLOCK_WAYS, node_tags={"C": {"barrier": "bollard"}})
    model = model_of(roads)
    route = model.route(part_way(roads, "B", "C", 0.9), part_way(roads, "C", "E", 0.1))
    assert letters(route.nodes) == "BDE"


@pytest.mark.parametrize("access", ["private", "destination"])
def test_closed_road_serves_ends_but_not_through_traffic(access):
    roads = ascii_map(LADDER, {way: {} for way in LADDER_WAYS} | {"BC": {"access": access}})
    model, inside = model_of(roads), part_way(roads, "B", "C", 0.5)
    assert "BC" not in junctions(roads, "A", "D")
    assert letters(model.route(inside, point(roads, "D")).nodes) == "CD"
    assert letters(model.route(point(roads, "A"), inside).nodes) == "AB"
    assert model.route(point(roads, "A"), inside).drive_s == pytest.approx(300 / (30 / 3.6), rel=1e-3)


def test_public_street_behind_a_private_one_is_reached():
    roads = ascii_map(
        """
        A---B---C---D---E
        |   |
        F---G
        """,
        {
            "AB": {},
            "BG": {},
            "GF": {},
            "FA": {},
            "BC": {"access": "private"},
            "CD": {},
            "DE": {"access": "private"},
        },
    )
    assert (junctions(roads, "A", "E"), junctions(roads, "E", "A")) == ("ABCDE", "EDCBA")


def test_a_public_street_that_ends_at_a_private_one_is_reached_by_public_roads():
    art = """
        A-B-----------C
        | |           |
        F-G---H-I-J---D
    """
    ways = {way: {} for way in ("AB", "BG", "GF", "FA", "BCDJ", "JI")} | {"GHI": {"access": "private"}}
    roads = ascii_map(art, ways)
    inside = part_way(roads, "I", "J", 0.5)
    assert letters(model_of(roads).route(point(roads, "F"), inside).nodes).endswith("BCDJ")
    assert letters(model_of(roads).route(inside, point(roads, "F")).nodes).startswith("JDCB")


@pytest.mark.parametrize("lanes", [2, 4])
@pytest.mark.parametrize("beyond", [{}, {"SX": {}}], ids=["dead end", "crossing"])
def test_a_u_turn_does_not_dodge_a_banned_turn(lanes, beyond):
    art = """
            N-------E
            |       |
        A---B-------C
            S-X
            T
    """
    ways = {"AB": {}, "BN": {}, "BCEN": {}, "BST": {"lanes": lanes}} | beyond
    assert junctions(ascii_map(art, ways, banned=["ABN"]), "A", "N") == "ABCEN"


def test_a_u_turn_is_made_where_there_is_no_other_way():
    roads = ascii_map(BLOCK, ["AB", "BC", "BD"], banned=["ABD"])
    assert junctions(roads, "A", "D") == "ABCBD"


@pytest.mark.parametrize(
    ("street", "crossing", "turns_round"),
    [({}, {}, True), ({"lanes": 4}, {}, False), ({}, {"highway": "traffic_signals"}, False)],
)
def test_a_moving_car_turns_round_only_where_a_driver_would(street, crossing, turns_round):
    roads = ascii_map(LADDER, {way: {} for way in LADDER_WAYS} | {"BC": street}, node_tags={"C": crossing})
    route = model_of(roads).route(part_way(roads, "B", "C", 0.5), point(roads, "B"), heading=90)
    assert (letters(route.nodes) == "CB") == turns_round


@pytest.mark.parametrize("seed", range(12))
def test_every_road_of_the_mainland_leads_to_every_other(seed):
    graph = RoadGraph.build(random_map(seed, closed_share=0.3 * (seed % 2)))
    turns = graph.turns
    arcs = Arcs(len(turns.edge), owners(turns.first), turns.next_state)
    for start in np.flatnonzero(graph.connected):
        reached = turns.edge[np.isfinite(arcs.distances(np.arange(arcs.size) == start))]
        either_way = np.r_[reached, graph.network.edges.twin[reached]]
        assert np.isin(np.flatnonzero(graph.connected), either_way).all()


def test_turn_delay_is_paid_and_can_change_the_route():
    roads = ascii_map(BLOCK, BLOCK_WAYS)
    free = route_between(model_of(roads), "A", "D").drive_s

    def with_right_turns_at(seconds):
        return route_between(model_of(roads, turn_delays_s=[0, 0, seconds, 0, 999, 0, 0, 0, 0]), "A", "D")

    assert with_right_turns_at(7).drive_s == pytest.approx(free + 7)
    assert letters(with_right_turns_at(100).nodes) == "ABCED"


def test_turns_are_classed_by_angle_and_signal():
    roads = ascii_map(LADDER, LADDER_WAYS, node_tags={"C": {"highway": "traffic_signals"}})
    corners = build_corners(roads)
    expected = {
        "ABC": "straight",
        "ABF": "right",
        "CBF": "left",
        "ABA": "u_turn",
        "BAE": "none",
        "BCG": "signal_right",
    }
    found = {t: TURN_CLASSES[turn_class(corners, edge(roads, t[:2]), edge(roads, t[1:]))] for t in expected}
    assert found == expected
