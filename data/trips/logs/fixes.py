"""Fixes that are sorted by track and time, and the steps between them.

A track is all the fixes of one trip id, or of one vehicle in a raw log. Arrays called `starts` mark each
fix that does not continue from the one before. A step is described at the fix that ends it.
"""

import numpy as np

from ...arrays import owners
from ...geometry import haversine_m
from ..kinds import Traces

FIX = np.dtype(
    [("track", "u8"), ("row", "i8"), ("lat", "f8"), ("lon", "f8"), ("time_s", "f8"), ("occupied", "i1")]
)
EMPTY, OCCUPIED, NOT_STATED = 0, 1, -1


def fixes_of(traces: Traces) -> np.ndarray:
    """Each trace as a track, under its index."""
    fixes = np.zeros(len(traces.lat), FIX)
    fixes["track"], fixes["occupied"] = owners(traces.first), NOT_STATED
    fixes["lat"], fixes["lon"], fixes["time_s"] = traces.lat, traces.lon, traces.time_s
    return fixes


def changes(column: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], column[1:] != column[:-1]])[: len(column)]


def track_starts(fixes: np.ndarray) -> np.ndarray:
    return changes(fixes["track"])


def bounds(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each fix, the first and the last fix of its run."""
    first, run = np.flatnonzero(starts), np.cumsum(starts) - 1
    return first[run], np.append(first[1:], len(starts))[run] - 1


def steps_s(fixes: np.ndarray) -> np.ndarray:
    return np.diff(fixes["time_s"], prepend=fixes["time_s"][:1])


def steps_m(fixes: np.ndarray, count: int = 1) -> np.ndarray:
    """The distance from the fix `count` before."""
    return distance_m(fixes, np.maximum(np.arange(len(fixes)) - count, 0))


def distance_m(fixes: np.ndarray, others: np.ndarray) -> np.ndarray:
    lat, lon = fixes["lat"], fixes["lon"]
    return haversine_m(lat, lon, lat[others], lon[others])
