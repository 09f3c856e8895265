"""Other good ways to make a trip, found by making the roads already used dearer."""

import numpy as np

from ...data.errors import InputError
from ...routing.costs.overlay import EDGE_ONLY, scaling
from ..engine.engine import Engine
from ..engine.leg import RouteLeg
from ..engine.route import Route

MAX_ALTERNATIVES = 3
MAX_SHARED = 0.7  # of the length of either route
MAX_SLOWER = 1.3
_PENALTY = 1.15
_ROUNDS = 16


def alternatives(engine: Engine, route: Route, count: int) -> list[Route]:
    if not 0 <= count <= MAX_ALTERNATIVES:
        raise InputError(f"Ask for up to {MAX_ALTERNATIVES} alternatives, not {count}.")
    if len(route.legs) > 1:
        raise InputError("Alternatives are for routes without via points.")
    if route.prefer != "fastest":
        raise InputError(f"Alternatives are for the fastest route, not the {route.prefer} one.")
    (best,) = route.legs
    kept, leg, driven = [best], best, []
    for _ in range(_ROUNDS):
        if len(kept) > count:
            break
        driven.append(np.unique(leg.edges))
        used, times = np.unique(np.concatenate(driven), return_counts=True)
        penalties = scaling(engine.network.edge_count, used, _PENALTY**times, after=EDGE_ONLY)
        leg = engine.leg_planner(engine.router.overlaid(penalties), "auto", moving=best.origin.moving).plan(
            route.request
        )
        is_good = 0 < leg.drive_s <= MAX_SLOWER * best.drive_s and not _has_loop(engine, leg)
        if is_good and all(_is_distinct(engine, leg, other) for other in kept):
            kept.append(leg.timed_like(best) if engine.calibrations.reads_routes else leg)
    others = sorted(kept[1:], key=lambda leg: leg.drive_s)
    return [engine.route_of([leg], route.request, route.prefer) for leg in others]


def _has_loop(engine: Engine, leg: RouteLeg) -> bool:
    edges = engine.network.edges
    passed = np.r_[
        edges.tail[leg.edges[: int(leg.start == 0)]], edges.head[leg.edges[: None if leg.end == 1 else -1]]
    ]
    return len(np.unique(passed)) < len(passed)


def _is_distinct(engine: Engine, leg: RouteLeg, other: RouteLeg) -> bool:
    shared_m = engine.network.edges.length_m[np.intersect1d(leg.edges, other.edges)].sum()
    return bool(shared_m <= MAX_SHARED * min(leg.distance_m, other.distance_m))
