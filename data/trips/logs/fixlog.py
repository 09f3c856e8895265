"""Gathering fixes, in any order and from any number of files, into traces."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from ...arrays import offsets_of
from ...clock import DAY_S
from ...errors import LimitError
from ...spool import Spool, add_rows, read_rows
from ...tables.table import pc
from ..area import Area
from ..chunks import rechunk, select
from ..kinds import Traces
from ..ledger import ROW_BITS, Ledger
from ..parse.shapes import check_trace_size
from ..reasons import DUPLICATE, FEW_FIXES, OUTSIDE, TANGLED
from .split import FIX, split_log, split_trips, tangled, track_starts

MAX_TRACK_FIXES = 10_000_000  # one track is sorted in memory
_BUCKET_BITS = 10
_SORTED_AT_ONCE = 1_000_000


class _Track(NamedTuple):
    vehicle: str
    trip: str  # "" in a raw log


class FixLog:
    """Fixes go to disk by track, come back sorted to be split, and go to disk again by their trip's day.

    So memory is bounded, and one more day's file leaves the chunks of earlier days as they were.
    """

    def __init__(self, area: Area, ledger: Ledger) -> None:
        self._area, self._ledger = area, ledger
        self._by_track: Spool[bytes] = Spool(memory_share=0.25)
        self._tracks: dict[int, _Track] = {}  # by hash, which unlike a count does not depend on row order
        self._tracks_by_trip_id: Counter[str] = Counter()
        self._trip_ids: list[str] = []

    def add(self, vehicle: pa.Array, trip: pa.Array, row: np.ndarray, *columns: np.ndarray) -> None:
        """Take fixes: their ids as text, their keys in the ledger, and then lat, lon and time_s."""
        vehicles, trips = vehicle.dictionary_encode(), trip.dictionary_encode()
        vehicle_names, trip_names = vehicles.dictionary.to_pylist(), trips.dictionary.to_pylist()
        codes = np.asarray(vehicles.indices).astype(np.int64) << 32 | np.asarray(trips.indices)
        pairs, index = np.unique(codes, return_inverse=True)
        tracks = [_Track(vehicle_names[pair >> 32], trip_names[pair & 0xFFFFFFFF]) for pair in pairs.tolist()]
        fixes = np.empty(len(row), FIX)
        fixes["track"], fixes["row"] = self._register(tracks)[index], row
        fixes["lat"], fixes["lon"], fixes["time_s"] = columns
        add_rows(self._by_track, (fixes["track"] >> np.uint64(64 - _BUCKET_BITS)).astype(np.int16), fixes)

    def chunks(self) -> Iterator[Traces]:
        by_day: Spool[bytes] = Spool(memory_share=0.25)  # here "track" holds the number of the trip
        for buckets in self._bucket_groups():
            fixes, starts = self._find_trips(self._clean(read_rows(self._by_track, buckets, FIX)))
            trip = np.cumsum(starts) - 1
            names = self._name_trips(fixes[starts])
            fixes["track"] = trip + len(self._trip_ids)
            self._trip_ids += names
            add_rows(by_day, (fixes["time_s"][starts] // DAY_S).astype(np.int32)[trip], fixes)
        for day in by_day.sizes():
            for chunk in rechunk(map(self._as_traces, by_day.read(day))):
                yield select(chunk, np.argsort(chunk.time_s[chunk.first[:-1]], kind="stable"))

    def _register(self, tracks: list[_Track]) -> np.ndarray:
        hashes = [xxhash.xxh3_64_intdigest("\0".join(track).encode(errors="replace")) for track in tracks]
        new = {key: track for key, track in zip(hashes, tracks, strict=True) if key not in self._tracks}
        self._tracks |= new
        self._tracks_by_trip_id.update(track.trip for track in new.values())
        return np.array(hashes, np.uint64)

    def _bucket_groups(self) -> Iterator[list[int]]:
        group, total = [], 0
        for bucket, size_bytes in self._by_track.sizes().items():
            size = size_bytes // FIX.itemsize
            if size > MAX_TRACK_FIXES:
                raise LimitError(
                    f"One vehicle has about {size:,} fixes, and the limit is {MAX_TRACK_FIXES:,}.\n"
                    "Name the vehicles' column with ReadOptions(columns={'vehicle_id': NAME}), or "
                    "give a shorter period."
                )
            if group and total + size > _SORTED_AT_ONCE:
                yield group
                group, total = [], 0
            group.append(bucket)
            total += size
        if group:
            yield group

    def _clean(self, fixes: np.ndarray) -> np.ndarray:
        """Sort by track and time, leaving one vehicle in each track and one fix at each time."""
        fixes = _sorted(fixes)
        mixed = tangled(fixes)
        if mixed.any():
            fixes["track"][mixed] = self._tracks_by_file(fixes.compress(mixed))
            fixes = _sorted(fixes)
            mixed = tangled(fixes)
        repeated = ~track_starts(fixes) & (np.diff(fixes["time_s"], prepend=0) == 0)
        faults = {TANGLED: mixed, DUPLICATE: repeated}
        return fixes.compress(self._ledger.screen(fixes["row"], faults))

    def _tracks_by_file(self, fixes: np.ndarray) -> np.ndarray:
        """New tracks for fixes whose files each use the same ids for trips of their own."""
        tables = (fixes["row"] >> ROW_BITS).astype(np.uint64)
        pairs, index = np.unique(np.stack([fixes["track"], tables], 1), axis=0, return_inverse=True)
        tracks = []
        for key, table in pairs.tolist():
            vehicle, trip = self._tracks[key]
            tracks.append(_Track(f"{self._ledger.accounts[table].name}/{vehicle}".rstrip("/"), trip))
        return self._register(tracks)[index.ravel()]

    def _find_trips(self, fixes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fixes that belong to usable trips, and which of them start one."""
        starts = track_starts(fixes)
        raw_tracks = np.array(
            [not self._tracks[track].trip for track in fixes["track"][starts].tolist()], bool
        )
        raw = raw_tracks[np.cumsum(starts) - 1]
        starts, parked = split_trips(fixes), np.zeros(len(fixes), bool)
        if raw.any():
            starts[raw], parked[raw] = split_log(fixes.compress(raw))
        trip = np.cumsum(starts) - 1
        sizes = np.bincount(trip)
        check_trace_size(sizes)
        faults = {
            OUTSIDE: (np.bincount(trip, self._area.holds(fixes["lat"], fixes["lon"])) == 0)[trip],
            "parked": parked,
            FEW_FIXES: (sizes < 2)[trip],
        }
        sound = self._ledger.screen(fixes["row"], faults)
        return fixes.compress(sound), starts[sound]

    def _name_trips(self, first_fixes: np.ndarray) -> list[str]:
        """The user's own id where that names one trip; otherwise with the vehicle or the start added."""
        names = []
        columns = first_fixes["track"].tolist(), first_fixes["time_s"].tolist(), track_starts(first_fixes)
        for key, time_s, is_first in zip(*columns, strict=True):
            vehicle, trip = self._tracks[key]
            unique = trip and self._tracks_by_trip_id[trip] == 1
            name = trip if unique else "/".join(filter(None, (vehicle, trip)))
            start = "" if trip and is_first else f"@{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%M:%SZ}"
            names.append(name + start)
        return names

    def _as_traces(self, piece: bytes) -> Traces:
        fixes = np.frombuffer(piece, FIX)
        starts = np.flatnonzero(track_starts(fixes))
        trip_id = np.array([self._trip_ids[trip] for trip in fixes["track"][starts].tolist()], object)
        first = offsets_of(np.diff(starts, append=len(fixes)))
        return Traces(trip_id, fixes["row"][starts], first, fixes["lat"], fixes["lon"], fixes["time_s"])


def _sorted(fixes: np.ndarray) -> np.ndarray:
    """Position breaks ties, so the result does not depend on the order of the rows."""
    names = ["track", "time_s", "lat", "lon"]
    columns = pa.table({name: np.ascontiguousarray(fixes[name]) for name in names})
    return fixes.take(np.asarray(pc.sort_indices(columns, [(name, "ascending") for name in names])))
