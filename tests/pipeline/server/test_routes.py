from datetime import datetime
from urllib.parse import quote

import numpy as np
import pytest
from routingpy.utils import decode_polyline5, decode_polyline6
from support.costs import part_way
from support.maps import letters, point
from support.serving import lon_first

from roadclock.pipeline.server.polyline import encode

WHEN = "2027-03-02T08:30"
FIGURES = ("duration", "distance", "weight")


def at(village, names):
    return [point(village.model.network, letter) for letter in names]


def test_the_duration_is_the_eta(town, places):
    expected = town.model.route(*places[:2], depart=WHEN)
    (route,) = town.ask("route", places[:2])["routes"]
    assert expected.eta_s != pytest.approx(expected.drive_s, abs=0.11)  # so the reply tells them apart
    for key, value in {
        "duration": expected.eta_s,
        "distance": expected.distance_m,
        "weight": expected.drive_s,
        "eta_low_s": expected.eta_low_s,
        "eta_high_s": expected.eta_high_s,
    }.items():
        assert route[key] == pytest.approx(value, abs=0.051)


@pytest.mark.parametrize(
    ("profile", "options"),
    [
        ("driving", "depart=2027-03-02T08:30"),
        ("car", "depart=2027-03-02+08:30"),
        ("driving", "depart=2027-03-02T09:30+01:00"),
        ("driving", "depart=2027-03-02T09:30:00%2B01:00"),
        ("2027-03-02T08:30Z", ""),
    ],
)
def test_ways_to_give_the_time(town, places, profile, options):
    assert town.ask("route", places[:2], options, profile=profile) == town.ask("route", places[:2])


def test_a_weekday_in_the_profile(town, places):
    depart = town.ask("route", places[:2], profile="tue-0830")["routes"][0]["depart"]
    assert f"{datetime.fromisoformat(depart):%a %H:%M}" == "Tue 08:30"


def test_arrive_by(town, places):
    (route,) = town.ask("route", places[:2], f"arrive={WHEN}&confidence=0.9", profile="driving")["routes"]
    assert route["depart"] == town.model.route(*places[:2], arrive=WHEN, confidence=0.9).depart.isoformat()


@pytest.mark.parametrize(
    ("geometries", "read", "tolerance"),
    [
        ("polyline", decode_polyline5, 6e-6),
        ("polyline6", decode_polyline6, 6e-7),
        ("geojson", lambda line: line["coordinates"], 6e-7),
    ],
)
def test_geometries(town, places, geometries, read, tolerance):
    expected = np.fliplr(town.model.route(*places[:2], depart=WHEN).coordinates)

    def route(overview):
        return town.ask("route", places[:2], f"geometries={geometries}&overview={overview}")["routes"][0]

    assert np.allclose(read(route("full")["geometry"]), expected, rtol=0, atol=tolerance)
    assert route("by_legs")["legs"][0]["geometry"] == route("full")["geometry"]
    assert 2 <= len(read(route("simplified")["geometry"])) <= len(expected)
    assert "geometry" not in route("false")


@pytest.mark.parametrize(("waypoints", "legs"), [("all", 4), ("0;2;4", 2), ("0;4", 1)])
def test_legs_steps_and_segments_add_up(town, places, waypoints, legs):
    options = f"steps=true&annotations=true&overview=full&geometries=geojson&waypoints={waypoints}"
    reply = town.ask("route", places[:5], options)
    (route,) = reply["routes"]
    expected = town.model.route(places[0], places[4], via=places[1:4], depart=WHEN)
    assert route["duration"] == pytest.approx(expected.eta_s, abs=0.051)
    assert (len(route["legs"]), len(reply["waypoints"])) == (legs, legs + 1)
    segments = sum(len(leg["annotation"]["speed"]) for leg in route["legs"])
    assert segments == len(route["geometry"]["coordinates"]) - 1
    for name in FIGURES:
        assert sum(leg[name] for leg in route["legs"]) == pytest.approx(route[name])
        for leg in route["legs"]:
            assert sum(step[name] for step in leg["steps"]) == pytest.approx(leg[name])
            assert sum(leg["annotation"][name]) == pytest.approx(leg[name])
    for leg in route["legs"]:
        first, *middle, last = (step["maneuver"]["type"] for step in leg["steps"])
        assert (first, last) == ("depart", "arrive") and not {"depart", "arrive"} & set(middle)
        assert len(leg["annotation"]["nodes"]) == len(leg["annotation"]["speed"]) + 1


def test_manoeuvres(village):
    (leg,) = village.ask("route", at(village, "AF"), "steps=true&exclude=toll")["routes"][0]["legs"]
    fields = ("type", "modifier", "bearing_before", "bearing_after")
    assert [(step["name"], *map(step["maneuver"].get, fields)) for step in leg["steps"]] == [
        ("West Street", "depart", None, 0, 90),
        ("South Street", "turn", "right", 90, 180),
        ("Low Road", "turn", "left", 180, 90),
        ("Low Road", "arrive", None, 90, 0),
    ]
    (crossing,) = leg["steps"][1]["intersections"]
    assert (crossing["bearings"][crossing["in"]], crossing["bearings"][crossing["out"]]) == (270, 180)
    assert leg["summary"] == "West Street, Low Road"


def test_annotated_nodes_enclose_the_ends(village):
    ends = [part_way(village.model.network, *pair, 0.5) for pair in ("AB", "Ex")]
    (leg,) = village.ask("route", ends, "annotations=nodes,speed")["routes"][0]["legs"]
    assert letters(leg["annotation"].pop("nodes")) == "ABEx"
    assert leg["annotation"] == {"speed": [8.3] * 3}


def test_a_trip_to_the_same_place(village):
    (route,) = village.ask("route", at(village, "AA"), "steps=true&annotations=true&alternatives=2")["routes"]
    assert (route["duration"], route["distance"], len(route["legs"][0]["steps"])) == (0, 0, 2)


def test_exclude(village):
    distances = [
        village.ask("route", at(village, "AC"), o)["routes"][0]["distance"] for o in ("", "exclude=toll")
    ]
    assert distances == pytest.approx([600, 800], abs=1)
    assert village.ask("route", at(village, "AG"), "exclude=toll,ferry")["code"] == "NoRoute"


def test_alternatives_and_preferences(town, places):
    found = 0
    for ends in zip(places[:10], places[10:20], strict=True):
        best = town.model.route(*ends, depart=WHEN)
        routes = town.ask("route", ends, "alternatives=3")["routes"]
        expected = [route.eta_s for route in (best, *town.model.alternatives(best))]
        assert [route["duration"] for route in routes] == pytest.approx(expected, abs=0.051)
        assert len(town.ask("route", ends, "alternatives=true")["routes"]) == min(len(routes), 2)
        found += len(routes) - 1
        shortest = town.model.route(*ends, depart=WHEN, prefer="shortest").distance_m
        reply = town.ask("route", ends, "prefer=shortest")
        assert reply["routes"][0]["distance"] == pytest.approx(shortest, abs=0.051)
    assert found


def test_radiuses_narrow_and_widen_the_search(village):
    (lat, lon), end = at(village, "AC")
    near, far = (lat + 0.001, lon), (lat + 0.01, lon)
    assert "coordinate 1" in village.ask("route", [end, near], "radiuses=;100")["message"]
    assert village.ask("route", [end, near], "radiuses=;120")["code"] == "Ok"
    assert village.ask("route", [far, end])["code"] == "NoSegment"
    reply = village.ask("route", [far, end], "radiuses=unlimited;")
    assert reply["waypoints"][0]["distance"] == pytest.approx(1112, abs=1)
    assert reply["routes"][0]["distance"] == pytest.approx(600, abs=1)


@pytest.mark.parametrize(("name", "decimals"), [("polyline", 5), ("polyline6", 6)])
@pytest.mark.parametrize("safe", ["", "?"])
def test_coordinates_as_a_polyline(town, places, name, decimals, safe):
    points = [places[0], [places[0][0], places[1][1]]]  # a step of zero is a "?"
    text = quote(encode(*np.array(points).T.copy(), decimals), safe)
    reply = town.get(f"/route/v1/{WHEN}/{name}({text}).json?steps=true").json()
    assert reply == town.ask("route", points, "steps=true")


def test_options_that_change_nothing_are_accepted(town, places):
    options = "hints=abc;&bearings=;90,180&approaches=unrestricted;&snapping=default&continue_straight=true"
    assert town.ask("route", places[:2], options) == town.ask("route", places[:2])
    assert "hint" not in town.ask("route", places[:2], "generate_hints=false")["waypoints"][0]
    assert "waypoints" not in town.ask("route", places[:2], "skip_waypoints=true")


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("/route/v1/driving", "InvalidUrl"),
        ("/tile/v1/driving/{two}", "InvalidService"),
        ("/route/v2/driving/{two}", "InvalidVersion"),
        ("/route/v1/foot/{two}", "InvalidValue"),
        ("/nearest/v1/bike/{one}", "InvalidValue"),
        ("/route/v1/driving/{one}", "InvalidOptions"),
        ("/route/v1/driving/{one};x", "InvalidQuery"),
        ("/route/v1/driving/polyline(_p~iF)", "InvalidQuery"),
        ("/route/v1/driving/{one};200,1", "InvalidValue"),
        ("/route/v1/driving/{one};nan,1", "InvalidValue"),
        ("/route/v1/driving/{one};41.16,-8.62", "NoSegment"),
        ("/route/v1/driving/{two}?departure=08:30", "InvalidQuery"),
        ("/route/v1/driving/{two}?steps=yes", "InvalidQuery"),
        ("/route/v1/driving/{two}?steps=true&steps=false", "InvalidQuery"),
        ("/route/v1/driving/{two}?exclude=stairs", "InvalidQuery"),
        ("/route/v1/driving/{two}?depart=soon", "InvalidValue"),
        ("/route/v1/driving/{two}?depart=", "InvalidValue"),
        ("/route/v1/driving/{two}?depart=08:00&arrive=09:00", "InvalidValue"),
        ("/route/v1/tue-0830/{two}?depart=09:00", "InvalidOptions"),
        ("/route/v1/tue-0830/{two}?arrive=09:00", "InvalidOptions"),
        ("/route/v1/driving/{two}?radiuses=5", "InvalidOptions"),
        ("/route/v1/driving/{two}?bearings=;90", "InvalidQuery"),
        ("/route/v1/driving/{two}?approaches=curb", "InvalidOptions"),
        ("/departures/v1/driving/{two}?bearings=90,20;", "InvalidOptions"),
        ("/route/v1/driving/{two}?snapping=any", "InvalidOptions"),
        ("/route/v1/driving/{two};{one}?waypoints=0;1", "InvalidValue"),
        ("/route/v1/driving/{two}?alternatives=1&prefer=shortest", "InvalidValue"),
        ("/route/v1/driving/{two}?alternatives=4", "TooBig"),
        ("/route/v1/driving/{many}", "TooBig"),
        ("/table/v1/driving/{many}", "TooBig"),
        ("/table/v1/driving/{two}?sources=2", "InvalidOptions"),
        ("/table/v1/driving/{two}?arrive=09:00", "InvalidQuery"),
        ("/table/v1/driving/{two}?scale_factor=0", "InvalidQuery"),
        ("/trip/v1/driving/{two}?roundtrip=false", "NotImplemented"),
        ("/nearest/v1/driving/{one}?number=0", "InvalidOptions"),
        ("/nearest/v1/driving/{one}?number=101", "TooBig"),
        ("/isochrone/v1/driving/{one}?minutes=9999", "TooBig"),
        ("/departures/v1/driving/{two}?every_min=0.0001", "TooBig"),
    ],
)
def test_refusals(town, places, url, code):
    points = {"one": places[:1], "two": places[:2], "many": places[:1] * 2501}
    response = town.get(url.format(**{name: lon_first(each) for name, each in points.items()}))
    assert (response.status_code, response.json()["code"]) == (400, code)
    assert response.json()["message"]


def test_bearings_make_the_first_coordinate_a_moving_vehicle(town, places):
    durations = []
    for heading in (10, 190):
        expected = town.model.route(*places[:2], depart=WHEN, heading=heading).eta_s
        (route,) = town.ask("route", places[:2], f"bearings={heading},89;")["routes"]
        table = town.ask("table", places[:2], f"bearings={heading},89;&sources=0")
        assert [route["duration"], table["durations"][0][1]] == pytest.approx([expected] * 2, abs=0.051)
        durations.append(expected)
    assert durations[0] != pytest.approx(durations[1], abs=1)
