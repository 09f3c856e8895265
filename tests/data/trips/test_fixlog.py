import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fleets import assert_same_trips, drive, read, town, utc

from roadclock.data import spool
from roadclock.data.errors import TripsError
from roadclock.data.trips.kinds import Roaming, Runs, Traces
from roadclock.data.trips.logs import fixlog
from roadclock.data.trips.reader import TripReader


def with_a_stop(stop_fixes, noise_m=0.0):
    """Ten fixes south, some standing, and ten more south, all 15 s apart."""
    log = drive(fixes=20 + stop_fixes, vehicle="van")
    steps = np.r_[0:10, np.full(stop_fixes, 9), 10:20]
    noise = np.random.default_rng(0).normal(0, noise_m / 111_000, len(log))
    return log.assign(lat=41.158 - steps / 1000 + noise)


def durations(sources):
    return read(sources)[0].ends().duration_s.tolist()


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(1, 4))
def test_shuffled_repeated_and_scattered_fixes_give_the_clean_result(seed, files):
    clean = pd.concat(
        [
            drive(trip_id="007", vehicle="a"),
            drive(trip_id="7", vehicle="b"),
            with_a_stop(40).assign(trip_id=""),
        ]
    )
    mess = pd.concat([clean, clean.sample(9, random_state=seed % 99)]).sample(
        frac=1, random_state=seed % 2**31
    )
    expected, _ = read(clean)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_MEMORY_BYTES", 100)
        patch.setattr(fixlog, "_SORTED_AT_ONCE", 5)
        found, summary = read([mess[part::files] for part in range(files)])
    assert_same_trips(found, expected)
    assert summary["set_aside"]["duplicate"] == 9


@pytest.mark.parametrize("noise_m", [0, 10])
def test_parked_time_is_in_no_trip(noise_m):
    traces, summary = read(with_a_stop(240, noise_m))
    assert traces.ends().duration_s.tolist() == [135, 150]
    assert traces.trip_id[0] == "van@2024-07-15T08:00:00Z"
    assert summary["set_aside"] == {"parked": 239}


def test_stray_fix_does_not_break_a_stop():
    log = with_a_stop(240)
    log.loc[100, "lat"] += 0.005
    assert durations(log) == [135, 150]


def test_red_light_stays_in_the_trip():
    assert durations(with_a_stop(8)) == [27 * 15]


def test_idling_at_either_end_of_a_log_is_trimmed():
    assert durations(with_a_stop(8)[:18]) == [135]
    assert durations(with_a_stop(8)[9:]) == [150]


def test_silence_ends_a_trip_unless_it_is_the_usual_cadence():
    assert durations(pd.concat([drive(), drive("2024-07-15 08:07", lat=41.145)])) == [135, 135]
    assert durations(drive(fixes=101, step_deg=-0.0002)[::20]) == [1500]


def test_trip_with_an_id_keeps_its_stops_but_not_a_night():
    assert durations(with_a_stop(40).assign(trip_id=1)) == [59 * 15]
    traces, _ = read(pd.concat([drive(trip_id=1), drive("2024-07-16 08:00", trip_id=1)]))
    assert traces.trip_id.tolist() == ["1", "1@2024-07-16T08:00:00Z"]


def test_same_trip_id_in_two_vehicles_or_two_files_is_two_trips():
    north, south = drive(trip_id=1), drive("2024-07-15 08:00:05", lat=41.14, trip_id=1)
    assert read([north.assign(vehicle="a"), south.assign(vehicle="b")])[0].trip_id.tolist() == ["a/1", "b/1"]
    assert durations([north, south]) == [135, 135]


def test_vehicles_that_nothing_tells_apart_are_not_read_as_one():
    log = pd.concat([drive(wagen="a"), drive(lat=41.14, wagen="b")])
    with pytest.raises(TripsError, match=r"several vehicles under one id.*\n.*vehicle_id.: NAME"):
        read(log)
    assert len(read(log, columns={"vehicle_id": "wagen"})[0].row) == 2
    assert len(read(log.rename(columns={"wagen": "id"}))[0].row) == 2


def test_neighbouring_vehicles_that_nothing_tells_apart_are_not_read_as_one():
    with pytest.raises(TripsError, match="several vehicles under one id"):
        read(pd.concat([drive(), drive("2024-07-15 08:00:07", lat=41.15)]))


def test_one_more_day_leaves_earlier_chunks_alone():
    days = [pd.concat([drive(f"2024-07-{day} 08:00", vehicle=v) for v in "abc"]) for day in (15, 16, 17)]
    before, after = (list(TripReader(sources, town())) for sources in (days[:2], days))
    assert len(after) == 3
    for old, new in zip(before, after, strict=False):
        assert_same_trips(new, old)


def test_unusable_fixes_are_counted():
    log = drive(trip_id="a", valid=True)
    log.loc[3, "valid"], log.loc[5, ["lat", "lon"]] = False, 0
    traces, summary = read([log, drive(fixes=1, trip_id="b"), drive(fixes=3, lat=45, trip_id="c")])
    assert (len(traces.lat), traces.time_s[0]) == (8, utc("2024-07-15 08:00"))
    assert summary["set_aside"] == {
        "outside the map": 3,
        "marked as invalid": 1,
        "missing or zero coordinates": 1,
        "fewer than two points": 1,
    }


def southwards(metres, noise_m=0.0):
    """A raw log with a fix every 15 s at each of these distances."""
    north_m, east_m = np.random.default_rng(0).normal(0, noise_m, (2, len(metres)))
    log = drive(fixes=len(metres), vehicle="van")
    return log.assign(lat=41.158 + (north_m - metres) / 111_195, lon=-8.61 + east_m / 83_700)


CREEPING, STOP_AND_GO = np.linspace(0, 150, 40), np.repeat(np.arange(5) * 30, 8)


@pytest.mark.parametrize("queue_m", [CREEPING, STOP_AND_GO])
def test_queue_is_part_of_the_trip(queue_m):
    log = southwards(np.r_[0:900:150, 900 + queue_m, 1200:2000:150], noise_m=4)
    assert durations(log) == [51 * 15]


def test_queue_that_ends_in_a_car_park_is_kept_and_the_parking_is_not():
    (duration_s,) = durations(southwards(np.r_[0:900:150, 900 + CREEPING, [1050] * 400], noise_m=4))
    assert duration_s == pytest.approx(45 * 15, abs=60)


def test_drift_of_a_parked_receiver_makes_no_trip():
    drift_m = np.r_[[0] * 20, 60, 130, 190, 110, 20, [0] * 20, [180] * 20, [0] * 20]
    assert len(durations(southwards(np.r_[0:900:150, 900 + drift_m], noise_m=4))) == 1


def test_frozen_position_is_lost_signal_and_not_a_stop():
    traces, summary = read(southwards(np.r_[0, 150, [300] * 16, 2700, 2850]))
    assert np.diff(traces.time_s).tolist() == [15, 15, 240, 15]
    assert summary["set_aside"] == {"frozen position": 15}


def test_leaps_to_one_far_place_are_not_another_vehicle():
    log = drive(fixes=21, vehicle="van")
    log.loc[2::4, ["lat", "lon"]] = 41.1, -8.5
    traces, summary = read(log)
    assert (len(traces.lat), summary["set_aside"]) == (16, {"leaps away and back": 5})


def test_rows_with_no_fix_are_set_aside():
    assert read(drive(valid=["SPS"] * 4 + ["No fix", "V"] + ["DGPS"] * 4))[1]["set_aside"] == {
        "marked as invalid": 2
    }


@pytest.mark.parametrize(
    ("name", "empty", "occupied"), [("hired", 0, 1), ("On job", "no", "yes"), ("occupancy", "vacant", "2")]
)
def test_flag_cuts_trips_where_it_changes_and_a_fare_keeps_its_waiting(name, empty, occupied):
    log = with_a_stop(14).assign(**{name: [empty] * 5 + [occupied] * 24 + [empty] * 5})
    found = {type(chunk): chunk.ends().duration_s.tolist() for chunk in TripReader(log, town())}
    assert found == {Traces: [23 * 15], Roaming: [60, 60]}


@pytest.mark.parametrize("loaded", [0, 1, "2024-07-16"])
def test_flag_that_says_nothing_is_passed_over(loaded):
    assert [type(chunk) for chunk in TripReader(drive(loaded=loaded), town())] == [Runs]


def test_chosen_flag_with_unknown_words_is_refused():
    with pytest.raises(TripsError, match="'B7', which say neither"):
        read(drive(state="B7"), columns={"occupied": "state"})
