from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fleets import ENDS, HEADER, read, records_frame, saved, utc

from roadclock.data.clock import Clock
from roadclock.data.errors import TripsError
from roadclock.data.tables import delimited
from roadclock.data.trips.parse.times import TimeParser

MOMENTS = st.datetimes(datetime(1991, 1, 1), datetime(2060, 1, 1)).map(
    lambda t: t.replace(microsecond=0, fold=0)
)


def parse(values, zone="Europe/Lisbon", date_order=None):
    column = pa.array(values)
    return TimeParser("times", zone, date_order=date_order, scan=lambda: [column]).parse(column)


def departing(tmp_path, *times):
    return saved(tmp_path, "\n".join([HEADER, *(f"{ENDS},{time},600" for time in times)]))


@pytest.mark.parametrize(
    "value",
    [
        "2024-07-15 17:05",
        "2024-07-15T16:05:00.000Z",
        "2024-07-15 12:05:00-04:00",
        "2024-07-15 16:05:00 +0000 UTC",
        "2024-07-15 17:05:00 WEST",
        "2024-07-15T18:05:00+02:00[Europe/Paris]",
        "2024/7/15 17:05",
        "07/15/2024 05:05:00 PM",
        "7/15/24 5:05\u202fpm",
        "15.07.2024 17:05:00,000",
        "15-Jul-24 17:05",
        "July 15th, 2024 at 5:05 p.m.",
        "Mon, 15 Jul 2024 16:05:00 GMT",
        "20240715T160500Z",
        20240715170500,
        1721059500,
        "1721059500000",
        1721059500_000_000_000,
        45488.711805556,
        datetime(2024, 7, 15, 17, 5),
    ],
)
def test_spellings_of_one_instant(value):
    assert parse([value]).utc_s[0] == utc("2024-07-15 16:05")


@pytest.mark.parametrize(
    "value",
    ["", "2024-02-30 08:00", "2024-07-15", "2024-07-15 25:00", "2024-07-15 13:00 PM", "2024-07-15 08:00 CST",
     "1970-01-01 00:00:00", "0", "1.72106E+09", "2024-07-15 08"],
)  # fmt: skip
def test_unreadable_time_spoils_only_its_row(value):
    first, second = parse([value, "2024-01-15 12:10 AM"]).utc_s
    assert np.isnan(first)
    assert second == utc("2024-01-15 00:10")


@given(
    st.lists(MOMENTS, min_size=1, max_size=5),
    st.sampled_from(["Europe/Lisbon", "America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo"]),
    st.sampled_from(
        [("%Y-%m-%d %H:%M:%S", None), ("%m/%d/%Y %I:%M:%S %p", "mdy"), ("%d.%m.%y %H:%M:%S", "dmy")]
    ),
)
def test_local_times_agree_with_the_standard_library(moments, zone, style):
    found = parse([moment.strftime(style[0]) for moment in moments], zone, style[1])
    assert found.utc_s.tolist() == [moment.replace(tzinfo=ZoneInfo(zone)).timestamp() for moment in moments]


@pytest.mark.parametrize(
    ("zone", "day"),
    [("Europe/Lisbon", "2024-03-31"), ("Europe/Lisbon", "2024-10-27"), ("America/Sao_Paulo", "2018-11-04"),
     ("America/Sao_Paulo", "2018-02-17")],
)  # fmt: skip
def test_repeated_and_skipped_hours_follow_the_rule_of_the_clock(zone, day):
    times = [str(time) for time in pd.date_range(day, periods=200, freq="10min") - pd.Timedelta("3h")]
    found = parse(times, zone)
    assert found.utc_s.tolist() == [Clock(zone).resolve(time).timestamp() for time in times]
    assert found.unsure.sum() == 6


def test_trip_whose_duration_a_clock_change_leaves_open_is_set_aside(tmp_path):
    spans = [("00:50", "01:10"), ("00:50", "02:10"), ("01:10+01:00", "01:20+00:00")]
    rows = [f"{ENDS},2024-10-27 {start},2024-10-27 {end}" for start, end in spans]
    trips, summary = read(saved(tmp_path, "\n".join([HEADER.replace("duration_s", "arrive"), *rows])))
    assert trips.duration_s.tolist() == [140 * 60, 70 * 60]
    assert summary["set_aside"] == {"ambiguous at a clock change": 1}


def test_dates_that_do_not_show_their_order_need_the_option(tmp_path):
    path = departing(tmp_path, "01/01/2016 08:00", "03/04/2016 08:00")
    with pytest.raises(TripsError, match=r"(?s)such as 03/04/2016.*date_order='dmy'"):
        read(path)
    assert read(path, date_order="mdy")[0].depart_s[1] == utc("2016-03-04 08:00")


def test_one_late_date_settles_the_order_of_all(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARS", 100)
    trips, summary = read(departing(tmp_path, *(f"02/{day:02}/2016 08:00" for day in range(1, 14))))
    assert trips.depart_s[0] == utc("2016-02-01 08:00")
    assert summary["sources"][0]["time_format"] == "mdy dates"


def test_day_first_option_leaves_iso_dates_alone():
    assert (
        parse(["2016-02-03 08:00", "03/02/2016 08:00"], date_order="dmy").utc_s.tolist()
        == [utc("2016-02-03 08:00")] * 2
    )


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["13/01/2016 08:00", "01/13/2016 08:00"], "day first in some dates"),
        ([f"03/0{day % 7 + 1}/2016 08:00" for day in range(40)] + ["30/05/2016 08:00"], "only 1 of its rows"),
        (["2016-10-03 08:00", "2016-11-03 08:00", "2016-12-03 08:00", "13/03/2016 08:00"], "spreadsheet"),
        (["16/03/25 08:00"], "date_order"),
        (["2016-01-13"], "no time of day"),
        ([f"2016-01-1{day} 00:00:00" for day in range(4)], "no time of day"),
        (["08:30"], "no date"),
    ],
)
def test_times_that_would_need_a_guess_are_refused(times, message, tmp_path):
    with pytest.raises(TripsError, match=message):
        read(departing(tmp_path, *times))


def test_zone_comes_from_the_name_then_the_option_then_the_map():
    frame = records_frame(1)
    assert read(frame)[0].depart_s[0] == utc("2024-07-15 07:30")
    assert read(frame, timezone="Europe/Paris")[0].depart_s[0] == utc("2024-07-15 06:30")
    named = frame.rename(columns={"depart": "Start Time (UTC)"})
    assert read(named, timezone="Europe/Paris")[0].depart_s[0] == utc("2024-07-15 08:30")


def test_naive_and_aware_datetimes_in_one_column():
    times = [datetime(2024, 7, 15, 9, tzinfo=ZoneInfo("Asia/Tokyo")), datetime(2024, 7, 15, 9)]
    trips, _ = read(records_frame(2).assign(depart=pd.Series(times, dtype=object)))
    assert trips.depart_s.tolist() == [utc("2024-07-15 00:00"), utc("2024-07-15 08:00")]


def test_epochs_may_count_the_wall_clock_and_a_zone_that_changes_nothing_is_reported(caplog):
    frame = records_frame(1).assign(depart=utc("2024-07-15 08:00"))
    assert (read(frame, wall_clock=True)[0].depart_s[0], caplog.text) == (utc("2024-07-15 07:00"), "")
    assert read(frame, timezone="Europe/Paris")[0].depart_s[0] == utc("2024-07-15 08:00")
    assert "has no effect" in caplog.text


def test_a_receivers_own_log_is_in_utc():
    log = pd.DataFrame({"date": "2024/07/15", "time": ["08:00:00", "08:01:00"], "lat": [41.155, 41.15]})
    assert read(log.assign(lon=8.61, EW="W"))[0].time_s[0] == utc("2024-07-15 08:00")
