import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from support.costs import TUESDAY, model_of, part_way, route_between, rush_hours
from support.maps import ascii_map, letters, point
from support.random_maps import grid_town, random_points

from roadclock.data import InputError, NoRoute
from roadclock.data.geometry import haversine_m
from roadclock.pipeline.export.routes import routes_geojson, routes_gpx

STREET = ascii_map("A---B---C", ["AB", "BC"])
BYPASS = ascii_map(
    """
    A---B-------C---D
        |       |
        E-------F
    """,
    {
        "AB": {},
        "BC": {"name": "High Street"},
        "CD": {},
        "BEFC": {"highway": "motorway", "oneway": "no", "toll": "yes", "name": "<Bypass> & Co"},
    },
)


def test_the_clock_advances_along_the_route():
    model = model_of(STREET, lambda edges, hour: np.where(hour % 24 == 9, 3000, 1800))
    # The second edge is entered at 08:30, half way up to the 09:00 knot.
    assert route_between(model, "A", "C", depart=f"{TUESDAY} 08:00").drive_s == pytest.approx(1800 + 2400)


def test_the_clock_runs_over_the_end_of_the_week():
    model = model_of(STREET, lambda edges, hour: np.where(hour == 1, 3600, 2400))
    route = route_between(model, "A", "C", depart="2027-03-07 23:50")
    assert route.drive_s == pytest.approx(2400 + 3000)
    assert f"{route.arrive + timedelta(seconds=0.5):%a %H:%M}" == "Mon 01:20"


@pytest.mark.parametrize(
    ("depart", "arrive"),
    [("2027-03-28 00:50", "2027-03-28T02:10:00+01:00"), ("2027-10-31 01:50", "2027-10-31T01:10:00+00:00")],
)
def test_arrival_is_right_across_a_clock_change(depart, arrive):
    assert (
        route_between(model_of(STREET, lambda edges, hour: 600), "A", "C", depart=depart).arrive.isoformat()
        == arrive
    )


def test_the_best_route_changes_with_the_hour():
    model = model_of(
        BYPASS, lambda edges, hour: edges.free_flow_s * np.where(edges.toll & (hour % 24 == 8), 9, 1)
    )
    ways = [
        letters(route_between(model, "A", "D", depart=f"{TUESDAY} {time}").nodes)
        for time in ("03:00", "08:00")
    ]
    assert ways == ["ABEFCD", "ABCD"]


def test_line_steps_and_length_agree():
    model, rng = rush_hours(grid_town()), np.random.default_rng(0)
    for ends in random_points(model.network, 60, rng).reshape(-1, 2, 2):
        route = model.route(*ends, depart="tue 08:10")
        lat, lon = np.array(route.coordinates).T
        assert haversine_m(lat[:-1], lon[:-1], lat[1:], lon[1:]).sum() == pytest.approx(
            route.distance_m, abs=0.01
        )
        assert sum(step.distance_m for step in route.steps) == pytest.approx(route.distance_m)
        assert sum(step.eta_s for step in route.steps) == pytest.approx(route.eta_s)


def test_steps_name_streets_and_turns():
    steps = route_between(model_of(BYPASS), "A", "D").steps
    assert [(step.turn, step.street) for step in steps] == [
        ("depart", ""),
        ("right", "<Bypass> & Co"),
        ("right", ""),
    ]


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_going_nowhere_takes_no_time(share):
    here = part_way(STREET, "A", "B", share)
    route = model_of(STREET).route(here, here)
    assert (route.eta_s, route.drive_s, route.distance_m, len(route.coordinates)) == (0, 0, 0, 2)


def test_a_wait_at_a_via_point_moves_the_next_leg_into_the_peak():
    model = model_of(STREET, lambda edges, hour: np.where(hour % 24 == 9, 900, 600))
    route = route_between(model, "A", "C", depart=f"{TUESDAY} 07:50", via=[(*point(STREET, "B"), 3600)])
    assert (route.drive_s, route.eta_s) == pytest.approx((600 + 900, 600 + 3600 + 900))
    assert letters(route.nodes) == "ABC"


def test_shortest_is_timed_by_the_learned_costs():
    route = route_between(
        model_of(BYPASS, lambda edges, hour: 2 * edges.free_flow_s), "A", "D", prefer="shortest"
    )
    assert (letters(route.nodes), route.drive_s) == ("ABCD", pytest.approx(2 * 800 / (30 / 3.6), rel=1e-3))


def test_closures_divert_the_route_and_leave_the_model_as_it_was():
    model, (lat, lon) = model_of(BYPASS), part_way(BYPASS, "E", "F", 0.5)
    corners = [(lat + 1e-4, lon), (lat - 1e-4, lon - 1e-4), (lat - 1e-4, lon + 1e-4)]
    polygon = {"type": "Polygon", "coordinates": [[corner[::-1] for corner in [*corners, corners[0]]]]}
    closures = [model.avoiding("tolls"), model.avoiding("motorways"), model.avoiding(ways=[4])]
    for closed in [*closures, model.avoiding(areas=[corners]), model.avoiding(areas=[polygon])]:
        assert letters(route_between(closed, "A", "D").nodes) == "ABCD"
    assert letters(route_between(model, "A", "D").nodes) == "ABEFCD"


def test_closing_every_way_through_is_no_route():
    with pytest.raises(NoRoute, match="closed roads"):
        route_between(model_of(BYPASS).avoiding("tolls", ways=[2]), "A", "D", prefer="shortest")


@pytest.mark.parametrize(
    ("closure", "cause"),
    [
        ({"ways": [99]}, "Way 99 is not"),
        ({"areas": [[(0, 0), (1, 1)]]}, "must be a polygon"),
        ({"areas": [[(-8, 41), (-9, 41), (-9, 42)]]}, "off the map"),
    ],
)
def test_a_closure_that_closes_nothing_by_mistake_is_refused(closure, cause):
    with pytest.raises(InputError, match=cause):
        model_of(BYPASS).avoiding(**closure)


def test_alternatives_are_distinct_not_much_slower_and_loop_free():
    model = rush_hours(grid_town())
    best = route_between(model, "a", "W")
    routes = [best, *model.alternatives(best)]
    assert len(routes) == 4
    for i, route in enumerate(routes):
        assert best.eta_s <= route.eta_s <= 1.3 * best.eta_s
        assert len(set(route.nodes)) == len(route.nodes)
        for other in routes[:i]:
            shared = np.intersect1d(route.legs[0].edges, other.legs[0].edges)
            assert model.network.edges.length_m[shared].sum() <= 0.7 * route.distance_m


def test_a_single_road_has_no_alternative():
    model = model_of(STREET)
    assert model.alternatives(route_between(model, "A", "C")) == []


def test_frozen_costs_ignore_the_departure():
    model = rush_hours(grid_town())
    frozen = model.frozen(f"{TUESDAY} 08:20")
    assert frozen.edge_seconds("sun 03:00") == pytest.approx(model.edge_seconds(f"{TUESDAY} 08:20"))


def test_threads_and_copies_give_the_same_answers():
    model = rush_hours(grid_town())
    trips = random_points(model.network, 800, np.random.default_rng(0)).reshape(-1, 2, 2)

    def answer(i, model=model):
        route = model.route(*trips[i], depart=f"{TUESDAY} {i % 24:02}:15")
        return route.drive_s, route.nodes

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(answer, range(400)))
    copy = pickle.loads(pickle.dumps(model))
    assert together == [answer(i, copy) for i in range(400)]


def test_gpx_and_geojson_carry_the_route():
    route = route_between(model_of(BYPASS), "A", "D")
    track = ElementTree.fromstring(routes_gpx([route]))[0]
    assert track[0].text == "<Bypass> & Co"
    assert [(float(each.get("lat")), float(each.get("lon"))) for each in track[1]] == route.coordinates
    assert [track[1][i][0].text for i in (0, -1)] == [
        f"{time + timedelta(seconds=0.5):%Y-%m-%dT%H:%M:%SZ}" for time in (route.depart, route.arrive)
    ]
    assert routes_geojson([route])["features"][0]["geometry"]["coordinates"][0] == list(
        point(BYPASS, "A")[::-1]
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"depart": "08:00", "arrive": "09:00"}, "not both"),
        ({"confidence": 0.9}, "needs an arrival time"),
        ({"arrive": "09:00", "confidence": 90}, "give 0.9"),
        ({"algorithm": "bfs"}, "Unknown algorithm"),
        ({"prefer": "scenic"}, "Unknown preference"),
        ({"via": [(41.16, -8.62, -5)]}, "Cannot wait"),
        ({"via": (41.16, -8.62)}, "not a via point"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        route_between(model_of(STREET), "A", "C", **options)


def test_coordinates_are_the_line_however_many_routes_came_before():
    roads = grid_town(6)
    model, points = rush_hours(roads), random_points(roads, 120, np.random.default_rng(0)).reshape(40, 3, 2)
    for origin, stop, dest in points:
        for via in ([], [stop]):
            route = model.route(origin, dest, via=via, depart=f"{TUESDAY} 12:00")
            assert route.coordinates == list(zip(*route.line[:2], strict=True))
            route.coordinates.clear()  # no other route may notice
