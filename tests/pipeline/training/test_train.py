import functools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from support import planted
from support.maps import ascii_map, point

from roadclock.data.errors import CostError, InputError, TripsError
from roadclock.models.eta.predict import is_sound
from roadclock.pipeline import load, train
from roadclock.pipeline.simulate.regret import regret
from roadclock.pipeline.simulate.trips import simulate
from roadclock.pipeline.simulate.world import World
from roadclock.pipeline.training import observing, store


@functools.cache
def trained():
    return train(planted.town(), planted.records(6000, noise=0.2))


def ratios(model, **period):
    later = model.predict(planted.records(2000, noise=0, seed=9, **{"first_day": 28} | period))
    assert (later.status == "ok").all()
    return (later.eta_s / later.duration_s)[later.duration_s > 60]


def trip(roads, start, end, duration_s, depart="2027-02-02 12:00"):
    ends = dict(
        zip(
            ["origin_lat", "origin_lon", "dest_lat", "dest_lon"],
            point(roads, start) + point(roads, end),
            strict=True,
        )
    )
    return ends | {"depart": depart, "duration_s": duration_s}


def test_etas_are_near_the_truth_and_intervals_cover_later_trips():
    assert ratios(trained()).median() == pytest.approx(1, abs=0.02)
    assert (ratios(trained()) - 1).abs().median() < 0.05
    later = (
        trained().predict(planted.records(4000, noise=0.2, first_day=28, seed=9)).query("distance_m > 400")
    )
    assert later.duration_s.between(later.eta_low_s, later.eta_high_s).mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("years", [-30, 3, 15, 60])
def test_etas_stay_sane_years_from_the_training_period(years):
    assert ratios(trained(), first_day=364 * years).median() == pytest.approx(1, abs=0.06)


def test_tiny_routes_get_tiny_etas():
    lat, lon = point(planted.town(), "A")
    nowhere, next_door = (
        trained().route((lat, lon), (lat, lon + step), depart="tue 12:00") for step in (0, 2e-4)
    )
    assert nowhere.eta_s == nowhere.eta_high_s == 0
    assert 0.5 * next_door.drive_s < next_door.eta_s < 2 * next_door.drive_s


def test_calibration_arrays_that_would_be_read_out_of_bounds_are_unsound():
    calibration = trained().engine.calibrations.of(False)
    assert is_sound(calibration)
    for name in ("frame", "first_day", "day_level", "place_effects", "quantiles"):
        assert not is_sound(calibration._replace(**{name: getattr(calibration, name)[:0]}))


def test_waiting_at_a_taxi_rank_is_in_the_eta_of_trips_from_there():
    table, rank = planted.records(5000), point(planted.town(), "A")
    table.loc[::10, ["origin_lat", "origin_lon"]] = rank
    table.loc[::10, "duration_s"] = planted.truth().predict(table[::10]).drive_s + 120
    route, true = (
        model.route(rank, point(planted.town(), "E"), depart="tue 14:00")
        for model in (train(planted.town(), table), planted.truth())
    )
    assert route.eta_s == pytest.approx(true.drive_s + 120, abs=35)


@pytest.mark.parametrize("kinds", [["records"], ["traces"], ["records", "traces"]], ids="+".join)
def test_routes_lose_far_less_than_routes_by_speed_limits(kinds):
    world = World(planted.town())
    model = train(planted.town(), [simulate(world, trips=2500, kind=kind, seed=len(kind)) for kind in kinds])
    lost = regret(model.router, world, trips=1000)
    assert lost.model < lost.speed_limits / 3
    assert model.facts["trips_used"] == 2500 * len(kinds)


def test_the_file_depends_only_on_the_trips_and_the_seed(tmp_path):
    table = planted.records(2500)
    first = planted.saved_bytes(train(planted.town(), table, jobs=1), tmp_path)
    assert (
        planted.saved_bytes(train(planted.town(), table.sample(frac=1, random_state=0), jobs=3), tmp_path)
        == first
    )
    assert (
        train(planted.town(), table, seed=1).edge_seconds("tue 08:00")
        != load(tmp_path / "model.roadclock").edge_seconds("tue 08:00")
    ).any()


@pytest.mark.parametrize("count", [1, 2, 20])
def test_a_few_trips_on_five_roads_are_enough(count, tmp_path):
    roads = ascii_map("A---B---C\n    |   |\n    D---E", ["AB", "BC", "BD", "CE", "ED"])
    trips = pd.DataFrame([trip(roads, "A", "C", 90, f"2027-02-02 12:{minute:02}") for minute in range(count)])
    train(roads, trips).save(tmp_path / "tiny.roadclock")
    model, ends = load(tmp_path / "tiny.roadclock"), (point(roads, "A"), point(roads, "C"))
    seen, unseen = (model.route(*ends, depart=depart) for depart in ("tue 12:00", "sun 03:00"))
    assert seen.eta_low_s < seen.eta_s == pytest.approx(90, rel=0.05)
    assert seen.drive_s == pytest.approx(90, rel=0.05)
    assert 45 < unseen.eta_s < seen.eta_s
    assert unseen.eta_high_s / unseen.eta_low_s > seen.eta_high_s / seen.eta_low_s


def test_traces_too_sparse_to_match_count_as_records():
    (start, end), times = (
        (point(planted.town(), letter) for letter in "AE"),
        ["2027-02-02 12:00", "2027-02-02 12:15"],
    )
    fixes = pd.DataFrame([start, end], columns=["lat", "lon"]).assign(trip_id=1, time=times)
    assert train(planted.town(), fixes).route(start, end, depart=times[0]).drive_s == pytest.approx(
        900, rel=0.05
    )


def test_traces_that_only_pass_through_the_map_give_costs():
    _, lon, lat, _ = planted.town().bounds
    steps = np.arange(-20, 50)
    times = pd.to_datetime(planted.MONDAY_S + 20 * steps, unit="s")
    model = train(
        planted.town(), pd.DataFrame({"trip_id": 1, "lat": lat, "lon": lon + steps / 1000, "time": times})
    )
    route = model.route((lat, lon), (lat, lon + 0.01), depart="mon 00:00")
    assert route.eta_low_s < route.eta_s == pytest.approx(200, rel=0.15)


def test_one_day_of_trips_serves_the_other_six():
    model = train(planted.town(), planted.records(3000, first_day=1, days=1))
    ratio = ratios(model)
    assert ratio.median() == pytest.approx(1, abs=0.05)
    assert 0.5 < ratio.min() <= ratio.max() < 2.2
    night, rush, sunday = (model.edge_seconds(at).sum() for at in ("wed 04:00", "wed 08:00", "sun 08:00"))
    assert sunday - night < (rush - night) / 4


def test_with_a_half_life_costs_and_etas_follow_the_recent_trips():
    old, recent = planted.records(3000, days=56), planted.records(700, first_day=56, days=14, seed=1)
    wrong_clock = planted.records(1, first_day=700)
    table = pd.concat([old.assign(duration_s=1.6 * old.duration_s), recent, wrong_clock])
    plain, recent_first = (train(planted.town(), table, half_life_days=days) for days in (None, 4))
    true_s = planted.truth().edge_seconds("wed 14:00")
    assert np.median(plain.edge_seconds("wed 14:00") / true_s) > 1.3
    assert np.median(recent_first.edge_seconds("wed 14:00") / true_s) == pytest.approx(1, abs=0.1)
    assert ratios(recent_first, first_day=70, days=7).median() == pytest.approx(1, abs=0.08)


def test_trips_beyond_the_sample_still_inform_the_costs(monkeypatch):
    monkeypatch.setattr(store, "SAMPLE_TRIPS", 500)
    monkeypatch.setattr(observing, "_BATCH_EDGES", 20_000)
    model = train(planted.town(), planted.records(6000, noise=0.2))
    assert model.facts["tuning"]["sample_trips"] == 500
    assert model.trips_by_edge.sum() == pytest.approx(trained().trips_by_edge.sum(), rel=0.02)
    assert (ratios(model) - 1).abs().median() < 0.06


class OnePace:
    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, observations):
        table = observations.traversals()
        self.pace = (table.seconds / observations.network.free_flow_s[table.edge]).median()

    def predict(self, edges, week_s):
        return self.sign * self.pace * edges.free_flow_s


def test_a_users_regressor_needs_only_fit_and_predict():
    mine = OnePace()
    model = train(planted.town(), planted.records(1000), regressor=mine)
    assert model.edge_seconds("tue 08:00") == pytest.approx(mine.pace * planted.town().free_flow_s)
    assert ratios(model).median() == pytest.approx(1, abs=0.04)
    with pytest.raises(CostError, match="edge 0"):
        train(planted.town(), planted.records(20), regressor=OnePace(sign=-1))


def test_a_stock_regressor_is_adapted():
    model = train(planted.town(), planted.records(1000), regressor=HistGradientBoostingRegressor(max_iter=20))
    assert model.facts["regressor"] == "HistGradientBoostingRegressor"
    assert ratios(model).median() == pytest.approx(1, abs=0.04)


def test_rows_that_are_off_the_roads_are_counted_and_listed(tmp_path):
    roads = ascii_map("A-B\n|X|\nC-D", ["AB", "BD", "DC", "CA"], metres_per_char=1000)
    rows = [trip(roads, "A", "B", 200), trip(roads, "A", "C", 200), trip(roads, "A", "D", 300)]
    rows[1] |= {"dest_lat": np.mean(roads.junctions.lat), "dest_lon": np.mean(roads.junctions.lon)}
    pd.DataFrame(rows).to_csv(tmp_path / "trips.csv", index=False)
    facts = train(roads, tmp_path / "trips.csv", rejects=tmp_path / "rejects.csv").facts
    assert (facts["trips_used"], facts["trips"]["set_aside"]) == (2, {store.OFF_ROAD: 1})
    assert pd.read_csv(tmp_path / "rejects.csv").reason.tolist() == [store.OFF_ROAD]
    assert str(tmp_path) not in json.dumps(facts)
    with pytest.raises(InputError, match="also an input"):
        train(roads, tmp_path / "trips.csv", rejects=tmp_path / "trips.csv")
    with pytest.raises(TripsError, match="from a road"):
        train(roads, pd.DataFrame(rows[1:2]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": -1}, "seed is -1"),
        ({"jobs": 0}, "jobs is 0"),
        ({"half_life_days": 0}, "half-life"),
        ({"regressor": HistGradientBoostingRegressor}, "not a regressor"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        train(planted.town(), planted.records(5), **options)
