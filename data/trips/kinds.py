"""The two kinds of trip, as arrays. Times are seconds since 1970 in UTC."""

from typing import NamedTuple

import numpy as np


class Records(NamedTuple):
    """Trips known only by their two ends."""

    trip_id: np.ndarray  # object, str
    row: np.ndarray  # int64: a key with which the reader can find the trip's file and row
    origin_lat: np.ndarray  # float64, as are the rest
    origin_lon: np.ndarray
    dest_lat: np.ndarray
    dest_lon: np.ndarray
    depart_s: np.ndarray
    duration_s: np.ndarray


class Traces(NamedTuple):
    """GPS traces. Trace `i` has the fixes `first[i]:first[i + 1]`: at least two, strictly in time order."""

    trip_id: np.ndarray  # object, str
    row: np.ndarray  # int64, as in Records
    first: np.ndarray  # int64
    lat: np.ndarray  # float64, as are the rest
    lon: np.ndarray
    time_s: np.ndarray

    def ends(self) -> Records:
        """The same trips with all but their first and last fix forgotten."""
        start, end = self.first[:-1], self.first[1:] - 1
        return Records(
            self.trip_id,
            self.row,
            self.lat[start],
            self.lon[start],
            self.lat[end],
            self.lon[end],
            self.time_s[start],
            self.time_s[end] - self.time_s[start],
        )


class Runs(Traces):
    """Driving from one stop to the next in a raw log. Nothing says that it is one trip from A to B."""


class Roaming(Traces):
    """Driving that is no trip from A to B, such as an empty cab's. It tells of roads, and not of ETAs."""


def ends_of(trips: Records | Traces) -> Records:
    return trips.ends() if isinstance(trips, Traces) else trips
