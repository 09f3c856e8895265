"""Cutting wandering drives into stretches that go from A to B.

The roads are the measure, and not the straight line, which would take a winding town for a wandering driver.
"""

import numpy as np

from ...data.arrays import gather_runs, owners
from ...data.geometry import haversine_m
from ...data.trips.kinds import Traces
from ..graph import RoadGraph
from .candidates import FIX
from .matcher import Matcher
from .traces import match_traces
from .viterbi import PLACE

# A stretch may be this many times as long as the shortest way between its ends. Real trips are often longer,
# but cutting stops as soon as it may, and so leaves many stretches near the limit.
_DETOUR = 1.15


def direct_stretches(graph: RoadGraph, traces: Traces) -> np.ndarray:
    """The stretches' first fixes above their last, in order. A detour is cut where it turns back."""
    matches, matcher = match_traces(graph, traces), Matcher(graph)
    length_m = graph.network.edges.length_m[matches.paths.edges]
    along_m = np.cumsum(length_m)[matches.entry] - (1 - matches.fraction) * length_m[matches.entry]
    lat, lon = traces.lat[matches.fix], traces.lon[matches.fix]

    def have_shortcuts(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        ends = np.column_stack([first, last]).ravel()
        places, aims = np.zeros(len(ends), PLACE), np.zeros(len(ends), FIX)
        places["edge"], places["fraction"] = matches.paths.edges[matches.entry[ends]], matches.fraction[ends]
        places["starts_piece"][::2], aims["lat"], aims["lon"] = True, lat[ends], lon[ends]
        matcher.join(places, aims, np.repeat((along_m[last] - along_m[first]) / _DETOUR, 2))
        return ~places["starts_piece"][1::2]

    def turning_points(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        offsets, inner = gather_runs(first + 1, last - first - 1)
        stretch = owners(offsets)
        ends = np.stack([first, last])[:, stretch]
        by_way_of_m = haversine_m(lat[inner], lon[inner], lat[ends], lon[ends]).sum(axis=0)
        return inner[np.lexsort((by_way_of_m, stretch))[offsets[1:] - 1]]

    first, last = matches.first_fix[:-1], matches.first_fix[1:] - 1
    direct = [np.empty((2, 0), np.int64)]
    while len(first):
        wanders = have_shortcuts(first, last) & (last - first > 1)
        direct.append(np.stack([first, last])[:, ~wanders])
        first, last = first[wanders], last[wanders]
        turn = turning_points(first, last)
        first, last = np.r_[first, turn], np.r_[turn, last]
    return matches.fix[np.sort(np.hstack(direct))]
