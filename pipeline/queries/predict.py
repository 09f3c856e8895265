"""Answering a table of queries."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...data.arrays import gather_runs, owners
from ...data.geometry import Lines, haversine_m
from ...data.network import NO_EDGE, RoadNetwork
from ...data.snap import MAX_OFFSET_M
from ...data.tables.containers import Sources
from ...data.threads import map_threads
from ...data.trips.options import ReadOptions
from ...data.trips.queries import Queries, read_queries, with_answers
from ...routing.lines import path_ends
from ...routing.matching.lines import match_lines
from ...routing.matching.matcher import steps_m
from ...routing.paths import Paths
from ..engine.batches import FIGURES, REMARKS, TIMED, answer_planned, plan_trips, read_extras, time_given
from ..engine.engine import Engine
from ..engine.request import Request

_Answers = tuple[np.ndarray, np.ndarray, np.ndarray]  # for each row: a TIMED, a REMARKS and a status

_ROWS_A_TASK = 2000
# A path does not stand for its line if it skips this much of it, or is this many times as long.
_MOST_SKIPPED, _MOST_DETOUR = 1 / 3, 3.0
_SLACK_M = 100.0  # what a freehand line may be off by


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
        timed, remarks, status = _answer(engine, queries, jobs)
        answers = {name: timed[name] for name in FIGURES} | {"status": status}
        yield with_answers(queries.table, answers | {name: remarks[name] for name in REMARKS.names or ()})


def _answer(engine: Engine, queries: Queries, jobs: int) -> _Answers:
    """A status is "ok", the row's problem if it came with one, or a new reason."""
    heading, adjustment, problem = read_extras(engine, queries.extras, len(queries.problem))
    timed, status = (
        np.full(len(problem), np.nan, TIMED),
        np.where(queries.problem == "", problem, queries.problem),
    )
    remarks = np.full(len(problem), np.nan, REMARKS)
    depart, rows = engine.clock.instants(np.nan_to_num(queries.depart_s)), np.flatnonzero(status == "")
    # In this order, a task needs few sets of bounds.
    rows = rows[np.argsort(engine.router.regimes_at(depart.week_s[rows]), kind="stable")]

    request = Request(*(queries.ends or [np.nan] * 4), depart=depart, heading=heading, adjustment=adjustment)

    def work(rows: np.ndarray) -> None:
        asked = request.take(rows)
        timed[rows], remarks[rows], status[rows] = (
            _follow(engine, queries.paths, rows, asked) if queries.paths else _plan(engine, asked)
        )

    map_threads(
        work, [rows[start : start + _ROWS_A_TASK] for start in range(0, len(rows), _ROWS_A_TASK)], jobs
    )
    return timed, remarks, status


def _plan(engine: Engine, request: Request) -> _Answers:
    trips = plan_trips(engine, request)
    timed, remarks = answer_planned(engine, trips)
    status = np.where(timed["drive_s"] >= 0, "ok", "no route").astype(object)
    for role, positions in (("destination", trips.targets), ("origin", trips.origins)):
        status[positions["edge"] == NO_EDGE] = f"{role} is over {MAX_OFFSET_M:.0f} m from a road"
    return timed, remarks, status


def _follow(engine: Engine, lines: Lines, rows: np.ndarray, request: Request) -> _Answers:
    first, points = gather_runs(lines.first[rows], np.diff(lines.first)[rows])
    lines = Lines(first, lines.lat[points], lines.lon[points])
    paths = match_lines(engine.graph, *lines)
    timed = time_given(engine, paths, request.depart, request.adjustment)
    remarks, ends = np.zeros(len(rows), REMARKS), path_ends(engine.network.shapes, paths)
    remarks["closed_s"] = engine.router.drive(paths, request.depart, given=True)[0]["closed_s"]
    for name, asked, found in zip(("origin_offset_m", "dest_offset_m"), lines.ends(), ends, strict=True):
        remarks[name] = haversine_m(*asked, found["lat"], found["lon"])

    status = np.where(np.isnan(timed["drive_s"]), "path uses a closed road", "ok").astype(object)
    line_m, path_m = np.bincount(owners(first), steps_m(*lines), len(rows)), timed["distance_m"]
    skipped_m = _gaps_m(engine.network, paths) + remarks["origin_offset_m"] + remarks["dest_offset_m"]
    differs = skipped_m > np.maximum(_MOST_SKIPPED * line_m, _SLACK_M)
    differs |= path_m > _MOST_DETOUR * line_m + _SLACK_M
    status[~paths.found | differs] = "path does not follow the roads"
    timed[status != "ok"], remarks[status != "ok"] = np.nan, np.nan
    return timed, remarks, status


def _gaps_m(network: RoadNetwork, paths: Paths) -> np.ndarray:
    """How far each path jumps between edges that do not meet."""
    lat, lon, owner = network.junctions.lat, network.junctions.lon, paths.owners()
    left, joined = network.edges.head[paths.edges[:-1]], network.edges.tail[paths.edges[1:]]
    gap_m = haversine_m(lat[left], lon[left], lat[joined], lon[joined]) * (owner[1:] == owner[:-1])
    return np.bincount(owner[1:], gap_m, len(paths.start))
