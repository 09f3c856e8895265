"""Paths from many origins to one target, all leaving at once, as when cars are dispatched.

So many searches can afford potentials of their own: distances to the target in the turn graph itself, under
the floor of just the minutes in question. Those are much tighter than the hierarchy's.
"""

import numpy as np

from ..data.clock import DAY_S, HOUR_S, Instant
from ..data.compiled import Record
from ..data.geometry import haversine_m
from .costs.overlay import ANY_TURN, least_under, no_overlay
from .costs.profiles import KNOTS, constant_profiles
from .costs.travel import Costs
from .paths import Paths, join_paths
from .router import Router
from .search.bounds import SAFETY, edge_floors_s
from .search.goals import forget_arrivals, new_goals
from .search.loop import OVER_BOUND, arrive_at, search
from .search.potentials import TABLE, Heuristic

_EDGES_AN_ORIGIN = 500  # with more origins than that, a table of potentials pays for itself
_FEWEST_ORIGINS, _FARTHEST = 32, 3


def is_dispatch(router: Router, origins: int) -> bool:
    """Whether `plan_towards` is quicker than `Router.plan` for so many."""
    return origins >= max(_FEWEST_ORIGINS, router.graph.network.edge_count / _EDGES_AN_ORIGIN)


def plan_towards(router: Router, origins: np.ndarray, target: Record, depart: Instant) -> Paths:
    """For positions on the map. The farthest few set the window."""
    count = len(origins)
    targets, when = np.repeat(target, count), Instant._make(np.full(count, each) for each in depart)
    far = np.argsort(haversine_m(origins["lat"], origins["lon"], target["lat"], target["lon"]))[-_FARTHEST:]
    trips = router.summarise(origins[far], targets[far], when.take(far))
    window_s = min(OVER_BOUND * np.nan_to_num(trips["drive_s"] - trips["closed_s"]).max(), DAY_S)
    paths = router.plan_by(_table(router, target, depart, window_s), origins, targets, when)

    # The best path takes no longer than the one found, so a window that holds that one holds both.
    late, chosen = np.flatnonzero(router.drive(paths, when)[0]["drive_s"] > window_s), np.arange(count)
    chosen[late] = count + np.arange(len(late))
    return join_paths([paths, router.plan(origins[late], targets[late], when.take(late))]).take(chosen)


def _table(router: Router, target: Record, depart: Instant, window_s: float) -> Heuristic:
    graph, costs, work = router.graph, router.costs_without_rules, router.workspace()[0]
    first, last = depart.week_s / HOUR_S, (depart.week_s + window_s) / HOUR_S
    knots, covered = np.arange(int(first), int(last) + 2), np.zeros(KNOTS, bool)
    covered[knots % KNOTS], period_s = True, (depart.utc_s, depart.utc_s + window_s)
    floor_s, slowest = edge_floors_s(costs, router.bounds, covered, knots.clip(first, last), period_s)
    turn_scale = least_under(costs.overlay, np.ones(len(floor_s)), after=ANY_TURN, period_s=period_s)
    turn_s = slowest * turn_scale.min(initial=1) * costs.usual.turn_s
    floors = Costs(constant_profiles(floor_s, turn_s), no_overlay(len(floor_s)))

    junctions, nowhere = graph.network.junctions, new_goals(graph.network.junction_count, 0)
    forget_arrivals(nowhere)
    arrive_at(graph.for_search, work, target)
    search(
        graph.reversed_turns,
        junctions,
        floors,
        router.heuristics["ucs"],
        work,
        nowhere,
        depart,
        window_s,
        True,
    )
    table_ms = np.minimum(work.labels["enter_s"], window_s) * 1000 * SAFETY
    return router.heuristics["auto"]._replace(kind=TABLE, table_ms=table_ms.astype(np.int32))
