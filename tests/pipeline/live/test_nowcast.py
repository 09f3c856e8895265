"""Nowcasts on a simulated town, in which the test knows what went wrong today."""

import functools

import numpy as np
import pandas as pd
import pytest
from support import planted
from support.maps import ascii_map, edge, letters, point
from support.random_maps import grid_town
from support.town import trained_town

from roadclock import TripsError, attach_costs, evaluate, train
from roadclock.pipeline.simulate import Incident, World, simulate

NOW = pd.Timestamp("2027-03-02 11:00", tz="UTC")


@functools.cache
def morning(kind="records", trips=600):
    return simulate(grid_town(), trips=trips, kind=kind, start=NOW - pd.Timedelta("3h"), days=4 / 24, seed=2)


def late(trips, factor):
    return trips.assign(duration_s=trips.duration_s * factor)


def ratio(live, ahead="0h", usual=None):
    queries = planted.queries(100).assign(depart=NOW + pd.Timedelta(ahead))
    return live.predict(queries).eta_s / (usual or trained_town()).predict(queries).eta_s


def test_a_slow_morning_is_learned_and_fades():
    live = trained_town().nowcast(late(morning(), 1.4), now=NOW)
    level = trained_town().nowcast(morning(), now=NOW)
    assert ratio(level).median() == pytest.approx(1, abs=0.06)
    assert ratio(live, usual=level).median() == pytest.approx(1.4, abs=0.08)
    later = [ratio(live, ahead).median() for ahead in ("0h", "1h", "6h", "24h", "48h")]
    assert later == sorted(later, reverse=True)
    assert later[-2:] == [pytest.approx(1, abs=0.03), 1]


@pytest.mark.parametrize("kind", ["records", "traces"])
def test_nothing_later_than_now_is_read(kind):
    trips = morning(kind, 200)
    seen = trips.time if kind == "traces" else trips.depart + pd.to_timedelta(trips.duration_s, "s")
    whole, cut = (trained_town().nowcast(each, now=NOW) for each in (trips, trips[seen <= NOW]))
    assert np.array_equal(whole.edge_seconds(NOW), cut.edge_seconds(NOW))
    assert not np.array_equal(whole.edge_seconds(NOW), trained_town().edge_seconds(NOW))
    assert whole.info()["overlays"] == cut.info()["overlays"]


def test_traces_in_progress_are_evidence():
    trips = morning("traces", 200)
    since = trips.time - trips.groupby("trip_id").time.transform("min")
    slow = trips.assign(time=NOW - pd.Timedelta("150s") + 2 * since)
    slow = slow[slow.groupby("trip_id").time.transform("max") > NOW]
    assert ratio(trained_town().nowcast(slow, now=NOW)).median() > 1.25


@pytest.mark.parametrize("now", [NOW + pd.Timedelta("1D"), NOW - pd.Timedelta("1D")])
def test_with_no_recent_trips_it_is_the_usual_model(now, caplog):
    for trips in (morning(), morning()[:0]):
        live = trained_town().nowcast(trips, now=now)
        assert np.array_equal(live.edge_seconds(now), trained_town().edge_seconds(now))
        assert live.info()["overlays"][0]["trips"] == 0
    assert "No usable trip" in caplog.text


def test_trips_that_cannot_be_read_are_no_calm_day():
    with pytest.raises(TripsError, match="unreadable duration"):
        trained_town().nowcast(morning().assign(duration_s=np.nan), now=NOW)


@pytest.mark.parametrize("others", [0, 20, 400])
def test_one_stuck_meter_moves_nothing_much(others):
    stuck = morning()[-1:].assign(depart=NOW - pd.Timedelta("31min"), duration_s=1800)
    clean = trained_town().nowcast(morning()[450 - others : 450], now=NOW)
    dirty = trained_town().nowcast(pd.concat([morning()[450 - others : 450], stuck]), now=NOW)
    assert abs(ratio(dirty, usual=clean) - 1).max() < 0.03


@pytest.mark.parametrize("slower", [4, 10])
def test_one_wild_trace_moves_nothing_much(slower):
    trips = morning("traces", 200)
    trace = trips[trips.trip_id == trips.trip_id.value_counts().idxmax()]
    wild = trace.assign(time=NOW - slower * (trace.time.max() - trace.time))
    assert abs(ratio(trained_town().nowcast(wild, now=NOW)) - 1).max() < 0.05


def test_roads_that_are_only_avoided_do_not_change_what_is_learned():
    model, ways = trained_town(), np.unique(grid_town().edges.way_id)[2:4]
    first, then = model.avoiding(ways=ways).nowcast(morning(), now=NOW), model.nowcast(morning(), now=NOW)
    assert first.edge_seconds(NOW) == pytest.approx(then.avoiding(ways=ways).edge_seconds(NOW))


@pytest.mark.parametrize("kind", ["records", "traces"])
def test_a_blocked_bridge_is_found_and_avoided(kind):
    roads = ascii_map(
        "a-b-c-d-e\nf-g-h-i-j\n\nk-l-m-n-o\np-q-r-s-t",
        [
            "abcde",
            "fghij",
            "klmno",
            "pqrst",
            "af",
            "bg",
            "ch",
            "di",
            "ej",
            "kp",
            "lq",
            "mr",
            "ns",
            "ot",
            "hm",
            "fk",
        ],
        metres_per_char=150,
    )
    world = World(roads)
    model = train(roads, simulate(world, trips=1000), jobs=1)
    bridge = int(roads.edges.way_id[edge(roads, "hm")])
    blocked = Incident(bridge, 900, start=NOW - pd.Timedelta("45min"))
    today = functools.partial(
        simulate, world, trips=500, kind=kind, start=NOW - pd.Timedelta("3h"), days=4 / 24
    )

    def crossing(trips, ahead="0h"):
        live = model.nowcast(trips, now=NOW)
        return letters(
            live.route(point(roads, "c"), point(roads, "r"), depart=NOW + pd.Timedelta(ahead)).nodes
        )

    assert "hm" in crossing(today())
    assert "fk" in crossing(today(incidents=[blocked]))
    assert "hm" in crossing(today(incidents=[blocked]), "4h")


def test_a_model_of_ones_own_costs_takes_a_nowcast():
    model = attach_costs(grid_town(), World(grid_town()).traffic)
    assert ratio(model.nowcast(late(morning(), 1.3), now=NOW), usual=model).median() > 1.2


def test_a_replay_finds_a_jam_in_one_district_and_sees_no_trip_before_its_end():
    trips = morning()
    west = trips[["origin_lon", "dest_lon"]].max(axis=1) < trips.origin_lon.median()
    found = evaluate(trained_town(), late(trips, np.where(west, 1.6, 1)), live=True)
    mae_s = {method: scores.mae_s for method, scores in found.live.scores.items()}
    assert mae_s["nowcast"] < 0.9 * mae_s["one_factor"]
    assert mae_s["usual"] == pytest.approx(found.mae_s)

    at_once = evaluate(trained_town(), late(trips, 2).assign(depart=NOW), live=True).live
    assert at_once.mae_cut == 0
