"""Putting trips on the map: snapping ends and matching traces. No learned cost has a part in it."""

from typing import NamedTuple

import numpy as np
from pandas.util import hash_array

from ...data.arrays import gather_runs, owners
from ...data.trips.kinds import Records, Traces, ends_of
from ...models.eta.plannable import why_unplannable
from ...models.observations import Legs, make_legs
from ...routing.graph import RoadGraph
from ...routing.matching.traces import Matches, match_traces
from ...routing.paths import Paths, empty_paths
from .tails import fix_facts, no_fix_facts

_LEG_M = 400.0  # shorter legs place delays more finely, and take more of the fixes' error for delay
_STANDING_M = 30.0  # a vehicle that is this near to where its trace begins or ends may not be moving


class PlacedTrips(NamedTuple):
    """Whole trips on the map."""

    origin: np.ndarray  # POSITION
    target: np.ndarray  # POSITION
    depart_s: np.ndarray
    duration_s: np.ndarray
    trip_hash: np.ndarray  # float64 in [0, 1): picks the trip's sample and its fold
    traced: np.ndarray  # bool: False for records, and for traces of which only the ends are of use
    driven: Paths  # of the traces that matched from end to end; empty for the rest
    fix_facts: np.ndarray  # FIX_FACTS
    row: np.ndarray  # the reader's key


class Placed(NamedTuple):
    trips: PlacedTrips
    legs: Legs  # of the traces


def place(graph: RoadGraph, chunk: Records | Traces) -> Placed:
    ends = ends_of(chunk)
    origin, target = graph.snap(ends.origin_lat, ends.origin_lon), graph.snap(ends.dest_lat, ends.dest_lon)
    trip_hash = row_hashes(*(np.round(degrees, 5) for degrees in ends[2:6]), *map(np.round, ends[6:]))
    trips = PlacedTrips(
        origin,
        target,
        ends.depart_s,
        ends.duration_s,
        trip_hash,
        np.zeros(len(trip_hash), bool),
        empty_paths(len(trip_hash)),
        no_fix_facts(len(trip_hash)),
        chunk.row,
    )
    if isinstance(chunk, Records):
        return Placed(trips, _legs(graph, empty_paths(0), *np.empty((4, 0))))
    matches = match_traces(graph, chunk)
    legs = _cut_into_legs(graph, matches, trip_hash)
    traced = np.isin(trip_hash, legs.draw) | (why_unplannable(origin, target, ends.duration_s) != "")
    facts = fix_facts(graph, chunk, matches, trip_hash)
    return Placed(trips._replace(traced=traced, driven=matches.driven, fix_facts=facts), legs)


def row_hashes(*columns: np.ndarray) -> np.ndarray:
    """A random number in [0, 1) for each row, which depends on nothing but the row's values."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = hash_array(hashes ^ hash_array(column))  # pyright: ignore[reportCallIssue]
    return (hashes >> 11) / 2.0**53


def _cut_into_legs(graph: RoadGraph, matches: Matches, trip_hash: np.ndarray) -> Legs:
    """Cut each piece at its first fix in every stretch of road, so that a stop on the way is part of a leg.

    Standing before the first move and after the last belongs to the trip's ends, not to the road.
    """
    edges, entry, fraction = matches.paths.edges, matches.entry, matches.fraction
    length_m = graph.network.edges.length_m[edges]
    along_m = np.cumsum(length_m)[entry] - (1 - fraction) * length_m[entry]
    piece = owners(matches.first_fix)
    behind_m = along_m - along_m[matches.first_fix[:-1]][piece]
    ahead_m = along_m[matches.first_fix[1:] - 1][piece] - along_m

    begins = np.diff(piece, prepend=-1) != 0
    last_at_start = (behind_m <= _STANDING_M) & (np.roll(behind_m, -1) > _STANDING_M)
    first_at_end = (ahead_m <= _STANDING_M) & (np.roll(ahead_m, 1) > _STANDING_M) & ~begins
    stretch = behind_m // _LEG_M
    moved_on = (stretch > np.roll(stretch, 1)) & (ahead_m > _STANDING_M)
    cuts = np.flatnonzero(last_at_start | moved_on | first_at_end)
    start, end = cuts[:-1], cuts[1:]
    sound = (piece[start] == piece[end]) & (along_m[end] > along_m[start])
    start, end = start[sound], end[sound]

    first, entries = gather_runs(entry[start], entry[end] - entry[start] + 1)
    paths, time_s = Paths(first, edges[entries], fraction[start], fraction[end]), matches.time_s
    # An edge is timed in the leg that enters it, unless the vehicle may have been standing at an end.
    leg, tail_m = paths.owners(), (np.cumsum(length_m) - length_m)[entries]
    odometer_m, head_m = np.maximum.accumulate(along_m), tail_m + length_m[entries]
    is_timed = (entries > entry[start][leg]) & (head_m < (along_m + ahead_m)[end][leg] - _STANDING_M)
    entry_s = (
        is_timed * np.diff(np.interp([tail_m, head_m], odometer_m, time_s), axis=0)[0] if len(leg) else 0.0
    )
    trip_hash = trip_hash[matches.trace[piece[start]]]
    return _legs(graph, paths, time_s[start], time_s[end] - time_s[start], trip_hash, entry_s)


def _legs(
    graph: RoadGraph,
    paths: Paths,
    depart_s: np.ndarray,
    duration_s: np.ndarray,
    trip_hash: np.ndarray,
    entry_s: np.ndarray | float,
) -> Legs:
    known = {"weight": np.ones(len(trip_hash)), "draw": trip_hash, "entry_s": entry_s}
    return make_legs(graph.network, graph.corners, paths, depart_s, duration_s, matched=True, **known)
