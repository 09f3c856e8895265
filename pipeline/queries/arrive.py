"""When to leave in order to arrive in time."""

import functools
import itertools
import math
from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from ...models.eta.predict import check_probability
from ..engine.route import Route

_LOOK_AHEAD_MIN = 15
_SECANT_TRIALS = 6  # after so many, every other trial halves what is left


class _Outcome(NamedTuple):
    """Of leaving at some second."""

    takes_s: float  # NaN if there is no route
    closed_s: float
    offset_m: float  # of all its ends, which closures may move


_Search = Generator[int, _Outcome, int]  # yields departures to try, and returns the one found
_Spare = Callable[[int], Generator[int, _Outcome, float]]  # tries a departure, and returns the time to spare


def latest_departure(
    route_at: Callable[[float], Route],
    deadline_s: float,
    confidence: float | None,
    *,
    is_smooth: bool = False,
) -> Route:
    """The route for the last whole second that is on time. `is_smooth` says that ETAs are not of format 1."""
    if confidence is not None:
        check_probability(confidence)
    route_at, search = functools.cache(route_at), _search(deadline_s, is_smooth)
    try:
        depart_s = next(search)
        while True:
            route = route_at(depart_s)
            takes_s = route.within_s(confidence) if confidence else route.eta_s
            offset_m = sum(leg.origin.offset_m + leg.target.offset_m for leg in route.legs)
            depart_s = search.send(_Outcome(takes_s, route.closed_s, offset_m))
    except StopIteration as found:
        return route_at(found.value)


def latest_departures(
    outcomes_at: Callable[[list[int], np.ndarray], np.ndarray], deadline_s: np.ndarray, *, is_smooth: bool
) -> np.ndarray:
    """The same second for each of many trips; or the deadline, where there is no route.

    `outcomes_at` takes the numbers of some trips and their departures, and gives the fields of an _Outcome.
    """
    searches = [_search(each, is_smooth) for each in deadline_s.tolist()]
    depart_s, rows = np.array([next(search) for search in searches], np.float64), list(range(len(searches)))
    while rows:
        outcomes = outcomes_at(rows, depart_s[rows])
        tried, rows = zip(rows, outcomes.tolist(), strict=True), []
        for row, outcome in tried:
            try:
                depart_s[row] = searches[row].send(_Outcome(*outcome))
                rows.append(row)
            except StopIteration as found:
                depart_s[row] = found.value
    return depart_s


def _search(deadline_s: float, is_smooth: bool) -> _Search:
    """Leaving later arrives later, so the departure is a root of the time to spare.

    Only the trees of format 1, or a closure that moves an end, can put a later departure on time again.
    """
    tried: dict[int, _Outcome] = {}

    def spare_s(depart_s: int) -> Generator[int, _Outcome, float]:
        if depart_s not in tried:
            tried[depart_s] = yield depart_s
        return deadline_s - depart_s - tried[depart_s].takes_s

    depart_s, back_s = math.floor(deadline_s), 0
    if is_smooth:
        depart_s = yield from _root(spare_s, depart_s)
        is_smooth = len({outcome[1:] for outcome in tried.values()}) == 1
    while (spare := (yield from spare_s(depart_s))) < 0:
        # A route that waits for a closure gains nothing by leaving a little sooner.
        back_s = max(math.ceil(-spare), 2 * back_s if tried[depart_s].closed_s else 0)
        depart_s -= back_s
    if is_smooth or math.isnan(spare):
        return depart_s
    return (yield from _look_ahead(spare_s, depart_s, deadline_s))


def _root(spare_s: _Spare, last_s: int) -> _Search:
    """A second that is on time when the next is not, by the secant method within a bracket."""
    on_time_s, late_s, depart_s, before = -math.inf, last_s + 1, last_s, None
    for trial in itertools.count():
        spare = yield from spare_s(depart_s)
        if math.isnan(spare):
            break
        on_time_s, late_s = (depart_s, late_s) if spare >= 0 else (on_time_s, depart_s)
        if late_s - on_time_s == 1:
            return int(on_time_s)
        fall = (
            (before[1] - spare) / (depart_s - before[0]) if before else 1.0
        )  # of the spare time, each second
        before, guess_s = (depart_s, spare), depart_s + spare / max(fall, 0.25)
        if trial >= _SECANT_TRIALS and trial % 2:
            guess_s = (on_time_s + late_s) / 2 if on_time_s > -math.inf else 2 * late_s - last_s - 1
        depart_s = math.floor(min(max(guess_s, on_time_s + 1), late_s - 1))
    return depart_s


def _look_ahead(spare_s: _Spare, depart_s: int, deadline_s: float) -> _Search:
    """Move on until no whole minute of the next 15 is on time, counted from there or by the clock."""
    ahead_s = range(60, 60 * _LOOK_AHEAD_MIN + 1, 60)
    while True:
        offsets_s = {1, 2, 4, 8, 16, 32, int((yield from spare_s(depart_s))), *ahead_s}
        for offset_s in sorted(offsets_s | {each - depart_s % 60 for each in ahead_s}, reverse=True):
            if 0 < offset_s <= deadline_s - depart_s and (yield from spare_s(depart_s + offset_s)) >= 0:
                depart_s += offset_s
                break
        else:
            return depart_s
