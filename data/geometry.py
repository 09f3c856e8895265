"""Distances and directions on the globe. These take numbers in a kernel, and arrays too outside."""

from typing import Any, NamedTuple

import numpy as np

from .compiled import inlined

EARTH_RADIUS_M = 6_371_009.0
DEGREE_M = EARTH_RADIUS_M * np.pi / 180  # one degree of latitude

Point = tuple[float, float]  # lat, lon


class Lines(NamedTuple):
    """Line `i` runs through the points `first[i]:first[i + 1]`."""

    first: np.ndarray  # int64
    lat: np.ndarray
    lon: np.ndarray

    def ends(self) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """The first and the last point of each line. Those of a line with no points mean nothing."""
        lat, lon = np.append(self.lat, np.nan), np.append(self.lon, np.nan)
        start, end = self.first[:-1], self.first[1:] - 1
        return (lat[start], lon[start]), (lat[end], lon[end])


class Plane(NamedTuple):
    """The equirectangular projection around a point, in metres east and north of it."""

    lat: Any
    lon: Any
    squeeze: Any  # a degree of longitude there, over a degree of latitude


@inlined
def plane_at(lat: Any, lon: Any) -> Plane:
    return Plane(lat, lon, np.cos(np.radians(lat)))


@inlined
def to_metres(plane: Plane, lat: Any, lon: Any) -> tuple[Any, Any]:
    """East and north."""
    return (lon - plane.lon) * (plane.squeeze * DEGREE_M), (lat - plane.lat) * DEGREE_M


@inlined
def to_degrees(plane: Plane, east_m: Any, north_m: Any) -> tuple[Any, Any]:
    """Latitude and longitude."""
    return plane.lat + north_m / DEGREE_M, plane.lon + east_m / DEGREE_M / plane.squeeze


def to_complex(plane: Plane, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """East + i north, in which form places are easy to subtract and to turn."""
    east_m, north_m = to_metres(plane, lat, lon)
    return east_m + 1j * north_m


@inlined
def bearing_deg(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """The compass direction from one point to another nearby, from -180 to 180."""
    east_m, north_m = to_metres(plane_at(lat1, lon1), lat2, lon2)
    return np.degrees(np.arctan2(east_m, north_m))


@inlined
def nearest_on_segment(plane: Plane, lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> tuple[float, float]:
    """Where a segment is nearest to the plane's centre, and the squared distance in degrees of latitude."""
    y, x = plane.lat - lat1, (plane.lon - lon1) * plane.squeeze
    north, east = lat2 - lat1, (lon2 - lon1) * plane.squeeze
    along = min(max((y * north + x * east) / (north * north + east * east + 1e-30), 0.0), 1.0)
    return along, (y - along * north) ** 2 + (x - along * east) ** 2


@inlined
def haversine_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """Great-circle distance."""
    north, east = np.radians(lat2 - lat1), np.radians(lon2 - lon1)
    chord = (
        np.sin(north / 2) ** 2 + np.cos(np.radians(lat1)) * np.cos(np.radians(lat2)) * np.sin(east / 2) ** 2
    )
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(chord, 1.0)))
