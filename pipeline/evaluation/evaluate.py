"""The whole of an evaluation, step by step."""

import logging
import os
from contextlib import nullcontext
from typing import Any

from ...data.errors import InputError, TripsError
from ...data.files import StrPath, check_output
from ...data.progress import track
from ...data.tables.write import TableWriter
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ..model import Model
from ..modelfile.contents import load
from .gate import judge
from .result import Evaluation
from .rivals import fit_baselines
from .scoreboard import Scoreboard
from .table import INTERNAL, Contest, scored_batches
from .trials import Trial, in_batches

_log = logging.getLogger(__name__)


def evaluate(
    model: Model | StrPath,
    trips: Any,
    *,
    baseline_trips: Any = None,
    against: Model | StrPath | None = None,
    report: StrPath | None = None,
    out: StrPath | None = None,
    read_options: ReadOptions | None = None,
    rejects: StrPath | None = None,
    jobs: int = -1,
) -> Evaluation:
    """Score a model's ETAs on real trips, beside speed-limit routing, in bounded memory.

    `baseline_trips`, usually the model's own training trips, fits direct ETA models to compare with.
    `against` is an older model, on which `Evaluation.gate` gives a verdict. `report` names an HTML page to
    write, `out` a table with a row for each scored trip, and `rejects` one of the rows that were left out.
    """
    for path in filter(None, (report, out, rejects)):
        check_output(path, [model, trips, baseline_trips, against])
    if rejects:
        TableWriter(rejects)  # refuses an unknown ending now, not after the work
    model, old = _as_model(model), None if against is None else _as_model(against)
    reader, page = TripReader(trips, model.network, read_options), None
    if report:
        from ..report.page import Report

        page = Report(report, model)
    with TableWriter(out) if out else nullcontext() as writer:
        baselines = None
        if baseline_trips is not None:
            baselines = fit_baselines(model, baseline_trips, read_options=read_options, jobs=jobs)
        contest = Contest(model, baselines, old)
        board, answered_by_old = Scoreboard(contest), 0
        for batch in track(scored_batches(contest, reader, jobs), "Scoring trips"):
            board.add(batch.rows)
            answered_by_old += batch.answered_by_against
            if page:
                page.add(batch.rows)
            if writer:
                writer.write(batch.rows.drop(columns=INTERNAL))
        if rejects:
            reader.write_rejects(rejects)
        if not board.trips:
            raise _nothing_to_score(reader.summary)

    if old and old.network.bounds != model.network.bounds:  # the reader kept only trips on the new map
        answered_by_old = _count_answers(old, TripReader(trips, old.network, read_options), jobs)
    evaluation = board.evaluation(reader.summary, judge(board.planned(), answered_by_old) if old else None)
    if page:
        page.write(evaluation)
    for warning in evaluation.warnings:
        _log.warning("Warning: %s", warning)
    return evaluation


def _as_model(model: Any) -> Model:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Model):
        raise InputError(f"Cannot evaluate a {type(model).__name__}. Give a Model, or the path of its file.")
    return model


def _count_answers(model: Model, reader: TripReader, jobs: int) -> int:
    chunks = track(reader, "Trying the old model's map")
    return sum(
        sum(in_batches(lambda trips: len(Trial(model, trips).scored), chunk, jobs)) for chunk in chunks
    )


def _nothing_to_score(reading: dict[str, Any]) -> TripsError:
    counts = ", ".join(f"{reason} ({count:,})" for reason, count in list(reading["set_aside"].items())[:3])
    return TripsError(
        f"No trip can be scored: {counts}.\nGive trips that go from one place on the map to another."
    )
