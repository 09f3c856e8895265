"""Keeping snapped and matched trips from one job to the next."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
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

_DIGEST = "[0-9a-f]" * 32


class WorkDir:
    """A folder for each map and release, and in it a file for each day's trips, named after their content."""

    def __init__(self, path: StrPath, network: RoadNetwork) -> None:
        arrays = (*network.junctions, *network.edges, *network.shapes, *network.bans, *network.timed)
        centre = (round(float(np.median(each)), 1) for each in (network.junctions.lat, network.junctions.lon))
        self._subject = _digest(f"{[*centre]} {network.vehicle}", ())[:8]  # outlasts an update of the map
        edition = _digest(f"{version('roadclock')} {network.zone}", arrays)
        self._folder = Path(path) / f"{self._subject}-{edition}"
        self._clock, self._used = Clock(network.zone), set[Path]()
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

    def drop_superseded(self) -> None:
        """Remove other versions of the days that were asked for, and all of an earlier map or release.

        Other days stay, and so does the work for other places and vehicles.
        """
        days = {path.name.partition("_")[0] for path in self._used}
        for path in self._folder.glob(f"*_{_DIGEST}.npz"):
            if path not in self._used and path.name.partition("_")[0] in days:
                path.unlink(missing_ok=True)
        root = self._folder.parent  # release 0.1.0 named its folders by the digest alone
        for folder in {*root.glob(f"{self._subject}-{_DIGEST}/"), *root.glob(f"{_DIGEST}/")} - {self._folder}:
            for path in folder.glob(f"*{_DIGEST}.npz"):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # it holds a file that is not ours
                folder.rmdir()

    def _path(self, chunk: Records | Traces) -> Path:
        day = np.datetime64(int(self._clock.local_s(ends_of(chunk).depart_s[:1])[0] // DAY_S), "D")
        content = _digest(type(chunk).__name__, chunk[2:])  # ids and rows play no part
        path = self._folder / f"{day}_{content}.npz"
        self._used.add(path)
        return path


def _digest(label: str, arrays: Iterable[np.ndarray]) -> str:
    digest = xxhash.xxh3_128(label.encode())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
