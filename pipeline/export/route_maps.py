"""Routes and tours on their roads. A route draws itself through these, so they do not import its class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .canvas import INK, ROUTE_COLOURS, as_text, draw_roads, map_axes, mark

_LATE = "#c62828"


def routes_map(routes: Sequence[Any], axes: Axes | None = None) -> Axes:
    """A route and its alternatives."""
    best = routes[0]
    axes = _draw_lines(routes, axes)
    stops = _stops_of(best)
    for label, stop in zip(["A", *map(str, range(1, len(stops) - 1)), "B"], stops, strict=True):
        mark(axes, stop.lat, stop.lon, label)
    return axes


def tour_map(route: Any, late: np.ndarray, axes: Axes | None = None) -> Axes:
    """`late` has a value for each stop, from the start on."""
    axes = _draw_lines([route], axes, width=2.2)
    marks = enumerate(zip(_stops_of(route), late, strict=False))
    for number, (stop, is_late) in reversed(list(marks)):  # the start lies on top
        colour = _LATE if is_late else INK
        mark(
            axes, stop.lat, stop.lon, str(number or "A"), colour, size=7 if number and len(late) > 15 else 10
        )
    if late.any():
        axes.plot([], [], "o", color=_LATE, label="Late")
        axes.legend(loc="best")
    return axes


def _stops_of(route: Any) -> list[Any]:
    return [route.legs[0].origin, *(leg.target for leg in route.legs)]


def _draw_lines(routes: Sequence[Any], axes: Axes | None, width: float = 3.6) -> Axes:
    lat, lon = (np.concatenate([route.line[i] for route in routes]) for i in range(2))
    axes = map_axes(
        lat, lon, "\n".join([f"Leaving {routes[0].depart:%a %d %b %Y, %H:%M}", *routes[0].remarks]), axes
    )
    if routes[0].graph:  # a pickled route has left its map behind
        draw_roads(axes, routes[0].graph.network)
    for i, (route, colour) in enumerate(zip(routes, ROUTE_COLOURS, strict=False)):
        label = f"{route.eta_s / 60:.1f} min, {route.distance_m / 1000:.1f} km, {route.main_street}"
        style = {"color": colour, "linewidth": 2.2 if i else width, "zorder": 8 - i}
        axes.plot(*route.line[1::-1], label=as_text(label.rstrip(", ")), **style)
    axes.legend(loc="best")
    return axes
