"""Errors of predicted durations, summed as the trips stream past."""

from dataclasses import dataclass

import numpy as np

CONFIDENCE = 0.95
MIN_TRIPS = 30  # resampling fewer gives intervals that are far too narrow
_GROUPS, _RESAMPLES = 2000, 2000
_LOG_RATIO_STEP, _LOG_RATIO_STEPS = 1e-4, 50_000  # each side of zero


@dataclass(frozen=True)
class Difference:
    """The model's MAE less a baseline's on the same trips, with a bootstrap interval. Lower is better."""

    mae_s: float
    low_s: float | None  # None with fewer than MIN_TRIPS
    high_s: float | None


@dataclass(frozen=True)
class Scores:
    """How one method did. Shares are fractions: 0.2 is 20%."""

    trips: int
    mae_s: float
    mape: float  # mean of absolute error over realised time
    rmsle: float  # root mean square of log(1 + predicted) - log(1 + realised)
    bias: float  # total predicted time over total realised time, less one
    bias_s: float  # mean of predicted less realised
    median_ratio: float  # of predicted over realised
    difference: Difference | None  # None for the model itself


class Tally:
    """Running sums for one method, in constant memory.

    For the bootstrap, each trip falls by its trip_hash into one of many groups, and the groups are resampled.
    That counts every trip and keeps none.
    """

    def __init__(self) -> None:
        self._sums = np.zeros(5)
        self._trips_by_group, self._difference_by_group = np.zeros((2, _GROUPS))
        self._trips_by_ratio = np.zeros(2 * _LOG_RATIO_STEPS + 1, np.int64)

    @property
    def trips(self) -> int:
        return int(self._trips_by_group.sum())

    def add(
        self, predicted_s: np.ndarray, model_s: np.ndarray, realised_s: np.ndarray, trip_hash: np.ndarray
    ) -> None:
        """Count the trips that this method answered. `model_s` is what the model predicted for them."""
        answered = np.isfinite(predicted_s)
        predicted_s, model_s, realised_s = predicted_s[answered], model_s[answered], realised_s[answered]
        error_s, log_error = predicted_s - realised_s, np.log1p(predicted_s) - np.log1p(realised_s)
        self._sums += np.sum(
            [abs(error_s), abs(error_s) / realised_s, log_error**2, error_s, realised_s], axis=1
        )

        group = (trip_hash[answered] * _GROUPS).astype(int)
        np.add.at(self._trips_by_group, group, 1)
        np.add.at(self._difference_by_group, group, abs(model_s - realised_s) - abs(error_s))

        steps = np.rint(np.log((predicted_s / realised_s).clip(min=1e-9)) / _LOG_RATIO_STEP).astype(int)
        np.add.at(self._trips_by_ratio, steps.clip(-_LOG_RATIO_STEPS, _LOG_RATIO_STEPS) + _LOG_RATIO_STEPS, 1)

    def scores(self, *, is_baseline: bool) -> Scores:
        mae_s, mape, squared_log, bias_s, realised_s = (self._sums / self.trips).tolist()
        middle = np.searchsorted(self._trips_by_ratio.cumsum(), [(self.trips + 1) // 2, self.trips // 2 + 1])
        median_ratio = float(np.exp((middle - _LOG_RATIO_STEPS) * _LOG_RATIO_STEP).mean())
        difference = self._difference() if is_baseline else None
        return Scores(
            self.trips, mae_s, mape, squared_log**0.5, bias_s / realised_s, bias_s, median_ratio, difference
        )

    def _difference(self) -> Difference:
        used = self._trips_by_group > 0
        trips, sums_s = self._trips_by_group[used], self._difference_by_group[used]
        mae_s = float(sums_s.sum() / trips.sum())
        if self.trips < MIN_TRIPS:
            return Difference(mae_s, None, None)
        picks = np.random.default_rng(0).integers(len(trips), size=(_RESAMPLES, len(trips)))
        means_s = sums_s[picks].sum(axis=1) / trips[picks].sum(axis=1)
        low_s, high_s = np.quantile(means_s, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
        return Difference(mae_s, low_s, high_s)
