"""Pictures of street tables."""

from datetime import datetime
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from ...data.clock import WEEKDAYS
from ...data.files import StrPath
from ..export.canvas import FAINT_ROAD, INK, ROUTE_COLOURS, as_text, map_axes, save_picture
from .week import INFERRED

_LABELLED, _MOST_PARTS = 8, 4


def draw_table(table: pd.DataFrame, path: StrPath) -> None:
    """The picture that suits a table from `compare`, `profile` or `streets`."""
    draw = _draw_changes if "changed" in table else _draw_profile if "hour" in table else _draw_streets
    draw(table, path)


def _draw_streets(table: Any, path: StrPath) -> None:
    """A map of the time lost on each kilometre; or of speeds, if the model does not know that."""
    lost = 60_000 * table["lost_vehicle_h"] / table["length_m"].clip(lower=100)
    if not (lost > 0).any():
        _draw(table, table["speed_kph"], "Speed", "km/h", Normalize(), "viridis", path)
        return
    most = lost[lost > 0].quantile(0.995)
    shown, norm = lost.where(lost > 0.01 * most), PowerNorm(0.6, 0, most)
    _draw(
        table,
        shown,
        "Time lost against each street's best",
        "Vehicle-minutes an hour, on each km",
        norm,
        "inferno_r",
        path,
    )


def _draw_changes(table: Any, path: StrPath) -> None:
    change = 100 * table["time_change"].where(table["changed"])
    _draw(
        table,
        change,
        "Streets that changed",
        "Change in travel time, %",
        Normalize(-50, 50),
        "coolwarm",
        path,
    )


def _draw_profile(table: pd.DataFrame, path: StrPath) -> None:
    """A street's week, with a line for each of its busiest directions."""
    speed, trips = Figure((10, 5.5), layout="constrained").subplots(2, sharex=True, height_ratios=[3, 1])
    for (_, part), colour in zip(
        table.groupby("street", sort=False), ROUTE_COLOURS[:_MOST_PARTS], strict=False
    ):
        day, first = part["weekday"] + part["hour"] / 24, part.iloc[0]
        speed.fill_between(
            day, part["speed_low_kph"], part["speed_high_kph"], color=colour, alpha=0.15, linewidth=0
        )
        speed.plot(
            day,
            part["speed_kph"],
            color=colour,
            label=f"Towards {first['towards']}, {first['length_m'] / 1000:.1f} km",
        )
        trips.plot(day, part["trips_an_hour"], color=colour, linewidth=1)
    title = f"{table['name'].iloc[0] or 'Unnamed road'}: speed, with its 80% interval"
    speed.set_title(as_text(title), loc="left", color=INK)
    speed.set(ylabel="km/h", ylim=(0, None), xlim=(0, 7))
    trips.set(ylabel="Trips an hour", ylim=(0, None), xticks=range(8), xticklabels=[])
    trips.set_xticks(np.arange(7) + 0.5, [day[:3].title() for day in WEEKDAYS], minor=True)
    trips.tick_params(axis="x", which="minor", length=0)
    speed.tick_params(axis="x", which="minor", length=0)
    for axes in (speed, trips):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="x", color="#e4e6ea")
    speed.legend(loc="lower left", frameon=False, ncols=_MOST_PARTS)
    _save(speed, table, path)


def _draw(
    table: Any, values: pd.Series, title: str, unit: str, norm: Normalize, colours: str, path: StrPath
) -> None:
    """The table's first streets that have a value are numbered, and named in a legend."""
    driven = table[table["trips"] >= table["trips"].max() / 20]
    lon, lat = shapely.get_coordinates(driven.geometry.to_numpy()).T
    axes = map_axes(lat, lon, f"{title}, {datetime.fromisoformat(table.attrs['at']):%a %d %b %Y, %H:%M}")
    parts, row = shapely.get_parts(table.geometry.to_numpy(), return_index=True)
    points, part = shapely.get_coordinates(parts, return_index=True)
    lines, value = np.split(points, np.flatnonzero(np.diff(part)) + 1), values.to_numpy(float)[row]
    axes.add_collection(LineCollection(lines, colors=FAINT_ROAD, linewidths=0.4), autolim=False)
    shown = np.argsort(abs(value), kind="stable")[: np.isfinite(value).sum()]  # the greatest on top
    coloured = LineCollection(
        [lines[i] for i in shown], array=value[shown], norm=norm, cmap=mpl.colormaps[colours], linewidths=1.8
    )
    axes.add_collection(coloured, autolim=False)
    axes.figure.colorbar(coloured, ax=axes, label=unit, shrink=0.5)
    _number(axes, table[values.notna() & (table["name"] != "")].drop_duplicates("name")[:_LABELLED])
    _save(axes, table, path)


def _number(axes: Axes, streets: Any) -> None:
    circle = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": INK}
    for number, (name, line) in enumerate(zip(streets["name"], streets.geometry, strict=True), 1):
        middle = line.interpolate(0.5, normalized=True)
        axes.text(
            middle.x, middle.y, str(number), size=7, ha="center", va="center", bbox=circle, clip_on=True
        )
        axes.plot([], [], " ", label=as_text(f"{number}  {name}"))
    if len(streets):
        axes.legend(loc="upper left", fontsize=8, handlelength=0, handletextpad=0)


def _save(axes: Axes, table: pd.DataFrame, path: StrPath) -> None:
    if table["inferred"].iloc[0]:
        axes.figure.supxlabel(INFERRED, size=8, color="#666", x=0.01, ha="left")
    save_picture(axes.figure, path)
