"""A quick forecast of how an order of stops would go, for searches that try millions.

Legs are looked up in matrices for several times of the day. The time so far is kept as a mean, a deviation
and a median. The gap between mean and median comes from rare long delays, and a wider distribution hides
more of it: each part's gap counts by its share of the whole's deviation. Arrivals are then within about 1% of
those that `Progress` works out.
"""

import math
from typing import NamedTuple

import numpy as np

from ...data.compiled import Record, inlined, lean_kernel

LEG = np.dtype([(name, "f4") for name in ("mean_s", "sd_s", "gap_s")])
VISIT = np.dtype(
    [
        ("mean_s", "f8"),  # of the time on leaving
        ("sd_s", "f8"),
        ("shared_s", "f8"),  # the part of that deviation that comes from the day, and is in later legs too
        ("arrive_s", "f8"),  # medians
        ("leave_s", "f8"),
        ("drive_s", "f8"),  # totals so far
        ("late_stops", "f8"),
        ("late_s", "f8"),
    ]
)
NO_ROUTE_S = 1e12

_LATE_STOP_S, _LATE_WEIGHT, _DRIVING_WEIGHT = 1e8, 10.0, 0.001


class Day(NamedTuple):
    """Times count from the departure. An order begins with stop 0, and ends with the last: the finish."""

    legs: np.ndarray  # LEG, by the stop left, the stop reached and the time
    first_step_s: float  # between the first two times
    step_s: float  # between the others
    service_s: np.ndarray
    earliest_s: np.ndarray
    latest_s: np.ndarray
    movable: int  # stops 1 to this may change places
    loading: float  # the root of the correlation between two legs
    benefit: float = 0.0  # of the doubt: arrivals count as earlier by so many deviations


@inlined
def score(late_stops: float, late_s: float, end_s: float, drive_s: float) -> float:
    """Lower is better: few late stops first, then little lateness and an early end, then little driving."""
    return _LATE_STOP_S * late_stops + _LATE_WEIGHT * late_s + end_s + _DRIVING_WEIGHT * drive_s


@inlined
def score_of(last: Record) -> float:
    return score(last["late_stops"], last["late_s"], last["leave_s"], last["drive_s"])


@inlined
def set_out(first: Record, day: Day) -> None:
    first["mean_s"] = first["leave_s"] = max(day.earliest_s[0], 0.0)


@inlined
def leg_at(day: Day, here: int, there: int, time_s: float) -> tuple[float, float, float]:
    """The fields of a LEG, linear between the times around this one."""
    place = (
        time_s / day.first_step_s
        if time_s < day.first_step_s
        else 1 + (time_s - day.first_step_s) / day.step_s
    )
    place = min(place, day.legs.shape[2] - 1.001)
    share, before, after = (
        place - int(place),
        day.legs[here, there, int(place)],
        day.legs[here, there, int(place) + 1],
    )
    return (
        before["mean_s"] + share * (after["mean_s"] - before["mean_s"]),
        before["sd_s"] + share * (after["sd_s"] - before["sd_s"]),
        before["gap_s"] + share * (after["gap_s"] - before["gap_s"]),
    )


@inlined
def visit(out: Record, last: Record, day: Day, here: int, there: int) -> None:
    """Fill in the VISIT that follows `last`."""
    leg_s, leg_sd_s, leg_gap_s = leg_at(day, here, there, last["leave_s"])
    mean_s, shared_s = last["mean_s"] + leg_s, last["shared_s"] + day.loading * leg_sd_s
    sd_s = math.sqrt(last["sd_s"] ** 2 + leg_sd_s * (leg_sd_s + 2 * day.loading * last["shared_s"]) + 1e-9)
    gap_s = ((last["mean_s"] - last["leave_s"]) * last["sd_s"] + leg_gap_s * leg_sd_s) / sd_s
    arrive_s, opens_s = mean_s - gap_s, day.earliest_s[there]
    late_s = max(arrive_s - day.benefit * sd_s - day.latest_s[there], 0.0)
    if opens_s > mean_s - 2.5 * sd_s:
        mean_s, sd_s, late_share = _after_waiting(mean_s, sd_s, gap_s, opens_s)
        shared_s = min(shared_s * late_share, sd_s)
    out["mean_s"], out["sd_s"], out["shared_s"] = mean_s + day.service_s[there], sd_s, shared_s
    out["arrive_s"], out["leave_s"] = arrive_s, max(arrive_s, opens_s) + day.service_s[there]
    out["drive_s"] = last["drive_s"] + leg_s
    out["late_stops"], out["late_s"] = last["late_stops"] + (late_s > 0), last["late_s"] + late_s


@inlined
def _after_waiting(mean_s: float, sd_s: float, gap_s: float, opens_s: float) -> tuple[float, float, float]:
    """The mean and deviation of the later of an arrival and an opening; and what share of a delay is left.

    The arrival is taken as a shifted lognormal, mean + size * (exp(shape * z - shape^2 / 2) - 1).
    """
    shape = min(max(2 * gap_s / sd_s, 0.02), 1.0)
    growth = math.exp(shape**2)
    size_s = sd_s / math.sqrt(growth - 1)
    bar_s = opens_s - mean_s + size_s
    if bar_s <= 0:
        return mean_s, sd_s, 1.0
    z = math.log(size_s / bar_s) / shape - shape / 2
    chance, first, second = _normal_below(z), _normal_below(z + shape), _normal_below(z + 2 * shape)
    past_s = size_s * first - bar_s * chance
    square = size_s**2 * growth * second - 2 * size_s * bar_s * first + bar_s**2 * chance
    return opens_s + past_s, math.sqrt(max(square - past_s**2, 0.0)), first


@inlined
def _normal_below(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))


def forecast(day: Day, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The score of each order, and the VISITs of the last."""
    scores, visits = np.empty(len(orders)), np.zeros(orders.shape[1], VISIT)
    _forecast(scores, visits, day, orders)
    return scores, visits


@lean_kernel
def _forecast(scores: np.ndarray, visits: np.ndarray, day: Day, orders: np.ndarray) -> None:
    set_out(visits[0], day)
    for i, order in enumerate(orders):
        same = 1
        while i and same < len(order) and order[same] == orders[i - 1, same]:
            same += 1
        for k in range(same, len(order)):
            visit(visits[k], visits[k - 1], day, order[k - 1], order[k])
        scores[i] = score_of(visits[-1])
