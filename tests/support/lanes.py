"""A map on which every route's time is known, and trips on it."""

import functools
from itertools import pairwise

import numpy as np
import pandas as pd
from support.costs import TUESDAY, model_of, part_way
from support.maps import ascii_map, point

NOON = pd.Timestamp(f"{TUESDAY} 12:00")


@functools.cache
def lanes():
    """Each road is 1 km long and takes 120 s at its limit."""
    return ascii_map("A-B-C-D\n  | |\n  E-F", ["AB", "BC", "CD", "BE", "EF", "FC"], metres_per_char=500)


def slowed(factor):
    return model_of(lanes(), lambda edges, hour: factor * edges.free_flow_s)


def records(durations_s, start="A", end="D"):
    """Trips a minute apart, between letters or points."""
    origin, dest = (point(lanes(), each) if isinstance(each, str) else each for each in (start, end))
    ends = dict(zip(("origin_lat", "origin_lon", "dest_lat", "dest_lon"), (*origin, *dest), strict=True))
    depart = NOON + pd.to_timedelta(np.arange(len(durations_s)), "min")
    return pd.DataFrame(ends | {"depart": depart, "duration_s": durations_s})


def trace(path):
    """A drive through these letters with a fix every 100 m and 20 s."""
    steps = [part_way(lanes(), a, b, share) for a, b in pairwise(path) for share in np.arange(10) / 10]
    lat, lon = np.transpose([*steps, point(lanes(), path[-1])])
    time = NOON + pd.to_timedelta(20 * np.arange(len(lat)), "s")
    return pd.DataFrame({"trip_id": path, "lat": lat, "lon": lon, "time": time})
