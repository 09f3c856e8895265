"""Simulated trips, as the tables that a fleet would export."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...data.clock import Moment
from ...data.errors import InputError
from ...data.files import TABLE, StrPath, check_outputs
from ...data.geometry import plane_at, to_degrees
from ...data.network import RoadNetwork
from ...data.progress import track
from ...data.roads.read import MapSource
from ...data.tables.write import TableWriter
from ...data.trips.kinds import Traces
from .demand import Demand
from .world import Drives, Incident, World

KINDS = ("records", "traces")
START = "2027-02-01 00:00"  # a Monday
MAX_DAYS = 3660
_CHUNK_TRIPS = 20_000
_JUMP_SHARE, _JUMP_NOISES = 0.002, 30.0  # one fix in 500 is thirty times as far off as usual
_STOP_LINE_M = 6.0


def simulate(
    roads: MapSource | World,
    *,
    trips: int,
    kind: str = "records",
    days: float = 28,
    start: Moment = START,
    seed: int = 0,
    traffic_seed: int = 0,
    fix_interval_s: float = 15.0,
    gps_noise_m: float = 5.0,
    incidents: Sequence[Incident] = (),
    out: StrPath | None = None,
) -> pd.DataFrame | None:
    """Simulate trips on a map, or in a `World`. Returns them, unless they are streamed to the file `out`.

    Args:
        roads: A map file, an OSMnx graph, a network already read, or a `World`.
        trips: How many.
        kind: "records" have a row for each trip, and "traces" one for each GPS fix.
        days: Over how long the departures are spread.
        start: When they begin. A later start gives test trips for the same true traffic.
        seed: Decides the trips.
        traffic_seed: Decides the true traffic.
        fix_interval_s: Whole seconds between fixes.
        gps_noise_m: The standard deviation of a fix on each axis.
        incidents: What holds vehicles up, beyond the usual traffic.
        out: A table to stream the trips to.
    """
    _check(trips, kind, days, min(seed, traffic_seed), fix_interval_s, gps_noise_m)

    def tables() -> Iterator[pd.DataFrame]:
        world = roads if isinstance(roads, World) else World(roads, traffic_seed=traffic_seed)
        start_s = math.ceil(world.clock.resolve(start).timestamp())
        demand = Demand(world.graph, start_s, days)
        size = _CHUNK_TRIPS if kind == "records" else min(math.ceil(500 * fix_interval_s), _CHUNK_TRIPS)
        chunks = range(0, trips, size)
        for done in track(chunks, "Simulating trips", len(chunks)):
            random = np.random.default_rng([seed, start_s % 2**64, done])
            number = np.arange(done, min(done + size, trips))
            shares = np.sort(random.uniform(done, done + len(number), len(number))) / trips
            drives = world.drive(demand, demand.departures_s(shares), random, incidents)
            interval_s = fix_interval_s if kind == "traces" else math.inf
            traces = observe(world.network, drives, interval_s, gps_noise_m, random)
            yield (_trace_table if kind == "traces" else _record_table)(
                traces, number + 1, world.network.zone
            )

    if out is None:
        return pd.concat(tables(), ignore_index=True)
    check_outputs([(out, TABLE)], [roads])
    with TableWriter(out) as writer:
        for table in tables():
            writer.write(table)
    return None


def observe(
    network: RoadNetwork, drives: Drives, interval_s: float, noise_m: float, random: np.random.Generator
) -> Traces:
    """What a GPS receiver reports of drives: a fix at every interval, and one on arrival."""
    duration_s = np.ceil(drives.duration_s).clip(1)
    counts = np.ceil(duration_s / interval_s).astype(np.int64).clip(1) + 1
    first, trip = np.r_[0, np.cumsum(counts)], np.repeat(np.arange(len(counts)), counts)
    since_s = np.minimum(
        (np.arange(len(trip)) - first[trip]) * np.minimum(interval_s, duration_s)[trip], duration_s[trip]
    )
    lat, lon = _places(network, drives, trip, since_s)

    # Part of the error lasts for the whole trip, as a receiver's bias does.
    error_m = 0.5 * random.normal(0, noise_m, (2, len(counts)))[:, trip]
    jumps = np.where(random.random(len(trip)) < _JUMP_SHARE, _JUMP_NOISES, math.sqrt(0.75))
    error_m += jumps * random.normal(0, noise_m, (2, len(trip)))
    lat, lon = to_degrees(plane_at(lat, lon), error_m[1], error_m[0])
    row = np.arange(len(counts))
    return Traces(row.astype(str).astype(object), row, first, lat, lon, drives.depart_s[trip] + since_s)


def _places(
    network: RoadNetwork, drives: Drives, trip: np.ndarray, since_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where trips were, so long after leaving. At a signal, any time to spare is spent at the stop line."""
    paths, edges, shapes = drives.paths, network.edges, network.shapes
    low, high = paths.first[trip], paths.first[trip + 1] - 1
    enter_s = np.cumsum(drives.seconds) - drives.seconds
    now_s = enter_s[low] + since_s
    entry = (np.searchsorted(enter_s, now_s, side="right") - 1).clip(low, high)
    edge, seconds, elapsed_s = paths.edges[entry], drives.seconds[entry], now_s - enter_s[entry]

    begin, end = np.where(entry == low, paths.start[trip], 0.0), np.where(entry == high, paths.end[trip], 1.0)
    length_m = np.maximum((end - begin) * edges.length_m[edge], 1e-9)
    brisk_s = 1.5 * length_m * 3.6 / edges.speed_limit_kph[edge]
    moving_s = np.where(edges.signals[edge] > 0, np.minimum(brisk_s, seconds), seconds).clip(1e-9)
    before_line = np.minimum(elapsed_s / moving_s, 1 - _STOP_LINE_M / length_m)
    share = np.maximum(before_line, 1 - (seconds - elapsed_s) / moving_s).clip(0, 1)

    point_key = 2.0 * np.repeat(np.arange(network.edge_count), np.diff(shapes.first)) + shapes.fraction
    key = 2.0 * edge + begin + share * (end - begin)
    return np.interp(key, point_key, shapes.lat), np.interp(key, point_key, shapes.lon)


def _record_table(traces: Traces, trip_id: np.ndarray, zone: str) -> pd.DataFrame:
    ends = traces.ends()
    places = {
        name: getattr(ends, name).round(6) for name in ("origin_lat", "origin_lon", "dest_lat", "dest_lon")
    }
    times = {"depart": _times(ends.depart_s, zone), "duration_s": ends.duration_s.astype(np.int64)}
    return pd.DataFrame({"trip_id": trip_id} | places | times)


def _trace_table(traces: Traces, trip_id: np.ndarray, zone: str) -> pd.DataFrame:
    ids, times = np.repeat(trip_id, np.diff(traces.first)), _times(traces.time_s, zone)
    return pd.DataFrame(
        {"trip_id": ids, "time": times, "lat": traces.lat.round(6), "lon": traces.lon.round(6)}
    )


def _times(utc_s: np.ndarray, zone: str) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(utc_s.astype("datetime64[s]"), tz="UTC").tz_convert(zone)


def _check(trips: int, kind: str, days: float, seed: int, fix_interval_s: float, gps_noise_m: float) -> None:
    if kind not in KINDS:
        raise InputError(f"Unknown kind of trips {kind!r}. Choose one of {', '.join(KINDS)}.")
    if trips < 1:
        raise InputError(f"Cannot simulate {trips} trips. Ask for at least one.")
    if not 0 < days <= MAX_DAYS:
        raise InputError(f"Cannot simulate {days:g} days. Give a number above zero, up to {MAX_DAYS:,}.")
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Give zero or more.")
    if not (fix_interval_s >= 1 and float(fix_interval_s).is_integer()):
        raise InputError(f"The interval between fixes is {fix_interval_s:g} s. Give whole seconds, from 1.")
    if not 0 <= gps_noise_m <= 1000:
        raise InputError(f"The GPS noise is {gps_noise_m:g} m. Give from 0 to 1,000.")
