"""Choosing the order of stops. Forecasts propose orders, and real routes decide between them."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ...data.clock import HOUR_S, instant_of
from ...data.errors import LimitError, NoRoute
from ...models.eta.sums import possible_errors
from ..engine.progress import Progress
from ..queries.matrix import matrix
from .annealing import LAST_PRESSURE, Cooling, anneal
from .forecast import LEG, NO_ROUTE_S, Day, forecast, score
from .timing import Job

MAX_ORDERED_STOPS = 250

_STEPS_S = (300, 600, 900, 1800, 3600, 7200, 14_400, 28_800, 86_400)  # between matrices
_MOST_CELLS, _TIMES = 60_000, (12, 48)  # of all the matrices together; and the range of their number
_TAIL = 0.995  # rarer delays would swell a mean and a deviation, but hardly move a median
_SPREADS = np.linspace(0, 2, 81)

_FEW_STOPS = 9  # up to here, every order is forecast
_MOST_LEGS = 4000  # that are planned to decide between those orders
_BENEFIT, _SLACK = 0.15, 0.01  # by how much forecasts may err: in deviations at a stop, and of the whole

_SEARCHES, _REPAIRS, _MARGIN_S = 4, 3, 10.0
_EFFORT, _MOST_EFFORT = 2500, 3e7  # of a search: for each pair of stops, and in all
_LEAST_LATENESS = Cooling(heat=0.5, late_weight=1.0, late_stop=0.3, pressure=0.1)
_FEWEST_LATE = Cooling(heat=3.0, late_weight=0.001, late_stop=0.3, pressure=LAST_PRESSURE)


def best_order(job: Job, movable: int) -> np.ndarray:
    """From stop 0 to the finish. Only stops 1 to `movable` may leave their places."""
    if movable > MAX_ORDERED_STOPS:
        raise LimitError(
            f"{movable:,} stops are past the limit of {MAX_ORDERED_STOPS} for choosing an order. Split them "
            "by vehicle, or keep the table's order with `order='given'`."
        )
    if movable < 2:
        return np.arange(job.finish + 1)
    service_s, earliest_s, latest_s = np.array(list(map(job.terms_s, range(job.finish + 1)))).T.copy()
    legs, loading = np.stack([_legs_at(job, 0.0)] * 2, -1), math.sqrt(job.engine.calibrations.day_correlation)
    static = Day(legs, 1.0, 1.0, service_s, earliest_s, latest_s, movable, loading)
    rough = _nearest_first(static)
    if movable <= _FEW_STOPS:
        return _best_of_all(job, _through_the_day(job, static, rough))
    rough = anneal(
        static, rough, _LEAST_LATENESS._replace(effort=_effort(job) / 10), np.random.default_rng(0)
    )
    return _best_found(job, _through_the_day(job, static, rough), rough)


def _through_the_day(job: Job, day: Day, order: np.ndarray) -> Day:
    """Add matrices until they reach a little further into the day than an order does."""

    def reach_s() -> float:
        leave_s = forecast(day, order[None])[1]["leave_s"]
        return 1.05 * leave_s[leave_s < NO_ROUTE_S / 2].max()

    legs, most = [day.legs[..., 0]], np.clip(_MOST_CELLS / job.finish**2, *_TIMES)
    step_s = next((step_s for step_s in _STEPS_S if reach_s() / step_s <= most), _STEPS_S[-1])
    first_step_s = step_s - instant_of(job.depart).week_s % min(step_s, HOUR_S)  # costs bend at whole hours
    for after_s in first_step_s + step_s * np.arange(1.5 * most):
        legs.append(_legs_at(job, after_s))
        day = day._replace(legs=np.stack(legs, -1), first_step_s=float(first_step_s), step_s=float(step_s))
        if after_s >= reach_s():
            break
    return day


def _legs_at(job: Job, after_s: float) -> np.ndarray:
    """A LEG from each stop to each other, and to the finish."""
    engine, points = job.engine, job.stops.points
    depart = engine.clock.at(job.depart.timestamp() + after_s)
    cells = matrix(engine, points, None, depart, None, job.adjustment, off_map="error", jobs=1)
    errors = possible_errors(engine.calibrations.planned.quantiles)[5::10]
    factors = np.exp(_SPREADS[:, None] * errors.clip(max=np.quantile(errors, _TAIL)))
    mean, sd = (np.interp(cells.spread, _SPREADS, each) for each in (factors.mean(1), factors.std(1)))
    legs = np.zeros((job.finish, job.finish + 1), LEG)
    legs["mean_s"][:, :-1] = np.nan_to_num(cells.eta_s * mean, nan=NO_ROUTE_S)
    legs["sd_s"][:, :-1] = np.nan_to_num(cells.eta_s * sd)
    legs["gap_s"][:, :-1] = np.nan_to_num(cells.eta_s * (mean - 1))
    if job.back:
        legs[:, -1] = legs[:, 0]
    return legs


def _nearest_first(day: Day) -> np.ndarray:
    order, left = [0], list(range(1, day.movable + 1))
    while left:
        order.append(left.pop(day.legs["mean_s"][order[-1], left, 0].argmin()))
    return np.array([*order, *range(day.movable + 1, len(day.legs) + 1)], np.uint8)


def _best_of_all(job: Job, day: Day) -> np.ndarray:
    """Drive orders from the most promising on, until no other could be better even if its forecast erred."""
    orders = np.tile(np.arange(job.finish + 1, dtype=np.uint8), (math.factorial(day.movable), 1))
    moved = itertools.chain.from_iterable(itertools.permutations(range(1, day.movable + 1)))
    orders[:, 1 : day.movable + 1] = np.fromiter(moved, np.uint8).reshape(len(orders), -1)
    trials = _Trials(job, orders[forecast(day, orders)[0].argmin()])
    promises = forecast(day._replace(benefit=_BENEFIT), orders)[0]
    for i in np.argsort(promises, kind="stable")[: 10 * _MOST_LEGS]:
        if promises[i] > trials.best.score + _SLACK * trials.best.left.median_s or trials.legs > _MOST_LEGS:
            break
        trials.drive(orders[i])
    return trials.order


def _best_found(job: Job, day: Day, rough: np.ndarray) -> np.ndarray:
    """Several searches, of which every other starts from the best order so far."""
    trials, random = _Trials(job, rough), np.random.default_rng(1)
    trials.drive(np.arange(job.finish + 1))  # the answer is never worse than the table's own order
    for search in range(_SEARCHES):
        gives_up = search >= _SEARCHES / 2 and trials.best.late_stops > 0
        cooling = (_FEWEST_LATE if gives_up else _LEAST_LATENESS)._replace(effort=_effort(job))
        order = anneal(day, trials.order if search % 2 else rough, cooling, random)
        gentle = cooling._replace(effort=cooling.effort / 10, heat=cooling.heat / 8, pressure=LAST_PRESSURE)
        narrowed = day
        for _ in range(_REPAIRS):
            if not (narrowed := _narrowed(narrowed, day, order, trials.arrivals_s(order))):
                break
            order = anneal(narrowed, order, gentle, random)
        trials.drive(order)
    return trials.order


def _narrowed(searched: Day, day: Day, order: np.ndarray, arrive_s: np.ndarray) -> Day | None:
    """If an order met a window only in the forecast: the day with its windows narrowed by the error."""
    expected_s, latest_s = forecast(searched, order[None])[1]["arrive_s"], searched.latest_s.copy()
    if not ((arrive_s > day.latest_s[order]) & (expected_s <= latest_s[order])).any():
        return None
    error_s = np.maximum(arrive_s - expected_s, 0) + _MARGIN_S
    latest_s[order] = np.minimum(latest_s[order], day.latest_s[order] - error_s)
    return day._replace(latest_s=latest_s)


def _effort(job: Job) -> float:
    return float(min(_EFFORT * job.finish**2, _MOST_EFFORT))


class _Driven(NamedTuple):
    """The first stops of an order."""

    left: Progress
    arrive_s: float = 0.0
    late_stops: int = 0
    late_s: float = 0.0

    @property
    def score(self) -> float:
        driving_s = sum(leg.eta_s for leg in self.left.legs)
        return score(self.late_stops, self.late_s, self.left.median_s, driving_s)


class _Trials:
    """Times orders as the finished tour will be timed, and keeps the best. They share their beginnings."""

    def __init__(self, job: Job, order: np.ndarray) -> None:
        self._job, self.legs = job, 0
        self._driven = functools.lru_cache(maxsize=600)(self._drive_last_leg)
        self.order, self.best = order, self._along(order)[-1]

    def drive(self, order: np.ndarray) -> None:
        stops = tuple(order.tolist())
        if all(self._driven(stops[: k + 1]).score < self.best.score for k in range(len(stops))):
            self.order, self.best = order, self._driven(stops)

    def arrivals_s(self, order: np.ndarray) -> np.ndarray:
        self.drive(order)
        return np.array([each.arrive_s for each in self._along(order)])

    def _along(self, order: np.ndarray) -> list[_Driven]:
        return [self._driven(tuple(order[: k + 1].tolist())) for k in range(len(order))]

    def _drive_last_leg(self, stops: tuple[int, ...]) -> _Driven:
        if len(stops) == 1:
            return _Driven(self._job.set_out().left)
        before, self.legs = self._driven(stops[:-1]), self.legs + 1
        try:
            arrived, left, late_s = self._job.go_on(before.left, *stops[-2:])
        except NoRoute:
            return before._replace(late_s=NO_ROUTE_S)
        return _Driven(left, arrived.median_s, before.late_stops + (late_s > 0), before.late_s + late_s)
