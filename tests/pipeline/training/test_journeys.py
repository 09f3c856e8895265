"""From what a fleet drove to the trips that go from A to B."""

import functools

import numpy as np
import pandas as pd
import pytest
from support.maps import ascii_map, point
from support.traces import NOON_S, along

from roadclock.data.trips.chunks import join
from roadclock.data.trips.reader import TripReader
from roadclock.pipeline import evaluate, train
from roadclock.pipeline.training.journeys import journeys
from roadclock.routing.graph import RoadGraph


@functools.cache
def graph():
    art = "A---------B---------C\n" + "\n" * 4 + "D---------E---------F"
    return RoadGraph.build(ascii_map(art, ["AB", "BC", "DE", "EF", "AD", "BE", "CF"], metres_per_char=100))


def driving(route, *, hour=0, step_s=10, stop_s=0, silent=False, **columns):
    """A fix every 100 m, with a stop after the tenth."""
    track = along(graph().network, route, every_m=100)
    time_s = step_s * np.arange(len(track)) + stop_s * (np.arange(len(track)) > 10)
    if stop_s and not silent:
        waiting_s = np.arange(11 * step_s, time_s[11], step_s)
        track, time_s = (
            np.insert(track, [11] * len(waiting_s), track[10], 0),
            np.insert(time_s, 11, waiting_s),
        )
    return pd.DataFrame(
        columns | {"time": NOON_S + 3600 * hour + time_s, "lat": track[:, 0], "lon": track[:, 1]}
    )


def found(*logs):
    reader = TripReader(pd.concat(logs), graph().network)
    trips = join(list(journeys(reader, graph(), 1))).ends()
    assert reader.summary["trips_kept"] == len(trips.row)
    return trips


@pytest.mark.parametrize("silent", [False, True])
def test_delivery_stop_parts_a_trip_that_has_an_id(silent):
    trips = found(driving("ABC", stop_s=600, silent=silent, trip_id="a"))
    assert (trips.trip_id.tolist(), trips.duration_s.tolist()) == (["a", "a#2"], [100, 90 if silent else 100])


def test_rare_short_stop_and_detour_stay_in_a_marked_trip():
    plain = [driving("ABC", hour=hour, trip_id=hour) for hour in range(2, 9)]
    trips = found(driving("ABC", stop_s=240, trip_id=0), driving("ABCFED", hour=1, trip_id=1), *plain)
    assert trips.duration_s.tolist() == [440, 450] + [200] * 7


def test_round_in_a_raw_log_is_cut_where_it_turns_back():
    trips = found(driving("ABCFEDA", vehicle="van"))
    assert trips.duration_s.tolist() == [250, 250]
    assert (trips.dest_lat[0], trips.dest_lon[0]) == pytest.approx(point(graph().network, "F"))


def test_cabs_learn_and_are_scored_on_their_fares_and_not_on_their_dawdling():
    fares = [driving("ABC", hour=hour, cab=1, hired=1) for hour in range(160)]
    empty = [driving("ABC", hour=hour + 0.5, step_s=30, cab=1, hired=0) for hour in range(160)]
    model = train(graph().network, log := pd.concat(fares + empty), jobs=1)
    route = model.route(point(graph().network, "A"), point(graph().network, "C"), depart="tue 12:00")
    assert (route.eta_s, route.drive_s) == pytest.approx((200, 200), rel=0.1)
    assert model.info()["tuning"]["empty_runs"] is False
    scored = evaluate(model, log, jobs=1)
    assert (scored.trips_scored, scored.reading["set_aside"]) == (160, {"not occupied": 160})


def test_empty_runs_teach_the_roads_where_that_helps():
    early = [driving("ABC", hour=hour, cab=1, hired=1) for hour in range(160)]
    empty = [driving("DEF", hour=hour + 0.5, step_s=30, cab=1, hired=0) for hour in range(160)]
    late = [
        driving(route, hour=hour, step_s=step_s, cab=1, hired=1)
        for hour, (route, step_s) in enumerate([("ABC", 10), ("DEF", 30)] * 18, 160)
    ]
    model = train(graph().network, pd.concat(early + empty + late), jobs=1)
    assert model.info()["tuning"]["empty_runs"] is True
