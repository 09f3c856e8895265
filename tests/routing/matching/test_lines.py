import numpy as np
import pandas as pd
import pytest
import shapely
from support.maps import ascii_map, point
from support.traces import along, moved, noisy, spelled

from roadclock.data.roads.read import read_roads
from roadclock.routing.graph import RoadGraph
from roadclock.routing.matching.lines import match_lines


@pytest.fixture(scope="module")
def roads():
    return ascii_map(
        """
        A---B---C---D       X---Y
            |   |   |
            |   |   |
            E---F---G
                H
        """,
        ways={name: {} for name in ["AB", "BC", "CD", "BE", "DG", "EF", "FG", "FH", "XY"]}
        | {"CF": {"highway": "service"}},
        banned=["BCF"],
    )


def matched(roads, *lines):
    lat, lon = np.vstack([np.empty((0, 2)), *lines]).T
    return match_lines(RoadGraph.build(roads), np.cumsum([0, *map(len, lines)]), lat, lon)


def corners(roads, route):
    return np.array([point(roads, letter) for letter in route])


@pytest.mark.parametrize("route", ["ABEFGD", "ABCFG", "EFHFG", "ABCBE", "BCFEBCFEB", "ABABA"])
def test_road_geometry_gives_exactly_its_route(roads, route):
    paths = matched(roads, corners(roads, route).round(6))
    assert spelled(roads, paths) == [route]
    assert (paths.start[0], paths.end[0]) == pytest.approx((0, 1), abs=0.001)


def test_line_may_start_and_end_inside_an_edge(roads):
    paths = matched(roads, along(roads, "ABC", every_m=50)[1:-2])
    assert spelled(roads, paths) == ["ABC"]
    assert (paths.start[0], paths.end[0]) == pytest.approx((0.25, 0.5), abs=0.001)


def test_freehand_line_gives_the_route_meant_whatever_its_point_count(roads):
    sketch = noisy(corners(roads, "ABEGD"), 15, seed=1)
    share = np.linspace(0, 4, 81)
    dense = np.column_stack([np.interp(share, range(5), degrees) for degrees in sketch.T])
    paths = matched(roads, sketch, dense, np.repeat(sketch, 3, axis=0))
    assert spelled(roads, paths) == ["ABEFGD"] * 3
    assert len(set(paths.start)) == len(set(paths.end)) == 1


def test_lines_that_cannot_be_followed_are_empty_and_keep_their_place(roads):
    good, nothing = corners(roads, "ABC"), np.empty((0, 2))
    far, to_an_island = moved(good, north_m=2000), corners(roads, "ADXY")
    paths = matched(roads, far, good, nothing, good[:1], to_an_island, np.full((2, 2), np.nan), good)
    assert spelled(roads, paths) == ["", "ABC", "", "", "", "", "ABC"]
    assert len(matched(roads).start) == 0


def test_short_stretch_against_a_one_way_street_is_stepped_over_rather_than_driven_round():
    roads = ascii_map(
        "A-----B-C-----D" + "\n" * 16 + "      E-F",
        ways={"AB": {}, "CB": {"oneway": "yes"}, "CD": {}, "BEFC": {}},
    )
    line = moved(corners(roads, "ABCD"), north_m=np.array([0, 1, -1, 0]))
    assert spelled(roads, matched(roads, line)) == ["AB+CD"]


def test_porto_paths_are_answered(real_data):
    lines = shapely.from_wkt(pd.read_csv(real_data / "porto/paths.csv.gz")["path"])
    roads = read_roads(real_data / "porto/roads.osm.pbf")
    assert matched(roads, *(shapely.get_coordinates(line)[:, ::-1] for line in lines)).found.mean() >= 0.995
