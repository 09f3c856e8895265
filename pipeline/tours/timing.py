"""Timing an order of stops: each leg is planned for the moment at which it is likely to begin."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from ...data.clock import instant_of
from ...models.eta.predict import Adjustment
from ..engine.engine import Engine
from ..engine.progress import Progress
from ..engine.request import Request
from .stops import Stops


class Call(NamedTuple):
    """A call at one stop."""

    arrived: Progress
    left: Progress
    late_s: float


class Job(NamedTuple):
    """All that is given but the order. Its stops are the table's, and then the finish."""

    engine: Engine
    stops: Stops
    depart: datetime
    back: bool
    adjustment: Adjustment

    @property
    def finish(self) -> int:
        return len(self.stops.points)

    def terms_s(self, stop: int) -> tuple[float, float, float]:
        """A stop's service time and window. A tour that comes back must do so before the start closes."""
        stops = self.stops
        if stop == self.finish:
            return 0.0, -np.inf, stops.latest_s[0] if self.back else np.inf
        return stops.service_s[stop], stops.earliest_s[stop], stops.latest_s[stop]

    def set_out(self) -> Call:
        ready = Progress(self.engine.calibrations.day_correlation)
        return Call(
            ready, ready.stay(0.0, from_s=self.stops.earliest_s[0]), max(-self.stops.latest_s[0], 0.0)
        )

    def go_on(self, progress: Progress, here: int, there: int) -> Call:
        if there == self.finish and not self.back:
            return Call(progress, progress, 0.0)
        arrived = self.engine.drive_on(progress, self.request(here, there))
        service_s, earliest_s, latest_s = self.terms_s(there)
        return Call(
            arrived, arrived.stay(service_s, from_s=earliest_s), max(arrived.median_s - latest_s, 0.0)
        )

    def request(self, here: int, there: int, after_s: float = 0.0) -> Request:
        origin, dest = self.stops.points[[here, there % self.finish]].tolist()
        depart = instant_of(self.engine.clock.at(self.depart.timestamp() + after_s))
        return Request(*origin, *dest, depart=depart, adjustment=self.adjustment)
