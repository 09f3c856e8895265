"""How slow each date is, beyond its weekday: trend, season and public holidays, as a Gaussian process."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from ...data.calendars import Calendar
from ...routing.costs.profiles import KNOTS
from ..rows import take_rows

YEARS_AHEAD = 20

_YEAR_DAYS = 365.25
_MOST_DAYS = 800  # the latest; two years show a season, and the work grows with the cube

# The parts of a level. The first four can be foreseen; the last two are weather and chance.
_USUAL_SD = {"trend": 0.03, "season": 0.02, "date": 0.01, "holiday": 0.06, "spell": 0.015, "chance": 0.025}
_USUAL_VARIANCES = np.array(list(_USUAL_SD.values())) ** 2
_FORESEEABLE = 4
_LEAST_SHARE, _SLOPE_SD = 0.2, 5.0


class Residuals(NamedTuple):
    """Of some trips' log times."""

    day: np.ndarray  # since 1970
    residual: np.ndarray
    share: np.ndarray  # of its day's level that a trip feels, by its hour


def by_date(
    day: np.ndarray, residual: np.ndarray, hour: np.ndarray, log_slowdown: np.ndarray
) -> tuple[Residuals, np.ndarray]:
    """What trips show of their dates; and for each hour of the week, how much of a date's level shows then.

    Mostly, a quiet date lacks its rush hours. So the share rises with an hour's usual slowdown, as steeply as
    makes the residuals likeliest.
    """
    trips = np.bincount(hour, minlength=KNOTS)
    busyness = np.bincount(hour, log_slowdown - log_slowdown.mean(), KNOTS) / (trips + 2)
    every_day = np.column_stack([np.ones(len(hour)), busyness[hour]])
    residual = residual - every_day @ np.linalg.lstsq(every_day, residual)[0]
    index, variance = np.unique(day, return_inverse=True)[1], residual.var() + 1e-4

    def shares(slope: float) -> np.ndarray:
        found = (1 + slope * busyness).clip(_LEAST_SHARE)
        return found / found[hour].mean()

    def cost(slope: float) -> float:
        """Twice the negative log posterior, if the dates' levels are independent and of the best size."""
        share = shares(slope)[hour]
        sums, weights = (np.bincount(index, each) / variance for each in (share * residual, share**2))
        sizes = np.geomspace(0.005, 0.2, 24)[:, None] ** 2
        by_size = np.log1p(sizes * weights) - sums**2 * sizes / (1 + sizes * weights)
        return by_size.sum(axis=1).min() + (slope / _SLOPE_SD) ** 2

    best = shares(min(np.arange(0, 20, 0.5), key=cost)).astype(np.float32)
    return Residuals(day, residual, best[hour]), best


class DayLevels:
    """Fitted to the trips' log residuals."""

    def __init__(self, calendar: Calendar, seen: Residuals) -> None:
        self.days = np.unique(seen.day)[-_MOST_DAYS:]
        self._weekend = calendar.weekend
        self._holidays = _public_holidays(calendar, *_years(self.days[0], self.days[-1] + 366 * YEARS_AHEAD))
        self._variance = seen.residual.var() + 1e-4
        self._parts = self._covariances(self.days)
        mean, noise = self._means(seen)
        self._scales, self._shocks = _USUAL_VARIANCES, np.zeros(len(self.days))
        self._weights = self._solve(mean, noise)
        for _ in range(2):
            # A blizzard would pass for ordinary weather, which would then explain the seasons away as well.
            surprise = mean - self.expected(self.days)
            ordinary = (1.48 * np.median(np.abs(surprise))) ** 2
            self._shocks = (surprise**2 - 2 * np.maximum(ordinary, noise)).clip(0)
            self._scales = self._likeliest_scales(mean, noise)
            self._weights = self._solve(mean, noise)

    def expected(self, days: np.ndarray) -> np.ndarray:
        """The levels that could be foreseen. Far from the days that were seen, only the calendar is left."""
        blocks = np.array_split(days, 1 + len(days) // 500)
        scales = self._scales * (np.arange(len(self._scales)) < _FORESEEABLE)
        return np.concatenate([scales @ (self._covariances(block) @ self._weights) for block in blocks])

    def realised(self, days: np.ndarray, seen: Residuals) -> np.ndarray:
        """The levels of `days` with weather and chance included, as the given trips show them."""
        distinct, index = np.unique(days, return_inverse=True)
        weights = self._solve(*self._means(seen))
        shock = (distinct[:, None] == self.days) @ (self._shocks * weights)
        return (self._scales @ (self._covariances(distinct) @ weights) + shock)[index]

    def _means(self, seen: Residuals) -> tuple[np.ndarray, np.ndarray]:
        """Each day's level by its own trips alone, and the variance of that."""
        day, residual, share = take_rows(seen, seen.day >= self.days[0])
        index = np.searchsorted(self.days, day)
        counts = np.bincount(index, share**2, len(self.days)) + 1e-6
        return np.bincount(index, share * residual, len(self.days)) / counts, self._variance / counts

    def _covariances(self, days: np.ndarray) -> np.ndarray:
        """Part by day by day seen, each with unit variance."""
        apart = np.abs(days[:, None] - self.days).astype(np.intp)
        lag = np.arange(apart.max() + 1)
        in_year = np.abs((lag + _YEAR_DAYS / 2) % _YEAR_DAYS - _YEAR_DAYS / 2)
        (kind, rest), (seen_kind, seen_rest) = self._rest(days), self._rest(self.days)
        holiday = rest[:, None] * seen_rest * (0.8 + 0.2 * (kind[:, None] == seen_kind))
        trend, season, date = np.exp(-((lag / 2000) ** 2)), np.exp(-in_year / 25), np.exp(-in_year / 1.5)
        return np.stack(
            [trend[apart], season[apart], date[apart], holiday, np.exp(-lag / 3)[apart], apart == 0]
        )

    def _rest(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which holiday a day is or adjoins, and how much of a working day that takes away."""
        on, before, after = (
            np.array([self._holidays.get(d + step, 0) for d in days.tolist()]) for step in (0, 1, -1)
        )
        is_off, was_off, will_be_off = (np.isin((days + 3 + step) % 7, self._weekend) for step in (0, -1, 1))
        bridge = ~is_off & (((before > 0) & was_off) | ((after > 0) & will_be_off))
        rest = np.select([on > 0, bridge, before + after > 0], [1.0, 0.6, 0.15]) * np.where(is_off, 0.5, 1)
        return np.where(on > 0, on, -before - after), rest

    def _factor(self, scales: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, Any]:
        return cho_factor(
            np.tensordot(scales, self._parts, 1) + np.diag(noise + self._shocks), check_finite=False
        )

    def _solve(self, mean: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return cho_solve(self._factor(self._scales, noise), mean)

    def _likeliest_scales(self, mean: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Each part's variance, by the marginal likelihood and a log-normal prior around the usual."""

        def cost(log_ratio: Sequence[float]) -> tuple[float, np.ndarray]:
            scales, prior = _USUAL_VARIANCES * np.exp(log_ratio), np.array(log_ratio) / 2**2
            factor = self._factor(scales, noise)
            inverse = cho_solve(factor, np.eye(len(mean)), check_finite=False)
            weights = inverse @ mean
            slope = scales * np.tensordot(self._parts, inverse - np.outer(weights, weights), 2) / 2
            return (mean @ weights + prior @ log_ratio) / 2 + np.log(np.diag(factor[0])).sum(), slope + prior

        best = minimize(cost, np.zeros(len(_USUAL_SD)), jac=True, bounds=[(-8, 6)] * len(_USUAL_SD), tol=1e-4)
        return _USUAL_VARIANCES * np.exp(best.x)


def _years(*days: int) -> list[int]:
    return [1970 + int(day // _YEAR_DAYS) for day in days]


@functools.cache
def _public_holidays(calendar: Calendar, first_year: int, last_year: int) -> dict[int, int]:
    """For each holiday's day, a number from 1 that names the holiday."""
    numbers: dict[str, int] = {}
    return {
        int(np.datetime64(date, "D").astype(int)): numbers.setdefault(name, len(numbers) + 1)
        for date, name in sorted(calendar.holidays(range(first_year, last_year + 1)).items())
    }
