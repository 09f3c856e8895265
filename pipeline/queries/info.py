"""What a model knows about itself."""

from itertools import groupby
from typing import Any

import numpy as np

from ...data.clock import WEEKDAYS
from ...data.network import NO_EDGE, ROAD_CLASSES
from ...models.eta.covariates import Covariate
from ..engine.engine import Engine

_MAIN_ROADS = ROAD_CLASSES.index("tertiary_link")
_WELL_COVERED_TRIPS = 10
_SINCE_FORMAT_1 = (
    "ETAs that always rise with the cost",
    "delays at the two ends, and ETAs for moving vehicles",
    "wider intervals where trips were few",
    "intervals and time lost for streets",
    "timed rules, and the present rules for addresses and U-turns",
)


def describe_model(engine: Engine, trips: np.ndarray, facts: dict[str, Any]) -> dict[str, Any]:
    from .inferred import share_inferred

    network = engine.network
    length_m, main = network.edges.length_m, network.edges.road_class <= _MAIN_ROADS

    def share(covered: np.ndarray, among: np.ndarray | bool = True) -> float:
        return float(length_m[covered & among].sum() / max((length_m * among).sum(), 1e-9))

    period_s = facts.get("period_s")
    return facts | {
        "period": [engine.clock.at(utc_s).isoformat(timespec="seconds") for utc_s in period_s]
        if period_s
        else None,
        "hours_without_trips": _hours_without_trips(facts.get("trips_by_hour")),
        "features": {each.name: _factors(each) for each in engine.calibrations.covariates},
        "retraining_adds": list(_SINCE_FORMAT_1) if facts.get("trained_format") == 1 else [],
        "vehicle": dict(vars(network.vehicle)),
        "map": {
            "junctions": network.junction_count,
            "edges": network.edge_count,
            "length_km": float(length_m.sum() / 1000),
            "banned_turns": len(network.bans.first) - 1,
            "bounds": list(network.bounds),
            "zone": network.zone,
            "timed_closures": int((network.timed.after == NO_EDGE).sum()),
            "timed_turns": int((network.timed.after != NO_EDGE).sum()),
            "unread": network.unread,
        },
        "coverage": {  # shares of the length of directed edges
            "driven": share(trips > 0),
            "driven_ten_times": share(trips >= _WELL_COVERED_TRIPS),
            "main_roads_driven": share(trips > 0, main),
        },
        "share_inferred": float(
            share_inferred(facts)
        ),  # of trips whose roads nobody saw, but count as driven
    }


def _factors(covariate: Covariate) -> dict[str, float]:
    """By category or number, the ETA over the usual one."""
    names = [f"{level:g}" if covariate.is_numeric else level for level in covariate.levels]
    return dict(zip(names, np.exp(covariate.log_factor).tolist(), strict=True))


def _hours_without_trips(trips_by_hour: list[int] | None) -> list[str] | None:
    """Such as "Mon-Fri 00-07, 19-24" and "Sat-Sun all day". None where the model does not know."""
    if trips_by_hour is None:
        return None
    listed = []
    by_day = zip(WEEKDAYS, np.reshape(trips_by_hour, (7, 24)) == 0, strict=True)
    for unseen, days in groupby(by_day, lambda day: day[1].tolist()):
        first, *others = (name[:3].title() for name, _ in days)
        bounds = np.flatnonzero(np.diff(np.r_[0, unseen, 0])).reshape(-1, 2)
        hours = "all day" if all(unseen) else ", ".join(f"{start:02}-{end:02}" for start, end in bounds)
        listed += [f"{'-'.join([first, *others[-1:]])} {hours}"] if hours else []
    return listed
