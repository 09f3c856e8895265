"""Cutting streams of trips into chunks of a steady size, and noticing trips that came before."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

import numpy as np
import pandas.util

from ..arrays import gather_runs, offsets_of
from .kinds import Records, Traces

CHUNK_RECORDS = 50_000
CHUNK_FIXES = 250_000

hash_array = cast(Callable[..., np.ndarray], pandas.util.hash_array)

AnyTrips = TypeVar("AnyTrips", Records, Traces)


def select(trips: AnyTrips, which: np.ndarray) -> AnyTrips:
    """Some of the trips, by mask or by index."""
    if isinstance(trips, Records):
        return Records(*(column[which] for column in trips))
    starts, counts = trips.first[:-1][which], np.diff(trips.first)[which]
    first, fixes = gather_runs(starts, counts)
    return type(trips)(
        trips.trip_id[which], trips.row[which], first, *(column[fixes] for column in trips[3:])
    )


def with_fixes(traces: Traces, kept: np.ndarray) -> Traces:
    """The same traces with only some of their fixes."""
    return type(traces)(*traces[:2], offsets_of(kept)[traces.first], *(column[kept] for column in traces[3:]))


def join(parts: list[AnyTrips]) -> AnyTrips:
    columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
    if isinstance(parts[0], Traces):
        columns[2] = offsets_of(np.concatenate([np.diff(part[2]) for part in parts]))
    return type(parts[0])(*columns)


def rechunk(parts: Iterable[AnyTrips]) -> Iterator[AnyTrips]:
    """The same trips in chunks whose bounds depend only on the trips, not on how the file was stored."""
    waiting: list[AnyTrips] = []
    size = 0
    for part in parts:
        waiting.append(part)
        size += _sizes_so_far(part)[-1]
        full = CHUNK_RECORDS if isinstance(part, Records) else CHUNK_FIXES
        while size >= full:
            trips = join(waiting)
            count = np.searchsorted(_sizes_so_far(trips), full)
            yield select(trips, np.arange(count))
            waiting = [select(trips, np.arange(count, len(trips.row)))]
            size = _sizes_so_far(waiting[0])[-1]
    if size:
        yield join(waiting)


def _sizes_so_far(trips: Records | Traces) -> np.ndarray:
    return np.arange(len(trips.row) + 1) if isinstance(trips, Records) else trips.first


class Seen:
    """Remembers trips in eight bytes each."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []  # sorted hashes; merged whenever the last two are of a size

    def repeats(self, columns: Iterable[np.ndarray]) -> np.ndarray:
        """Which rows equal an earlier row of this call or of any before it."""
        hashes = np.zeros(1, np.uint64)
        for column in columns:
            hashes = hash_array(hashes) ^ hash_array(column, categorize=False)
        fresh, index = np.unique(hashes, return_index=True)
        for run in self._runs:
            new = run[np.searchsorted(run, fresh).clip(max=len(run) - 1)] != fresh
            fresh, index = fresh[new], index[new]
        if len(fresh):
            self._runs.append(fresh)
        while len(self._runs) > 1 and len(self._runs[-2]) < 2 * len(self._runs[-1]):
            self._runs.append(np.sort(np.concatenate([self._runs.pop(), self._runs.pop()]), kind="stable"))
        repeated = np.ones(len(hashes), bool)
        repeated[index] = False
        return repeated
