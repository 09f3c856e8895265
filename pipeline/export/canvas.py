"""What all pictures share: colours, the roads as a backdrop, and saving."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ...data.files import PICTURE, StrPath, atomic_path, check_ending
from ...data.geometry import plane_at, to_degrees, to_metres
from ...data.network import ROAD_CLASSES, RoadNetwork

ROUTE_COLOURS = ("#1f5fd6", "#e8710a", "#16a085", "#a23bb5", "#c2185b", "#7a6a00")
INK, FAINT_ROAD = "#22262b", "#c9ccd1"
_SMALLEST_VIEW_M = 450.0
_WIDTHS = np.interp(np.arange(len(ROAD_CLASSES)), [0, 4, 8, 11, 13], [1.9, 1.4, 1.0, 0.55, 0.35])


def as_text(text: str) -> str:
    """Keep Matplotlib from reading a street's name as mathematics."""
    return text.replace("$", r"\$")


def shown_axes() -> Axes:
    """On a figure that pyplot knows, so that a notebook or `plt.show()` displays it."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7, 7), layout="constrained").add_subplot()


def map_axes(lat: np.ndarray, lon: np.ndarray, title: str, axes: Axes | None = None) -> Axes:
    """A map that shows these points with a margin, on a new figure unless axes are given."""
    plane = plane_at((lat.min() + lat.max()) / 2, (lon.min() + lon.max()) / 2)
    width, height = (1.16 * max(np.ptp(axis), _SMALLEST_VIEW_M) for axis in to_metres(plane, lat, lon))
    height, width = max(height, width * 0.6), max(width, height * 0.8)
    axes = axes or Figure((9, 9 * height / width + 0.5), layout="constrained").add_subplot()
    lats, lons = to_degrees(plane, np.array([-width, width]) / 2, np.array([-height, height]) / 2)
    axes.set(xlim=lons, ylim=lats, aspect=1 / plane.squeeze)
    axes.set_axis_off()
    axes.set_title(as_text(title), loc="left", color=INK)
    credit = {"ha": "right", "va": "bottom", "fontsize": 7, "color": "#666", "transform": axes.transAxes}
    axes.text(1, 0, "Roads © OpenStreetMap contributors", **credit)
    return axes


def draw_roads(
    axes: Axes, network: RoadNetwork, values: np.ndarray | None = None, **style: Any
) -> LineCollection:
    """Draw the edges in view: faint, or coloured by a value for each. `style` goes to LineCollection."""
    shapes, edges = network.shapes, network.edges
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    in_view = (shapes.lat >= south) & (shapes.lat <= north) & (shapes.lon >= west) & (shapes.lon <= east)
    shown = np.logical_or.reduceat(in_view, shapes.first[:-1])
    if values is None:
        shown &= edges.twin < np.arange(network.edge_count)
        style = {"colors": FAINT_ROAD} | style
    chosen, points = np.flatnonzero(shown), np.c_[shapes.lon, shapes.lat]
    chosen = chosen[np.argsort(edges.road_class[chosen], kind="stable")[::-1]]  # main roads on top
    lines = [points[shapes.first[edge] : shapes.first[edge + 1]] for edge in chosen]
    style = {"linewidths": _WIDTHS[edges.road_class[chosen]], "capstyle": "round", "zorder": 1} | style
    roads = LineCollection(lines, array=None if values is None else values[chosen], **style)
    axes.add_collection(roads, autolim=False)
    return roads


def mark(axes: Axes, lat: float, lon: float, label: str, colour: str = INK, size: float = 10) -> None:
    circle = {"boxstyle": "circle,pad=0.25", "facecolor": colour, "edgecolor": "white"}
    font = {"color": "white", "weight": "bold", "size": size}
    axes.text(lon, lat, label, font, ha="center", va="center", bbox=circle, zorder=9)


def save_picture(figure: Any, path: StrPath) -> None:
    check_ending(path, PICTURE)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=140, facecolor="white")
