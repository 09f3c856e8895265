"""The report's maps: learned speeds, the roads of the training trips, and errors."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ....data.geometry import haversine_m
from ....data.network import NO_EDGE, speed_kph
from ....routing.costs.profiles import KNOTS
from ...export.canvas import FAINT_ROAD, INK, draw_roads, map_axes
from ...model import Model

_NIGHT_HOUR = 3
_SPEED_TICKS = (2, 5, 10, 15, 20, 30, 40, 60, 80, 120)
_MOST_JUNCTIONS = 100_000  # more cannot be told apart in a picture
_FEW_TRIPS, _TRIPS_A_CELL, _ERROR_SPAN = 500, 8, 30


class ReportMaps:
    """Maps of one model, all of the area where these scored trips are."""

    def __init__(self, model: Model, rows: pd.DataFrame) -> None:
        self._model, self._rows = model, rows
        self._corners = self._view()
        self.peak = self._slowest_hour()
        self.night = self.peak.replace(hour=_NIGHT_HOUR)

    def speed(self, time: datetime) -> Axes:
        """Every hour is drawn on one scale, from the slow roads of the peak to the fast ones of the night."""
        network = self._model.network
        by_length: dict[str, Any] = {"weights": network.edges.length_m, "method": "inverted_cdf"}
        low_kph = max(float(np.nanquantile(self._speeds_kph(self.peak), 0.03, **by_length)), 2)
        high_kph = max(float(np.nanquantile(self._speeds_kph(self.night), 0.99, **by_length)), 3 * low_kph)
        axes, kph = self._axes(), self._speeds_kph(time).clip(min=low_kph)
        colours = colormaps["turbo_r"].with_extremes(bad=FAINT_ROAD)
        roads = draw_roads(axes, network, kph, cmap=colours, norm=LogNorm(low_kph, high_kph))
        _key(axes, roads, "km/h", ticks=_SPEED_TICKS, format="{x:.0f}")
        return axes

    def coverage(self) -> Axes:
        trips, twin = self._model.trips_by_edge, self._model.network.edges.twin
        trips = trips + np.where(twin == NO_EDGE, 0, trips[twin])
        colours = colormaps["viridis_r"].with_extremes(bad=FAINT_ROAD)
        axes = self._axes()
        roads = draw_roads(
            axes, self._model.network, trips, cmap=colours, norm=LogNorm(1, max(trips.max(), 10))
        )
        _key(axes, roads, "Training trips", format="{x:,.0f}")
        return axes

    def error(self) -> Axes:
        rows, axes = self._rows, self._axes()
        draw_roads(axes, self._model.network, zorder=2, alpha=0.7)
        lon, lat, percent = (
            rows["origin_lon"],
            rows["origin_lat"],
            100 * (rows["eta_s"] / rows["duration_s"] - 1),
        )
        style: dict[str, Any] = {"cmap": "RdBu", "vmin": -_ERROR_SPAN, "vmax": _ERROR_SPAN}
        if len(rows) < _FEW_TRIPS:
            drawn = axes.scatter(lon, lat, 90, percent, edgecolors=INK, linewidths=0.6, zorder=3, **style)
        else:
            (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
            across = int(np.clip(len(rows) ** 0.5 / 3, 8, 45))
            down = round(across * (north - south) * float(axes.get_aspect()) / (east - west) / 3**0.5)
            cells: dict[str, Any] = {"gridsize": (across, down), "extent": (west, east, south, north)}
            cells |= {"reduce_C_function": np.median, "mincnt": _TRIPS_A_CELL, "edgecolors": "#d8dbe0"}
            drawn = axes.hexbin(lon, lat, percent, linewidths=0.5, zorder=1, **cells, **style)
        _key(axes, drawn, "Predicted over realised", format="{x:+.0f}%", extend="both")
        return axes

    def _axes(self) -> Axes:
        return map_axes(*self._corners, "")

    def _view(self) -> tuple[np.ndarray, np.ndarray]:
        """Latitudes and longitudes that frame nearly all the trips' ends, or the map if the trips are few."""
        rows, junctions = self._rows, self._model.network.junctions
        lat, lon = (np.r_[rows[f"origin_{axis}"], rows[f"dest_{axis}"]] for axis in ("lat", "lon"))
        near = np.argsort(haversine_m(junctions.lat, junctions.lon, np.median(lat), np.median(lon)))
        roads = [axis[near[:_MOST_JUNCTIONS]] for axis in (junctions.lat, junctions.lon)]
        if len(rows) < _FEW_TRIPS:
            return roads[0], roads[1]
        lat, lon = (
            np.quantile(ends, [0.005, 0.995]).clip(axis.min(), axis.max())
            for ends, axis in zip((lat, lon), roads, strict=True)
        )
        return lat, lon

    def _slowest_hour(self) -> datetime:
        """In the week of the middle trip, when the open roads are slowest, each weighing as it was driven."""
        model, middle = self._model, self._model.clock.at(float(np.median(self._rows["depart_s"])))
        monday = datetime(middle.year, middle.month, middle.day) - timedelta(middle.weekday())

        def pace(time: datetime) -> float:
            seconds = model.edge_seconds(time)
            is_open = np.isfinite(seconds)
            weights = model.trips_by_edge[is_open] + 1e-3
            return float(seconds[is_open] @ weights / (model.network.edges.length_m[is_open] @ weights or 1))

        return max((monday + timedelta(hours=hour) for hour in range(KNOTS)), key=pace)

    def _speeds_kph(self, time: datetime) -> np.ndarray:
        """NaN where closed. Both directions are drawn as one line, so both get the speed of the slower."""
        edges, seconds = self._model.network.edges, self._model.edge_seconds(time)
        kph = np.where(np.isinf(seconds), np.nan, speed_kph(edges.length_m, seconds))
        return np.where(edges.twin == NO_EDGE, kph, np.fmin(kph, kph[edges.twin]))


def _key(axes: Axes, drawn: Any, label: str, **style: Any) -> None:
    key = axes.figure.colorbar(drawn, ax=axes, location="bottom", shrink=0.55, aspect=35, pad=0.02, **style)
    key.set_label(label, fontsize=14, color=INK)
    key.ax.tick_params(which="both", length=0, labelsize=13, labelcolor=INK)
    key.minorticks_off()
    key.ax.spines[:].set_visible(False)
