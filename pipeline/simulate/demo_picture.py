"""The demo's picture: one trip at night and at rush hour, each on the speeds learned for that time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from ...data.files import StrPath
from ..engine.route import Route
from ..export.canvas import INK, ROUTE_COLOURS, draw_roads, mark, save_picture
from ..model import Model

_SPEEDS = LinearSegmentedColormap.from_list("speeds", ["#a50f26", "#e8603c", "#f2c14e", "#8fc479", "#1d8a5b"])
_SPEEDS_KPH = (5, 35)
_WATER = "#cfe3f2"


def draw_comparison(
    model: Model, river: np.ndarray, night: Route, rush_hour: Route, kept_s: float, path: StrPath
) -> None:
    """`kept_s` is what the night's route would take at rush hour."""
    figure = Figure((12, 6.9))
    left, right = (figure.add_axes((x, 0.16, 0.48, 0.77)) for x in (0.015, 0.505))
    _draw_panel(left, model, river, night, "Night")
    roads = _draw_panel(right, model, river, rush_hour, "Rush hour")
    label = f"The night's route: {kept_s / 60:.1f} min"
    right.plot(*night.line[1::-1], color=INK, linewidth=2, linestyle=(0, (2, 1.2)), zorder=3, label=label)
    for axes in (left, right):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize=10.5)
    bar = figure.colorbar(
        roads, cax=figure.add_axes((0.32, 0.08, 0.36, 0.016)), orientation="horizontal", extend="max"
    )
    bar.set_label("Speed learned from simulated trips in an invented city, km/h", color=INK)
    bar.ax.set_frame_on(False)
    save_picture(figure, path)


def _draw_panel(axes: Axes, model: Model, river: np.ndarray, route: Route, title: str) -> LineCollection:
    network = model.network
    south, west, north, east = network.bounds
    axes.set(xlim=(west - 0.001, east + 0.001), ylim=(south + 0.003, north))
    axes.set_aspect(1 / network.plane.squeeze)
    axes.set_axis_off()
    axes.set_title(f"{title}, {route.depart:%A %H:%M}", color=INK, weight="bold", fontsize=14)
    axes.fill(*river.T[::-1], color=_WATER, zorder=0)

    speed_kph = 3.6 * network.edges.length_m / model.edge_seconds(route.depart)
    twin = network.edges.twin
    slower_way_kph = np.where(twin >= 0, np.minimum(speed_kph, speed_kph[twin]), speed_kph)
    roads = draw_roads(axes, network, slower_way_kph, cmap=_SPEEDS, clim=_SPEEDS_KPH)
    roads.set_linewidth((1.7 * np.asarray(roads.get_linewidth())).tolist())
    axes.plot(
        *route.line[1::-1],
        color=ROUTE_COLOURS[0],
        linewidth=3.6,
        zorder=4,
        path_effects=[withStroke(linewidth=6.5, foreground="white")],
        label=f"Best route: {route.eta_s / 60:.1f} min, {route.distance_m / 1000:.1f} km",
    )
    for label, end in (("A", route.legs[0].origin), ("B", route.legs[-1].target)):
        mark(axes, end.lat, end.lon, label)
    return roads
