"""Small tables of trips on one map, and ways to read them back."""

import functools
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from support.maps import ascii_map

from roadclock.data.trips.chunks import join
from roadclock.data.trips.options import ReadOptions
from roadclock.data.trips.reader import TripReader

HEADER = "origin_lat,origin_lon,dest_lat,dest_lon,depart,duration_s"
ENDS = "41.155,-8.615,41.145,-8.605"


@functools.cache
def town():
    """Three kilometres square, south-east of 41.16,-8.62, on Lisbon's time."""
    return ascii_map("A--B\n|  |\n|  |\nC--D", ["AB", "BD", "DC", "CA"], metres_per_char=1000)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def records_frame(count=5):
    """Trips in July, when local time is an hour ahead of UTC."""
    steps = np.arange(count)
    return pd.DataFrame(
        {
            "trip_id": [f"{step:03}" for step in steps],
            "origin_lat": 41.15625 - steps % 8 / 1024,
            "origin_lon": -8.6171875,
            "dest_lat": 41.140625,
            "dest_lon": -8.59375 - steps % 8 / 1024,
            "depart": pd.Timestamp("2024-07-15 08:30") + pd.to_timedelta(steps * 3700, unit="s"),
            "duration_s": 1234 - steps % 100,
            "note": "São João",
        }
    )


def drive(start="2024-07-15 08:00", fixes=10, *, lat=41.155, step_deg=-0.001, **ids):
    """A vehicle that goes 111 m south every 15 s, with times in UTC."""
    steps = np.arange(fixes)
    time = pd.Timestamp(start, tz="UTC") + pd.to_timedelta(15 * steps, unit="s")
    return pd.DataFrame(ids | {"lat": (lat + step_deg * steps).round(6), "lon": -8.61, "time": time})


def saved(folder, content, name="trips.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(sources, **options):
    """All trips as one chunk, and the summary."""
    reader = TripReader(sources, town(), ReadOptions(**options))
    return join(list(reader)), reader.summary


def assert_same_trips(found, expected):
    for field in set(expected._fields) - {"row"}:
        assert getattr(found, field).tolist() == getattr(expected, field).tolist(), field
