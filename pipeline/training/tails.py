"""What a trace's fixes show beyond its ends: how long it stood at each, and some moments under way."""

import numpy as np

from ...data.arrays import offsets_of, owners
from ...data.geometry import bearing_deg, haversine_m
from ...data.trips.kinds import Traces
from ...routing.graph import RoadGraph
from ...routing.lines import headings_on
from ...routing.matching.matcher import steps_m
from ...routing.matching.traces import Matches

TAILS_A_TRIP = 2
_STANDING_M, _MOVING_M = 50.0, 30.0
_STRAIGHT_S = 30.0  # over a longer step between fixes, the way from the last one is no heading

FIX_FACTS = np.dtype(
    [
        ("standing_s", "f8", 2),  # at the start and at the end
        *((name, "f8", TAILS_A_TRIP) for name in ("lat", "lon", "heading", "time_s")),  # NaN if there is none
    ]
)


def no_fix_facts(count: int) -> np.ndarray:
    return np.full(count, np.nan, FIX_FACTS)


def fix_facts(graph: RoadGraph, traces: Traces, matches: Matches, trip_hash: np.ndarray) -> np.ndarray:
    """FIX_FACTS for each trace. Its hash picks the moments, evenly among the fixes that it reached moving."""
    lat, lon, time_s, trace = traces.lat, traces.lon, traces.time_s, owners(traces.first)
    begins, ends, facts = traces.first[:-1], traces.first[1:] - 1, no_fix_facts(len(trip_hash))
    for side, end in enumerate((begins, ends)):
        away = haversine_m(lat, lon, lat[end][trace], lon[end][trace]) > _STANDING_M
        since_s = np.where(away, abs(time_s - time_s[end][trace]), np.inf)
        facts["standing_s"][:, side] = np.minimum(np.minimum.reduceat(since_s, begins), 600)

    heading = bearing_deg(np.roll(lat, 1), np.roll(lon, 1), lat, lon)
    sparse = np.diff(time_s, prepend=0) > _STRAIGHT_S
    heading[sparse] = _matched_headings(graph, traces, matches)[sparse]
    is_moving = (steps_m(traces.first, lat, lon) >= _MOVING_M) & ~np.isnan(heading)
    is_moving[ends] = False
    moving, first = np.flatnonzero(is_moving), offsets_of(is_moving)[traces.first]
    counts = np.diff(first)
    shares = (trip_hash[:, None] * 2**20 + np.arange(TAILS_A_TRIP) / TAILS_A_TRIP) % 1
    chosen = moving[(first[:-1, None] + shares * counts[:, None]).astype(int)[counts > 0]]
    for name, values in (("lat", lat), ("lon", lon), ("heading", heading), ("time_s", time_s)):
        facts[name][counts > 0] = values[chosen]
    return facts


def _matched_headings(graph: RoadGraph, traces: Traces, matches: Matches) -> np.ndarray:
    """For each fix, the direction of its road; NaN if it was not matched."""
    heading, span_s = np.full(len(traces.lat), np.nan), np.ptp(traces.time_s) + 1
    trace, since_s = matches.trace[owners(matches.first_fix)], traces.time_s - traces.time_s.min()
    fix = np.searchsorted(
        owners(traces.first) * span_s + since_s, trace * span_s + (matches.time_s - traces.time_s.min())
    )
    heading[fix] = headings_on(graph.network.shapes, matches.paths.edges[matches.entry], matches.fraction)
    return heading
