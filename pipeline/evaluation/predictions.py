"""Putting real trips to a model: what it would have planned, and what it says of the path that was driven."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from ...data.threads import map_threads
from ...data.trips.chunks import select
from ...data.trips.kinds import Records, Traces, ends_of
from ...models.baselines import baseline_features
from ...models.eta.plannable import why_unplannable
from ...routing.paths import Paths, empty_paths
from ..engine.batches import FIGURES, plan_trips, read_extras, time_given, time_planned
from ..engine.engine import Engine
from ..engine.request import Request
from ..training.observing import NO_ROUTE
from ..training.placing import place

T = TypeVar("T")

_RECORDS_A_TASK, _TRACES_A_TASK = 6250, 1000


class Predictions:
    """One model on one batch of trips. `reason` is of every trip; all else is of those that can be scored."""

    def __init__(
        self, engine: Engine, trips: Records | Traces, extras: Mapping[str, np.ndarray] | None = None
    ) -> None:
        ends = ends_of(trips)
        heading, adjustment, problem = read_extras(engine, extras or {}, len(ends.row))
        depart = engine.clock.instants(ends.depart_s)
        planned = plan_trips(
            engine,
            Request(
                ends.origin_lat, ends.origin_lon, ends.dest_lat, ends.dest_lon, depart, heading, adjustment
            ),
        )
        self.reason = why_unplannable(planned.origins, planned.targets, ends.duration_s)
        self.reason[(self.reason == "") & ~planned.paths.found] = NO_ROUTE
        self.reason = np.where(self.reason == "", problem, self.reason)
        self.scored = np.flatnonzero(self.reason == "")
        self.ends, self.planned = select(ends, self.scored), planned.take(self.scored)
        self._engine, self._trips = engine, trips

    @cached_property
    def driven(self) -> Paths:
        """The paths of the traces that match the roads from end to end; empty for all other trips."""
        if isinstance(self._trips, Records) or not len(self.scored):
            return empty_paths(len(self.scored))
        return place(self._engine.graph, select(self._trips, self.scored)).trips.driven

    def planned_figures(self) -> dict[str, np.ndarray]:
        timed = time_planned(self._engine, self.planned)
        return {name: timed[name] for name in FIGURES}

    def driven_figures(self) -> dict[str, np.ndarray]:
        """NaN where there is no driven path, or the model has closed a road of it."""
        request = self.planned.request
        timed = time_given(self._engine, self.driven, request.depart, request.adjustment)
        return {name: timed[name] for name in FIGURES}

    def planned_features(self) -> pd.DataFrame:
        """What the baselines see: the route of a stock engine, which knows only speed limits."""
        request, origins, targets, _ = self.planned
        return self._features(self._engine.chooser("speed-limits").plan(origins, targets, request.depart))

    def driven_features(self) -> pd.DataFrame:
        return self._features(self.driven)

    def _features(self, paths: Paths) -> pd.DataFrame:
        summaries = self._engine.chooser("speed-limits").drive(paths, self.planned.request.depart)[0]
        return baseline_features(self.ends, self.planned.request.depart.week_s, summaries).loc[paths.found]


def in_batches(work: Callable[[Records | Traces], T], chunk: Records | Traces, jobs: int) -> list[T]:
    """The results of `work` on a chunk's trips, a batch at a time on `jobs` threads, in order."""
    count, size = len(chunk.row), _TRACES_A_TASK if isinstance(chunk, Traces) else _RECORDS_A_TASK
    batches = [np.arange(start, min(start + size, count)) for start in range(0, count, size)]
    return map_threads(lambda rows: work(select(chunk, rows)), batches, jobs)  # pyright: ignore[reportArgumentType]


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
