import asyncio
import threading

import numpy as np
import pytest
from support.costs import part_way
from support.maps import letters, point
from support.serving import lon_first

from roadclock.pipeline.model import Model
from roadclock.pipeline.server.services import SERVICES

WHEN = "2027-03-02T08:30"


def test_a_table_holds_the_models_etas(town, places):
    expected = town.model.matrix(places, depart=WHEN)
    reply = town.ask("table", places, "annotations=duration,distance")
    assert np.allclose(reply["durations"], expected.eta_s, rtol=0, atol=0.051)
    assert np.allclose(reply["distances"], expected.distance_m, rtol=0, atol=0.051)
    assert reply["sources"] == reply["destinations"] and len(reply["sources"]) == len(places)


def test_the_rows_of_a_large_table_keep_their_order(town, places):
    reply = town.ask("table", places * 5, "destinations=0;1")
    assert np.allclose(
        reply["durations"], town.model.matrix(places * 5, places[:2], depart=WHEN).eta_s, atol=0.051
    )


def test_a_trip_is_the_models_tour(town, places):
    tour, reply = (
        town.model.tour(places[:5], depart=WHEN, back=True),
        town.ask("trip", places[:5], "steps=true"),
    )
    (trip,) = reply["trips"]
    assert np.argsort([each["waypoint_index"] for each in reply["waypoints"]]).tolist() == tour.order
    assert trip["duration"] == pytest.approx(tour.eta_s, abs=0.051) and len(trip["legs"]) == 5
    assert sum(leg["duration"] for leg in trip["legs"]) == pytest.approx(trip["duration"])


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ("roundtrip=false&source=first", "BACD"),
        ("roundtrip=false&source=first&destination=last", "BADC"),
        ("roundtrip=false&destination=last", "ABDC"),
        ("roundtrip=false&source=first&bearings=90,10;;;", "BACD"),
    ],
)
def test_a_trip_with_fixed_ends(village, options, order):
    reply = village.ask("trip", [point(village.model.network, stop) for stop in "BDAC"], options)
    assert [each["waypoint_index"] for each in reply["waypoints"]] == [order.index(stop) for stop in "BDAC"]
    assert len(reply["trips"][0]["legs"]) == 3


def test_sources_destinations_and_scale(town, places):
    expected = town.model.matrix([places[2], places[0]], [places[1]], depart=WHEN).eta_s
    reply = town.ask("table", places[:3], "sources=2;0&destinations=1&scale_factor=2")
    assert np.allclose(reply["durations"], 2 * expected, rtol=0, atol=0.051)
    assert (len(reply["sources"]), len(reply["destinations"]), "distances" in reply) == (2, 1, False)


def test_a_cell_with_no_route_is_null_or_falls_back(village):
    lat, lon = point(village.model.network, "A")
    ends = [(lat + 0.003, lon), point(village.model.network, "G")]
    assert village.ask("table", ends, "exclude=toll")["durations"] == [[0, None], [None, 0]]
    for line, metres in (("snapped", 950), ("input", np.hypot(950, 333.6))):
        reply = village.ask(
            "table", ends, f"exclude=toll&sources=0&fallback_speed=10&fallback_coordinate={line}"
        )
        assert reply["durations"] == [[0, pytest.approx(metres / 10, abs=0.1)]]
        assert reply["fallback_speed_cells"] == [[0, 1]]


def test_a_point_far_from_the_roads_gives_nulls(village):
    (lat, lon), end = (point(village.model.network, letter) for letter in "AB")
    far = (lat + 0.01, lon)
    reply = village.ask("table", [(lat, lon), far, end])
    assert reply["durations"] == [[0, None, 24], [None, None, None], [24, None, 0]]
    assert reply["destinations"][1]["distance"] == pytest.approx(1112, abs=1)
    assert village.ask("table", [end, far], "sources=0&destinations=1")["durations"] == [[None]]
    assert village.ask("table", [end, far], "radiuses=;unlimited")["durations"][0] == [0, 24]
    assert village.ask("table", [end, far], "radiuses=;1000")["code"] == "NoSegment"
    assert village.ask("table", [far, far])["code"] == "NoSegment"


def test_a_post_asks_what_a_url_does(town, places):
    members = {
        "coordinates": [place[::-1] for place in places[:2]],
        "bearings": [[90, 89], None],
        "radiuses": ["unlimited", 400.5],
        "annotations": ["distance", "duration"],
        "skip_waypoints": True,
        "exclude": [],
        "depart": WHEN,
    }
    options = "bearings=90,89;&radiuses=unlimited;400.5&annotations=distance,duration&skip_waypoints=true"
    for service in ("route", "table"):
        reply = town.get(f"/{service}/v1/driving", method="POST", json=members).json()
        assert reply == town.ask(service, places[:2], options) and reply["code"] == "Ok"


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        ({"content": "{}"}, "InvalidContentType"),
        ({"content": "{", "headers": {"content-type": "application/json; charset=utf-8"}}, "InvalidQuery"),
        ({"json": [1]}, "InvalidQuery"),
        ({"json": {"coordinates": [[[1], 2], [1, 2]]}}, "InvalidQuery"),
        ({"json": {"coordinates": [[1, 2], [1, 2]], "step": True}}, "InvalidQuery"),
        ({"json": {"coordinates": "x" * 2**20}}, "TooBig"),
    ],
)
def test_a_bad_post_is_refused(town, sent, code):
    assert town.get("/route/v1/driving", method="POST", **sent).json()["code"] == code


def test_nearest_lists_distinct_roads_by_distance(village):
    lat, lon = part_way(village.model.network, "B", "C", 0.4)
    found = village.ask("nearest", [(lat - 0.0002, lon)], "number=3")["waypoints"]
    assert [each["name"] for each in found[:2]] == ["Toll Road", "Low Road"] and len(found) == 3
    assert [each["distance"] for each in found[:2]] == pytest.approx([22.2, 77.8], abs=0.2)
    assert [sorted(letters(each["nodes"])) for each in found[:2]] == [["B", "C"], ["E", "x"]]
    assert found[0]["location"] == pytest.approx([lon, lat], abs=1e-6)
    assert len(village.ask("nearest", [(lat - 0.0002, lon)], "number=9&radiuses=100")["waypoints"]) == 2


@pytest.mark.parametrize("way", ["depart", "arrive"])
def test_isochrone(town, places, way):
    reply = town.ask("isochrone", places[:1], f"minutes=1,2&{way}={WHEN}", profile="driving")
    assert reply == {"code": "Ok"} | town.model.isochrone(places[0], [1, 2], **{way: WHEN}).to_geojson()


def test_departures(town, places):
    trips = town.ask("departures", places[:2], "until=09:30&every_min=20")["departures"]
    assert [trip["depart"][11:16] for trip in trips] == ["08:30", "08:50", "09:10", "09:30"]
    assert trips[1]["eta_s"] == town.model.route(*places[:2], depart="2027-03-02 08:50").eta_s


def test_tables_that_take_long_hold_up_no_route(town, places, monkeypatch):
    release, matrix = threading.Event(), Model.matrix

    def slow_matrix(*arguments, **options):
        assert release.wait(60)
        return matrix(*arguments, **options)

    async def ask():
        client = town.client()
        tables = [asyncio.create_task(client.get(f"/table/v1/car/{lon_first(places)}")) for _ in range(10)]
        await asyncio.sleep(0.05)
        for options in ("", "alternatives=true"):
            assert (await client.get(f"/route/v1/car/{lon_first(places[:2])}?{options}")).is_success
        assert not any(table.done() for table in tables)
        release.set()
        assert all(table.is_success for table in await asyncio.gather(*tables))

    monkeypatch.setattr(Model, "matrix", slow_matrix)
    asyncio.run(ask())


def test_a_fault_is_logged_and_not_shown(town, places, monkeypatch, caplog):
    def fail(*arguments, **options):
        raise RuntimeError("/private/path")

    monkeypatch.setattr(Model, "route", fail)
    response = town.get(f"/route/v1/car/{lon_first(places[:2])}")
    assert (response.status_code, response.json()["code"]) == (500, "InternalError")
    assert "private" not in response.text and "/private/path" in caplog.text


def test_the_api_description_has_every_option_and_examples_that_work(town):
    paths = town.get("/openapi.json").json()["paths"]
    assert "/health" in paths
    for name, service in SERVICES.items():
        path = f"/{name}/v1/{{profile}}/{{coordinates}}"
        examples = {each["name"]: each.get("example") for each in paths[path]["get"]["parameters"]}
        assert set(examples) == {"profile", "coordinates", *service.options}
        assert town.get(path.format(**examples)).json()["code"] == "Ok"


@pytest.mark.parametrize(
    "url", ["/nothing", "/page/speeds/noon", "/static/%2e%2e%2fapp.py", "/static/none.js"]
)
def test_other_urls_are_not_found(town, url):
    assert town.get(url).json()["code"] == "InvalidUrl"
