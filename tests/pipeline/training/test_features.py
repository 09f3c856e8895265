"""The user's own columns, with planted effects."""

import functools

import numpy as np
import pytest
from support import planted
from support.maps import point

from roadclock import evaluate, load, train
from roadclock.data.errors import InputError, TripsError

ENDS = point(planted.town(), "A"), point(planted.town(), "E")


def records(count, **options):
    """Trucks take 1.3 times as long and vary more. Each millimetre of rain adds 5%."""
    table, rng = planted.records(count, noise=0.08, **options), np.random.default_rng(count)
    vehicle = rng.choice(["car", "van", "Truck"], count, p=[0.6, 0.2, 0.2])
    rain = np.where(rng.random(count) < 0.8, 0, rng.uniform(0, 4, count))
    factor = np.where(vehicle == "Truck", 1.3 * rng.lognormal(0, 0.2, count), 1) * (1 + 0.05 * rain)
    return table.assign(
        duration_s=table.duration_s * factor, vehicle=vehicle, rain=rain, luck=rng.random(count)
    )


@functools.cache
def model():
    return train(planted.town(), records(6000), features=["vehicle", "rain", "luck"], jobs=1)


def route(**features):
    return model().route(*ENDS, depart="tue 14:00", features=features)


def test_planted_effects_are_recovered():
    car = route(vehicle="car", rain=0)
    assert route(vehicle="truck", rain=0).eta_s / car.eta_s == pytest.approx(1.3, abs=0.03)
    assert route(vehicle="van", rain=0).eta_s / car.eta_s == pytest.approx(1, abs=0.015)
    assert route(vehicle="car", rain=3).eta_s / car.eta_s == pytest.approx(1.15, abs=0.03)
    assert route(luck=0.1).eta_s == pytest.approx(route(luck=0.9).eta_s, rel=0.015)
    assert route(rain=1000).eta_s == route(rain=4).eta_s
    assert route(vehicle="truck").drive_s == car.drive_s


def test_each_category_gets_an_interval_that_covers_it():
    later = model().predict(records(4000, first_day=28, seed=5)).query("distance_m > 400")
    inside = later.duration_s.between(later.eta_low_s, later.eta_high_s)
    assert inside.groupby(later.vehicle).mean().tolist() == pytest.approx([0.8] * 3, abs=0.06)


def test_a_feature_left_out_gets_the_usual_and_a_wider_interval():
    usual, car = route(), route(vehicle="car", rain=0)
    assert usual.eta_s == route(vehicle=None, rain=np.nan).eta_s
    assert car.eta_s < usual.eta_s < route(vehicle="truck").eta_s
    later = records(3000, first_day=28, seed=6).drop(columns=["vehicle", "rain", "luck"])
    assert evaluate(model(), later).coverage == pytest.approx(0.8, abs=0.06)


def test_every_query_takes_features(tmp_path):
    model().save(tmp_path / "model")
    loaded, options = load(tmp_path / "model"), {"features": {"vehicle": "truck", "rain": 2}}
    eta_s = route(**options["features"]).eta_s
    assert loaded.matrix(ENDS[:1], ENDS[1:], depart="tue 14:00", **options).eta_s.item() == pytest.approx(
        eta_s
    )
    assert loaded.departures(*ENDS, start="tue 14:00", **options).eta_s[0] == pytest.approx(eta_s)


def test_an_unknown_category_lists_the_known():
    with pytest.raises(InputError, match="car, truck, van"):
        route(vehicle="bus")
    with pytest.raises(InputError, match="vehicle, rain, luck"):
        route(colour="red")
    with pytest.raises(InputError, match="rain is not a number"):
        route(rain="heavy")
    table = model().predict(records(2).assign(vehicle=["bus", "car"]))
    assert "car, truck, van" in table.status[0] and np.isnan(table.eta_s[0])
    assert table.status[1] == "ok"


def test_a_feature_that_the_trips_lack_is_an_error():
    with pytest.raises(TripsError, match="weight"):
        train(planted.town(), records(20), features=["weight"])
