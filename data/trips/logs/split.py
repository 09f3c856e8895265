"""Finding the trips in fixes that are sorted by track and time.

A track is all the fixes of one trip id, or of one vehicle in a raw log. Arrays called `starts` mark each
fix that does not continue from the one before.
"""

import numpy as np

from ...geometry import haversine_m
from ..ledger import ROW_BITS

FIX = np.dtype([("track", "u8"), ("row", "i8"), ("lat", "f8"), ("lon", "f8"), ("time_s", "f8")])

PARKED_S = 180.0  # standing for this long, within PARKED_M, is parking rather than a red light
PARKED_M = 50.0
GAP_S = 600.0  # a silence this long always ends a trip in a raw log
REUSED_ID_S = 3600.0  # after a silence this long, the same trip id means another trip
_IDLE_S = 60.0  # standing for this long before a log falls silent, or after it resumes, is parking too
_IMPOSSIBLE_MPS = 85.0
_LEAP_M = 200.0  # more than the noise of a receiver


def track_starts(fixes: np.ndarray) -> np.ndarray:
    return np.concatenate([[True], fixes["track"][1:] != fixes["track"][:-1]])[: len(fixes)]


def tangled(fixes: np.ndarray) -> np.ndarray:
    """The fixes of tracks that keep leaping back and forth, as when several vehicles share an id."""
    starts = track_starts(fixes)
    step_m, two_steps_m = (_distance_m(fixes, np.maximum(np.arange(len(fixes)) - n, 0)) for n in (1, 2))
    too_fast = step_m > _LEAP_M + _IMPOSSIBLE_MPS * _silences_s(fixes)
    leaps = ~starts & (too_fast | (step_m > _LEAP_M + 2 * two_steps_m))
    track = np.cumsum(starts) - 1
    count = np.bincount(track, leaps)
    return ((count >= 4) & (count > 0.3 * np.bincount(track)))[track]


def split_trips(fixes: np.ndarray) -> np.ndarray:
    """The `starts` of trips that have ids. Files often number their trips afresh."""
    silence_s = _silences_s(fixes)
    other_file = np.diff(fixes["row"] >> ROW_BITS, prepend=0) != 0
    return track_starts(fixes) | (silence_s >= REUSED_ID_S) | (other_file & (silence_s > PARKED_S))


def split_log(fixes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `starts` of trips in raw logs, and which fixes belong to none because the vehicle was parked."""
    starts = track_starts(fixes)
    silence_s = np.where(starts, np.inf, _silences_s(fixes))
    cadence_s = np.minimum(np.roll(silence_s, 1), np.roll(silence_s, -1))
    starts |= (silence_s > GAP_S) | ((silence_s > PARKED_S) & (silence_s > 3 * cadence_s))
    alone = starts & np.append(starts[1:], True)  # between two silences: nothing shows what it did
    starts |= _standing(fixes, starts)
    first, _ = _bounds(starts)
    moved = np.maximum.reduceat(_distance_m(fixes, first), np.flatnonzero(starts)) > 2 * PARKED_M
    return starts, ~moved[np.cumsum(starts) - 1] & ~alone


def _standing(fixes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The fixes that end a step spent parked.

    Every fix is compared with the one PARKED_S later and the one halfway. The windows that stood still are
    joined, so a stray fix does not break a stop in two.
    """
    here = np.arange(len(fixes))
    first, last = _bounds(starts)
    clock_s = np.cumsum(np.where(starts, 0.0, _silences_s(fixes)))  # never falls, so it can be searched
    end = np.minimum(np.searchsorted(clock_s, clock_s + PARKED_S), last)
    away = starts | (_distance_m(fixes, first) > PARKED_M)
    departures = np.append(np.flatnonzero(away), len(fixes))
    end[starts] = departures[np.searchsorted(departures, here[starts], "right")] - 1  # idling at the start
    still = clock_s[end] - clock_s >= _IDLE_S
    for later in (end, (here + end) // 2):
        still &= _distance_m(fixes, later) <= PARKED_M
    stands_until = np.maximum.accumulate(np.where(still, end, -1))
    return np.concatenate([[False], stands_until[:-1] >= here[1:]])


def _bounds(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each fix, the first and the last fix of its run."""
    first, run = np.flatnonzero(starts), np.cumsum(starts) - 1
    return first[run], np.append(first[1:], len(starts))[run] - 1


def _silences_s(fixes: np.ndarray) -> np.ndarray:
    return np.diff(fixes["time_s"], prepend=fixes["time_s"][:1])


def _distance_m(fixes: np.ndarray, others: np.ndarray) -> np.ndarray:
    lat, lon = fixes["lat"], fixes["lon"]
    return haversine_m(lat, lon, lat[others], lon[others])
