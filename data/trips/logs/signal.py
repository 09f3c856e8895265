"""Fixes that show where a receiver was wrong, and not where its vehicle was."""

import numpy as np
import pandas as pd

from .fixes import bounds, steps_m, steps_s, track_starts

_IMPOSSIBLE_MPS = 85.0
_SAME_M = 2.0  # the last digit of a frozen position may still flicker
_LONGEST_FREEZE_S = 600.0
_LEAP_M = 200.0  # more than the noise of a receiver
_BRISK_START_MPS2, _BRISK_MPS, _NOISE_M = 2.0, 30.0, 30.0


def haunts(fixes: np.ndarray) -> np.ndarray:
    """The fixes at a spot to which their track leaps again and again, such as a mast's or a default one."""
    leaps = _leaps(fixes)
    if not leaps.any():
        return leaps
    suspect = np.isin(fixes["lat"], fixes["lat"][leaps])
    spots = pd.DataFrame({name: fixes[name][suspect] for name in ("track", "lat", "lon")})
    arrivals = (leaps & (steps_s(fixes) > 0))[suspect]
    counts = spots.assign(arrivals=arrivals).groupby(list(spots))["arrivals"]
    suspect[suspect] = np.asarray(counts.transform("sum")) > 2
    return suspect


def tangled(fixes: np.ndarray) -> np.ndarray:
    """The fixes of tracks that keep leaping back and forth, as when several vehicles share an id."""
    starts = track_starts(fixes)
    leaps = _leaps(fixes) | (~starts & (steps_m(fixes) > _LEAP_M + 2 * steps_m(fixes, 2)))
    track = np.cumsum(starts) - 1
    count = np.bincount(track, leaps)
    return ((count >= 4) & (count > 0.3 * np.bincount(track)))[track]


def strays(fixes: np.ndarray) -> np.ndarray:
    """Lone fixes that a leap parts from each neighbour that they have."""
    leaps = _leaps(fixes)
    cut_off = leaps | track_starts(fixes)
    return cut_off & np.roll(cut_off, -1) & (leaps | np.roll(leaps, -1))


def frozen(fixes: np.ndarray) -> np.ndarray:
    """Repeats of a position that end in a step too long for a standing start: the signal was lost."""
    starts, step_m, step_s = track_starts(fixes), steps_m(fixes), steps_s(fixes)
    repeats = ~starts & (step_m < _SAME_M)
    reach_m = _NOISE_M + np.minimum(_BRISK_START_MPS2 * step_s / 2, _BRISK_MPS) * step_s
    stays_away = np.roll(steps_m(fixes, 2), -1) > _NOISE_M  # unlike a stray fix of a parked vehicle
    thaws = np.append(~starts & (step_m > reach_m) & (stays_away | np.roll(starts, -1)), False)
    first, last = bounds(~repeats)
    return repeats & thaws[last + 1] & (fixes["time_s"][last] - fixes["time_s"][first] <= _LONGEST_FREEZE_S)


def _leaps(fixes: np.ndarray) -> np.ndarray:
    return ~track_starts(fixes) & (steps_m(fixes) > _LEAP_M + _IMPOSSIBLE_MPS * steps_s(fixes))
