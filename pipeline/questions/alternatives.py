"""Other good ways to make a trip, found by making the roads already used dearer."""

import numpy as np

from ...data.clock import week_s_of
from ...data.errors import InputError
from ..model import Model
from ..route import Leg, Route

MAX_ALTERNATIVES = 3
MAX_SHARED = 0.7  # of the length of either route
MAX_SLOWER = 1.3
_PENALTY = 1.15
_ROUNDS = 16


def alternatives(model: Model, route: Route, count: int) -> list[Route]:
    if not 0 <= count <= MAX_ALTERNATIVES:
        raise InputError(f"Ask for up to {MAX_ALTERNATIVES} alternatives, not {count}.")
    if len(route.legs) > 1:
        raise InputError("Alternatives are for routes without via points.")
    (best,) = route.legs
    ends = (best.origin.lat, best.origin.lon), (best.target.lat, best.target.lon)
    costs = model.router.costs._replace(
        low_s=model.router.costs.low_s.copy(), step_s=model.router.costs.step_s.copy()
    )
    chooser = model.router.with_higher_costs(costs)

    kept, leg = [best], best
    for _ in range(_ROUNDS):
        if len(kept) > count:
            break
        costs.low_s[leg.edges] *= _PENALTY
        costs.step_s[leg.edges] *= _PENALTY
        leg = model.planner.plan(*ends, week_s_of(route.depart), route.depart.timestamp(), "auto", chooser)
        is_good = 0 < leg.drive_s <= MAX_SLOWER * best.drive_s and not _has_loop(model, leg)
        if is_good and all(_is_distinct(model, leg, other) for other in kept):
            kept.append(leg.timed_like(best)._replace(origin=best.origin, target=best.target))
    return [model.route_of([leg], route.depart) for leg in sorted(kept[1:], key=lambda leg: leg.drive_s)]


def _has_loop(model: Model, leg: Leg) -> bool:
    edges = model.network.edges
    passed = np.r_[
        edges.tail[leg.edges[: int(leg.start == 0)]], edges.head[leg.edges[: None if leg.end == 1 else -1]]
    ]
    return len(np.unique(passed)) < len(passed)


def _is_distinct(model: Model, leg: Leg, other: Leg) -> bool:
    shared_m = model.network.edges.length_m[np.intersect1d(leg.edges, other.edges)].sum()
    return bool(shared_m <= MAX_SHARED * min(leg.distance_m, other.distance_m))
