"""Weekly cost profiles: each edge's travel time at every hour of the week, linear in between.

Exact search needs FIFO: leaving later never arrives earlier. A profile has it if no cost falls by more
than an hour from one knot to the next.
"""

from typing import NamedTuple

import numpy as np

from ...data.clock import HOUR_S
from ...data.compiled import Index, inlined, prefetch

KNOTS = 168
_TOP_LEVEL = np.iinfo(np.uint16).max


class Profiles(NamedTuple):
    """Entered at hour `k` of the week, edge `e` takes `low_s[e] + step_s[e] * levels[k, e]` seconds."""

    low_s: np.ndarray  # float32
    step_s: np.ndarray  # float32
    levels: np.ndarray  # uint16, hour by edge, so that a search reads only a few rows
    turn_s: np.ndarray  # float64: the delay of each turn class


@inlined
def _knot_s(profiles: Profiles, edge: Index, hour: int) -> float:
    level = np.float64(profiles.levels[hour % KNOTS, edge])
    return float(profiles.low_s[edge] + profiles.step_s[edge] * level)


@inlined
def split_time(week_s: float) -> tuple[int, Index, float]:
    """Whole weeks, the hour of the week, and the share of that hour, for a moment that is not negative."""
    hours = week_s * (1.0 / HOUR_S)
    whole = int(hours)
    if 0 <= whole < KNOTS:  # nearly always, and much quicker than dividing
        return 0, np.uint8(whole), hours - np.floor(hours)
    return whole // KNOTS, np.uint8(whole % KNOTS), hours - np.floor(hours)


@inlined
def usual_s(profiles: Profiles, edge: Index, week_s: float) -> float:
    """Time to drive an edge, entering at a moment of the week that is not negative."""
    _, hour, share = split_time(week_s)
    level = np.float64(profiles.levels[hour, edge])
    level += share * (profiles.levels[np.uint8(0 if hour == KNOTS - 1 else hour + 1), edge] - level)
    return profiles.low_s[edge] + profiles.step_s[edge] * level


@inlined
def prefetch_usual(profiles: Profiles, edge: Index, week_s: float) -> None:
    """Start to load what `usual_s` reads."""
    hour, width = split_time(week_s)[1], len(profiles.low_s)
    prefetch((profiles.low_s, profiles.step_s), edge)
    prefetch((profiles.levels,), hour * width + edge)
    prefetch((profiles.levels,), (hour + 1) * width + edge)


@inlined
def usual_back_s(profiles: Profiles, edge: Index, share: float, week_s: float) -> float:
    """The shortest time in which to drive a share of an edge, so as to be through by `week_s`."""
    hour = int(np.floor((week_s - share * profiles.low_s[edge]) / HOUR_S))
    while hour * HOUR_S + share * _knot_s(profiles, edge, hour) > week_s:
        hour -= 1
    early = hour * HOUR_S + share * _knot_s(profiles, edge, hour)
    late = (hour + 1) * HOUR_S + share * _knot_s(profiles, edge, hour + 1)
    return max(week_s - (hour + (week_s - early) / (late - early)) * HOUR_S, 0.0)


def nearest_knot(week_s: np.ndarray) -> np.ndarray:
    return np.rint(week_s / HOUR_S).astype(np.int64) % KNOTS


def at_knots(profiles: Profiles, edges: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The travel time of each of some edges, at its own knot."""
    return profiles.low_s[edges] + profiles.step_s[edges] * profiles.levels[knots, edges]


def usual_at(profiles: Profiles, week_s: float) -> np.ndarray:
    """Every edge's travel time at one moment."""
    hour, share = divmod(week_s / HOUR_S, 1)
    level = (1 - share) * profiles.levels[int(hour) % KNOTS] + share * profiles.levels[int(hour + 1) % KNOTS]
    return profiles.low_s + profiles.step_s * level


def constant_profiles(seconds: np.ndarray, turn_s: np.ndarray) -> Profiles:
    """Costs that are the same all week. Their levels are untouched zeros, which take no memory."""
    flat = np.zeros(len(seconds), np.float32)
    return Profiles(seconds.astype(np.float32), flat, np.zeros((KNOTS, len(seconds)), np.uint16), turn_s)


def compress(seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Turn an hour-by-edge table into FIFO profiles: `low_s`, `step_s`, `levels`, and each edge's repair."""
    low, high = seconds.min(axis=0), seconds.max(axis=0)
    repair_s = np.zeros(len(low))
    steep = np.flatnonzero(high - low > HOUR_S - 1)
    repaired = _limit_falls(seconds[:, steep], HOUR_S)
    repair_s[steep], high[steep] = (seconds[:, steep] - repaired).max(axis=0), repaired.max(axis=0)
    seconds[:, steep] = repaired

    step = ((high - low) / _TOP_LEVEL).astype(np.float32)
    seconds -= low
    seconds /= np.where(step > 0, step, 1)
    levels = np.rint(seconds, out=seconds).clip(0, _TOP_LEVEL, out=seconds).astype(np.uint16)
    # Rounding may have made a fall of exactly an hour a little steeper.
    levels[:, steep] = _limit_falls(levels[:, steep], np.floor(HOUR_S / step[steep].astype(np.float64)))
    return low.astype(np.float32), step, levels, repair_s


def _limit_falls(profiles: np.ndarray, most: float | np.ndarray) -> np.ndarray:
    """Lower each knot to what waiting for the next would cost. Twice round the week settles them all."""
    limited = profiles.astype(np.float64)
    if limited.size:
        for hour in reversed(range(2 * KNOTS)):
            limited[hour % KNOTS] = np.minimum(limited[hour % KNOTS], limited[(hour + 1) % KNOTS] + most)
    return limited
