"""Choosing a map's tempo, and which windows share a regime. Any choice is exact, and a good one is quick."""

import numpy as np

from ...data.clock import HOUR_S
from ...data.geometry import to_complex
from ...data.network import RoadNetwork
from ..costs.profiles import KNOTS, Profiles
from .bounds import WINDOW_HOURS, Bounds

MAX_REGIMES = 48
_REGIME_EDGES = 30_000_000  # regimes times edges: very large maps get fewer, to bound memory
_SAMPLE = 300
_TRIP_OVER_STRAIGHT = 1.5  # its time, over that of the straight line at the pace of fast roads
_LEAST_USE = 0.01


def build_bounds(network: RoadNetwork, usual: Profiles) -> Bounds:
    # Fast, long roads carry most of a route, so they decide the tempo, and which windows are alike.
    length_m = network.edges.length_m
    weight = np.cumsum(length_m * network.edges.speed_limit_kph.astype(float) ** 4)
    sample = np.searchsorted(weight, np.linspace(0, weight[-1], _SAMPLE, endpoint=False))
    log_s = np.log(usual.low_s[sample] + usual.step_s[sample] * usual.levels[:, sample].astype(float) + 1e-3)
    log_s -= log_s.mean(axis=0)
    level = np.median(log_s, axis=1)  # so that local jams do not count
    log_progress = (log_s - level[:, None]).astype(np.float32)

    spans = (np.arange(KNOTS) + np.arange(hours + 1)[:, None] for hours in WINDOW_HOURS[:-1])
    floors = np.vstack([log_progress[span % KNOTS].min(axis=0) for span in spans])
    pace = usual.low_s[sample].sum() / max(length_m[sample].sum(), 1)
    regimes = np.clip(_REGIME_EDGES // network.edge_count, 4, MAX_REGIMES)
    regime = _merge(floors, _use_of_lengths(network, pace).repeat(KNOTS), regimes)
    whole_week = np.full(KNOTS, regime.max() + 1 if regime.any() else 0)
    return Bounds(np.exp(level.min() - level), np.r_[regime, whole_week].astype(np.int64).reshape(-1, KNOTS))


def _use_of_lengths(network: RoadNetwork, pace_s_m: float) -> np.ndarray:
    """The share of the search's work that falls to each length of window, for trips across the whole map."""
    ends = np.random.default_rng(0).integers(network.junction_count, size=(2, _SAMPLE))
    origins, targets = to_complex(network.plane, network.junctions.lat[ends], network.junctions.lon[ends])
    hours = _TRIP_OVER_STRAIGHT * pace_s_m * abs(targets - origins) / HOUR_S + 1e-6
    length = np.searchsorted(WINDOW_HOURS[:-2], hours + np.linspace(0, 1, _SAMPLE))
    return np.bincount(length, hours**2, len(WINDOW_HOURS) - 1) / (hours**2).sum() + _LEAST_USE


def _merge(floors: np.ndarray, use: np.ndarray, most: int) -> np.ndarray:
    """Number the windows' regimes, by joining each time the two whose floors lose least by it."""
    floors, regime = np.unique(floors.round(4), axis=0, return_inverse=True)
    count, use, total = len(floors), np.bincount(regime, use), floors.sum(axis=1)

    def losses(one: int) -> np.ndarray:
        joined = np.minimum(floors[one], floors).sum(axis=1)
        loss = use[one] * (total[one] - joined) + use * (total - joined)
        return np.where((use > 0) & (np.arange(count) != one), loss, np.inf)

    loss = np.array([losses(one) for one in range(count)], np.float32)
    for _ in range(count - most):
        kept, gone = divmod(int(loss.argmin()), count)
        floors[kept] = np.minimum(floors[kept], floors[gone])
        total[kept], regime[regime == gone] = floors[kept].sum(), kept
        use[kept], use[gone] = use[kept] + use[gone], 0
        loss[kept] = loss[:, kept] = losses(kept)
        loss[gone] = loss[:, gone] = np.inf
    return np.unique(regime, return_inverse=True)[1]
