"""Timing many paths at once, on several threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ...data.errors import InputError
from ...models.calibration import Calibration, estimate_all, quantile_s
from ...routing.paths import Paths
from ...routing.router import Router
from ..route import INTERVAL

FIGURES = ("drive_s", "eta_s", "eta_low_s", "eta_high_s", "distance_m")
T = TypeVar("T")


def time_paths(
    router: Router,
    calibration: Calibration,
    paths: Paths,
    origins: np.ndarray,
    targets: np.ndarray,
    week_s: np.ndarray,
    utc_s: np.ndarray,
) -> np.ndarray:
    """One row for each of FIGURES and one column for each path; NaN where there is no path."""
    summaries = router.drive(paths, week_s)[0]
    eta_s, spread = estimate_all(calibration, summaries, origins, targets, week_s, utc_s)
    low_s, high_s = (quantile_s(calibration, eta_s, spread, p) for p in INTERVAL)  # pyright: ignore
    return np.stack([summaries["drive_s"], eta_s, low_s, high_s, summaries["distance_m"]])


def in_threads(work: Callable[[T], None], tasks: Sequence[T], jobs: int) -> None:
    """Do each task, on `jobs` threads or, for -1, on one for each core. The kernels release the GIL."""
    if jobs < 1 and jobs != -1:
        raise InputError(f"The number of jobs is {jobs}. Give 1 or more, or -1 for one on each core.")
    threads = min(len(tasks), (os.cpu_count() or 1) if jobs == -1 else jobs)
    if threads <= 1:
        for task in tasks:
            work(task)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, tasks))
