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
from ..kinds import Roaming, Runs, Traces
from ..ledger import ROW_BITS, Ledger
from ..parse.shapes import check_trace_size
from ..reasons import DUPLICATE, FEW_FIXES, FROZEN, OUTSIDE, PARKED, TANGLED
from .fixes import EMPTY, FIX, NOT_STATED, OCCUPIED, steps_s, track_starts
from .signal import frozen, haunts, strays, tangled
from .split import split_log, split_trips

MAX_TRACK_FIXES = 10_000_000  # one track is sorted in memory
_BUCKET_BITS = 10
_SORTED_AT_ONCE = 1_000_000
_KINDS = (Traces, Runs, Roaming)
_LEAP = "leaps away and back"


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
        self._flags_seen: set[int] = set()

    def add(self, vehicle: pa.Array, trip: pa.Array, row: np.ndarray, *columns: np.ndarray) -> None:
        """Take fixes: their ids as text, their keys in the ledger, and then the other fields of FIX."""
        vehicles, trips = vehicle.dictionary_encode(), trip.dictionary_encode()
        vehicle_names, trip_names = vehicles.dictionary.to_pylist(), trips.dictionary.to_pylist()
        codes = np.asarray(vehicles.indices).astype(np.int64) << 32 | np.asarray(trips.indices)
        pairs, index = np.unique(codes, return_inverse=True)
        tracks = [_Track(vehicle_names[pair >> 32], trip_names[pair & 0xFFFFFFFF]) for pair in pairs.tolist()]
        fixes = np.empty(len(row), FIX)
        fixes["track"], fixes["row"] = self._register(tracks)[index], row
        fixes["lat"], fixes["lon"], fixes["time_s"], fixes["occupied"] = columns
        self._flags_seen.update(np.unique(fixes["occupied"]).tolist())
        add_rows(self._by_track, (fixes["track"] >> np.uint64(64 - _BUCKET_BITS)).astype(np.int16), fixes)

    def chunks(self) -> Iterator[Traces]:
        by_day: Spool[bytes] = Spool(memory_share=0.25)  # here "track" holds the number of the trip
        for buckets in self._bucket_groups():
            fixes, starts = self._find_trips(self._clean(read_rows(self._by_track, buckets, FIX)))
            shelf = fixes["time_s"][starts] // DAY_S * len(_KINDS) + self._kinds(fixes[starts])
            trip = np.cumsum(starts) - 1
            names = self._name_trips(fixes[starts])
            fixes["track"] = trip + len(self._trip_ids)
            self._trip_ids += names
            add_rows(by_day, shelf.astype(np.int32)[trip], fixes)
        for shelf in by_day.sizes():
            kind = _KINDS[shelf % len(_KINDS)]
            for chunk in rechunk(kind(*self._as_traces(piece)) for piece in by_day.read(shelf)):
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
        """Sort by track and time, leaving one vehicle in each track and one true fix at each time."""
        fixes = _sorted(fixes)
        if not {EMPTY, OCCUPIED} <= self._flags_seen:  # a flag that never changes marks nothing
            fixes["occupied"] = NOT_STATED
        fixes = self._without(fixes, {_LEAP: haunts(fixes)})
        mixed = tangled(fixes)
        if mixed.any():
            fixes["track"][mixed] = self._tracks_by_file(fixes.compress(mixed))
            fixes = _sorted(fixes)
            mixed = tangled(fixes)
        repeated = ~track_starts(fixes) & (steps_s(fixes) == 0)
        fixes = self._without(fixes, {TANGLED: mixed, DUPLICATE: repeated})
        fixes = self._without(fixes, {FROZEN: frozen(fixes)})
        return self._without(fixes, {_LEAP: strays(fixes)})

    def _without(self, fixes: np.ndarray, faults: dict[str, np.ndarray]) -> np.ndarray:
        sound = self._ledger.screen(fixes["row"], faults)
        return fixes if sound.all() else fixes.compress(sound)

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
        named = self._has_trip_id(fixes)
        starts, parked = split_trips(fixes, named), np.zeros(len(fixes), bool)
        raw = ~named & (fixes["occupied"] != OCCUPIED)
        if raw.any():
            starts[raw], parked[raw] = split_log(fixes.compress(raw), starts[raw])
        trip = np.cumsum(starts) - 1
        sizes = np.bincount(trip)
        check_trace_size(sizes)
        faults = {
            OUTSIDE: (np.bincount(trip, self._area.holds(fixes["lat"], fixes["lon"])) == 0)[trip],
            PARKED: parked,
            FEW_FIXES: (sizes < 2)[trip],
        }
        sound = self._ledger.screen(fixes["row"], faults)
        return fixes.compress(sound), starts[sound]

    def _has_trip_id(self, fixes: np.ndarray) -> np.ndarray:
        starts = track_starts(fixes)
        named = np.array([bool(self._tracks[key].trip) for key in fixes["track"][starts].tolist()], bool)
        return named[np.cumsum(starts) - 1]

    def _kinds(self, first_fixes: np.ndarray) -> np.ndarray:
        """For each trip, its index in _KINDS."""
        flag = first_fixes["occupied"]
        unmarked = (flag == NOT_STATED) & ~self._has_trip_id(first_fixes)
        return _KINDS.index(Runs) * unmarked + _KINDS.index(Roaming) * (flag == EMPTY)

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
    names = ["track", "time_s", "lat", "lon", "occupied"]
    columns = pa.table({name: np.ascontiguousarray(fixes[name]) for name in names})
    return fixes.take(np.asarray(pc.sort_indices(columns, [(name, "ascending") for name in names])))
