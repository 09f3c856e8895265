"""Answering a table of queries."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...data.arrays import gather_runs
from ...data.geometry import Lines
from ...data.network import NO_EDGE
from ...data.snap import MAX_OFFSET_M
from ...data.tables.containers import Sources
from ...data.threads import map_threads
from ...data.trips.options import ReadOptions
from ...data.trips.queries import Queries, read_queries
from ...routing.matching.lines import match_lines
from ..engine.batches import FIGURES, TIMED, plan_trips, read_extras, time_given, time_planned
from ..engine.engine import Engine
from ..engine.request import Request

_ROWS_A_TASK = 2000


def predict(engine: Engine, source: Sources, options: ReadOptions | None, jobs: int) -> pd.DataFrame:
    first, *others = predict_chunks(engine, source, options, jobs)
    return pd.concat([first, *others], ignore_index=not isinstance(source, pd.DataFrame)) if others else first


def predict_chunks(
    engine: Engine, source: Sources, options: ReadOptions | None, jobs: int
) -> Iterator[pd.DataFrame]:
    """The rows of a table with their answers, a chunk at a time."""
    for queries in read_queries(
        source, engine.network, options, [each.name for each in engine.calibrations.covariates]
    ):
        timed, status = _answer(engine, queries, jobs)
        yield _with_answers(queries.table, {name: timed[name] for name in FIGURES} | {"status": status})


def _answer(engine: Engine, queries: Queries, jobs: int) -> tuple[np.ndarray, np.ndarray]:
    """A TIMED for each row, and each row's status: "ok", its problem if it came with one, or a new reason."""
    heading, adjustment, problem = read_extras(engine, queries.extras, len(queries.problem))
    timed, status = (
        np.full(len(problem), np.nan, TIMED),
        np.where(queries.problem == "", problem, queries.problem),
    )
    depart, rows = engine.clock.instants(np.nan_to_num(queries.depart_s)), np.flatnonzero(status == "")
    # In this order, a task needs few sets of bounds.
    rows = rows[np.argsort(engine.router.regimes_at(depart.week_s[rows]), kind="stable")]

    request = Request(*(queries.ends or [np.nan] * 4), depart=depart, heading=heading, adjustment=adjustment)

    def work(rows: np.ndarray) -> None:
        asked = request.take(rows)
        timed[rows], status[rows] = (
            _follow(engine, queries.paths, rows, asked) if queries.paths else _plan(engine, asked)
        )

    map_threads(
        work, [rows[start : start + _ROWS_A_TASK] for start in range(0, len(rows), _ROWS_A_TASK)], jobs
    )
    return timed, status


def _plan(engine: Engine, request: Request) -> tuple[np.ndarray, np.ndarray]:
    trips = plan_trips(engine, request)
    status = np.where(trips.paths.found, "ok", "no route").astype(object)
    for role, positions in (("destination", trips.targets), ("origin", trips.origins)):
        status[positions["edge"] == NO_EDGE] = f"{role} is over {MAX_OFFSET_M:.0f} m from a road"
    return time_planned(engine, trips), status


def _follow(
    engine: Engine, lines: Lines, rows: np.ndarray, request: Request
) -> tuple[np.ndarray, np.ndarray]:
    first, points = gather_runs(lines.first[rows], np.diff(lines.first)[rows])
    paths = match_lines(engine.graph, first, lines.lat[points], lines.lon[points])
    timed = time_given(engine, paths, request.depart, request.adjustment)
    status = np.where(np.isnan(timed["drive_s"]), "path uses a closed road", "ok").astype(object)
    status[~paths.found] = "path does not follow the roads"
    return timed, status


def _with_answers(table: pd.DataFrame, answers: dict[str, np.ndarray]) -> pd.DataFrame:
    """A column of the user's that has an answer's name is kept too, as `input_status` for example."""
    renamed = {}
    for name in answers.keys() & set(table.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in table.columns:
            renamed[name] = f"input_{renamed[name]}"
    return pd.concat([table.rename(columns=renamed), pd.DataFrame(answers, index=table.index)], axis=1)
