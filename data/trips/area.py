"""Whether coordinates belong on the map and, if not, what is wrong with them."""

import numpy as np

from ..errors import TripsError
from ..geometry import DEGREE_M, haversine_m, plane_at
from ..network import RoadNetwork
from ..snap import MAX_OFFSET_M
from .shifted import ShiftCheck


class Area:
    """The map's bounds, widened by the distance from which a point still snaps."""

    def __init__(self, network: RoadNetwork) -> None:
        south, west, north, east = network.bounds
        self._centre = (south + north) / 2, (west + east) / 2
        self._half_height = (north - south) / 2 + MAX_OFFSET_M / DEGREE_M
        self._half_width = (east - west) / 2 + MAX_OFFSET_M / DEGREE_M / plane_at(*self._centre).squeeze
        self._shifts = ShiftCheck(network)

    def holds(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        return (abs(lat - self._centre[0]) <= self._half_height) & (
            abs(lon - self._centre[1]) <= self._half_width
        )

    def fits_only_swapped(self, lat: np.ndarray, lon: np.ndarray) -> bool:
        return bool(self.holds(lon, lat).sum() > 10 * self.holds(lat, lon).sum())

    def check_axes(self, name: str, lat: np.ndarray, lon: np.ndarray) -> None:
        """Refuse a sample of a table whose coordinates are, as a whole, swapped or not in degrees."""
        given = is_given(lat, lon)
        lat, lon = lat[given], lon[given]
        if self.fits_only_swapped(lat, lon):
            raise TripsError(
                f"{name} has latitude and longitude swapped: its points fit the map only the other way round."
                "\nAssign the columns with ReadOptions(columns={ROLE: NAME}). Inside a line, write "
                "the longitude first."
            )
        beyond = np.maximum(abs(lat), abs(lon)) > 360
        if beyond.sum() > len(lat) / 2 and not self.holds(lat, lon).any():
            raise TripsError(
                f"{name} has coordinates such as {lat[beyond][0]:.10g}, {lon[beyond][0]:.10g}, which are "
                "projected or scaled.\nConvert them to degrees of latitude and longitude (WGS 84, EPSG:4326)."
            )

    def check_on_roads(self, name: str, lat: np.ndarray, lon: np.ndarray) -> None:
        """Refuse a sample of a table that is shifted off the roads."""
        inside = self.holds(lat, lon)
        self._shifts.check(name, lat[inside], lon[inside])

    def elsewhere_error(self, name: str, lat: float, lon: float) -> TripsError:
        distance_km = haversine_m(lat, lon, *self._centre) / 1000
        return TripsError(
            f"The trips of {name} lie outside the map: around {lat:.3f},{lon:.3f}, {distance_km:,.0f} km "
            f"from its centre at {self._centre[0]:.3f},{self._centre[1]:.3f}.\n"
            "Use a map of the city in which they were driven."
        )


def is_given(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """A receiver with no fix reports 0, 0."""
    return ~np.isnan(lat) & ~np.isnan(lon) & ((lat != 0) | (lon != 0))


def is_on_globe(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    return is_given(lat, lon) & (abs(lat) <= 90) & (abs(lon) <= 180)
