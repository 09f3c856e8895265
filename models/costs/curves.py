"""The weekly curves that all roads share, before any data has bent them."""

import numpy as np

from ...data.clock import HOUR_S
from ...routing.costs.profiles import KNOTS

CURVES = 8  # one vector register of float32
CONSTANT, CITY = 0, 1  # curve 0 is flat; every road follows curve 1 unless the data says otherwise

_CONTRAST_SD, _LEVEL_SD = 0.25, 0.5
_UNSEEN_SHARE = 0.03  # of the legs of a well-seen hour

_HOURS = np.arange(KNOTS)
_TIME_OF_DAY = _HOURS % 24
_WEEKEND = (_HOURS >= 5 * 24 - 3) & (_HOURS < 7 * 24 - 3)  # from Friday night to Sunday evening


def usual_week() -> np.ndarray:
    """How cities run, by hour: 0 in the small hours, and 1 through a working day."""
    weekday = np.interp(
        _TIME_OF_DAY,
        [0, 2, 5, 6, 8, 16, 17.5, 19, 21, 24],
        [0.25, 0.05, 0, 0.15, 1, 1, 1.15, 0.85, 0.5, 0.25],
    )
    weekend = np.interp(_TIME_OF_DAY, [0, 5, 7, 12, 19, 24], [0.45, 0, 0.05, 0.75, 0.75, 0.45])
    return np.where(_HOURS >= 5 * 24, weekend, weekday)


def usual_contrast(pace: float) -> float:
    """The log of the day's cost over the night's, where trips take `pace` times their first guess."""
    return float(np.clip(0.58 + 0.3 * np.log(pace), 0.3, 0.85))


def starting_curves(contrast: float) -> np.ndarray:
    """Hour by curve. After the first two come the parts of the week in which a road may be unusual."""

    def bump(hour: float, width_h: float) -> np.ndarray:
        return 1.5 * np.exp(-0.5 * (_hours_apart(_TIME_OF_DAY, hour, 24) / width_h) ** 2)

    weekday = [bump(8.3, 1.2), bump(12.5, 2.2), bump(17.7, 1.5)]
    other = [bump(15, 3.5) * _WEEKEND, bump(22, 2.2), bump(14, 5)]
    return np.column_stack(
        [np.ones(KNOTS), contrast * usual_week(), *(b * ~_WEEKEND for b in weekday), *other]
    )


def bending_basis() -> np.ndarray:
    """Hour by shape: with standard normal weights, the shapes sum to a plausible change of a curve.

    Hours are alike when they are close, at the same time of day, or that and on the same kind of day. So a
    week with gaps in its data, even of six days, is filled in from the hours that were seen.
    """

    def near(period_h: int, width_h: float) -> np.ndarray:
        return np.exp(-_hours_apart(_HOURS[:, None], _HOURS, period_h) / width_h)

    same_kind = _WEEKEND[:, None] == _WEEKEND
    covariance = near(24, 4) * (0.5 + 0.4 * same_kind) + 0.1 * near(KNOTS, 5)
    return np.linalg.cholesky(covariance)


def city_covariance() -> np.ndarray:
    """Hour by hour: how a city's log costs may differ from the usual week in level, contrast and shape."""
    shapes = np.column_stack([bending_sd()[CITY] * bending_basis(), _CONTRAST_SD * usual_week()])
    return shapes @ shapes.T + _LEVEL_SD**2


def bending_sd() -> np.ndarray:
    """By curve, how far the data may bend it."""
    sd = np.full(CURVES, 0.3)
    sd[CONSTANT], sd[CITY] = 0.0, 0.2
    return sd


def with_unseen_hours(curves: np.ndarray, legs_by_hour: np.ndarray, contrast: float) -> np.ndarray:
    """Replace the hours that no legs showed, by kriging from the others around the usual week.

    The result has one more curve, on which every edge has a loading of 1.
    """
    few = _UNSEEN_SHARE * np.median(legs_by_hour[legs_by_hour > 0])  # as at the fringes of a working day
    seen = (legs_by_hour > few) | legs_by_hour.all()
    covariance = city_covariance() + 100.0  # any level is as likely as any other
    weights = np.eye(KNOTS)[:, seen]
    weights[~seen] = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, ~seen)]).T
    weights /= weights.sum(axis=1, keepdims=True)
    filled = np.column_stack(
        [weights @ curves[seen], contrast * (usual_week() - weights @ usual_week()[seen])]
    )
    return (filled if seen[5 * 24 + 6 : -1].any() else _with_usual_weekend(filled)).astype(curves.dtype)


def _with_usual_weekend(curves: np.ndarray) -> np.ndarray:
    """For trips that show no weekend: it has no morning rush, and a part of a weekday's later slowness."""
    weekday = curves[: 5 * 24].reshape(5, 24, -1).mean(axis=0)
    share = np.interp(np.arange(24), [4, 8, 13, 18, 23], [1.0, 0.1, 0.55, 0.6, 1.0])[:, None]
    weekend = weekday[4] + share * (weekday - weekday[4])
    return np.vstack([curves[: 5 * 24], weekend, weekend])


def curves_at(curves: np.ndarray, week_s: np.ndarray) -> np.ndarray:
    """Moment by curve, linear between the hours."""
    hour, share = np.divmod(week_s[:, None] / HOUR_S, 1)
    hour = hour[:, 0].astype(np.int64)
    return (1 - share) * curves[hour % KNOTS] + share * curves[(hour + 1) % KNOTS]


def _hours_apart(a: np.ndarray, b: np.ndarray | float, period_h: int) -> np.ndarray:
    return np.abs((a - b + period_h / 2) % period_h - period_h / 2)
