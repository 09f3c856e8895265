import json
import pickle
from datetime import timedelta
from itertools import permutations

import geopandas
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support.command import roadclock
from support.costs import TUESDAY, model_of
from support.maps import ascii_map, letters, point
from support.random_maps import random_points
from support.town import trained_town

from roadclock.data import InputError, LimitError, NoRoute, OffMap

STREET = ascii_map("A---B---C---D", ["AB", "BC", "CD"])
EIGHT = f"{TUESDAY} 08:00"


@pytest.fixture(scope="module")
def street():
    """Each block takes ten minutes."""
    return model_of(STREET, lambda edges, hour: 600)


def stops_at(names, roads=STREET, **columns):
    frame = pd.DataFrame([point(roads, name) for name in names], list(names), ["lat", "lon"])
    return frame.assign(**{name: pd.Series(values) for name, values in columns.items()})


def town_stops(count, seed, **columns):
    points = random_points(trained_town().network, count + 1, np.random.default_rng(seed))
    return pd.DataFrame(points, columns=["lat", "lon"]).assign(service_s=120, **columns)


def clock(times):
    return [f"{time + timedelta(seconds=0.5):%H:%M}" for time in times]


def test_a_given_order_is_timed_with_its_service_and_waits(street):
    stops = stops_at("ACB", service_s={"C": 300, "B": 60}, earliest={"C": "08:30"}, latest={"B": "08:40"})
    tour = street.tour(stops.assign(leave="mine"), depart=EIGHT, order="given")
    assert clock(tour.stops.arrive) == ["08:00", "08:20", "08:45"]
    assert clock(tour.stops.leave) == ["08:00", "08:35", "08:46"]
    assert tour.stops.wait_s.tolist() == pytest.approx([0, 600, 0])
    assert tour.stops.p_on_time.tolist() == [1, 1, 0]
    assert tour.late.late_s.to_dict() == pytest.approx({"B": 300})
    assert (tour.eta_s, tour.route.eta_s) == pytest.approx((46 * 60, 46 * 60))
    assert (letters(tour.route.nodes), tour.stops.input_leave.tolist()) == ("ABCB", ["mine"] * 3)
    assert "late: B by 5.0 min" in repr(tour)


@pytest.mark.parametrize(
    ("latest", "options", "order", "minutes"),
    [
        ({}, {}, "BACD", 40),
        ({"D": "08:25", "C": "08:15"}, {}, "BCDA", 50),
        ({"D": "08:25", "C": "08:15", "A": "08:15"}, {}, "BCDA", 50),  # one late stop rather than two
        ({}, {"keep_last": True}, "BADC", 50),
    ],
)
def test_the_best_order_meets_windows_first_and_then_ends_soonest(street, latest, options, order, minutes):
    tour = street.tour(stops_at("BDAC", latest=latest), depart=EIGHT, **options)
    assert ("".join(tour.stops.index), tour.eta_s / 60) == (order, pytest.approx(minutes))


def test_the_starts_window_holds_the_departure_and_the_return(street):
    stops = stops_at("AB", earliest={"A": "08:30"}, latest={"A": "08:45"})
    tour = street.tour(stops, depart=EIGHT, back=True)
    assert clock([tour.route.depart, tour.end]) == ["08:30", "08:50"]
    assert tour.late.late_s.to_dict() == pytest.approx({"A": 300})


@pytest.mark.parametrize("more", [0, 10])
def test_the_order_follows_the_clock(more):
    """At eight, going west first is quicker. But the east jams from nine."""
    roads = ascii_map("A---B----C", ["AB", "BC"])
    model = model_of(
        roads, lambda edges, hour: edges.length_m * (4 + 12 * (edges.length_m > 225) * (hour % 24 > 9.5))
    )
    stops = stops_at("BAC" + "B" * more, roads).reset_index(names="name")
    stops["service_s"] = np.where(stops.name == "A", 7200, 0)
    assert [name for name in model.tour(stops, depart=EIGHT).stops.name if name != "B"] == ["C", "A"]


@pytest.mark.parametrize("seed", range(3))
def test_few_stops_take_the_best_of_all_orders(seed):
    model, latest = trained_town(), [None, "08:12", None, "08:15", "08:25"]
    stops = town_stops(4, seed, earliest=[None, None, "08:10", None, "08:14"], latest=latest)

    def rank(tour):
        return len(tour.late), 10 * tour.stops.late_s.sum() + tour.eta_s

    orders = (stops.iloc[[0, *order]] for order in permutations(range(1, 5)))
    best = min(rank(model.tour(each, depart=EIGHT, order="given", back=True)) for each in orders)
    assert rank(model.tour(stops, depart=EIGHT, back=True)) == pytest.approx(best, rel=1e-3)


def test_many_stops_meet_tight_windows_that_some_order_meets():
    model, stops = trained_town(), town_stops(20, 0)
    planted = model.tour(stops, depart=EIGHT, order="given")
    arrive, margin = planted.stops.arrive, timedelta(minutes=8)
    stops = stops.assign(earliest=arrive - margin, latest=arrive + margin / 4).iloc[[0, *range(20, 0, -1)]]
    tour = model.tour(stops, depart=EIGHT)
    assert tour.late.empty and tour.eta_s <= planted.eta_s
    assert sorted(tour.stops.index) == list(range(21)) and tour.stops.index.equals(stops.index[tour.order])
    assert model.tour(stops.iloc[tour.order], depart=EIGHT, order="given").eta_s == tour.eta_s


def test_a_wait_absorbs_delay_and_a_window_at_the_upper_bound_is_met_nine_times_in_ten():
    model, stops = trained_town(), town_stops(6, 1)
    free = model.tour(stops, depart=EIGHT, order="given").stops
    assert model.tour(stops.assign(latest=free.arrive_high), depart=EIGHT, order="given").stops.p_on_time[
        1:
    ].tolist() == pytest.approx([0.9] * 6, abs=0.002)
    held = model.tour(stops.assign(earliest=[None] * 5 + ["10:00", None]), depart=EIGHT, order="given")
    last = model.route(*stops[["lat", "lon"]].to_numpy()[-2:], depart=f"{TUESDAY} 10:02")
    figures = np.array([held.eta_low_s, held.eta_s, held.eta_high_s]) - 7200 - 240
    assert figures == pytest.approx([last.eta_low_s, last.eta_s, last.eta_high_s])


def test_a_tour_is_drawn_exported_and_pickled():
    stops = town_stops(3, 2, name=list("wxyz"), latest=[None, "08:00", None, None])
    stops = geopandas.GeoDataFrame(stops, geometry=geopandas.points_from_xy(stops.lon, stops.lat), crs=4326)
    tour = trained_town().tour(stops, depart=EIGHT, order="given", back=True)
    assert isinstance(tour.stops, geopandas.GeoDataFrame)
    features = geopandas.GeoDataFrame.from_features(json.loads(json.dumps(tour.__geo_interface__)))
    assert features.geom_type.tolist() == ["LineString", *["Point"] * 4]
    assert features.name[1:].tolist() == list("wxyz") and features.intersects(features.geometry[0]).all()
    axes = pickle.loads(pickle.dumps(tour)).plot(Figure().add_subplot())
    assert {"A", "1", "2", "3"} <= {text.get_text() for text in axes.texts}
    assert axes.get_legend().get_texts()[-1].get_text() == "Late"


def test_a_stop_far_from_its_road_is_named(street):
    tour = street.tour(stops_at("AC").assign(lat=lambda stops: stops.lat.add([0, 0.003])), depart=EIGHT)
    assert tour.stops.offset_m.tolist() == pytest.approx([0, 334], abs=1)
    assert "The stop at C was moved 334 m" in repr(tour)


def test_what_cannot_be_toured_is_refused(street):
    with pytest.raises(InputError, match="Unknown order"):
        street.tour(stops_at("AB"), order="shortest")
    with pytest.raises(OffMap, match="stop in row 1"):
        street.tour([point(STREET, "A"), (41.0, -8.0)])
    with pytest.raises(LimitError, match="limit of 250"):
        street.tour([point(STREET, "A")] * 300)
    for names in ("ABD", "ABD" * 5):
        with pytest.raises(NoRoute, match="cannot follow that in row"):
            street.avoiding(ways=[2]).tour(stops_at(names), depart=EIGHT)


def test_the_command_prints_and_writes_the_tour(street, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    street.save("model")
    stops_at("ADB", latest={"D": "08:20"}).to_csv("stops.csv", index_label="name")
    asked = "tour", "model", "stops.csv", "--depart", EIGHT
    files = "--out", "out.csv", "--geojson", "tour.json", "--gpx", "tour.gpx", "--picture", "tour.svg"
    assert "Late: D by 10 min 00 s." in roadclock(*asked, *files).out
    assert pd.read_csv("out.csv").name.tolist() == list("ABD")
    assert all((tmp_path / name).stat().st_size for name in files[1::2])
    printed = json.loads(roadclock(*asked, "--order", "given", "--back", "--slow", "2", "--json").out)
    assert (printed["order"], printed["eta_s"]) == ([0, 1, 2], pytest.approx(7200))
