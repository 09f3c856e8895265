import numpy as np
import pytest
import shapely
from support.costs import model_of, part_way
from support.maps import ascii_map, letters, point
from support.random_maps import random_map, random_points

from roadclock.data import OffMap
from roadclock.data.geometry import DEGREE_M
from roadclock.data.snap import build_grid, snap


@pytest.mark.parametrize("metres_per_char", [10, 50, 3000])
def test_snapping_finds_the_nearest_road(metres_per_char):
    roads = random_map(1, metres_per_char=metres_per_char)
    shapes, points = roads.shapes, random_points(roads, 100, np.random.default_rng(0), scatter_deg=0.004)
    found = snap(roads, build_grid(roads), *points.T, max_m=1e5)
    owners = np.repeat(np.arange(roads.edge_count), np.diff(shapes.first))
    for (lat, lon), position in zip(points, found, strict=True):
        lines = shapely.linestrings(
            (shapes.lon - lon) * np.cos(np.radians(lat)), shapes.lat - lat, indices=owners
        )
        nearest_m = shapely.distance(lines, shapely.Point(0, 0)).min() * DEGREE_M
        assert position["offset_m"] == pytest.approx(nearest_m, abs=1e-6)


def test_a_trip_within_one_edge_goes_either_way():
    roads = ascii_map("A---------B", ["AB"])
    near, far = part_way(roads, "A", "B", 0.2), part_way(roads, "A", "B", 0.7)
    for ends in ((near, far), (far, near)):
        route = model_of(roads).route(*ends)
        assert (route.distance_m, route.nodes) == (pytest.approx(250, abs=0.1), [])
        assert np.array(route.coordinates) == pytest.approx(np.array(ends), abs=1e-7)


def test_a_target_behind_on_a_one_way_street_is_reached_round_the_block():
    roads = ascii_map("A---B\n|   |\nD---C", {"ABCDA": {"oneway": "yes"}})
    route = model_of(roads).route(part_way(roads, "A", "B", 0.7), part_way(roads, "A", "B", 0.2))
    assert letters(route.nodes) == "BCDA"


def test_a_point_on_an_island_snaps_to_the_mainland():
    roads = ascii_map("A---B  X-Y\n|   |\nD---C", ["AB", "BC", "CD", "DA", "XY"])
    assert letters(model_of(roads).route(point(roads, "A"), point(roads, "X")).nodes) == "AB"


@pytest.mark.parametrize("tags", [{"highway": "motorway"}, {"tunnel": "yes"}, {"route": "ferry"}])
def test_an_address_is_not_where_nobody_may_stop_but_a_moving_vehicle_may_be(tags):
    art = """
        A-------------------B
        X-------------------Y-Z
    """
    roads = ascii_map(art, {"AB": {}, "AX": {}, "XY": tags, "YB": {}, "YZ": {}})
    model, middle = model_of(roads), part_way(roads, "X", "Y", 0.5)
    (leg,) = model.route(point(roads, "A"), middle).legs
    assert (leg.distance_m, leg.target.offset_m) == pytest.approx((500, 50), abs=0.1)
    assert letters(model.route(middle, point(roads, "B"), heading=90).nodes) == "YB"


def test_a_point_is_on_the_motorway_if_no_other_road_is_near():
    roads = ascii_map(
        "A---------B\nX---------Y", {"ABY": {}, "AX": {}, "XY": {"highway": "motorway"}}, metres_per_char=300
    )
    assert (
        model_of(roads).route(part_way(roads, "X", "Y", 0.5), point(roads, "B")).legs[0].origin.offset_m < 1
    )


def test_a_far_point_is_an_error_with_its_distance():
    roads = ascii_map("A---B", ["AB"])
    lat, lon = point(roads, "A")
    with pytest.raises(OffMap, match=r"destination .* is 1,112 m from"):
        model_of(roads).route((lat, lon), (lat + 0.01, lon))


def test_swapped_coordinates_are_named():
    roads = ascii_map("A---B", ["AB"])
    with pytest.raises(OffMap, match=r"origin .* km from .* Swapping lat and lon would fit"):
        model_of(roads).route(point(roads, "A")[::-1], point(roads, "B"))


@pytest.mark.parametrize("bad", [(np.nan, 0), (95, 0), (0, np.inf), (4.5e6, 5.3e5)])
def test_impossible_coordinates_are_refused(bad):
    roads = ascii_map("A---B", ["AB"])
    with pytest.raises(OffMap, match="not a latitude and longitude"):
        model_of(roads).route(bad, point(roads, "B"))
