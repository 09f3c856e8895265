"""The whole of an evaluation, step by step."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from ...data.clock import Moment
from ...data.errors import TripsError
from ...data.files import REPORT, TABLE, StrPath, check_outputs
from ...data.progress import track
from ...data.tables.containers import Sources
from ...data.tables.write import TableWriter
from ...data.trips.losses import commonest
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ..live.replay import check_feed_share, replay
from ..model import Model, as_model
from ..training.journeys import journeys
from .baselines import fit_baselines
from .gate import judge
from .metrics import Metrics
from .predictions import Predictions, in_batches
from .result import Evaluation
from .table import INTERNAL, Methods, scored_batches

_log = logging.getLogger(__name__)


def evaluate(
    model: Model | StrPath,
    trips: Sources,
    *,
    baseline_trips: Sources | None = None,
    against: Model | StrPath | None = None,
    live: bool = False,
    feed_share: float = 1.0,
    since: Moment = None,
    until: Moment = None,
    report: StrPath | None = None,
    out: StrPath | None = None,
    read_options: ReadOptions | None = None,
    rejects: StrPath | None = None,
    jobs: int = -1,
) -> Evaluation:
    """Score a model's ETAs on real trips, beside speed-limit routing, in bounded memory.

    Args:
        model: A model, or its file.
        trips: Later trips, in any form that `train` takes.
        baseline_trips: Trips on which to fit direct ETA models to compare with; usually the model's own.
        against: An older model, on which `Evaluation.gate` gives a verdict.
        live: Also replay the trips in order, with nowcasts from those that had ended: `Evaluation.live`.
        feed_share: The share of the trips that those nowcasts are shown.
        since: Score only the trips that leave at this time or later. The baselines then learn from earlier
            ones.
        until: Score only those that leave before this time.
        report: An HTML page to write.
        out: A table to write, with a row for each scored trip.
        read_options: What the trips' tables do not say themselves.
        rejects: A table to write, of the rows that were left out.
        jobs: How many cores to use; -1 is all.
    """
    check_feed_share(feed_share, live=live)
    trips = list(trips) if isinstance(trips, Iterator) else trips
    check_outputs([(report, REPORT), (out, TABLE), (rejects, TABLE)], [model, trips, baseline_trips, against])
    given = {"model": model, "against": against}
    model, old = as_model(model), None if against is None else as_model(against)
    features = [each.name for one in (model, old) if one for each in one.engine.calibrations.covariates]
    read = partial(TripReader, trips, options=read_options, since=since, until=until, features=features)
    reader, page = read(model.network), None
    if report:
        from .report.page import Report

        page = Report(report, model, given)
    replayed = replay(model.engine, read(model.network), feed_share, jobs) if live else None
    with TableWriter(out) if out else nullcontext() as writer:
        baselines = None
        if baseline_trips is not None:
            baselines = fit_baselines(
                model, TripReader(baseline_trips, model.network, read_options, until=since), jobs
            )
        methods = Methods(model, baselines, old)
        metrics, answered_by_old = Metrics(methods), 0
        for batch in track(scored_batches(methods, reader, jobs), "Scoring trips"):
            metrics.add(batch.rows)
            answered_by_old += batch.answered_by_against
            if page:
                page.add(batch.rows)
            if writer:
                writer.write(batch.rows.drop(columns=INTERNAL))
        if rejects:
            reader.write_rejects(rejects)
        if not metrics.trips:
            raise _nothing_to_score(reader.summary)

    if old and old.network.bounds != model.network.bounds:  # the reader kept only trips on the new map
        answered_by_old = _count_answers(old, read(old.network), jobs)
    evaluation = metrics.evaluation(
        reader.summary, judge(metrics.planned(), answered_by_old) if old else None
    )
    evaluation = replace(evaluation, live=replayed)
    if page:
        page.write(evaluation)
    for warning in evaluation.warnings:
        _log.warning("Warning: %s", warning)
    return evaluation


def _count_answers(model: Model, reader: TripReader, jobs: int) -> int:
    chunks = track(journeys(reader, model.engine.graph, jobs), "Trying the old model's map")
    return sum(
        sum(in_batches(lambda trips: len(Predictions(model.engine, trips).scored), chunk, jobs))
        for chunk in chunks
    )


def _nothing_to_score(reading: dict[str, Any]) -> TripsError:
    counts = commonest(reading["set_aside"])
    return TripsError(
        f"No trip can be scored: {counts}.\nGive trips that go from one place on the map to another."
    )
