"""Working on several cores. Threads suffice, since the kernels release the GIL."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .errors import InputError

T = TypeVar("T")
R = TypeVar("R")

ALL_CORES = -1


def check_jobs(jobs: int) -> None:
    if not isinstance(jobs, numbers.Integral) or (jobs < 1 and jobs != ALL_CORES):
        raise InputError(f"The number of jobs is {jobs!r}. Give 1 or more, or -1 for one on each core.")


def thread_count(jobs: int) -> int:
    check_jobs(jobs)
    if jobs != ALL_CORES:
        return jobs
    import joblib  # slow to import, but it knows a container's share of the cores

    return joblib.cpu_count()


def map_threads(work: Callable[[T], R], tasks: Sequence[T], jobs: int) -> list[R]:
    """`work(task)` for each task, in order."""
    return list(as_ready(work, tasks, jobs))


def as_ready(work: Callable[[T], R], tasks: Sequence[T], jobs: int) -> Iterator[R]:
    """The same results, each as soon as it is there."""
    check_jobs(jobs)
    if len(tasks) < 2 or jobs == 1:
        yield from map(work, tasks)
        return
    with ThreadPoolExecutor(thread_count(jobs)) as pool:
        yield from pool.map(work, tasks)
