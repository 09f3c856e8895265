"""Where trips are few or absent, the model says so."""

import functools

import numpy as np
import pandas as pd
import pytest
from support import planted
from support.maps import ascii_map, point

from roadclock import evaluate, train

ENDS = point(planted.town(), "A"), point(planted.town(), "E")


def width(model, ends=ENDS, depart="tue 14:00"):
    route = model.route(*ends, depart=depart)
    return np.log(route.eta_high_s / route.eta_low_s)


@functools.cache
def from_office_hours():
    table = planted.records(9000)
    when = table.depart.dt
    return train(planted.town(), table[(when.day_of_week < 5) & when.hour.between(9, 16)], jobs=1)


def test_unseen_hours_follow_a_usual_week_with_a_wide_interval():
    model = from_office_hours()
    day, night = (model.route(*ENDS, depart=each) for each in ("tue 14:00", "tue 03:00"))
    assert 0.55 < night.eta_s / day.eta_s < 0.85
    assert width(model, depart="tue 03:00") > 1.8 * width(model)


def test_the_hours_without_trips_are_listed():
    assert from_office_hours().info()["hours_without_trips"] == ["Mon-Fri 00-09, 17-24", "Sat-Sun all day"]


def test_the_fewer_the_trips_the_wider_the_interval():
    widths = [width(train(planted.town(), planted.records(count), jobs=1)) for count in (1, 30, 1000)]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 2 * widths[-1]


def test_an_unseen_district_gets_a_wider_interval():
    table = planted.records(8000)
    middle = table.origin_lat.median()
    south, north = (
        table[(sign * (table[["origin_lat", "dest_lat"]] - middle) > 0.001).all(axis=1)] for sign in (-1, 1)
    )
    model = train(planted.town(), south, jobs=1)
    seen, unseen = (model.predict(each).query("distance_m > 400") for each in (south, north))
    assert (unseen.eta_high_s / unseen.eta_low_s).median() > 1.1 * (seen.eta_high_s / seen.eta_low_s).median()
    assert unseen.duration_s.between(unseen.eta_low_s, unseen.eta_high_s).mean() > 0.7


def test_a_limit_that_no_traffic_reaches_does_not_survive_as_a_speed():
    roads = ascii_map("A---B---C---D", {"AB": {}, "BC": {}, "CD": {"maxspeed": "120 mph"}})
    start, end = point(roads, "A"), point(roads, "C")
    trips = planted.queries(50).assign(
        origin_lat=start[0], origin_lon=start[1], dest_lat=end[0], dest_lon=end[1]
    )
    model = train(roads, trips.assign(duration_s=100), jobs=1)
    assert (3.6 * roads.edges.length_m / model.edge_seconds("sun 04:00")).max() < 70


def test_training_reports_its_held_out_error():
    model, later = from_office_hours(), planted.records(6000, first_day=28, seed=3)
    when, held_out = later.depart.dt, model.info()["held_out"]
    scores = evaluate(model, later[(when.day_of_week < 5) & when.hour.between(9, 16)])
    assert held_out["mae_s"] == pytest.approx(scores.mae_s, rel=0.2)
    assert held_out["coverage"] == pytest.approx(0.8, abs=0.04)
    assert held_out["scaled_limits_mae_s"] > 1.1 * held_out["mae_s"]


def test_one_table_is_split_by_time():
    table, cut = planted.records(600), "2027-02-15"
    early = table.depart < pd.Timestamp(cut, tz="UTC")
    model = train(planted.town(), table, until=cut, jobs=1)
    assert model.facts["trips_used"] == train(planted.town(), table[early], jobs=1).facts["trips_used"]
    assert evaluate(model, table, since=cut).mae_s == evaluate(model, table[~early]).mae_s
