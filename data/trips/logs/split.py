"""Finding where vehicles stop, and so where their trips begin and end."""

import numpy as np

from ...geometry import plane_at, to_metres
from ..kinds import Traces
from ..ledger import ROW_BITS
from .fixes import NOT_STATED, bounds, changes, distance_m, fixes_of, steps_m, steps_s, track_starts

PARKED_S = 180.0  # standing for this long, within PARKED_M, is parking rather than a red light
PARKED_M = 50.0
GAP_S = 600.0  # a silence this long always ends a trip in a raw log
REUSED_ID_S = 3600.0  # after a silence this long, the same trip id means another trip
_IDLE_S = 60.0  # standing for this long before a log falls silent, or after it resumes, is parking too
_DRIVING_MPS = 8.0  # a silence that is crossed this fast, as in a tunnel, hides no stop
_WALKING_MPS = 1.5  # one that is crossed this slowly is mostly a stop
# A rare stop is part of what a trip may take, and a common one is a call. A marked trip is cut at stops of
# these lengths if more than this share of the trips have one.
_CALLS = {PARKED_S: 0.2, 480.0: 0.06, 1800.0: 0.0}
_DRIFT_M = 400.0  # a parked receiver strays no farther
_QUEUE_M, _QUEUE_MPS = 40.0, 0.08  # a queue gets at least this far, and this fast
_QUEUE_SPAN_S = 600.0  # standing is judged in parts of about this length, since a jam may end at a car park
_STEADY = 0.7  # the share of a queue's movement that a constant velocity explains


def split_trips(fixes: np.ndarray, named: np.ndarray) -> np.ndarray:
    """The `starts` of trips that a flag marks, or ids where `named`. Files often number trips afresh."""
    silence_s = steps_s(fixes)
    flagged = fixes["occupied"] != NOT_STATED
    too_long = silence_s >= np.where(flagged, GAP_S, REUSED_ID_S)
    other_file = changes(fixes["row"] >> ROW_BITS) & (silence_s > PARKED_S) & named
    return track_starts(fixes) | changes(fixes["occupied"]) | too_long | other_file


def split_log(fixes: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Further `starts` for raw logs, and which fixes belong to no trip because the vehicle was parked."""
    starts = starts | _silences(fixes, starts, _DRIVING_MPS) | (steps_s(fixes) > GAP_S)
    alone = starts & np.append(starts[1:], True)  # between two silences: nothing shows what it did
    starts |= _standing(fixes, starts, PARKED_S)
    return starts, _goes_nowhere(fixes, starts) & ~alone


def between_stops(traces: Traces, least_s: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last fix of each stretch of driving between calls, or stops of `least_s` or more."""
    fixes = fixes_of(traces)
    starts, step_s = track_starts(fixes), steps_s(fixes)
    hidden = _silences(fixes, starts, _WALKING_MPS)
    stopped = _standing(fixes, starts | hidden, least_s or PARKED_S) | hidden
    stop = np.cumsum(~stopped)
    stop_s = np.bincount(stop, stopped * step_s)[stop] * stopped
    longest_s = np.maximum.reduceat(stop_s, traces.first[:-1])
    calls_s = (call_s for call_s, share in _CALLS.items() if (longest_s >= call_s).mean() > share)
    cuts = stop_s >= (least_s or min(calls_s, default=np.inf))
    starts |= cuts
    is_part = np.logical_or.reduceat(cuts, traces.first[:-1])[fixes["track"]]
    first = np.flatnonzero(starts & ~(is_part & _goes_nowhere(fixes, starts)))
    return first, bounds(starts)[1][first]


def _silences(fixes: np.ndarray, starts: np.ndarray, under_mps: float) -> np.ndarray:
    """The steps that are unusually long, and slow enough to hide a stop."""
    step_s = np.where(starts, np.inf, steps_s(fixes))
    cadence_s = np.minimum(np.roll(step_s, 1), np.roll(step_s, -1))
    return ~starts & (step_s > np.maximum(PARKED_S, 3 * cadence_s)) & (steps_m(fixes) < under_mps * step_s)


def _standing(fixes: np.ndarray, starts: np.ndarray, window_s: float) -> np.ndarray:
    """The steps spent parked.

    Every fix is compared with the one `window_s` later and the one halfway. The windows that stood still are
    joined, so a stray fix does not break a stop in two.
    """
    here = np.arange(len(fixes))
    first, last = bounds(starts)
    clock_s = np.cumsum(np.where(starts, 0.0, steps_s(fixes)))  # never falls, so it can be searched
    end = np.minimum(np.searchsorted(clock_s, clock_s + window_s), last)
    away = starts | (distance_m(fixes, first) > PARKED_M)
    departures = np.append(np.flatnonzero(away), len(fixes))
    end[starts] = departures[np.searchsorted(departures, here[starts], "right")] - 1  # idling at the start
    still = clock_s[end] - clock_s >= _IDLE_S
    for later in (end, (here + end) // 2):
        still &= distance_m(fixes, later) <= PARKED_M
    stands_until = np.maximum.accumulate(np.where(still, end, -1))
    slow = np.concatenate([[False], stands_until[:-1] >= here[1:]])
    resting = slow | np.roll(slow, -1)
    slow[resting] &= ~_queuing(fixes.compress(resting), ~slow[resting])
    return slow


def _goes_nowhere(fixes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The fixes of runs that a parked receiver's drift explains: tiny ones, and short jumps or zigzags."""
    first, last = bounds(starts)
    run, away_m = np.cumsum(starts) - 1, distance_m(fixes, first)
    reach_m = np.maximum.reduceat(away_m, np.flatnonzero(starts))[run]
    step_m = np.where(starts, 0.0, steps_m(fixes))
    length_m, longest_m = (
        np.bincount(run, step_m)[run],
        np.maximum.reduceat(step_m, np.flatnonzero(starts))[run],
    )
    aimless = (length_m > 2 * away_m[last]) | (longest_m > 0.6 * reach_m)
    return (reach_m <= 2 * PARKED_M) | ((reach_m <= _DRIFT_M) & aimless)


def _queuing(fixes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The fixes of slow runs that creep steadily one way, by a regression of position on time."""
    first, last = bounds(starts)
    time_s, span_s = fixes["time_s"] - fixes["time_s"][first], fixes["time_s"][last] - fixes["time_s"][first]
    part_s = span_s / np.maximum(np.round(span_s / _QUEUE_SPAN_S), 1)
    part = np.cumsum(starts | changes(np.minimum(time_s, span_s - 1) // part_s)) - 1

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(part, values) / np.bincount(part))[part]

    place = to_metres(plane_at(fixes["lat"][first], fixes["lon"][first]), fixes["lat"], fixes["lon"])
    time_s, east_m, north_m = (values - mean(values) for values in (time_s, *place))
    speed = np.hypot(mean(time_s * east_m), mean(time_s * north_m)) / np.maximum(mean(time_s**2), 1)
    steady = speed**2 * mean(time_s**2) >= _STEADY * mean(east_m**2 + north_m**2)
    return steady & (speed >= _QUEUE_MPS) & (speed * part_s >= _QUEUE_M)
