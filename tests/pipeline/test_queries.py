import pickle
from datetime import timedelta
from types import SimpleNamespace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure
from support.costs import TUESDAY, model_of, route_between
from support.maps import ascii_map, point
from support.random_maps import random_points
from support.town import trained_town

from roadclock.pipeline.queries.arrive import latest_departure

PEAK = f"{TUESDAY} 08:20"


@pytest.fixture(scope="module")
def model():
    return trained_town()


@pytest.fixture(scope="module")
def points(model):
    return random_points(model.network, 60, np.random.default_rng(0), scatter_deg=5e-4)


@pytest.mark.parametrize("confidence", [None, 0.5, 0.95])
def test_arrive_by_is_the_ordinary_route_of_the_last_departure_in_time(model, points, confidence):
    deadline = model.clock.resolve(PEAK)

    def is_in_time(route):
        return (
            route.depart + timedelta(seconds=route.within_s(confidence) if confidence else route.eta_s)
            <= deadline
        )

    for ends in points[:10].reshape(-1, 2, 2):
        route = model.route(*ends, arrive=deadline, confidence=confidence)
        assert route.depart.microsecond == 0 and is_in_time(route)
        assert route.to_dict() == model.route(*ends, depart=route.depart).to_dict()
        for seconds in (1, *range(60, 901, 60)):
            assert not is_in_time(model.route(*ends, depart=route.depart + timedelta(seconds=seconds)))


def test_arrive_by_looks_past_a_late_departure():
    def route_at(depart_s):
        return SimpleNamespace(
            depart_s=depart_s, eta_s=200 if 9600 <= depart_s < 9700 else 1000, closed_s=0, legs=[]
        )

    assert latest_departure(route_at, 10_000, None).depart_s == 9699


@pytest.mark.parametrize(
    "arrival_s",
    [
        lambda t: t + 900 + 0.2 * (t - 9000),
        lambda t: max(t + 300, 10_400) if t > 4000 else t + 300,  # a closure, reached from 4000 on
        lambda t: t + (300 if t < 9500 else 5000),
    ],
    ids=["rising", "long wait", "jump"],
)
def test_arrive_by_finds_the_last_second_in_few_routes(arrival_s):
    tried = []

    def route_at(depart_s):
        tried.append(depart_s)
        return SimpleNamespace(depart_s=depart_s, eta_s=arrival_s(depart_s) - depart_s, closed_s=0, legs=[])

    found_s = latest_departure(route_at, 10_000, None, is_smooth=True).depart_s
    assert arrival_s(found_s) <= 10_000 < arrival_s(found_s + 1) and len(tried) < 35


def test_departures_mark_the_best_and_where_the_route_changes():
    roads = ascii_map("A---B\n|   |\nC---D", {"AB": {"name": "Quay"}, "ACDB": {"name": "Hill"}})
    jam = np.interp(np.arange(24), [6, 8, 10], [1, 9, 1])
    model = model_of(
        roads,
        lambda edges, hour: edges.free_flow_s * np.where(edges.name == "Quay", jam[int(hour[0] % 24)], 1),
    )
    table = model.departures(
        point(roads, "A"), point(roads, "B"), start=f"{TUESDAY} 07:00", end="11:00", every_min=60
    )
    assert table["main_street"].tolist() == ["Hill", "Hill", "Hill", "Quay", "Quay"]
    assert table["route"].tolist() == [1, 1, 1, 2, 2]
    assert table.index[table["route_changes"]].tolist() == table.index[table["best"]].tolist() == [3]


def test_departures_step_evenly_across_a_clock_change(model, points):
    table = model.departures(*points[:2], start="2027-10-31 00:00", end="03:00", every_min=60)
    assert table["depart"].dt.hour.tolist() == [0, 1, 1, 2, 3]


@pytest.mark.parametrize("towards", [False, True])
def test_an_isochrone_agrees_with_etas(model, towards):
    centre, rng = point(model.network, "y"), np.random.default_rng(1)
    reached = model.isochrone(centre, [2, 3.5], **{"arrive" if towards else "depart": PEAK})
    outer, inner = (shapely.geometry.shape(band["geometry"]) for band in reached.to_geojson()["features"])
    assert outer.is_valid and outer.buffer(1e-5).contains(inner)

    places = model.engine.snap(*random_points(model.network, 300, rng, scatter_deg=1e-3).T)
    ends = [
        ((lat, lon), centre) if towards else (centre, (lat, lon))
        for lat, lon in places[["lat", "lon"]].tolist()
    ]
    eta_s = np.array([model.route(*pair, depart=PEAK).eta_s for pair in ends])
    inside = shapely.contains_xy(outer, places["lon"], places["lat"])
    assert 0.1 < inside.mean() < 0.9
    assert inside[eta_s < 0.92 * 210].mean() > 0.97 and inside[eta_s > 1.08 * 210].mean() < 0.03


def test_an_isochrone_follows_the_roads():
    roads = ascii_map("A---------B\n" + "|\n" * 9 + "C", ["AB", "AC"], metres_per_char=100)
    (band,) = model_of(roads).isochrone(point(roads, "A"), 5).to_geojson()["features"]
    area = shapely.geometry.shape(band["geometry"])
    assert all(area.contains(shapely.Point(point(roads, end)[::-1])) for end in "BC")
    assert area.area < 0.6 * area.convex_hull.area


def test_predict_keeps_every_row_and_agrees_with_route(model, points):
    queries = pd.DataFrame(
        points[:20].reshape(5, 8)[:, :4], columns=["origin_lat", "origin_lon", "dest_lat", "dest_lon"]
    )
    queries = queries.assign(
        depart=[PEAK, "2027-03-06 23:59", "soon", PEAK, PEAK], status="booked", ref="007"
    )
    queries.index = [9, 3, 3, 1, 0]
    queries.iloc[3, 2] += 0.1
    answers = model.predict(queries)
    pd.testing.assert_frame_equal(answers.iloc[:, :7], queries.rename(columns={"status": "input_status"}))
    assert (
        (answers["status"] == "ok").tolist()
        == answers["eta_s"].notna().tolist()
        == [True, True, False, False, True]
    )
    assert answers["status"].iloc[3] == "destination is over 500 m from a road"
    for row in answers[answers["status"] == "ok"].itertuples():
        route = model.route((row.origin_lat, row.origin_lon), (row.dest_lat, row.dest_lon), depart=row.depart)
        assert (row.drive_s, row.eta_s, row.eta_low_s) == pytest.approx(
            (route.drive_s, route.eta_s, route.eta_low_s)
        )


def test_predict_times_a_given_path(model):
    detour = route_between(model, "a", "g", depart=PEAK, prefer="speed-limits")
    lines = [
        shapely.LineString(np.array(detour.coordinates)[:, ::-1]).wkt,
        "LINESTRING (0 0, 1 1)",
        "nonsense",
    ]
    queries = pd.DataFrame({"path": lines, "depart": PEAK})
    answers = model.predict(queries)
    assert answers["drive_s"][0] == pytest.approx(detour.drive_s, rel=1e-4)
    assert (answers["status"] == "ok").tolist() == [True, False, False]
    assert model.avoiding(ways=[1]).predict(queries)["status"][0] == "path uses a closed road"


def test_predict_answers_an_empty_table(model):
    queries = pd.DataFrame(columns=["origin_lat", "origin_lon", "dest_lat", "dest_lon", "depart"])
    assert model.predict(queries).shape == (0, 14)


def test_an_isochrone_is_at_home_in_a_notebook(model):
    reached = model.isochrone(point(model.network, "y"), [2, 4], depart=f"{TUESDAY} 08:00")
    assert (
        repr(reached).splitlines()[1]
        == f"  2 min: {reached.area_km2(2):.2f} km², 4 min: {reached.area_km2(4):.2f} km²"
    )
    assert len(repr(reached)) < 200 and "leaving Tue 2027-03-02 08:00" in repr(reached)
    frame = geopandas.GeoDataFrame.from_features(reached)
    assert frame.minutes.tolist() == [4, 2]
    axes = pickle.loads(pickle.dumps(reached)).plot(Figure().add_subplot())
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    assert shapely.box(west, south, east, north).contains(frame.geometry[0]) and east - west < 0.1
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["2 min", "4 min"]
