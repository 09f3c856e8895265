from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadclock.data import InputError
from roadclock.data.clock import Clock, instant_of

LISBON = Clock("Europe/Lisbon")


@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        ("2027-07-06 08:30", "2027-07-06T08:30:00+01:00"),
        ("2027-07-06T08:30:00Z", "2027-07-06T09:30:00+01:00"),
        ("2027-07-06T08:30-04:00", "2027-07-06T13:30:00+01:00"),
        ("2027-07-06 8:30", "2027-07-06T08:30:00+01:00"),
        ("2027-03-28 01:30", "2027-03-28T02:30:00+01:00"),  # skipped
        ("2027-10-31 01:30", "2027-10-31T01:30:00+01:00"),  # repeated
        (datetime(2027, 1, 5, 8, 30), "2027-01-05T08:30:00+00:00"),
        (datetime(2027, 7, 5, 8, 30, tzinfo=UTC), "2027-07-05T09:30:00+01:00"),
        (pd.Timestamp("2027-07-06 08:30"), "2027-07-06T08:30:00+01:00"),
        (np.datetime64("2027-07-06T08:30"), "2027-07-06T08:30:00+01:00"),
    ],
)
def test_times_resolve_on_the_map(moment, expected):
    assert LISBON.resolve(moment).isoformat() == expected


@pytest.mark.parametrize("text", ["tue 17:45", "Tuesday 5:45 pm", "tue-1745", " TUES, 17:45 "])
def test_a_weekday_is_the_next_such_day(text):
    time = LISBON.resolve(text)
    assert (time.weekday(), time.hour, time.minute) == (1, 17, 45)
    assert 0 <= (time.date() - LISBON.resolve("now").date()).days < 7


def test_the_end_of_a_window_follows_its_start():
    start = LISBON.resolve("2027-03-02 22:00")
    ends = [LISBON.resolve(text, after=start).isoformat()[:16] for text in ("23:00", "02:00", "tue 21:00")]
    assert ends == ["2027-03-02T23:00", "2027-03-03T02:00", "2027-03-09T21:00"]


@pytest.mark.parametrize(
    "moment", ["", "8", "25:00", "13pm", "03/04/2027", "soon 8:00", 830, pd.NaT, date.min]
)
def test_unclear_times_are_refused(moment):
    with pytest.raises(InputError):
        LISBON.resolve(moment)


@given(st.text("0123456789:-+ TZapmtueno.", max_size=24))
def test_any_text_is_a_time_or_a_clear_error(text):
    try:
        assert LISBON.resolve(text).tzinfo is LISBON.zone
    except InputError as error:
        assert "time" in str(error) or "year" in str(error)


@pytest.mark.parametrize("zone", ["Europe/Lisbon", "Australia/Lord_Howe", "Asia/Kathmandu"])
def test_arrays_of_instants_agree_with_single_ones(zone):
    clock, utc_s = Clock(zone), np.random.default_rng(0).uniform(1.7e9, 1.8e9, 2000).round()
    assert clock.week_s(utc_s).tolist() == [instant_of(clock.at(each)).week_s for each in utc_s]


def test_a_year_is_not_taken_for_a_time_of_day():
    with pytest.raises(InputError, match="could be a year"):
        Clock("UTC").resolve("2027")
    assert Clock("UTC").resolve("tue-2027").strftime("%a %H:%M") == "Tue 20:27"


@pytest.mark.parametrize(
    ("text", "day"), [("sat 08:00", 9), ("sat 12:00", 2), ("sat 17:00", 2), ("08:00", 2)]
)
def test_a_weekday_is_never_in_the_past(text, day, monkeypatch):
    clock, resolve = Clock("UTC"), Clock.resolve
    noon = clock.resolve("2027-01-02 12:00:30")
    monkeypatch.setattr(clock, "resolve", lambda moment: resolve(clock, moment) if moment else noon)
    assert clock.resolve(text).day == day
