"""Noticing coordinates that lie, all alike, beside the roads: GCJ-02, or another datum than WGS 84.

Distance alone cannot show it, since in a dense city any point is near some street. So where points fit
poorly, look for one displacement that makes them fit well. Mere noise has none.
"""

import numpy as np

from ..errors import TripsError
from ..geometry import DEGREE_M, plane_at, to_degrees
from ..network import RoadNetwork
from ..snap import Grid, build_grid, snap

_MIN_POINTS, _MAX_POINTS = 100, 400
_ON_ROAD_M = 10.0  # the median distance of real fixes from a road is about half of this
_NEAR_M = 30.0  # farther points all count alike
_MIN_SHIFT_M, _MAX_SHIFT_M, _STEP_M = 50.0, 1000.0, 20.0


class ShiftCheck:
    def __init__(self, network: RoadNetwork) -> None:
        self._network = network
        self._grid: Grid | None = None
        self._harmless_m = _ON_ROAD_M  # rises with the noise of tables that passed, to spare the search

    def check(self, name: str, lat: np.ndarray, lon: np.ndarray) -> None:
        """Refuse points on the map that are shifted, if they are enough to tell."""
        points = _sample(lat, lon)
        if len(points) < _MIN_POINTS:
            return
        as_given_m = np.median(self._offsets_m(points, np.zeros((1, 2))))
        if as_given_m <= self._harmless_m:
            return
        shift_m = self._best_shift(points)
        shifted_m = np.median(self._offsets_m(points, shift_m[None]))
        beyond_luck = 0.7 - 2 / np.sqrt(len(points))  # the best of many shifts always helps a little
        if shifted_m < min(_ON_ROAD_M, as_given_m * beyond_luck) and np.hypot(*shift_m) >= _MIN_SHIFT_M:
            raise _shift_error(name, *-shift_m)
        self._harmless_m = as_given_m

    def _best_shift(self, points: np.ndarray) -> np.ndarray:
        """Try a lattice of shifts on a few points, the best of them on more, and then a finer lattice."""
        shifts_m = _lattice(_MAX_SHIFT_M, _STEP_M)
        for point_count, survivors in ((16, 600), (64, 30), (_MAX_POINTS, 1)):
            misfit_m = self._offsets_m(points[:point_count], shifts_m).mean(axis=1)
            shifts_m = shifts_m[np.argsort(misfit_m, kind="stable")[:survivors]]
        shifts_m = shifts_m + _lattice(_STEP_M, _STEP_M / 4)
        return shifts_m[self._offsets_m(points, shifts_m).mean(axis=1).argmin()]

    def _offsets_m(self, points: np.ndarray, shifts_m: np.ndarray) -> np.ndarray:
        """The distance from a road of each point (columns) under each shift north and east (rows)."""
        self._grid = self._grid or build_grid(self._network)
        lat, lon = to_degrees(plane_at(*points.T), shifts_m[:, 1:], shifts_m[:, :1])
        positions = snap(self._network, self._grid, lat.ravel(), lon.ravel(), max_m=_NEAR_M)
        return np.minimum(positions["offset_m"], _NEAR_M).reshape(lat.shape)


def _shift_error(name: str, north_m: float, east_m: float) -> TripsError:
    up, across = "north" if north_m > 0 else "south", "east" if east_m > 0 else "west"
    return TripsError(
        f"The points of {name} are systematically off the roads, by about {abs(north_m):.0f} m {up} and "
        f"{abs(east_m):.0f} m {across}.\nConvert them to WGS 84. Data from China is usually in GCJ-02."
    )


def _sample(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Points in distinct places, so that a depot or a taxi rank counts once."""
    random = np.random.default_rng(0)
    some = random.choice(len(lat), min(len(lat), 10 * _MAX_POINTS), replace=False)
    points = np.stack([lat[some], lon[some]], axis=1)
    _, distinct = np.unique(np.round(points * DEGREE_M / _NEAR_M) @ [1, 1j], return_index=True)
    return points[np.sort(distinct)[:_MAX_POINTS]]


def _lattice(reach_m: float, step_m: float) -> np.ndarray:
    steps = np.arange(-reach_m, reach_m + step_m / 2, step_m)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
