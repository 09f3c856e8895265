"""Whatever a cell or a file holds, the readers answer or raise one of their own errors."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.fleets import drive, records_frame, saved, town

from roadclock.data.errors import RoadclockError
from roadclock.data.trips.kinds import Traces
from roadclock.data.trips.parse.numbers import parse_degrees, parse_numbers, parse_spelled_durations
from roadclock.data.trips.parse.shapes import parse_lines, parse_points
from roadclock.data.trips.parse.times import TimeParser
from roadclock.data.trips.queries import read_queries
from roadclock.data.trips.reader import TripReader

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PIECES = st.sampled_from(
    [*"0129-+/.,:; \t\n\r\"'[]()eETZ°\0é٣", "2024", "07", "15", "13", "1e308", "9" * 20, "nan", "pm",
     "jul", "utc", "min", "POINT", "LINESTRING", "41.15", "-8.61", "lat", "id", "time", "date", "path",
     "duration", "end"]
)  # fmt: skip
JUNK = st.lists(PIECES, max_size=4).map("".join)
CELLS = ["2024-07-15 08:30:00+01:00", "7/15/24 8:30 PM", "1721059500", "0:20:34", "1,234.5", "41°9'36\"N",
         "POINT (-8.61 41.15)", "[[-8.61,41.15],[-8.6,41.14]]",
         "LINESTRING (-8.61 41.15, -8.6 41.14)"]  # fmt: skip
FILES = [
    records_frame(3).to_csv(index=False),
    records_frame(2).assign(duration="0:10:00", end_time="2024-07-15 10:00").to_csv(index=False, sep=";"),
    drive(fixes=4, vehicle="a").to_csv(index=False),
    drive(fixes=3, id=1).to_csv(index=False),
    f'timestamp,polyline,duration\n1721059500,"{CELLS[-2]}",15\n1721059600,[],0\n',
    f'date,time,path,end_time\n15/07/2024,08:30,"{CELLS[-1]}",08:40\n',
]


@st.composite
def damaged(draw, samples):
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(JUNK) + text[at + draw(st.integers(0, 12)) :]
    return text


@given(st.lists(damaged(CELLS) | JUNK | st.none(), max_size=4))
def test_each_cell_gives_a_finite_value_or_nan(cells):
    column = pa.array(cells, pa.string())
    times = TimeParser("times", "America/New_York", date_order="mdy", scan=list).parse(column)
    parsed = [parse(column) for parse in (parse_numbers, parse_degrees, parse_spelled_durations)]
    for values in (times.utc_s, *parsed, *parse_points(column)):
        assert len(values) == len(cells)
        assert not np.isinf(values).any()
    lines, _ = parse_lines(column)
    assert lines.first[-1] == len(lines.lat) == len(lines.lon)


@given(st.lists(st.lists(st.tuples(st.floats(-180, 180), st.floats(-90, 90)), max_size=4), max_size=4))
def test_polylines_agree_with_json(lines):
    found, readable = parse_lines(pa.array([json.dumps(line) for line in lines], pa.string()))
    assert readable.all()
    assert np.diff(found.first).tolist() == [len(line) for line in lines]
    assert list(zip(found.lon, found.lat, strict=True)) == [point for line in lines for point in line]


def unless_refused(chunks):
    """The chunks, or None if the reader raises one of its own errors."""
    try:
        return list(chunks)
    except RoadclockError:
        return None


def test_damaged_file_gives_sound_trips_and_a_full_account(tmp_path):
    checked = Counter()

    @given(text=damaged(FILES))
    def check(text):
        path = saved(tmp_path, text)
        for queries in unless_refused(read_queries(path, town())) or ():
            assert np.isfinite(queries.depart_s[queries.problem == ""]).all()
            checked["queries"] += 1
        reader = TripReader(path, town())
        if (chunks := unless_refused(reader)) is None:
            return
        for trips in chunks:
            assert all(np.isfinite(column).all() for column in trips[1:])
            assert ((trips.ends() if isinstance(trips, Traces) else trips).duration_s > 0).all()
        by_fix = reader.summary["sources"][0]["kind"] == "fixes"
        rows_used = sum(len(trips.lat if by_fix else trips.row) for trips in chunks)
        assert rows_used + sum(reader.summary["set_aside"].values()) == reader.summary["rows_read"]
        checked["trips"] += 1

    check()
    assert min(checked["queries"], checked["trips"]) >= 25
