"""Answering a table of queries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.arrays import gather_runs, owners
from ...data.geometry import Lines, haversine_m
from ...data.network import NO_EDGE, RoadNetwork
from ...data.snap import MAX_OFFSET_M
from ...data.tables.containers import Sources
from ...data.threads import map_threads
from ...data.trips.options import ReadOptions
from ...data.trips.queries import Queries, local_times, read_queries, with_answers
from ...models.eta.covariates import read_numbers
from ...models.eta.predict import PROBABILITIES
from ...routing.lines import path_ends
from ...routing.matching.lines import match_lines
from ...routing.matching.matcher import steps_m
from ...routing.paths import Paths
from ..engine.batches import FIGURES, REMARKS, TIMED, answer_planned, plan_trips, read_extras, time_given
from ..engine.engine import Engine
from ..engine.request import Request
from .arrive import latest_departures

_Answers = tuple[np.ndarray, np.ndarray, np.ndarray]  # for each row: a TIMED, a REMARKS and a status

_ROWS_A_TASK = 2000
_CONFIDENCE = "confidence"
# A path does not stand for its line if it skips this much of it, or is this many times as long.
_MOST_SKIPPED, _MOST_DETOUR = 1 / 3, 3.0
_SLACK_M = 100.0  # what a freehand line may be off by


class _Drawn(NamedTuple):
    """The user's lines, and the paths that they were matched to."""

    lines: Lines
    paths: Paths

    def take(self, rows: np.ndarray) -> _Drawn:
        return _Drawn(_take_lines(self.lines, rows), self.paths.take(rows))


def predict(engine: Engine, source: Sources, options: ReadOptions | None, jobs: int) -> pd.DataFrame:
    first, *others = predict_chunks(engine, source, options, jobs)
    return pd.concat([first, *others], ignore_index=not isinstance(source, pd.DataFrame)) if others else first


def predict_chunks(
    engine: Engine, source: Sources, options: ReadOptions | None, jobs: int
) -> Iterator[pd.DataFrame]:
    """The rows of a table with their answers, a chunk at a time."""
    features = [each.name for each in engine.calibrations.covariates]
    for queries in read_queries(source, engine.network, options, [*features, _CONFIDENCE]):
        (timed, remarks, status), depart_s = _answer(engine, queries, jobs)
        answers = {} if queries.deadline_s is None else {"depart": local_times(depart_s, engine.clock.zone)}
        answers |= {name: timed[name] for name in FIGURES} | {"status": status}
        yield with_answers(queries.table, answers | {name: remarks[name] for name in REMARKS.names or ()})


def _answer(engine: Engine, queries: Queries, jobs: int) -> tuple[_Answers, np.ndarray]:
    """With each row's departure. A status is "ok", the row's problem if it came with one, or a new reason."""
    count = len(queries.problem)
    heading, adjustment, problem = read_extras(engine, queries.extras, count)
    deadline_s = np.full(count, np.nan) if queries.deadline_s is None else queries.deadline_s
    has_deadline = ~np.isnan(deadline_s)
    confidence, unreadable = read_numbers(queries.extras.get(_CONFIDENCE, np.full(count, "")))
    is_improbable = unreadable | (confidence < 0.01) | (confidence > 0.99)
    problem[has_deadline & is_improbable] = "confidence is not a probability from 0.01 to 0.99"
    timed, remarks = np.full(count, np.nan, TIMED), np.full(count, np.nan, REMARKS)
    status, depart_s = np.where(queries.problem == "", problem, queries.problem), queries.depart_s.copy()
    depart = engine.clock.instants(np.nan_to_num(np.fmax(depart_s, deadline_s)))
    request = Request(*(queries.ends or [np.nan] * 4), depart=depart, heading=heading, adjustment=adjustment)

    def work(rows: np.ndarray) -> None:
        asked, drawn = request.take(rows), _match(engine, queries.paths, rows) if queries.paths else None
        if has_deadline[rows[0]]:
            depart_s[rows] = _leave_by_s(engine, asked, drawn, confidence[rows])
            asked = asked._replace(depart=engine.clock.instants(depart_s[rows]))
        timed[rows], remarks[rows], status[rows] = _answer_rows(engine, asked, drawn)

    tasks = []
    for chosen in (~has_deadline, has_deadline):
        rows = np.flatnonzero(chosen & (status == ""))
        # In this order, a task needs few sets of bounds.
        rows = rows[np.argsort(engine.router.regimes_at(depart.week_s[rows]), kind="stable")]
        tasks += [rows[start : start + _ROWS_A_TASK] for start in range(0, len(rows), _ROWS_A_TASK)]
    map_threads(work, tasks, jobs)
    return (timed, remarks, status), np.where(has_deadline & (status != "ok"), np.nan, depart_s)


def _leave_by_s(engine: Engine, request: Request, drawn: _Drawn | None, confidence: np.ndarray) -> np.ndarray:
    """The last departures that arrive by the request's times. A confidence of NaN goes by the ETA."""
    calibrations = engine.calibrations
    at_rest, moving, given = (
        np.interp(np.nan_to_num(confidence, nan=0.5), PROBABILITIES, each.quantiles)
        for each in (calibrations.planned, calibrations.underway, calibrations.driven)
    )
    error = given if drawn else np.where(np.isnan(request.heading), at_rest, moving)

    def outcomes_at(trips: list[int], depart_s: np.ndarray) -> np.ndarray:
        rows = np.array(trips)
        asked = request.take(rows)._replace(depart=engine.clock.instants(depart_s))
        timed, remarks, _ = _answer_rows(engine, asked, drawn and drawn.take(rows))
        takes_s = timed["eta_s"] * np.exp(timed["spread"] * error[rows])
        return np.c_[takes_s, remarks["closed_s"], remarks["origin_offset_m"] + remarks["dest_offset_m"]]

    return latest_departures(outcomes_at, request.depart.utc_s, is_smooth=not calibrations.reads_routes)


def _answer_rows(engine: Engine, request: Request, drawn: _Drawn | None) -> _Answers:
    return _follow(engine, *drawn, request) if drawn else _plan(engine, request)


def _plan(engine: Engine, request: Request) -> _Answers:
    trips = plan_trips(engine, request)
    timed, remarks = answer_planned(engine, trips)
    status = np.where(timed["drive_s"] >= 0, "ok", "no route").astype(object)
    for role, positions in (("destination", trips.targets), ("origin", trips.origins)):
        status[positions["edge"] == NO_EDGE] = f"{role} is over {MAX_OFFSET_M:.0f} m from a road"
    return timed, remarks, status


def _match(engine: Engine, lines: Lines, rows: np.ndarray) -> _Drawn:
    lines = _take_lines(lines, rows)
    return _Drawn(lines, match_lines(engine.graph, *lines))


def _take_lines(lines: Lines, rows: np.ndarray) -> Lines:
    first, points = gather_runs(lines.first[rows], np.diff(lines.first)[rows])
    return Lines(first, lines.lat[points], lines.lon[points])


def _follow(engine: Engine, lines: Lines, paths: Paths, request: Request) -> _Answers:
    timed = time_given(engine, paths, request.depart, request.adjustment)
    remarks, ends = np.zeros(len(timed), REMARKS), path_ends(engine.network.shapes, paths)
    remarks["closed_s"] = engine.router.drive(paths, request.depart, given=True)[0]["closed_s"]
    for name, asked, found in zip(("origin_offset_m", "dest_offset_m"), lines.ends(), ends, strict=True):
        remarks[name] = haversine_m(*asked, found["lat"], found["lon"])

    status = np.where(np.isnan(timed["drive_s"]), "path uses a closed road", "ok").astype(object)
    line_m, path_m = np.bincount(owners(lines.first), steps_m(*lines), len(timed)), timed["distance_m"]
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
