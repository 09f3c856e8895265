"""A vehicle part-way through several legs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...models.eta.calibrations import Calibrations
from ...models.eta.predict import Adjustment
from ...models.eta.sums import DAYS, median, possible_durations_s
from .leg import RouteLeg


class Progress(NamedTuple):
    """The legs driven so far. Times count from the departure.

    Each leg's `eta_s` is what it adds to the median time, so that the legs and their waits add up to it.
    """

    correlation: float  # between the errors of two trips of one day
    legs: tuple[RouteLeg, ...] = ()
    possible_s: np.ndarray = np.zeros(DAYS)  # the time so far, on each of the possible days
    median_s: float = 0.0

    def drive(self, leg: RouteLeg, calibrations: Calibrations, adjustment: Adjustment) -> Progress:
        # A feature that was left out, such as rain, is the same for all legs.
        shared = min(round(adjustment.variance / (leg.spread**2 + 1e-12), 2), 1.0)
        correlation = self.correlation + (1 - self.correlation) * shared
        # A leg that waits for a closure to end is no sooner for leaving early, and absorbs some delay.
        left_s = self.possible_s
        if leg.closed_s:
            left_s = np.maximum(left_s - leg.closed_s, self.median_s)
        possible_s = left_s + possible_durations_s(
            calibrations.of(leg.origin.moving).quantiles, leg.eta_s, leg.spread, len(self.legs), correlation
        )
        median_s = median(possible_s)
        legs = (*self.legs, leg._replace(eta_s=median_s - self.median_s))
        return Progress(self.correlation, legs, possible_s, median_s)

    def stay(self, for_s: float, *, from_s: float = 0.0) -> Progress:
        """Stand still for a time, which begins no sooner than `from_s`. Waiting for that absorbs delay."""
        median_s = float(max(self.median_s, from_s) + for_s)
        last = [leg._replace(wait_s=median_s - self.median_s) for leg in self.legs[-1:]]
        possible_s = np.maximum(self.possible_s, from_s) + for_s
        return Progress(self.correlation, (*self.legs[:-1], *last), possible_s, median_s)
