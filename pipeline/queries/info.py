"""What a model knows about itself."""

from typing import Any

import numpy as np

from ...data.network import ROAD_CLASSES
from ..engine.engine import Engine

_MAIN_ROADS = ROAD_CLASSES.index("tertiary_link")
_WELL_COVERED_TRIPS = 10


def describe_model(engine: Engine, trips: np.ndarray, facts: dict[str, Any]) -> dict[str, Any]:
    network = engine.network
    length_m, main = network.edges.length_m, network.edges.road_class <= _MAIN_ROADS

    def share(covered: np.ndarray, among: np.ndarray | bool = True) -> float:
        return float(length_m[covered & among].sum() / max((length_m * among).sum(), 1e-9))

    period_s = facts.get("period_s")
    return facts | {
        "period": [engine.clock.at(utc_s).isoformat(timespec="seconds") for utc_s in period_s]
        if period_s
        else None,
        "map": {
            "junctions": network.junction_count,
            "edges": network.edge_count,
            "length_km": float(length_m.sum() / 1000),
            "banned_turns": len(network.bans.first) - 1,
            "bounds": list(network.bounds),
            "zone": network.zone,
        },
        "coverage": {  # shares of the length of directed edges
            "driven": share(trips > 0),
            "driven_ten_times": share(trips >= _WELL_COVERED_TRIPS),
            "main_roads_driven": share(trips > 0, main),
        },
    }
