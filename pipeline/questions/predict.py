"""Answering a table of queries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...data.arrays import gather_runs
from ...data.network import NO_EDGE
from ...data.snap import MAX_OFFSET_M
from ...data.trips.options import ReadOptions
from ...data.trips.queries import Ends, Lines, read_queries
from ...routing.lines import path_ends
from ...routing.matching.lines import match_lines
from ...routing.paths import Paths
from ..model import Model
from .batches import FIGURES, in_threads, time_paths

_ROWS_A_TASK = 2000


def predict_chunks(
    model: Model, source: Any, options: ReadOptions | None, jobs: int
) -> Iterator[pd.DataFrame]:
    """The rows of a table with their answers, a chunk at a time."""
    for queries in read_queries(source, model.network, options or ReadOptions()):
        asked = queries.ends or queries.paths
        assert asked is not None
        figures, status = answer(model, asked, queries.depart_s, queries.problem, jobs)
        yield _with_answers(queries.table, dict(zip(FIGURES, figures, strict=True)) | {"status": status})


def answer(
    model: Model, asked: Ends | Lines, depart_s: np.ndarray, problem: np.ndarray, jobs: int
) -> tuple[np.ndarray, np.ndarray]:
    """FIGURES by row, and each row's status: "ok", its `problem` if it came with one, or a new reason."""
    figures, status = np.full((len(FIGURES), len(problem)), np.nan), problem.copy()
    rows = np.flatnonzero(problem == "")
    week_s = np.zeros(len(problem))
    week_s[rows] = model.clock.week_s(depart_s[rows])
    # In this order, a task needs few sets of bounds.
    rows = rows[np.argsort(model.router.regimes_at(week_s[rows]), kind="stable")]

    def work(rows: np.ndarray) -> None:
        times = week_s[rows], depart_s[rows]
        if isinstance(asked, Ends):
            figures[:, rows], status[rows] = _plan(model, Ends(*(column[rows] for column in asked)), *times)
        else:
            figures[:, rows], status[rows] = _follow(model, asked, rows, *times)

    in_threads(
        work, [rows[start : start + _ROWS_A_TASK] for start in range(0, len(rows), _ROWS_A_TASK)], jobs
    )
    return figures, status


def _plan(model: Model, ends: Ends, week_s: np.ndarray, utc_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    origins = model.planner.snap(ends.origin_lat, ends.origin_lon)
    targets = model.planner.snap(ends.dest_lat, ends.dest_lon)
    paths = model.router.plan(origins, targets, week_s)
    status = np.full(len(week_s), "ok", object)
    status[~paths.found] = "no route"
    for role, positions in (("destination", targets), ("origin", origins)):
        status[positions["edge"] == NO_EDGE] = f"{role} is over {MAX_OFFSET_M:.0f} m from a road"
    return time_paths(model.router, model.planned_calibration, paths, origins, targets, week_s, utc_s), status


def _follow(
    model: Model, lines: Lines, rows: np.ndarray, week_s: np.ndarray, utc_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    first, points = gather_runs(lines.first[rows], np.diff(lines.first)[rows])
    paths = match_lines(model.router.graph, first, lines.lat[points], lines.lon[points])
    figures = time_given_paths(model, paths, week_s, utc_s)
    status = np.where(paths.found, "ok", "path does not follow the roads").astype(object)
    closed = paths.found & ~np.isfinite(figures[0])
    figures[:, closed], status[closed] = np.nan, "path uses a closed road"
    return figures, status


def time_given_paths(model: Model, paths: Paths, week_s: np.ndarray, utc_s: np.ndarray) -> np.ndarray:
    """FIGURES for paths that were driven or drawn, rather than planned."""
    ends = path_ends(model.network.shapes, paths)
    return time_paths(model.router, model.driven_calibration, paths, *ends, week_s, utc_s)


def _with_answers(table: pd.DataFrame, answers: dict[str, np.ndarray]) -> pd.DataFrame:
    """A column of the user's that has an answer's name is kept too, as `input_status` for example."""
    renamed = {}
    for name in answers.keys() & set(table.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in table.columns:
            renamed[name] = f"input_{renamed[name]}"
    return pd.concat([table.rename(columns=renamed), pd.DataFrame(answers, index=table.index)], axis=1)
