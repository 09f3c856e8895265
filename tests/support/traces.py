"""GPS traces over test maps, and their matches spelled as letters."""

import numpy as np
from support.maps import edge_names, point

from roadclock.data.geometry import DEGREE_M
from roadclock.data.trips.kinds import Traces

NOON_S = 1_803_988_800.0  # Tuesday 2 March 2027, 12:00 UTC


def along(roads, route, *, every_m):
    """Rows of (lat, lon), evenly spaced on straight lines through the letters of `route`."""
    corners = np.array([point(roads, letter) for letter in route])
    steps = np.diff(corners, axis=0) * (DEGREE_M, DEGREE_M * np.cos(np.radians(corners[0, 0])))
    corner_m = np.r_[0, np.cumsum(np.hypot(*steps.T))]
    metres = np.linspace(0, corner_m[-1], round(corner_m[-1] / every_m) + 1)
    return np.column_stack([np.interp(metres, corner_m, degrees) for degrees in corners.T])


def moved(points, *, north_m=0.0, east_m=0.0):
    points = np.asarray(points, float)
    north, east = np.broadcast_arrays(north_m, east_m / np.cos(np.radians(points[..., 0])))
    return points + np.stack([north, east], axis=-1) / DEGREE_M


def noisy(points, sigma_m, seed=0):
    north_m, east_m = np.random.default_rng(seed).normal(0, sigma_m, (2, len(points)))
    return moved(points, north_m=north_m, east_m=east_m)


def traces_of(*tracks, interval_s):
    first, rows = np.cumsum([0, *map(len, tracks)]), np.arange(len(tracks))
    lat, lon = np.vstack([np.empty((0, 2)), *tracks]).T
    time_s = NOON_S + interval_s * (np.arange(len(lat)) - np.repeat(first[:-1], np.diff(first)))
    return Traces(rows.astype(str).astype(object), rows, first, lat.copy(), lon.copy(), time_s)


def spelled(roads, paths):
    """Each path as the nodes of all its edges, such as "ABCD". A "+" marks a jump."""
    names, words = edge_names(roads), []
    for i in range(len(paths.start)):
        word = ""
        for edge in paths.edges[paths.first[i] : paths.first[i + 1]]:
            name = names[edge]
            word += name if not word else name[1:] if word[-1] == name[0] else f"+{name}"
        words.append(word)
    return words
