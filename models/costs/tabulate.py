"""Turning any fitted regressor into weekly profiles for every edge."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from ...data.clock import HOUR_S, WEEKDAYS
from ...data.errors import CostError
from ...data.network import RoadNetwork
from ...data.progress import track
from ...routing.costs.profiles import KNOTS, Profiles, compress
from ...routing.turns import TURN_CLASSES
from .regressor import RoadCostRegressor

if TYPE_CHECKING:
    import pandas as pd

_BLOCK_EDGES = 100_000  # bounds the dense table of predictions to 67 MB


class FittedRegressor(Protocol):
    """Any model of road costs. It may also have `turn_delays_s_`, one delay for each of TURN_CLASSES."""

    def predict(self, edges: pd.DataFrame, week_s: np.ndarray) -> Any:
        """Seconds to drive each row of `RoadNetwork.edge_table()`, entered that long after Monday 00:00."""


def predict_costs(network: RoadNetwork, regressor: FittedRegressor) -> tuple[Profiles, dict[str, Any]]:
    """FIFO profiles for every edge, and a report of the repairs that they needed."""
    table, count = network.edge_table(), network.edge_count
    low_s, step_s, repair_s = np.empty((3, count), np.float32)
    levels = np.empty((KNOTS, count), np.uint16)
    starts = range(0, count, _BLOCK_EDGES)
    for start in track(starts, "Attaching costs", len(starts)):
        block = slice(start, start + _BLOCK_EDGES)
        seconds = _predict_week(network, regressor, table.iloc[block])
        low_s[block], step_s[block], levels[:, block], repair_s[block] = compress(seconds)
    repairs = {
        "repaired_edges": int(np.count_nonzero(repair_s)),
        "largest_repair_s": float(repair_s.max()),
        "largest_repair_edge": network.describe_edge(int(repair_s.argmax())) if repair_s.any() else None,
    }
    return Profiles(low_s, step_s, levels, _turn_delays_s(regressor)), repairs


def _predict_week(network: RoadNetwork, regressor: FittedRegressor, edges: pd.DataFrame) -> np.ndarray:
    is_ours = type(regressor) is RoadCostRegressor  # a subclass may have a `predict` of its own
    seconds = cast(Any, regressor).predict_week(edges) if is_ours else _hour_by_hour(regressor, edges)
    if not (seconds.min() >= 0 and seconds.max() < np.inf):
        hour, bad = np.argwhere(~(np.isfinite(seconds) & (seconds >= 0)))[0]
        raise CostError(
            f"The regressor gave {seconds[hour, bad]:g} s for "
            f"{network.describe_edge(int(edges.index[bad]))} on "
            f"{WEEKDAYS[hour // 24].title()} {hour % 24:02}:00. Costs must be finite and not negative."
        )
    return seconds


def _hour_by_hour(regressor: FittedRegressor, edges: pd.DataFrame) -> np.ndarray:
    seconds = np.empty((KNOTS, len(edges)), np.float32)
    for hour, row in enumerate(seconds):
        predicted = np.ravel(regressor.predict(edges, np.full(len(edges), float(hour * HOUR_S))))
        if len(predicted) != len(edges):
            raise CostError(f"The regressor gave {len(predicted):,} costs for {len(edges):,} edges.")
        row[:] = predicted
    return seconds


def _turn_delays_s(regressor: FittedRegressor) -> np.ndarray:
    delays_s = np.array(getattr(regressor, "turn_delays_s_", np.zeros(len(TURN_CLASSES))), np.float64)
    if delays_s.shape != (len(TURN_CLASSES),) or not (np.isfinite(delays_s) & (delays_s >= 0)).all():
        raise CostError(
            f"turn_delays_s_ needs a finite delay, not negative, for each of: {', '.join(TURN_CLASSES)}."
        )
    return delays_s
