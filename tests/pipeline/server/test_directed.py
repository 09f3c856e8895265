"""Bearings, approaches and continue_straight."""

import numpy as np
import pytest
from support.costs import model_of, part_way
from support.maps import ascii_map, letters, point
from support.serving import Local

from roadclock.pipeline.server.sides import drives_on_left

BLOCK = """
    A---B---C---D
        |   |
        E---F
"""
WAYS = {"AB": {}, "BC": {}, "CD": {}, "BEFC": {"name": "Loop"}}
ROADS = ascii_map(BLOCK, WAYS)
WEST, MIDDLE = part_way(ROADS, "A", "B", 0.5), part_way(ROADS, "B", "C", 0.25)
NORTH_OF_MIDDLE = (MIDDLE[0] + 0.0001, MIDDLE[1])


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    return Local(model_of(ROADS), tmp_path_factory.mktemp("block"))


def driven(server, points, options):
    """For each leg, the nodes of the segments that it drives."""
    legs = server.ask("route", points, f"annotations=nodes&{options}")["routes"][0]["legs"]
    return [letters(leg["annotation"]["nodes"]) for leg in legs]


@pytest.mark.parametrize(
    ("options", "nodes", "metres"),
    [
        ("bearings=;90,10", "ABC", 150),
        ("bearings=;270,10", "ABCB", 450),
        ("bearings=;0,170", "ABC", 150),
        ("bearings=270,10;", "BABC", 350),
        ("bearings=;180,10", "ABE", 100),
        ("approaches=;opposite", "ABC", 150),
        ("approaches=;curb", "ABCB", 450),
        ("approaches=curb;unrestricted", "ABC", 150),
    ],
)
def test_routes_and_tables_pass_their_ends_as_asked(block, options, nodes, metres):
    ends = [WEST, NORTH_OF_MIDDLE]
    assert driven(block, ends, options) == [nodes]
    table = block.ask("table", ends, f"{options}&annotations=distance,duration")
    assert table["distances"][0] == [0, pytest.approx(metres, abs=0.1)]
    assert table["durations"][0][1] == block.ask("route", ends, options)["routes"][0]["duration"]


def test_a_vehicle_turns_in_a_dead_end_to_face_the_right_way(block):
    ends, options = [WEST, part_way(ROADS, "C", "D", 0.25)], "bearings=;270,10"
    assert driven(block, ends, options) == ["ABCDC"]
    (route,), table = block.ask("route", ends, options)["routes"], block.ask("table", ends, options)
    assert route["duration"] == table["durations"][0][1] == pytest.approx(650 * 3.6 / 30)


def test_a_trip_leaves_from_the_curb_of_its_country(block, tmp_path):
    assert driven(block, [NORTH_OF_MIDDLE, point(ROADS, "D")], "approaches=curb;") == ["CBCD"]
    roads = ascii_map(BLOCK, WAYS, origin=(51.5, -0.1))
    lat, lon = part_way(roads, "B", "C", 0.25)
    london = Local(model_of(roads), tmp_path)
    assert driven(london, [(lat + 0.0001, lon), point(roads, "D")], "approaches=curb;") == ["BCD"]
    assert list(map(drives_on_left, ["Asia/Tokyo", "America/New_York", "UTC"])) == [True, False, False]


def test_no_road_on_the_bearing(block):
    for options in ("bearings=;45,10&radiuses=;unlimited", "bearings=;180,10&radiuses=;30"):
        assert "no road on its bearing" in block.ask("route", [WEST, MIDDLE], options)["message"]
    found = block.ask("nearest", [MIDDLE], "bearings=0,10&number=5")["waypoints"]
    assert [letters(each["nodes"]) for each in found] == ["EB"]


def test_continue_straight_never_turns_round_at_a_via_point(block):
    assert driven(block, [WEST, MIDDLE, WEST], "continue_straight=false") == ["ABC", "CBA"]
    assert driven(block, [WEST, MIDDLE, WEST], "continue_straight=true") == ["ABC", "BCBA"]
    assert driven(block, [WEST, MIDDLE, WEST], "bearings=;270,10;") == ["ABCB", "CBA"]


@pytest.mark.parametrize(("via", "end", "metres"), [("B", "D", 500), ("C", "D", 500), ("D", "A", 1100)])
def test_continue_straight_passes_a_junction_by_any_road(block, via, end, metres):
    reply = block.ask(
        "route", [WEST, point(ROADS, via), point(ROADS, end)], "continue_straight=true&steps=true"
    )
    assert reply["routes"][0]["distance"] == pytest.approx(metres, abs=0.2)


def test_the_direction_that_a_free_route_takes_changes_nothing(town, places):
    for ends in zip(places[:6], places[6:12], strict=True):
        free, *forced = (
            town.ask("route", ends, f"approaches=;{side}")["routes"][0] for side in ("", "curb", "opposite")
        )
        best = min(forced, key=lambda route: route["weight"])
        figures = [[route[name] for name in ("duration", "eta_high_s", "distance")] for route in (best, free)]
        assert np.allclose(*figures, atol=0.11)


def test_arrive_by_and_alternatives_keep_to_the_directions(block):
    options = "approaches=;curb&alternatives=3&steps=true&arrive=2027-03-02T09:00"
    routes = block.ask("route", [WEST, NORTH_OF_MIDDLE], options, profile="car")["routes"]
    assert {route["legs"][0]["steps"][-1]["maneuver"]["bearing_before"] for route in routes} == {270}
    assert "08:59:59" <= routes[0]["arrive"][11:19] <= "09:00:00"
