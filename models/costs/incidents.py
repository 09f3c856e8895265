"""Finding the few roads on which every vehicle is being held up, such as a blocked bridge."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ...data.network import RoadNetwork
from .evidence import Evidence

_DELAYS_S = 120 * 1.4 ** np.arange(11)
_DELAY_SD = 0.3  # of its log, from one vehicle to the next
_ONSETS_S = np.array([10, 20, 35, 60, 120]) * 60.0  # ago
_ODD_SHARE = 0.02  # of trips, which any time may take. So one trip adds under 4 to a log likelihood ratio.
_ASTRAY_SHARE = 0.2  # of the trips whose inferred route has an edge, which went another way
_CLEAR = 1.3  # what each trip must add, or a mild jam on a busy road would pass for an incident
_CERTAIN = 7.5
_MOST_INCIDENTS = 20


def find_incidents(network: RoadNetwork, drives: Evidence, now_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's delay, and each drive's. Takes the likeliest edge, onset and delay while one is sure."""
    expected_s = drives.expected_s * np.median(drives.duration_s / drives.expected_s)
    delay_s, held_up_s = np.zeros(network.edge_count), np.zeros(len(expected_s))
    onset = np.searchsorted(_ONSETS_S, now_s - drives.passed_s())
    retold = ~drives.is_leg() & np.isin(drives.trip, drives.trip[drives.is_leg()])
    recent = (onset < len(_ONSETS_S)) & ~retold[drives.paths.owners()]
    if not recent.any():
        return delay_s, held_up_s
    (edges, place), drive = (
        np.unique(drives.paths.edges[recent], return_inverse=True),
        drives.paths.owners()[recent],
    )
    weight = _weights(drives, drive, place, drives.paths.shares()[recent])
    passing = csr_array(
        (weight, (place * len(_ONSETS_S) + onset[recent], drive)),
        (len(edges) * len(_ONSETS_S), len(expected_s)),
    )

    trips = passing.sum(axis=1).reshape(len(edges), len(_ONSETS_S), 1)
    astray = np.where(drives.is_leg(), 0.0, _ASTRAY_SHARE)[:, None]
    for _ in range(_MOST_INCIDENTS):
        likelihood = _log_likelihood(drives, expected_s + held_up_s, np.r_[0, _DELAYS_S])
        by_drive = np.log(astray + (1 - astray) * np.exp(likelihood[:, 1:] - likelihood[:, :1]))
        gain = (passing @ by_drive).reshape(len(edges), len(_ONSETS_S), -1)
        latest = np.take_along_axis(gain, _latest(passing, gain.shape)[:, None, None], axis=1)
        gain = (gain - _CLEAR * trips).cumsum(axis=1) * (latest > 0)  # unless the last to pass found it clear
        if gain.max() < _CERTAIN:
            break
        edge, since, delay = np.unravel_index(gain.argmax(), gain.shape)
        delay_s[edges[edge]] += _DELAYS_S[delay]
        held_up_s[np.unique(drive[(place == edge) & (onset[recent] <= since)])] += _DELAYS_S[delay]
    return delay_s, held_up_s


def _weights(drives: Evidence, drive: np.ndarray, place: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A trip counts once for each edge that it drove whole, and most through the leg that took longest."""
    trip, duration_s = np.unique(drives.trip, return_inverse=True)[1][drive], drives.duration_s[drive]
    visit = np.unique(trip * (place.max() + 1) + place, return_inverse=True)[1]
    return duration_s * (np.bincount(visit, share).clip(max=1) / np.bincount(visit, duration_s))[visit]


def _latest(passing: Any, shape: tuple[int, ...]) -> np.ndarray:
    """For each edge, the latest period in which any drive passed."""
    return (np.diff(passing.indptr).reshape(shape[:2]) > 0).argmax(axis=1)


def _log_likelihood(drives: Evidence, expected_s: np.ndarray, delays_s: np.ndarray) -> np.ndarray:
    """Drive by delay."""
    total_s, spread = expected_s[:, None] + delays_s, drives.spread[:, None]
    wider = np.hypot(1, _DELAY_SD * delays_s / total_s / spread)
    error = np.log(drives.duration_s[:, None] / total_s) / (spread * wider)
    return np.log(np.exp(-(error**2) / 2) / wider + _ODD_SHARE)
