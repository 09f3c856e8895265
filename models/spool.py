"""Keeping more than fits in memory."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

_MEMORY_BYTES = 128 * 2**20


class Spool(Generic[T]):
    """A list that moves to a nameless temporary file once it is large. A kill leaves nothing behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._starts: list[int] = []
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> T:
        with self._lock:
            self._file.seek(self._starts[index])
            return pickle.load(self._file)

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def append(self, item: T) -> int:
        """Store an item, and return its index."""
        with self._lock:
            self._starts.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, protocol=5)
            return len(self._starts) - 1
