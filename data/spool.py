"""Keeping more than fits in memory."""

import itertools
import os
import pickle
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")

_MEMORY_BYTES = 128 << 20


class Spool(Generic[T]):
    """Items filed under whole numbers. Once large, they move to a file that no crash can leave behind."""

    def __init__(self, memory_share: float = 1.0) -> None:
        self._file = tempfile.SpooledTemporaryFile(int(memory_share * _MEMORY_BYTES))  # noqa: SIM115
        self._extents: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # offset and size
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return sum(map(len, self._extents.values()))

    def __iter__(self) -> Iterator[T]:
        """All the items, by rising key."""
        return itertools.chain.from_iterable(map(self.read, sorted(self._extents)))

    def add(self, item: T, key: int = 0) -> None:
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            pickle.dump(item, self._file, protocol=5)
            self._extents[key].append((offset, self._file.tell() - offset))

    def sizes(self) -> dict[int, int]:
        """The bytes under each key, by rising key."""
        return {key: sum(size for _, size in self._extents[key]) for key in sorted(self._extents)}

    def read(self, key: int) -> Iterator[T]:
        """The items of a key, in the order in which they were added."""
        for offset, _ in self._extents[key]:
            with self._lock:
                self._file.seek(offset)
                item = pickle.load(self._file)
            yield item


def add_rows(spool: Spool[bytes], keys: np.ndarray, rows: np.ndarray) -> None:
    """File each row of an array under its key. Small pieces are far quicker to store as bytes."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, piece in zip(distinct.tolist(), np.split(rows.take(order), starts[1:]), strict=False):
        spool.add(piece.tobytes(), key)


def read_rows(spool: Spool[bytes], keys: Iterable[int], dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(b"".join(piece for key in keys for piece in spool.read(key)), dtype)
