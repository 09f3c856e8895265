"""The command that scores a model."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options as shared
from .options import option, read_options
from .printing import say, say_json, say_reading, say_table
from .trip_options import Since, Until

if TYPE_CHECKING:
    from ..evaluation.result import Evaluation, ScoreTable

WORSE_EXIT_CODE = 3  # errors exit with 1, and wrong usage with 2


def evaluate(
    model_file: shared.ModelFile,
    trips: shared.TripFiles,
    baseline_trips: Annotated[
        list[Path] | None,
        option("--baseline-trips", "FILE", "Fit direct ETA models on these trips, to compare. Repeatable."),
    ] = None,
    against: Annotated[
        Path | None,
        option("--against", "OLD_MODEL", f"Exit with {WORSE_EXIT_CODE} unless MODEL proves no worse."),
    ] = None,
    live: Annotated[bool, option("--live", None, "Also replay the trips in order, with nowcasts.")] = False,
    feed_share: Annotated[float, option("--feed-share", "SHARE", "Of the trips, which nowcasts see.")] = 1.0,
    since: Since = None,
    until: Until = None,
    report: Annotated[
        Path | None, option("--report", "FILE.html", "Write a page of charts and maps.")
    ] = None,
    out: Annotated[
        Path | None, option("--out", "FILE", "Write a table with a row for each scored trip.")
    ] = None,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    timezone: shared.Timezone = None,
    wall_clock: shared.WallClock = False,
    encoding: shared.Encoding = None,
    duration_unit: shared.DurationUnit = None,
    fix_interval: shared.FixInterval = 15.0,
    rejects: shared.Rejects = None,
    jobs: shared.Jobs = -1,
    as_json: shared.AsJson = False,
) -> None:
    """Score a model's ETAs against what later trips really took."""
    reading = read_options(
        columns, date_order, timezone, duration_unit, fix_interval, wall_clock=wall_clock, encoding=encoding
    )
    from ..evaluation.evaluate import evaluate

    evaluation = evaluate(
        model_file,
        trips,
        baseline_trips=baseline_trips or None,
        against=against,
        live=live,
        feed_share=feed_share,
        since=since,
        until=until,
        report=report,
        out=out,
        read_options=reading,
        rejects=rejects,
        jobs=jobs,
    )
    if as_json:
        say_json(evaluation.to_dict())
    else:
        say_reading(evaluation.reading)
        say()
        say_evaluation(evaluation)
        if written := [str(path) for path in (report, out, rejects) if path]:
            say()
            say(f"Wrote {', '.join(written)}")
    if evaluation.gate and not evaluation.gate.passed:
        raise typer.Exit(WORSE_EXIT_CODE)


def say_evaluation(evaluation: Evaluation) -> None:
    from ..evaluation.formatting import HEADINGS, period_text, replay_finding, replay_rows

    say(f"Planned routes: {evaluation.trips_scored:,} trips, {period_text(evaluation.period)}")
    _say_scores(evaluation.planned)
    if evaluation.trips_in_training_period:
        say(f"  {evaluation.trips_in_training_period:,} of these trips fall inside the training period.")
    if evaluation.driven:
        say()
        say(f"Driven paths: {evaluation.driven['model'].trips:,} traces that match from end to end")
        _say_scores(evaluation.driven)
        say(f"  Overlap: the planned route covers {evaluation.overlap:.1%} of a driven path, on average.")
    if live := evaluation.live:
        say()
        say(f"Replay: {live.updates:,} nowcasts, from {100 * live.feed_share:g}% of the trips that had ended")
        say_table([HEADINGS, *replay_rows(live)], "<>>>>>>")
        say(f"  {replay_finding(live)}")
    if evaluation.gate:
        say()
        say(evaluation.gate.reason)


def _say_scores(table: ScoreTable) -> None:
    from ..evaluation.formatting import HEADINGS, score_rows

    say_table([HEADINGS, *score_rows(table)], "<>>>>>>")
    say(f"  The 80% interval covers {table.coverage:.1%} of them.")
