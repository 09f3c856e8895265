"""Keeping snapped and matched trips from one job to the next."""

import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np
import xxhash

from ...data.arrays import assemble, flatten
from ...data.clock import DAY_S, Clock
from ...data.errors import InputError
from ...data.files import StrPath, atomic_path
from ...data.network import RoadNetwork
from ...data.trips.chunks import select
from ...data.trips.kinds import Records, Traces, ends_of
from .placing import Placed


class WorkDir:
    """A folder for each map and release, and in it a file for each day's trips, named after their content."""

    def __init__(self, path: StrPath, network: RoadNetwork) -> None:
        arrays = (*network.junctions, *network.edges, *network.shapes, *network.bans)
        self._folder = Path(path) / _digest(f"{version('roadclock')} {network.zone}", arrays)
        self._clock = Clock(network.zone)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {path} as the work folder: {error.strerror}.") from None

    def split_by_day(self, chunk: Records | Traces) -> Iterator[Records | Traces]:
        """So that a new day, even in the same file, leaves the others' content as it was."""
        days = self._clock.local_s(ends_of(chunk).depart_s) // DAY_S
        return (select(chunk, days == day) for day in np.unique(days))  # pyright: ignore[reportArgumentType]

    def find(self, chunk: Records | Traces) -> Placed | None:
        """What was kept for these trips, unless it is missing or damaged."""
        try:
            with self._path(chunk).open("rb") as file, np.load(file) as saved:
                return assemble(Placed, saved)
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
            return None

    def keep(self, chunk: Records | Traces, placed: Placed) -> None:
        with atomic_path(self._path(chunk)) as scratch:
            np.savez(scratch, **flatten(placed))

    def _path(self, chunk: Records | Traces) -> Path:
        return self._folder / f"{_digest(type(chunk).__name__, chunk[2:])}.npz"  # ids and rows play no part


def _digest(label: str, arrays: Iterable[np.ndarray]) -> str:
    digest = xxhash.xxh3_128(label.encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
