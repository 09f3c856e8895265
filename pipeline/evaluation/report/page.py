"""Collecting what the report shows, and filling in its template."""

import os
from collections import Counter, defaultdict
from pathlib import Path, PurePath
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from ....data.files import StrPath, write_text
from ....data.progress import track
from ....data.trips.parse.layout import FIXES
from ...model import Model
from ...queries.inferred import share_inferred
from ..formatting import (
    HEADINGS,
    best_baseline,
    finding,
    period_text,
    replay_finding,
    replay_rows,
    score_rows,
)
from ..result import LABELS, Evaluation
from ..sample import Sample
from ..table import DRIVEN
from . import charts
from .figures import chart_uri, map_uri
from .maps import ReportMaps

SAMPLE_TRIPS, WORST_TRIPS = 100_000, 12


class Report:
    """Watches the scored trips pass, keeping a sample for the pictures and the worst of them all."""

    def __init__(self, path: StrPath, model: Model, sources: dict[str, Any] | None = None) -> None:
        """`sources` are what the user gave as `model` and `against`. The page names those that are files."""
        self._path, self._model = path, model
        self._names = {
            role: PurePath(source).name
            for role, source in (sources or {}).items()
            if isinstance(source, str | os.PathLike)
        }
        self._sample, self._worst = Sample(SAMPLE_TRIPS), []

    def add(self, rows: pd.DataFrame) -> None:
        self._sample.add(rows)
        self._worst = [_worst(pd.concat([*self._worst, _worst(rows)]))]

    def write(self, evaluation: Evaluation) -> None:
        rows = self._sample.rows()
        report_maps = ReportMaps(self._model, rows)
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
        page = template.render(
            evaluation=evaluation,
            info=self._model.info(),
            files=[PurePath(source["name"]).name for source in evaluation.reading["sources"]],
            sampled=len(rows),
            worst=self._worst[0].itertuples(),
            night=report_maps.night,
            peak=report_maps.peak,
            names=self._names,
            finding=finding(evaluation.planned),
            best=best_baseline(evaluation.planned)[0],
            inferred=share_inferred(self._model.facts),
            left_out=_left_out(evaluation.reading),
            labels=LABELS,
            images=_charts(evaluation, rows) | _maps(report_maps),
            headings=HEADINGS,
            score_rows=score_rows,
            replay_rows=replay_rows,
            replay_finding=replay_finding,
            period_text=period_text,
        )
        write_text(self._path, page.encode(errors="replace").decode())  # a file's name need not be UTF-8


def _worst(rows: Any) -> pd.DataFrame:
    return rows.iloc[
        np.argsort(-abs(rows["eta_s"] - rows["duration_s"]).to_numpy(), kind="stable")[:WORST_TRIPS]
    ]


def _charts(evaluation: Evaluation, rows: pd.DataFrame) -> dict[str, str]:
    drawn = {"planned": charts.predicted_against_realised(rows, "eta_s"), "errors": charts.error_spread(rows)}
    for name, groups in (("hour", charts.by_hour(rows)), ("length", charts.by_length(rows))):
        drawn[f"error_by_{name}"] = charts.error_by(rows, groups, list(evaluation.planned.scores))
        drawn[f"coverage_by_{name}"] = charts.coverage_by(rows, groups)
    if np.isfinite(rows[f"{DRIVEN}eta_s"].to_numpy()).any():
        drawn["driven"] = charts.predicted_against_realised(rows, f"{DRIVEN}eta_s")
        drawn["overlap"] = charts.overlap_spread(rows)
    return {name: chart_uri(axes) for name, axes in drawn.items()}


def _maps(report_maps: ReportMaps) -> dict[str, str]:
    maps = {
        "night": lambda: report_maps.speed(report_maps.night),
        "peak": lambda: report_maps.speed(report_maps.peak),
        "coverage": report_maps.coverage,
        "error_map": report_maps.error,
    }
    return {name: map_uri(draw()) for name, draw in track(maps.items(), "Drawing maps", len(maps))}


def _left_out(reading: dict[str, Any]) -> dict[str, Counter[str]]:
    """For trips and for fixes, the counts by reason. A log loses fixes until they are gathered into trips."""
    counts = defaultdict(Counter)
    for source in reading["sources"]:
        everything = Counter(source["set_aside"])
        trips = Counter(source.get("trips_set_aside")) if source["kind"] == FIXES else everything
        counts["Trips"] += trips
        counts["GPS fixes"] += everything - trips
    return {unit: by_reason for unit, by_reason in counts.items() if by_reason}
