"""A picture for each kind of answer."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from ...data.files import StrPath
from ..engine.route import Route
from ..queries.isochrone import Isochrone
from ..tours.tour import Tour
from .canvas import INK, ROUTE_COLOURS, as_text, map_axes, save_picture
from .route_maps import routes_map, tour_map


def draw_routes(routes: Sequence[Route], path: StrPath) -> None:
    """A map of a route and its alternatives."""
    save_picture(routes_map(routes).figure, path)


def draw_tour(tour: Tour, path: StrPath) -> None:
    save_picture(tour_map(tour.route, tour.stops["late_s"].to_numpy() > 0).figure, path)


def draw_isochrone(isochrone: Isochrone, path: StrPath) -> None:
    rings = [ring for polygon in isochrone.areas[max(isochrone.areas)] for ring in polygon]
    lon, lat = np.vstack([isochrone.point[::-1], *rings]).T
    verb = "Arriving by" if isochrone.towards else "Leaving"
    title = "\n".join([f"{verb} {isochrone.time:%a %d %b %Y, %H:%M}", *isochrone.remarks])
    save_picture(isochrone.plot(map_axes(lat, lon, title)).figure, path)


def draw_departures(table: pd.DataFrame, path: StrPath) -> None:
    """Travel time over a window, from the table that `Model.departures` gives."""
    axes = Figure((9, 4.5), layout="constrained").add_subplot()
    depart, minutes = table["depart"], table[["eta_s", "eta_low_s", "eta_high_s"]] / 60
    axes.fill_between(
        depart, minutes["eta_low_s"], minutes["eta_high_s"], color="#dfe6f3", label="80% of trips"
    )
    axes.plot(depart, minutes["eta_s"], color="#9aa3af", linewidth=1)
    common = table["route"].value_counts().index[: len(ROUTE_COLOURS)].sort_values()
    for number, colour in zip(common, ROUTE_COLOURS, strict=False):
        taken = table["route"] == number
        label = as_text(f"Route {number}, {table.loc[taken, 'main_street'].iloc[0]}".rstrip(", "))
        axes.plot(
            depart, np.where(taken, minutes["eta_s"], np.nan), "o-", color=colour, markersize=3.5, label=label
        )
    best = table[table["best"]].iloc[0]
    axes.plot(
        best["depart"],
        best["eta_s"] / 60,
        "*",
        color=INK,
        markersize=13,
        label=f"Best: {best['depart']:%a %H:%M}",
    )
    axes.xaxis.set_major_formatter(
        ConciseDateFormatter(axes.xaxis.get_major_locator(), tz=best["depart"].tzinfo)
    )
    axes.set(xlabel="Departure", ylabel="Minutes", ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    save_picture(axes.figure, path)
