"""The report's charts, drawn from rows of the table of scored trips."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from ...engine.leg import INTERVAL
from ...export.canvas import FAINT_ROAD, INK, ROUTE_COLOURS
from ..result import LABELS
from ..table import DRIVEN, column_of
from .figures import new_axes

_BLUE, _PALE_BLUE = ROUTE_COLOURS[0], "#b9cdf2"
_COLOURS = dict(zip(LABELS, (_BLUE, "#a23bb5", "#e8710a", "#16a085", "#b9a44a", "#8b9099"), strict=True))
_MINUTE_TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 40, 80, 160, 320, 640)
_MOST_DOTS, _LENGTH_BANDS = 20_000, 7


class Groups(NamedTuple):
    """Trips in classes along an axis."""

    member: np.ndarray  # by trip, its class
    labels: list[str]  # by class
    title: str


def by_hour(rows: pd.DataFrame) -> Groups:
    labels = [f"{hour:02}" if hour % 3 == 0 else "" for hour in range(24)]
    return Groups(rows["depart"].dt.hour.to_numpy(), labels, "Hour of departure")


def by_length(rows: pd.DataFrame) -> Groups:
    """Bands with about as many trips in each, between round numbers."""
    length_km = rows["distance_m"].to_numpy() / 1000
    count = min(_LENGTH_BANDS, len(rows) // 10 + 1)
    cuts = sorted({float(f"{cut:.2g}") for cut in np.quantile(length_km, np.arange(1, count) / count)})
    labels = [f"{low:g}–{high:g}" for low, high in zip([0, *cuts], cuts, strict=False)]
    labels.append(f"{cuts[-1]:g}+" if cuts else "any")
    return Groups(np.digitize(length_km, cuts), labels, "Length of the planned route (km)")


def predicted_against_realised(rows: pd.DataFrame, column: str) -> Axes:
    minutes = rows[["duration_s", column]].dropna().to_numpy()[:_MOST_DOTS].clip(min=1) / 60
    low, high = np.quantile(minutes, [0.0005, 0.9995]) * [0.8, 1.25]
    axes = new_axes("Realised (min)", "Predicted (min)")
    opacity = float(np.clip(12 / len(minutes) ** 0.5, 0.08, 0.9))
    axes.scatter(*minutes.T, s=6 + 24 * opacity, color=_BLUE, alpha=opacity, linewidths=0, rasterized=True)
    axes.plot([low, high], [low, high], color=INK, linewidth=0.9)
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_MINUTE_TICKS, [f"{tick:g}" for tick in _MINUTE_TICKS])
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=(low, high), ylim=(low, high))
    return axes


def error_spread(rows: pd.DataFrame) -> Axes:
    error_min = (rows["eta_s"] - rows["duration_s"]).to_numpy() / 60
    reach = max(np.quantile(abs(error_min), 0.98), 0.1)
    axes = _histogram(error_min.clip(-reach, reach), (-reach, reach), "Predicted less realised (min)")
    axes.axvline(0, color=INK, linewidth=0.9)
    return axes


def overlap_spread(rows: pd.DataFrame) -> Axes:
    shares = rows[f"{DRIVEN}overlap"].dropna().to_numpy().clip(0, 1)
    axes = _histogram(shares, (0, 1), "Share of the driven path that the planned route covers")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return axes


def error_by(rows: pd.DataFrame, groups: Groups, methods: list[str]) -> Axes:
    axes = _grouped_axes(groups, "MAE (s)")
    for place, method in enumerate(methods):
        errors_s = _means(abs(rows[column_of(method)] - rows["duration_s"]), groups)
        style: dict[str, Any] = {"linewidth": 1.3 if place else 2.4, "zorder": 9 - place, "clip_on": False}
        axes.plot(errors_s, marker="o", markersize=3, color=_COLOURS[method], label=LABELS[method], **style)
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderpad=0, fontsize=9)
    return axes


def coverage_by(rows: pd.DataFrame, groups: Groups) -> Axes:
    axes = _grouped_axes(groups, "Trips inside their interval")
    shares = _means(rows["duration_s"].between(rows["eta_low_s"], rows["eta_high_s"]), groups)
    axes.bar(np.arange(len(shares)), shares, color=_PALE_BLUE)
    axes.axhline(INTERVAL[1] - INTERVAL[0], color=INK, linewidth=0.9)
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _histogram(values: np.ndarray, span: tuple[float, float], label: str) -> Axes:
    axes, count = new_axes(label, "Trips"), len(values)
    bins = 41 if count > 500 else 11
    axes.hist(values, bins, range=span, weights=np.ones(count) / max(count, 1), color=_PALE_BLUE, rwidth=0.88)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params(axis="y", steps=[1, 2, 5, 10])
    return axes


def _grouped_axes(groups: Groups, label: str) -> Axes:
    axes = new_axes(groups.title, label)
    ticks = {place: text for place, text in enumerate(groups.labels) if text}
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(-0.6, len(groups.labels) - 0.4)
    is_empty = np.bincount(groups.member, minlength=len(groups.labels)) == 0
    for begin, end in np.flatnonzero(np.diff(np.r_[0, is_empty, 0])).reshape(-1, 2) - 0.5:
        axes.axvspan(begin, end, facecolor="none", edgecolor=FAINT_ROAD, hatch="///", linewidth=0)
        style: dict[str, Any] = {"ha": "center", "va": "center", "rotation": 90, "backgroundcolor": "white"}
        axes.text(
            (begin + end) / 2, 0.4, "no trips", fontsize=8, transform=axes.get_xaxis_transform(), **style
        )
    return axes


def _means(values: Any, groups: Groups) -> np.ndarray:
    """By class; NaN for one with no trips."""
    return values.groupby(groups.member).mean().reindex(range(len(groups.labels))).to_numpy(float)
