"""What a nowcast learns from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...routing.paths import Paths
from ..rows import take_rows

MOST_DRIVES = 40_000
_LEAST_SPREAD = 0.05


class Evidence(NamedTuple):
    """Whole trips, or legs of traces, against what the model expected of them."""

    paths: Paths
    duration_s: np.ndarray
    expected_s: np.ndarray
    spread: np.ndarray  # of the log of their ratio
    bias_sd: np.ndarray  # of an error that all legs have in common; 0 for whole trips
    end_s: np.ndarray  # UTC
    known_s: np.ndarray  # when the last of its trip was seen
    trip: np.ndarray  # a hash in [0, 1), which the drives of one trip share
    entry_s: np.ndarray  # by entry of `paths.edges`: its part of `expected_s`

    def take(self, chosen: np.ndarray) -> Evidence:
        return take_rows(self, chosen)

    def usable(self) -> Evidence:
        """Without the drives of which nothing is expected, as on a road that is closed."""
        drives = self.take(np.isfinite(self.expected_s) & (self.expected_s > 0) & (self.duration_s > 0))
        return drives._replace(spread=np.maximum(drives.spread, _LEAST_SPREAD))

    def latest(self, since_s: float, now_s: float) -> Evidence:
        """The last MOST_DRIVES of those that had become known in a period."""
        known = np.flatnonzero((since_s < self.end_s) & (self.known_s <= now_s))
        return self.take(np.sort(known[np.argsort(-self.end_s[known], kind="stable")[:MOST_DRIVES]]))

    def is_leg(self) -> np.ndarray:
        return self.bias_sd > 0

    def is_first_of_trip(self) -> np.ndarray:
        return np.isin(np.arange(len(self.trip)), np.unique(self.trip, return_index=True)[1])

    def passed_s(self) -> np.ndarray:
        """When each entry was driven, counting back from the drive's end at the expected pace.

        At the real pace, the last minutes would belong mostly to the quick drives, and hide a rising jam.
        """
        owner, so_far_s = self.paths.owners(), np.cumsum(self.entry_s)
        return (self.end_s - so_far_s[self.paths.first[1:] - 1])[owner] + so_far_s - self.entry_s / 2
