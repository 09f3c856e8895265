"""Putting real trips to a model: what it would have planned, and what it says of the path that was driven."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from ...data.trips.chunks import select
from ...data.trips.kinds import Records, Traces
from ...models.baselines import baseline_features
from ...models.plannable import why_unplannable
from ...routing.paths import Paths
from ..model import Model
from ..questions.batches import FIGURES, in_threads, time_paths
from ..questions.predict import time_given_paths
from ..training.observing import NO_ROUTE
from ..training.placing import place

T = TypeVar("T")

_RECORDS_A_TASK, _TRACES_A_TASK = 6250, 1000


class Trial:
    """One model on one batch of trips. `reason` is of every trip; all else is of those that can be scored."""

    def __init__(self, model: Model, trips: Records | Traces) -> None:
        ends = ends_of(trips)
        origins = model.planner.snap(ends.origin_lat, ends.origin_lon)
        targets = model.planner.snap(ends.dest_lat, ends.dest_lon)
        week_s = model.clock.week_s(ends.depart_s)
        self.reason = why_unplannable(origins, targets, ends.duration_s)
        asked = np.flatnonzero(self.reason == "")
        paths = model.router.plan(origins[asked], targets[asked], week_s[asked])
        self.reason[asked[~paths.found]] = NO_ROUTE

        self.scored = scored = asked[paths.found]
        self.ends, self.planned = select(ends, scored), paths.take(paths.found)
        self._model, self._trips, self._week_s = model, trips, week_s[scored]
        self._positions = origins[scored], targets[scored]

    @cached_property
    def driven(self) -> Paths:
        """The paths of the traces that match the roads from end to end; empty for all other trips."""
        count = len(self.scored)
        if isinstance(self._trips, Records) or not count:
            return Paths(np.zeros(count + 1, np.int64), np.empty(0, np.int32), *np.zeros((2, count)))
        return place(self._model.router.graph, select(self._trips, self.scored)).trips.driven

    def planned_figures(self) -> dict[str, np.ndarray]:
        model, times = self._model, (self._week_s, self.ends.depart_s)
        figures = time_paths(model.router, model.planned_calibration, self.planned, *self._positions, *times)
        return dict(zip(FIGURES, figures, strict=True))

    def driven_figures(self) -> dict[str, np.ndarray]:
        """NaN where there is no driven path, or the model has closed a road of it."""
        found, figures = self.driven.found, np.full((len(FIGURES), len(self.scored)), np.nan)
        if found.any():
            times = self._week_s[found], self.ends.depart_s[found]
            figures[:, found] = time_given_paths(self._model, self.driven.take(found), *times)
        figures[:, ~np.isfinite(figures[0])] = np.nan
        return dict(zip(FIGURES, figures, strict=True))

    def planned_features(self) -> pd.DataFrame:
        """What the baselines see: the route of a stock engine, which knows only speed limits."""
        return self._features(self._model.chooser("speed-limits").plan(*self._positions, self._week_s))

    def driven_features(self) -> pd.DataFrame:
        return self._features(self.driven)

    def _features(self, paths: Paths) -> pd.DataFrame:
        summaries = self._model.chooser("speed-limits").drive(paths, self._week_s)[0]
        return baseline_features(self.ends, self._week_s, summaries).loc[paths.found]


def ends_of(trips: Records | Traces) -> Records:
    return trips.ends() if isinstance(trips, Traces) else trips


def in_batches(work: Callable[[Records | Traces], T], chunk: Records | Traces, jobs: int) -> list[T]:
    """The results of `work` on a chunk's trips, a batch at a time on `jobs` threads, in order."""
    count, size = len(chunk.row), _TRACES_A_TASK if isinstance(chunk, Traces) else _RECORDS_A_TASK
    starts, results = range(0, count, size), {}

    def run(start: int) -> None:
        results[start] = work(select(chunk, np.arange(start, min(start + size, count))))  # pyright: ignore[reportArgumentType]

    in_threads(run, starts, jobs)
    return [results[start] for start in starts]


def overlap(length_m: np.ndarray, driven: Paths, planned: Paths) -> np.ndarray:
    """The share of each driven path's length that its planned route drives too; NaN without a path."""
    count, edge_count = len(driven.start), len(length_m)
    if not driven.found.any():
        return np.full(count, np.nan)

    def metres_by_edge(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
        keys, index = np.unique(paths.owners() * edge_count + paths.edges, return_inverse=True)
        return keys, np.bincount(index, paths.shares() * length_m[paths.edges])

    (driven_keys, driven_m), (planned_keys, planned_m) = metres_by_edge(driven), metres_by_edge(planned)
    keys, in_driven, in_planned = np.intersect1d(driven_keys, planned_keys, True, return_indices=True)
    shared_m = np.bincount(keys // edge_count, np.minimum(driven_m[in_driven], planned_m[in_planned]), count)
    return shared_m / np.where(driven.found, np.bincount(driven_keys // edge_count, driven_m, count), np.nan)
