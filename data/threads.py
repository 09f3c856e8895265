"""Working on several cores. Threads suffice, since the kernels release the GIL."""

import numbers
from collections.abc import Callable, Sequence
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
    check_jobs(jobs)
    if len(tasks) < 2 or jobs == 1:
        return list(map(work, tasks))
    with ThreadPoolExecutor(thread_count(jobs)) as pool:
        return list(pool.map(work, tasks))
