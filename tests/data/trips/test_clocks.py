"""Faults that only many rows together show: wrong clocks, and remnants."""

import numpy as np
import pandas as pd
import pytest
from support.fleets import read, records_frame, town, utc

from roadclock.data.clock import DAY_S, HOUR_S
from roadclock.data.errors import TripsError
from roadclock.data.trips.clocks import NightCheck
from roadclock.data.trips.kinds import Records
from roadclock.data.trips.options import ReadOptions
from roadclock.data.trips.reader import TripReader

NEW_YORK_S = -5 * HOUR_S


def check_nights(shift_s, *, read_as_local, hours=(0, 24), night_factor=0.7):
    """Trips in New York's winter whose times are late by `shift_s`."""
    random, count = np.random.default_rng(0), 2000
    hour = random.uniform(*hours, count)
    depart_s = utc("2024-01-08") + random.integers(20, size=count) * DAY_S + hour * HOUR_S - NEW_YORK_S
    north = random.uniform(0.01, 0.05, count)
    duration_s = 20_000 * north * np.where(hour < 6, night_factor, 1) * random.lognormal(0, 0.25, count)
    nights, zeros = NightCheck("America/New_York"), np.zeros(count)
    nights.note(Records(zeros, zeros, zeros, zeros, north, zeros, depart_s + shift_s, duration_s))
    return nights.check("trips", read_as_local=read_as_local)


@pytest.mark.parametrize("hours", [(0, 24), (6, 23)])
def test_utc_taken_for_local_time_is_refused(hours):
    with pytest.raises(TripsError, match=r"seem to be in UTC.*\n.*timezone='UTC'"):
        check_nights(-NEW_YORK_S, read_as_local=True, hours=hours)


def test_local_time_taken_for_utc_is_refused():
    with pytest.raises(TripsError, match="wall_clock=True"):
        check_nights(NEW_YORK_S, read_as_local=False)


@pytest.mark.parametrize("read_as_local", [True, False])
@pytest.mark.parametrize("fleet", [{}, {"hours": (7, 19)}, {"night_factor": 1}])
def test_true_times_pass(fleet, read_as_local):
    assert check_nights(0, read_as_local=read_as_local, **fleet) is None


def test_clock_that_is_1024_weeks_behind_is_set_aside_or_refused():
    true = records_frame(6)
    behind = true[:2].assign(depart=true.depart - pd.Timedelta(weeks=1024))
    assert read(pd.concat([behind, true]))[1]["set_aside"] == {"clock is 1,024 weeks behind": 2}
    with pytest.raises(TripsError, match=r"1,024 weeks before the rest.*\n.*since=2007"):
        read([behind, true])
    assert len(next(iter(TripReader([behind, true], town(), since="2007-01-01"))).row) == 6


def read_to_the_end(frame, since=None, **options):
    reader = TripReader(frame, town(), ReadOptions(**options), since=since)
    list(reader)
    reader.check_remnant()


def test_remnant_of_a_misreading_is_refused_unless_it_is_allowed(caplog):
    frame = records_frame(10).assign(duration_s=["long"] * 8 + ["600"] * 2)
    with pytest.raises(TripsError, match=r"faults in 80% of its rows.*\n.*allow_remnant=True"):
        read_to_the_end(frame)
    read_to_the_end(frame, allow_remnant=True)
    assert "80% of the rows" in caplog.text


def test_trips_elsewhere_get_a_warning_and_those_of_another_period_none(caplog):
    read_to_the_end(records_frame(20).assign(duration_s=[0] * 2 + [610] * 18), since="2024-07-16 03:30")
    assert not caplog.text
    read_to_the_end(records_frame(10).assign(dest_lat=[40] * 8 + [41.15] * 2))
    assert "outside the map (8)" in caplog.text
