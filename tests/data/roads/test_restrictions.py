from itertools import pairwise

import pytest
from support.maps import ascii_map, ascii_osm, edge_names

from roadclock.data.roads.read import read_roads

CROSSINGS = """
        N   M
    A---B-c-C---D
        S   R
"""
STREETS = ["AB", "BcC", "CD", "NB", "BS", "MC", "CR"]


def bans(roads):
    names = edge_names(roads)
    paths = (roads.bans.edges[start:end] for start, end in pairwise(roads.bans.first))
    return {" ".join(names[edge] for edge in path) for path in paths}


@pytest.fixture
def with_relation(tmp_path):
    """The bans of one relation, whose members are written like "from:w1 via:nB to:w2"."""

    def read(ways, kind, members):
        xml = f'<relation id="1"><tag k="type" v="restriction"/><tag k="restriction" v="{kind}"/>'
        for role, ref in (member.split(":") for member in members.split()):
            member_type, number = ("node", ord(ref[1])) if ref[0] == "n" else ("way", ref[1:])
            xml += f'<member type="{member_type}" ref="{number}" role="{role}"/>'
        path = tmp_path / "map.osm"
        path.write_text(ascii_osm(CROSSINGS, ways).replace("</osm>", f"{xml}</relation></osm>"))
        return bans(read_roads(path))

    return read


def test_a_banned_turn():
    assert bans(ascii_map(CROSSINGS, STREETS, banned=["ABN"])) == {"AB BN"}


def test_a_banned_u_turn_on_a_way_that_goes_on():
    assert bans(ascii_map(CROSSINGS, ["ABcC", "NB"], banned=["ABA"])) == {"AB BA", "CcB BcC"}


def test_only_bans_every_other_exit():
    assert bans(ascii_map(CROSSINGS, STREETS, only=["ABc"])) == {"AB BN", "AB BS", "AB BA"}


def test_a_ban_via_a_way():
    assert bans(ascii_map(CROSSINGS, STREETS, banned=["NBcCM"])) == {"NB BcC CM"}


def test_only_via_a_way_bans_leaving_at_each_junction():
    expected = {"AB BN", "AB BS", "AB BA", "AB BcC CcB", "AB BcC CD", "AB BcC CM"}
    assert bans(ascii_map(CROSSINGS, STREETS, only=["ABcCR"])) == expected


def test_two_only_restrictions_do_not_close_the_road():
    assert bans(ascii_map(CROSSINGS, STREETS, only=["ABN", "ABS"])) == {"AB BcC", "AB BA"}


def test_an_exception_for_cars():
    assert not bans(ascii_map(CROSSINGS, STREETS, banned={"ABN": {"except": "motorcar"}}))


def test_via_ways_in_any_order(with_relation):
    assert with_relation(["AB", "Bc", "Cc", "CD"], "no_u_turn", "to:w4 via:w3 via:w2 from:w1") == {
        "AB Bc cC CD"
    }


def test_no_entry_from_several_ways(with_relation):
    assert with_relation(STREETS, "no_entry", "from:w1 from:w4 via:nB to:w5") == {"AB BS", "NB BS"}


def test_no_exit_to_several_ways(with_relation):
    assert with_relation(STREETS, "no_exit", "from:w1 via:nB to:w4 to:w5") == {"AB BN", "AB BS"}


@pytest.mark.parametrize("members", ["from:w1 from:w4 via:nB to:w5", "from:w1 via:nB to:w4 to:w5"])
@pytest.mark.parametrize("kind", ["no_left_turn", "only_left_turn"])
def test_other_kinds_with_several_members_are_left_out(with_relation, kind, members):
    assert with_relation(STREETS, kind, members) == set()


def test_an_exception_for_taxis():
    banned = {"ABN": {"except": "bicycle;psv"}, "ABS": {"except": "bus"}}
    assert bans(ascii_map(CROSSINGS, STREETS, banned=banned, reading={"vehicle": "taxi"})) == {"AB BS"}


def test_a_one_way_that_runs_through_the_via_node_is_not_ambiguous(with_relation):
    assert with_relation({"ABcC": {"oneway": "yes"}, "BN": {}}, "no_left_turn", "from:w1 via:nB to:w2") == {
        "AB BN"
    }


@pytest.mark.parametrize("kind", ["no_left_turn", "only_left_turn"])
@pytest.mark.parametrize(
    "members",
    [
        "",
        "from:w1 to:w2",
        "from:w1 via:nB",
        "from:w1 via:nB to:w99",
        "from:w1 via:nB to:w3",
        "from:w1 via:nx to:w2",
        "from:w1 via:w99 to:w3",
        "from:w1 via:w2 via:nB to:w3",
        "from:w4 via:nB to:w1",  # from a way that runs through
        "from:w1 via:nB to:w5",  # to a footway
    ],
)
def test_a_broken_relation_bans_nothing(with_relation, kind, members):
    ways = {"AB": {}, "BcC": {}, "CD": {}, "NBS": {}, "BM": {"highway": "footway"}}
    assert with_relation(ways, kind, members) == set()
