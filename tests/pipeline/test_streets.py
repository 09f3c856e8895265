"""Figures street by street, on a town whose true costs the test knows."""

import functools
import json
import pickle

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from support import planted
from support.command import roadclock
from support.costs import TUESDAY, model_of
from support.maps import ascii_map

from roadclock import InputError, attach_costs, compare, train
from roadclock.pipeline.simulate import Incident, World, simulate

RUSH = f"{TUESDAY} 08:00"


@functools.cache
def trained(seed=0, slower=None):
    trips = planted.records(4000, seed=seed)
    if slower:
        edges = planted.town().edge_table()
        jammed = planted.truth().slowed(1.3, ways=edges.way_id[edges.name == slower])
        trips["duration_s"] *= (
            jammed.predict(trips).drive_s / planted.truth().predict(trips).drive_s
        ).fillna(1)
    return train(planted.town(), trips, jobs=1)


def test_a_street_is_one_name_in_one_place_and_one_direction():
    main = {"name": "Rua São João", "maxspeed": "36"}
    roads = ascii_map(
        "A--B--C" + "-" * 30 + "D--E", {"AB": main, "BC": main | {"oneway": "yes"}, "CD": {}, "DE": main}
    )
    model = model_of(roads)
    table = model.streets(RUSH).query("name != ''")
    assert sorted(zip(table.towards, table.length_m.round(-1), strict=True)) == [
        ("east", 150), ("east", 300), ("west", 150), ("west", 150),
    ]  # fmt: skip
    assert table.speed_kph.tolist() == pytest.approx([36] * 4)
    assert table.speed_low_kph.isna().all()
    assert len(model.profile(" rua sao  JOAO")) == 4 * 168
    assert set(model.profile(table.index[0]).street) == {table.index[0]}
    with pytest.raises(InputError, match="Did you mean 'Rua São João'"):
        model.profile("Rua Sao Joana")


def test_the_streets_that_lose_most_are_the_jammed_ones():
    table = trained().streets(RUSH)
    assert set(table.towards[:5]) == {"north"}
    assert table.inferred.all()
    worst = table.iloc[0]
    assert worst.speed_kph / worst.best_kph == pytest.approx(0.5, abs=0.1)
    lost_h = worst.trips_an_hour * worst.length_m / 1000 * (1 / worst.speed_kph - 1 / worst.best_kph)
    assert worst.lost_vehicle_h == pytest.approx(lost_h, rel=0.15)


def test_a_profile_agrees_with_the_table_and_its_trips_add_up():
    model = pickle.loads(pickle.dumps(trained()))
    row = model.streets(RUSH).iloc[0]
    week = model.profile(row["name"], RUSH).query("street == @row.name")
    figures = ["speed_kph", "speed_low_kph", "speed_high_kph", "trips_an_hour", "lost_vehicle_h"]
    assert week.query("weekday == 1 and hour == 8")[figures].iloc[0].tolist() == pytest.approx(
        row[figures].tolist()
    )
    assert week.lost_vehicle_h.sum() == pytest.approx(row.weekly_lost_vehicle_h)
    assert 4 * week.trips_an_hour.sum() == pytest.approx(row.trips, rel=0.07)  # of four weeks


def test_todays_traffic_and_closures_show():
    usual = trained().streets(RUSH)
    slowed = trained().slowed(2, start=RUSH, until="09:00")
    assert (slowed.streets(RUSH).speed_kph / usual.speed_kph).to_numpy() == pytest.approx(0.5)
    assert trained().avoiding(ways=usual.way_id.iloc[0]).streets(RUSH).speed_kph[usual.index[0]] == 0


def test_intervals_cover_most_true_speeds():
    world = World(planted.town(), traffic_seed=3)
    model, truth = (
        train(world.network, simulate(world, trips=2000), jobs=1),
        attach_costs(world.network, world.traffic),
    )
    tables = [
        (model.streets(at).sort_index(), truth.streets(at).sort_index())
        for at in ("tue 03:00", RUSH, "sat 14:00")
    ]
    inside = pd.concat(
        true.speed_kph.between(table.speed_low_kph, table.speed_high_kph) for table, true in tables
    )
    assert 0.7 < inside.mean() < 0.95


def test_a_profile_shows_todays_traffic_as_the_table_does():
    edges = planted.town().edge_table()
    model = trained().slowed(2, ways=edges.way_id[edges.name == "Street 3"], start=RUSH, until="10:00")
    week, table = model.profile("Street 3", RUSH).query("weekday == 1 and hour == 8"), model.streets(RUSH)
    columns = ["speed_kph", "speed_low_kph", "lost_vehicle_h"]
    assert np.allclose(week[columns], table.loc[week.street, columns])
    assert np.allclose(2 * week.speed_kph, trained().streets(RUSH).speed_kph[week.street])


def test_only_the_street_that_was_slowed_has_changed():
    assert not compare(trained(), trained(1), RUSH).changed.any()
    table = compare(trained(), trained(1, "Street 1"), RUSH)
    assert table.name[table.changed].tolist() == ["Street 1"] * 2
    assert table.week_time_change[:2].tolist() == pytest.approx([0.3] * 2, abs=0.1)


def test_traces_tell_a_slowed_street_from_a_fleet_that_changed_its_hours():
    world, edges = World(planted.town()), planted.town().edge_table()
    jam = Incident(edges.way_id[edges.name == "Street 1"].tolist(), delay_s=8)

    def model(seed, incidents=(), hours=range(24)):
        fixes = simulate(world, trips=1500, kind="traces", fix_interval_s=5, seed=seed, incidents=incidents)
        return train(world.network, fixes[fixes.groupby("trip_id").time.transform("min").dt.hour.isin(hours)])

    table = compare(model(0), model(1, [jam], hours=range(7, 19)), RUSH)
    slowed = table.name == "Street 1"
    assert table.changed[slowed].all() and table.changed[~slowed].mean() < 0.15
    assert table.week_time_change[slowed].min() > table.week_time_change[~slowed].max()
    assert abs(table.week_time_change[~slowed].median()) < 0.04


def test_models_that_cannot_be_compared():
    with pytest.raises(InputError, match="Train it again"):
        compare(planted.truth(), trained())


def test_commands_write_tables_and_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained().save("old")
    trained(1, "Street 1").save("new")
    said = roadclock("streets", "old", "--at", RUSH, "--out", "all.gpkg", "--picture", "lost.png").out
    assert "roads are inferred" in said
    assert np.allclose(gpd.read_file("all.gpkg").speed_kph, trained().streets(RUSH).speed_kph)
    assert (
        "Slowest on"
        in roadclock("profile", "old", "street 3", "--out", "week.csv", "--picture", "week.png").out
    )
    assert (
        len(pd.read_csv("week.csv"))
        == len(json.loads(roadclock("profile", "old", "Street 3", "--json").out))
        == 336
    )
    assert "Street 1" in roadclock("compare", "old", "new", "--at", RUSH, "--picture", "changes.png").out
    assert json.loads(roadclock("compare", "old", "new", "--at", RUSH, "--json").out)[0]["changed"] is True
