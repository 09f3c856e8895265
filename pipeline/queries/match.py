"""Matching a fleet's traces, and listing the OSM segments that they drove."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import pandas as pd

from ...data.arrays import owners
from ...data.errors import TripsError
from ...data.files import TABLE, StrPath, check_outputs
from ...data.network import UNKNOWN_NODE, RoadNetwork
from ...data.progress import track
from ...data.roads.read import MapSource, read_roads
from ...data.tables.containers import Sources
from ...data.tables.write import TableWriter
from ...data.trips.kinds import Traces
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...data.trips.reasons import UNMATCHED
from ...routing.graph import RoadGraph
from ...routing.matching.traces import Matches, match_traces
from ..training.workers import Workers

NO_FIXES = "only two ends, no trace to match"
_SHORTEST_M = 0.005  # a shorter stretch would be written as 0.00


def match(
    roads: MapSource,
    trips: Sources,
    *,
    vehicle: str | None = None,
    zone: str | None = None,
    per_fix: bool = False,
    out: StrPath | None = None,
    read_options: ReadOptions | None = None,
    rejects: StrPath | None = None,
    jobs: int = -1,
) -> pd.DataFrame:
    """One row for each OSM segment driven: trip_id, from_node, to_node, length_m, enter, seconds, piece.

    The table's `attrs["summary"]` tells how the trips were read, and how many matched.

    Args:
        roads: A map file, an OSMnx graph, or a network already read.
        trips: GPS traces: a file, a folder, a DataFrame or a list of these.
        vehicle: "car", which is the default, "van" or "taxi". It decides which roads are on the map.
        zone: The time zone that the map keeps, in place of the one that it lies in.
        per_fix: Give a row for each matched fix instead, with its time and place and its segment's columns.
        out: A file to stream the rows to. The table returned then has none.
        read_options: What the trips' tables do not say themselves.
        rejects: A table to write, of the rows that were set aside.
        jobs: How many cores to use; -1 is all.
    """
    check_outputs([(out, TABLE), (rejects, TABLE)], [roads, trips])
    workers, tables, counts = Workers(jobs), [], Counter[str]()
    with nullcontext() if out is None else TableWriter(out) as writer:
        graph = RoadGraph.build(read_roads(roads, vehicle=vehicle, zone=zone))
        reader = TripReader(trips, graph.network, read_options)
        for wave in workers.waves(_traces_of(reader)):
            for traces, matches in zip(wave, workers.run(match_traces, wave, graph), strict=True):
                segments, segment_of_fix = _segments_driven(graph.network, matches, traces.trip_id)
                table = (
                    _with_fixes(graph.network, segments.iloc[segment_of_fix], traces, matches.fix)
                    if per_fix
                    else segments
                )
                if writer:
                    writer.write(table)
                tables.append(table.iloc[:0].copy() if writer else table)
                reader.set_aside(np.delete(traces.row, matches.trace), UNMATCHED)
                counts.update(
                    whole_trips=int(matches.whole.sum()), pieces=len(matches.trace), segments=len(segments)
                )
                counts.update(fixes=len(traces.lat), fixes_matched=len(matches.time_s))
        if rejects is not None:
            reader.write_rejects(rejects)
        if not tables:
            raise TripsError("The trips have only two ends each. Matching needs GPS traces.")
        if not counts["segments"]:
            raise TripsError("No trace moves along the map's roads. Use a map that covers the trips.")
    table = pd.concat(tables, ignore_index=True)
    table.attrs["summary"] = reader.summary | dict(counts)
    return table


def _traces_of(reader: TripReader) -> Iterator[Traces]:
    for chunk in track(reader, "Matching traces"):
        if isinstance(chunk, Traces):
            yield chunk
        else:
            reader.set_aside(chunk.row, NO_FIXES)


def _segments_driven(
    network: RoadNetwork, matches: Matches, trip_id: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """Cut matches at every OSM node, and give each fix's row. Between two fixes, the speed is taken as even.

    A piece's first and last segments count only as far as they were driven.
    """
    paths, shapes = matches.paths, network.shapes
    counts = np.diff(shapes.first)[paths.edges]
    entry = np.repeat(np.arange(len(counts)), counts)
    point = np.arange(len(entry)) + (shapes.first[paths.edges] - np.cumsum(counts) + counts)[entry]
    known = shapes.osm_id[point] != UNKNOWN_NODE
    entry, point = entry[known], point[known]
    starts = np.flatnonzero(entry[:-1] == entry[1:])
    entry, tail, head = entry[starts], point[starts], point[starts + 1]

    # One odometer runs through all the pieces, with a metre between them so that none meet.
    length_m, piece = network.edges.length_m[paths.edges], paths.owners()
    before_m = np.cumsum(length_m) - length_m + piece
    fix_m = np.maximum.accumulate(before_m[matches.entry] + matches.fraction * length_m[matches.entry])
    piece, first_fix, last_fix = piece[entry], matches.first_fix[:-1], matches.first_fix[1:] - 1
    from_m, to_m = (
        (before_m[entry] + shapes.fraction[end] * length_m[entry]).clip(
            fix_m[first_fix][piece], fix_m[last_fix][piece]
        )
        for end in (tail, head)
    )
    driven = to_m - from_m >= _SHORTEST_M
    piece, tail, head, from_m, to_m = (column[driven] for column in (piece, tail, head, from_m, to_m))

    opens, closes = np.diff(piece, prepend=-1) != 0, np.diff(piece, append=-1) != 0
    passed_s = np.interp(from_m, fix_m, matches.time_s) if len(fix_m) else from_m
    enter_ms = np.rint(1000 * np.where(opens, matches.time_s[first_fix][piece], passed_s))
    leave_ms = np.where(closes, np.rint(1000 * matches.time_s[last_fix][piece]), np.roll(enter_ms, -1))
    columns = {
        "trip_id": pd.array(trip_id, "string").take(matches.trace[piece]),
        "from_node": shapes.osm_id[tail],
        "to_node": shapes.osm_id[head],
        "length_m": (to_m - from_m).round(2),
        "enter": _local_times(network, enter_ms),
        "seconds": (leave_ms - enter_ms) / 1000,
        "piece": piece - np.searchsorted(matches.trace, matches.trace)[piece],
    }
    # A fix at a node is on the segment that ends there, since that is where its waiting is counted.
    low, high = (np.searchsorted(piece, owners(matches.first_fix), side) for side in ("left", "right"))
    return pd.DataFrame(columns), np.searchsorted(to_m, fix_m - _SHORTEST_M).clip(low, high - 1)


def _with_fixes(
    network: RoadNetwork, segments: pd.DataFrame, traces: Traces, fix: np.ndarray
) -> pd.DataFrame:
    time = _local_times(network, np.rint(1000 * traces.time_s[fix]))
    return segments.reset_index(drop=True).assign(time=time, lat=traces.lat[fix], lon=traces.lon[fix])


def _local_times(network: RoadNetwork, utc_ms: np.ndarray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(utc_ms.astype("datetime64[ms]"), tz="UTC").tz_convert(network.zone)
