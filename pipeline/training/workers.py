"""Running the heavy steps on this machine's cores, in a way that a cluster can take over."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ...data.threads import check_jobs, map_threads, thread_count

T = TypeVar("T")

_TASKS_A_WORKER = 4  # in one wave


class Workers:
    """Threads. No result depends on how many there are."""

    def __init__(self, jobs: int) -> None:
        check_jobs(jobs)
        self.jobs = jobs

    @property
    def count(self) -> int:
        return thread_count(self.jobs)

    @contextmanager
    def share(self, value: Any) -> Iterator[Any]:
        """Give every worker a value once. Yields what stands for it among the arguments of `run`."""
        yield value

    def run(self, function: Callable[..., T], items: Iterable[Any], *shared: Any) -> list[T]:
        """`function(*shared, item)` for each item, in order."""
        return map_threads(functools.partial(function, *shared), list(items), self.jobs)

    def waves(self, items: Iterable[T]) -> Iterator[list[T]]:
        """A stream of any length, in lists that keep the workers busy and fit in memory."""
        items = iter(items)
        while wave := list(itertools.islice(items, _TASKS_A_WORKER * max(self.count, 1))):
            yield wave
