"""Running the heavy steps through joblib: on this machine's cores, or on a Dask cluster."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib

from ...data.errors import InputError

T = TypeVar("T")

_TASKS_A_WORKER = 4  # in one wave


class Workers:
    """Threads, which suffice since the kernels release the GIL. No result depends on how many there are."""

    def __init__(self, jobs: int) -> None:
        if jobs < 1 and jobs != -1:
            raise InputError(f"The number of jobs is {jobs}. Give 1 or more, or -1 for one on each core.")
        self.jobs = jobs

    @property
    def count(self) -> int:
        return joblib.cpu_count() if self.jobs == -1 else self.jobs

    @contextmanager
    def share(self, value: Any) -> Iterator[Any]:
        """Give every worker a value once. Yields what stands for it among the arguments of `run`."""
        yield value

    def run(self, function: Callable[..., T], items: Iterable[Any], *shared: Any) -> list[T]:
        """`function(*shared, item)` for each item, in order."""
        return self.run_here(functools.partial(function, *shared), items)

    def run_here(self, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """`function(item)` for each item, on this machine."""
        parallel = joblib.Parallel(self.jobs, backend="threading")
        return list(parallel(map(joblib.delayed(function), items)))  # pyright: ignore[reportReturnType]

    def waves(self, items: Iterable[T]) -> Iterator[list[T]]:
        """A stream of any length, in lists that keep the workers busy and fit in memory."""
        items = iter(items)
        while wave := list(itertools.islice(items, _TASKS_A_WORKER * max(self.count, 1))):
            yield wave


@contextmanager
def hire_workers(jobs: int, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        yield Workers(jobs)
        return
    try:
        from .cluster import ClusterWorkers, connect
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'roadclock[dask]'") from None
    with connect(scheduler) as client:
        yield ClusterWorkers(jobs, client)
