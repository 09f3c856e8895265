"""Planning and timing many trips at once."""

from typing import NamedTuple

import numpy as np

from ...data.clock import Instant
from ...models.eta.predict import Calibration, estimate_all, quantile_s
from ...routing.lines import path_ends
from ...routing.paths import Paths
from ...routing.router import Router
from .engine import Engine
from .leg import INTERVAL
from .request import Request

FIGURES = ("drive_s", "eta_s", "eta_low_s", "eta_high_s", "distance_m")


class Planned(NamedTuple):
    """Trips on the map, each with its path."""

    origins: np.ndarray  # POSITION
    targets: np.ndarray  # POSITION
    depart: Instant
    paths: Paths

    def take(self, chosen: np.ndarray) -> "Planned":
        return Planned(
            self.origins[chosen], self.targets[chosen], self.depart.take(chosen), self.paths.take(chosen)
        )


def plan_trips(engine: Engine, request: Request) -> Planned:
    origins = engine.snap(request.origin_lat, request.origin_lon)
    targets = engine.snap(request.dest_lat, request.dest_lon)
    return Planned(origins, targets, request.depart, engine.router.plan(origins, targets, request.depart))


def time_planned(engine: Engine, trips: Planned) -> np.ndarray:
    """One row for each of FIGURES and one column for each trip; NaN where there is no path."""
    return _time(engine.router, engine.planned, trips)


def time_given(engine: Engine, paths: Paths, depart: Instant) -> np.ndarray:
    """The same for paths that were driven or drawn. One that uses a closed road gets NaN too."""
    figures = _time(
        engine.router, engine.driven, Planned(*path_ends(engine.network.shapes, paths), depart, paths)
    )
    return np.where(np.isfinite(figures[0]), figures, np.nan)


def _time(router: Router, calibration: Calibration, trips: Planned) -> np.ndarray:
    summaries = router.drive(trips.paths, trips.depart)[0]
    eta_s, spread = estimate_all(calibration, summaries, trips.origins, trips.targets, trips.depart)
    low_s, high_s = (quantile_s(calibration.quantiles, eta_s, spread, each) for each in INTERVAL)
    return np.stack([summaries["drive_s"], eta_s, low_s, high_s, summaries["distance_m"]])
