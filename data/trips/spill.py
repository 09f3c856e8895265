"""Grouping more rows than fit in memory."""

import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

_IN_MEMORY_BYTES = 32 << 20


class Spill:
    """Structured arrays filed under whole numbers, in a temporary file that no crash can leave behind."""

    def __init__(self, dtype: np.dtype) -> None:
        self._dtype = dtype
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._pieces: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # (first row, rows)
        weakref.finalize(self, self._file.close)

    def add(self, keys: np.ndarray, rows: np.ndarray) -> None:
        order = np.argsort(keys, kind="stable")
        end = self._file.seek(0, os.SEEK_END) // self._dtype.itemsize
        self._file.write(rows.take(order).view(np.uint8).data)
        groups = np.unique(keys[order], return_index=True, return_counts=True)
        for key, start, count in zip(*(part.tolist() for part in groups), strict=True):
            self._pieces[key].append((end + start, count))

    def sizes(self) -> dict[int, int]:
        """The number of rows under each key, by rising key."""
        return {key: sum(count for _, count in self._pieces[key]) for key in sorted(self._pieces)}

    def pieces(self, key: int) -> Iterator[np.ndarray]:
        """The rows of a key, as they were added."""
        for start, count in self._pieces[key]:
            self._file.seek(start * self._dtype.itemsize)
            yield np.frombuffer(self._file.read(count * self._dtype.itemsize), self._dtype)

    def read(self, keys: list[int]) -> np.ndarray:
        return np.frombuffer(b"".join(piece.data for key in keys for piece in self.pieces(key)), self._dtype)
