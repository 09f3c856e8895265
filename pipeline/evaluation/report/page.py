"""Collecting what the report shows, and filling in its template."""

from pathlib import Path, PurePath
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from ....data.clock import DAY_S, HOUR_S, WEEKDAYS
from ....data.files import StrPath, write_text
from ....data.progress import track
from ...model import Model
from ..formatting import HEADINGS, period_text, score_rows
from ..result import Evaluation
from ..sample import Sample
from ..table import DRIVEN
from . import charts
from .figures import chart_uri, map_uri
from .maps import ReportMaps

SAMPLE_TRIPS, WORST_TRIPS = 100_000, 12


class Report:
    """Watches the scored trips pass, keeping a sample for the pictures and the worst of them all."""

    def __init__(self, path: StrPath, model: Model) -> None:
        self._path, self._model = path, model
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
            night=_hour_text(report_maps.night_s),
            peak=_hour_text(report_maps.peak_s),
            images=_charts(evaluation, rows) | _maps(report_maps),
            headings=HEADINGS,
            score_rows=score_rows,
            period_text=period_text,
        )
        write_text(self._path, page)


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
        "night": lambda: report_maps.speed(report_maps.night_s),
        "peak": lambda: report_maps.speed(report_maps.peak_s),
        "coverage": report_maps.coverage,
        "error_map": report_maps.error,
    }
    return {name: map_uri(draw()) for name, draw in track(maps.items(), "Drawing maps", len(maps))}


def _hour_text(week_s: int) -> str:
    return f"{WEEKDAYS[week_s // DAY_S].title()} {week_s % DAY_S // HOUR_S:02}:00"
