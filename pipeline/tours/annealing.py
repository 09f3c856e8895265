"""Searching for a good order of many stops, by simulated annealing.

A move lets two neighbouring runs of stops change places, and may reverse one. Lateness costs little at first
and more as the search cools, so that the search can cross orders that miss windows.
"""

import math
from typing import NamedTuple

import numpy as np

from ...data.compiled import Record, inlined, kernel
from .forecast import VISIT, Day, leg_at, score_of, set_out, visit

LAST_PRESSURE = 8.0

_DRIVING_WEIGHT = 0.3  # where waits hide what a move does to the end, driving still shows it
_EXCESS_FINE_S = 600.0  # a move that has run up so much more in fines before its end is dropped
_LAST_HEAT = 0.01


class Cooling(NamedTuple):
    heat: float  # at first, in typical legs
    late_weight: float  # of a second of lateness
    late_stop: float  # what a late stop costs besides, in typical legs
    pressure: float  # by which both are multiplied at first
    effort: float = 0.0  # about how many visits to forecast


class _Move(NamedTuple):
    """The runs of places [first, middle) and [middle, last) change places."""

    first: int
    middle: int
    last: int
    reverses_first: bool
    reverses_second: bool


@kernel
def anneal(day: Day, order: np.ndarray, cooling: Cooling, random: np.random.Generator) -> np.ndarray:
    """The best order met, starting from this one."""
    count, order, best, trial = len(order), order.copy(), order.copy(), order.copy()
    visits, tried = np.zeros(count, VISIT), np.zeros(count, VISIT)
    set_out(visits[0], day)
    for k in range(1, count):
        visit(visits[k], visits[k - 1], day, order[k - 1], order[k])
    best_score, work = score_of(visits[-1]), 0
    while work < cooling.effort:
        done, leg_s = work / cooling.effort, min(visits[-1]["drive_s"] / count, 3600.0) + 1
        heat_s = leg_s * cooling.heat * (_LAST_HEAT / cooling.heat) ** done
        pressure = cooling.pressure * (LAST_PRESSURE / cooling.pressure) ** done
        fines = pressure * cooling.late_weight, pressure * cooling.late_stop * leg_s
        for _ in range(100):
            move, allowed_s = _draw_move(random, day.movable), -heat_s * math.log(1 - random.random())
            work += 2
            if _detour_s(day, order, visits, move) > allowed_s + _fine_s(visits[-1], fines) + leg_s / 2:
                continue
            reached = _try(trial, tried, day, order, visits, move, fines, allowed_s)
            work += reached - move.first
            if reached < count:
                continue
            for k in range(move.first, count):
                order[k], visits[k] = trial[k], tried[k]
            if score_of(visits[-1]) < best_score:
                best_score, best = score_of(visits[-1]), order.copy()
    return best


@inlined
def _draw_move(random: np.random.Generator, stops: int) -> _Move:
    """Short runs are the likelier."""
    kind = random.random()
    one = 1 + int(random.random() ** 4 * (stops - 1))
    other = 1 + int(random.random() ** 2 * (stops - one))
    first = 1 + int(random.random() * (stops - one - other + 1))
    middle = first + (one if int(kind * 1000) % 2 else other)
    return _Move(first, middle, first + one + other, kind < 0.3, 0.15 < kind < 0.45)


@inlined
def _source(move: _Move, place: int) -> int:
    """From which place a move brings the stop for this one."""
    first, middle, last = move.first, move.middle, move.last
    if not first <= place < last:
        return place
    if place - first < last - middle:
        return last - 1 - (place - first) if move.reverses_second else middle + (place - first)
    return first + (last - 1 - place) if move.reverses_first else middle - 1 - (last - 1 - place)


@inlined
def _detour_s(day: Day, order: np.ndarray, visits: np.ndarray, move: _Move) -> float:
    """By how much a move's three new legs are longer than those that they replace."""
    detour_s = 0.0
    for old, new in (
        (move.first, move.first),
        (move.middle, move.first + move.last - move.middle),
        (move.last, move.last),
    ):
        here, there = order[_source(move, new - 1)], order[_source(move, new)]
        detour_s += leg_at(day, here, there, visits[new - 1]["leave_s"])[0]
        detour_s -= visits[old]["drive_s"] - visits[old - 1]["drive_s"]
    return detour_s


@inlined
def _try(
    trial: np.ndarray,
    tried: np.ndarray,
    day: Day,
    order: np.ndarray,
    visits: np.ndarray,
    move: _Move,
    fines: tuple[float, float],
    allowed_s: float,
) -> int:
    """Forecast the order after a move. Returns the place at which it proved too costly, or its length."""
    trial[move.first - 1], tried[move.first - 1] = order[move.first - 1], visits[move.first - 1]
    limit_s = _cost_s(visits[-1], fines) + visits[-1]["leave_s"] + allowed_s
    for k in range(move.first, len(order)):
        trial[k] = order[_source(move, k)]
        visit(tried[k], tried[k - 1], day, trial[k - 1], trial[k])
        if k < move.last:
            is_hopeless = _fine_s(tried[k], fines) > _fine_s(visits[-1], fines) + allowed_s + _EXCESS_FINE_S
        else:  # the same stops are left, and leaving for them later cannot help
            is_later = tried[k]["mean_s"] >= visits[k]["mean_s"]
            is_hopeless = is_later and _cost_s(tried[k], fines) > _cost_s(visits[k], fines) + allowed_s
        if is_hopeless:
            return k
    return len(order) - (_cost_s(tried[-1], fines) + tried[-1]["leave_s"] > limit_s)


@inlined
def _cost_s(last: Record, fines: tuple[float, float]) -> float:
    return _DRIVING_WEIGHT * last["drive_s"] + _fine_s(last, fines)


@inlined
def _fine_s(last: Record, fines: tuple[float, float]) -> float:
    return fines[0] * last["late_s"] + fines[1] * last["late_stops"]
