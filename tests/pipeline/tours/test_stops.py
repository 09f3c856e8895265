from datetime import datetime, time

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from support.maps import ascii_map

from roadclock.data import InputError, LimitError, TripsError
from roadclock.data.clock import Clock
from roadclock.data.trips.options import ReadOptions
from roadclock.pipeline.tours.stops import read_stops

ROADS = ascii_map("A---B", ["AB"])  # in Lisbon's zone
POINTS = [(41.16, -8.62), (41.16, -8.618)]


def read(source, depart="2027-03-02 08:00", **options):
    return read_stops(source, ROADS, Clock(ROADS.zone).resolve(depart), ReadOptions(**options))


def table(**second_row):
    frame = pd.DataFrame(POINTS, columns=["lat", "lon"])
    return frame.assign(**{name: [None, value] for name, value in second_row.items()})


@pytest.mark.parametrize(
    ("depart", "earliest", "latest", "hours"),
    [
        ("08:00", "09:00", "10:30", (1, 2.5)),
        ("08:00", "9am", "1:30 PM", (1, 5.5)),
        ("08:00", time(9), "24:00", (1, 16)),
        ("08:00", "", "n/a", (-np.inf, np.inf)),
        ("08:00", "2027-03-02T10:00+01:00", datetime(2027, 3, 3, 8), (1, 24)),
        ("08:00", "tue 07:00", "wed 09:00", (-1, 25)),
        ("10:00", "07:00", "09:30", (-3, -0.5)),  # missed, and not tomorrow's
        ("22:00", "08:00", "23:00", (-14, 1)),
        ("22:00", "00:30", "02:00", (2.5, 4)),
        ("08:00", "22:00", "02:00", (14, 18)),
        ("23:00", "22:00", "02:00", (-1, 3)),
        ("01:00", "22:00", "02:00", (-3, 1)),
    ],
)
def test_windows_count_from_the_departure(depart, earliest, latest, hours):
    stops = read(table(earliest=earliest, latest=latest), f"2027-03-02 {depart}")
    assert (stops.earliest_s[1] / 3600, stops.latest_s[1] / 3600) == hours
    assert (stops.earliest_s[0], stops.latest_s[0]) == (-np.inf, np.inf)


def test_times_of_day_follow_the_wall_clock_a_date_column_and_a_zone():
    assert read(table(latest="03:00"), "2027-03-27 23:00").latest_s[1] == 3 * 3600  # the clocks go forward
    assert read(table(latest="9am", date="2027-03-03")).latest_s[1] == 25 * 3600
    assert read(table(latest="10:00"), timezone="Europe/Paris").latest_s[1] == 3600


@pytest.mark.parametrize(
    "given",
    [
        {"service_s": 150},
        {"Service (min)": "2,5"},
        {"dwell_minutes": 2.5},
        {"service": "0:02:30"},
        {"service_time": pd.Timedelta(seconds=150)},
    ],
)
def test_service_times_are_read_in_their_unit(given):
    assert read(table(**given)).service_s.tolist() == [0, 150]


def test_a_kind_of_service_is_the_users_own_column():
    assert read(table(service="express")).service_s.tolist() == [0, 0]


def test_times_that_were_not_read_as_windows_get_a_warning(caplog):
    read(table(service="0:05:00", name="Ana"))
    assert not caplog.text
    read(table(earliest="09:00", until="10:00"))
    assert "has times under 'until', which were not read" in caplog.text


def test_a_spreadsheets_export_reads_like_a_clean_table(tmp_path):
    (tmp_path / "round.csv").write_text(
        "Round 4\n\nName;Latitude;Longitude;Wait;Window start;Window end\n"
        "Depot;41,16;-8,62;;;\n\nCafé;41,16;-8,618;5;02.03.2027 09:00;02.03.2027 10:00\n",
        encoding="utf-8-sig",
    )
    stops = read(tmp_path / "round.csv", columns={"service": "Wait"}, duration_unit="min", date_order="dmy")
    assert stops.points.tolist() == list(map(list, POINTS))
    assert (stops.service_s[1], stops.earliest_s[1], stops.latest_s[1]) == (300, 3600, 7200)
    assert (stops.table["Name"].tolist(), stops.rows.tolist()) == (["Depot", "Café"], [4, 6])


def test_plain_points_and_shapes_are_stops():
    shapes = [shapely.Point(lon, lat) for lat, lon in POINTS]
    projected = geopandas.GeoSeries(shapes, crs=4326).to_crs(3857)
    for source in (
        POINTS,
        np.array(POINTS),
        table().to_dict("records"),
        shapes,
        projected,
        projected.to_frame("geometry"),
    ):
        assert read(source).points == pytest.approx(np.array(POINTS))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (table().drop(columns="lon"), "needs a column named lat and one named lon"),
        (table().head(1), "has no stops"),
        (table().assign(lat=[41.16, None]), "row 1 has no readable lat"),
        (table(service=5), "does not show its unit"),
        (table(service_s=-5), "row 1 has '-5' under 'service_s'"),
        (table(service_s="soon"), "like 5 min"),
        (table(service_s="1,200"), "separator"),
        (table(latest="noonish"), "row 1 has 'noonish' under 'latest'"),
        (table(latest=1200), "Write it like 09:30"),
        (table(latest="2027-03-02"), "Write it like 09:30"),
        (table(latest=pd.Timedelta(hours=1)), "Write it like 09:30"),
        (table(earliest="14:00", latest="10:00"), "closes before it opens"),
        (table(earliest="2027-04-02 09:00"), "over a week after the departure"),
        (table(latest="02/03/2027 09:00"), "whether the day or the month"),
        ([table(), table()], "second table"),
    ],
)
def test_a_doubtful_table_is_refused(source, words):
    with pytest.raises(TripsError, match=words):
        read(source)


def test_too_many_stops_and_odd_points_are_refused():
    with pytest.raises(LimitError, match="2,000 stops"):
        read(POINTS * 1001)
    with pytest.raises(InputError, match="not a point"):
        read([(1, 2, 3), (4, 5, 6)])
