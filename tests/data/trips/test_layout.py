"""The shapes in which fleets export their trips."""

import pandas as pd
import pytest
from support.fleets import ENDS, HEADER, read, records_frame, saved, utc

from roadclock.data.errors import InputError, TripsError
from roadclock.data.trips.options import ReadOptions

PLACES = HEADER.removesuffix(",depart,duration_s")
START = utc("2024-07-15 16:00")
MS = int(START * 1000)

RECORDS = {
    "taxi commission": (
        "VendorID, lpep_pickup_datetime, Lpep_dropoff_datetime,Pickup_latitude,Start_Lon,End_Lat,End_Lon",
        f"2,2024-07-15 17:00:00,2024-07-15 17:20:34,{ENDS},,",
    ),
    "rounded times beside seconds": (
        "Trip Start Timestamp,Trip End Timestamp,Trip Seconds,Pickup Centroid Latitude,"
        "Pickup Centroid Longitude,Dropoff Centroid Latitude,Dropoff Centroid Longitude,Fare",
        f'07/15/2024 05:00:00 PM,07/15/2024 05:15:00 PM,"1,234",{ENDS},8',
    ),
    "exact times beside rounded minutes": (
        f"{PLACES},started_at,ended_at,duration_min",
        f"{ENDS},2024-07-15 17:00:00,2024-07-15 17:20:34,21",
    ),
    "request before the start": (
        "Request Time,Begin Trip Time,Dropoff Time,Begin Trip Lat,Begin Trip Lng,Dropoff Lat,Dropoff Lng",
        f"2024-07-15 15:50:00 +0000 UTC,2024-07-15 16:00:00 +0000 UTC,2024-07-15 16:20:34 +0000 UTC,{ENDS}",
    ),
    "false Z": (
        f"request_timestamp_utc,begintrip_timestamp_local,dropoff_timestamp_local,{PLACES}",
        f"2024-07-15T15:50:00Z,2024-07-15T17:00:00.000Z,2024-07-15T17:20:34.000Z,{ENDS}",
    ),
    "milliseconds": (
        "startMs,endMs,startLat,startLon,endLat,endLon",
        f"{MS},{MS + 1234000},{ENDS}",
    ),
    "duration in unnamed milliseconds": (f"{PLACES},startTime,duration", f"{ENDS},{MS},1234000"),
    "duration as a clock": (f"{PLACES},startTime,Duration", f"{ENDS},{MS},0:20:34"),
    "duration in words": (f"{PLACES},startTime,Travel time", f"{ENDS},{MS},20 min 34 s"),
    "thousands beside decimal commas": (
        HEADER.replace(",", ";"),
        ENDS.replace(",", ";").replace(".", ",") + ";15.07.2024 17:00;1.234",
    ),
    "dates apart": (f"{PLACES},Start Date,Start Time,End Time", f"{ENDS},15/07/2024,17:00,17:20:34"),
    "times under the name of dates": (
        f"{PLACES},Start Date,End Date",
        f"{ENDS},2024-07-15 17:00,2024-07-15 17:20:34",
    ),
    "day and hour apart": (f"{PLACES},depart,Pickup hour,seconds", f"{ENDS},2024-07-15 00:00:00,17:00,1234"),
    "zone apart": (f"{HEADER},tz", f"{ENDS},2024-07-15 12:00,1234,America/New_York"),
    "offset apart": (f"{HEADER},UTC offset", f"{ENDS},2024-07-15 21:30,1234,+05:30"),
    "minutes and seconds": (f"{PLACES},startTime,duration", f"{ENDS},{MS},20:34"),
    "names with a prefix": (",".join(f"fct_{name}" for name in HEADER.split(",")), f"{ENDS},{MS},1234"),
    "points in one cell": ("start,end,time,seconds", f'"41.155, -8.615",POINT (-8.605 41.145),{MS},1234'),
    "hemispheres": (HEADER, f"41.155N,8.615° W,N 41°8.7',W8.605,{MS},1234"),
    "line with a duration": (
        "depart,duration_s,path",
        f'{MS},1234,"LINESTRING (-8.615 41.155, -8.605 41.145)"',
    ),
    "polyline that is only a shape": (
        "timestamp,duration_s,polyline",
        f'{MS},1234,"[[-8.615,41.155],[-8.605,41.145]]"',
    ),
}

FIXES = {
    "id is the row": (
        "id,deviceId,serverTime,deviceTime,fixTime,valid,latitude,longitude\n",
        "{i},7,1600000000,1600000000,{time},true,{lat},-8.61",
        {},
    ),
    "id is the row, and nothing names the vehicle": ("id,lat,lng,datetime\n", "{i},{lat},-8.61,{time}", {}),
    "dotted names": (
        "bus.trip.start_time,bus.position.latitude,bus.position.longitude,bus.timestamp\n",
        "06:00:00,{lat},-8.61,{time}",
        {},
    ),
    "hemispheres apart": ("time,lat,N/S,lon,E/W\n", "{time},{lat},N,8.61,W", {}),
    "no vehicle is filled in": ("vehicle,lat,lon,time\n", ",{lat},-8.61,{time}", {}),
    "pings": ("trj_id,pingtimestamp,rawlat,rawlng\n", "70014,{time},{lat},-8.61", {}),
    "X is longitude": ("X;Y;id;trajectory_id;t\n", "-8.61;{lat};{i};1;{time}", {}),
    "no header": ("", "1,{time},-8.61,{lat}", {"vehicle_id": "1", "time": "2", "lon": "3", "lat": "4"}),
    "spaces": ("", "{lat} -8.61 0 {time}", {"lat": 1, "lon": 2, "time": 4}),
    "latitude first in a point": (
        "",
        "156;{time};POINT({lat} -8.61)",
        {"vehicle_id": 1, "time": 2, "point": 3},
    ),
    "own names": (
        "Fahrten\nZeit;Breite;Länge\n",
        "{time};{lat};-8,61",
        {"time": "zeit", "lat": "Breite", "lon": "Länge"},
    ),
}


@pytest.mark.parametrize("shape", RECORDS)
def test_shape_of_records(shape, tmp_path):
    trips, _ = read(saved(tmp_path, "\n".join(RECORDS[shape])))
    assert [column[0] for column in trips[2:]] == pytest.approx(
        [41.155, -8.615, 41.145, -8.605, START, 1234], abs=1e-9
    )


@pytest.mark.parametrize("shape", FIXES)
def test_shape_of_fixes_newest_first(shape, tmp_path):
    header, row, columns = FIXES[shape]
    rows = [row.format(i=i, time=int(START) + 15 * i, lat=41.155 - i / 1000) for i in reversed(range(6))]
    traces, _ = read(saved(tmp_path, header + "\n".join(rows)), columns=columns)
    assert [column.item() for column in traces.ends()[2:]] == pytest.approx(
        [41.155, -8.61, 41.15, -8.61, START, 75], abs=1e-9
    )


def test_end_time_without_a_date_runs_past_midnight(tmp_path):
    trips, _ = read(saved(tmp_path, f"{PLACES},date,start_time,end_time\n{ENDS},2024-07-15,23:50,00:05"))
    assert trips.duration_s[0] == 900


def test_summary_shows_the_choices():
    (source,) = read(records_frame().rename(columns={"duration_s": "Duration"}))[1]["sources"]
    assert (source["kind"], source["time_format"], source["timezone"]) == (
        "records",
        "timestamps",
        "Europe/Lisbon",
    )
    assert source["columns"]["duration"] == "Duration"
    assert source["notes"] == ["'Duration' is in s"]


def test_chosen_column_beats_the_usual_name():
    frame = records_frame().assign(measured=2.5)
    assert read(frame, columns={"duration": "measured"}, duration_unit="min")[0].duration_s[0] == 150


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"pickup_datetime,dropoff_datetime,PULocationID,DOLocationID\n{MS},{MS},263,236", "zone ids"),
        (f"{PLACES},request_time,duration_s\n{ENDS},{MS},600", "no times .*\n.*depart.?: NAME"),
        (f"{PLACES},depart\n{ENDS},{MS}", "no end time and no duration"),
        (f"{HEADER.replace('dest_lon', 'z')}\n{ENDS},{MS},600", "no column for dest_lon"),
        (f"{HEADER},depart\n{ENDS},{MS},600,{MS}", "both 'depart' .column 5. and"),
        (f"{ENDS},{MS},600", "6 columns and no header.\nPass .*ROLE.?: POSITION"),
        (f"{PLACES},depart,duration\n{ENDS},{MS},0.001", "duration_unit"),
        (f"{HEADER}\n{ENDS},soon,600", "no usable rows: missing or unreadable time .1.*\n.*'soon'"),
        ("lat,lon,time\n41.15,-8.61,1970-01-01 00:00:05", "start of a recording"),
        (f"{HEADER},tz\n{ENDS},2024-07-15 17:00,600,Romance Time", "unknown zone 'Romance Time'"),
        (f"{HEADER},utc_offset\n{ENDS},2024-07-15 17:00,600,-300", "unknown zone '-300'"),
        (f"shop_lat,shop_lon,home_lat,home_lon,time\n{ENDS},{MS}", "no coordinates under any usual name"),
        (f"trip_id,lat,lon,time\n1.37264E+18,41.15,-8.61,{MS}", "rounded away"),
    ],
)
def test_unusable_table_gets_cause_and_cure(text, message, tmp_path):
    with pytest.raises(TripsError, match=message) as error:
        read(saved(tmp_path, text))
    assert len(str(error.value).splitlines()) <= 2


@pytest.mark.parametrize(
    "options",
    [
        {"columns": {"latt": "a"}},
        {"date_order": "dm"},
        {"timezone": "Lisbon"},
        {"fix_interval_s": 0},
        {"encoding": "rot13"},
    ],
)
def test_bad_option_is_refused(options):
    with pytest.raises(InputError):
        ReadOptions(**options)


def test_hours_and_minutes_are_told_from_minutes_and_seconds_by_the_speed():
    frame = records_frame().drop(columns="duration_s").assign(duration="0:12")
    assert read(frame)[0].duration_s[0] == 720


def test_unit_that_the_speeds_belie_is_refused():
    frame = records_frame(30).assign(duration_s=12.5)
    with pytest.raises(TripsError, match=r"named as if in s.*\n.*duration_unit='min'"):
        read(frame)
    assert read(frame, duration_unit="min")[0].duration_s[0] == 750


@pytest.mark.parametrize("minutes", [10, 15])
def test_times_rounded_until_trips_vanish_are_refused_unless_durations_are_given(minutes):
    exact = records_frame(60).assign(duration_s=401)
    end = exact.depart + pd.Timedelta("401s")
    rounded = exact.assign(depart=exact.depart.dt.round(f"{minutes}min"), end=end.dt.round(f"{minutes}min"))
    assert set(read(rounded)[0].duration_s) == {401}
    with pytest.raises(TripsError, match=rf"rounded to {minutes} minutes.*\n.*'duration': NAME"):
        read(rounded.drop(columns="duration_s"))
