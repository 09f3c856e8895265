"""Paths from many origins to one target, all leaving at once, as when cars are dispatched.

So many searches can afford potentials of their own: distances to the target in the turn graph itself, under
the floor of just the minutes in question. Those are much tighter than the hierarchy's.
"""

import numpy as np

from ..data.clock import DAY_S, HOUR_S, Instant
from ..data.compiled import Record
from ..data.geometry import haversine_m
from .costs.overlay import no_overlay
from .costs.profiles import KNOTS, constant_profiles
from .costs.travel import Costs
from .paths import Paths, join_paths
from .router import Router
from .search.bounds import SAFETY, edge_floors_s, least_turn_scale, progress_s
from .search.goals import forget_arrivals, new_goals
from .search.loop import search
from .search.potentials import TABLE, Heuristic
from .search.route import OVER_BOUND, arrive_at

FEWEST_ORIGINS = 64  # with fewer, `Router.plan` is always quicker
_SETTLED_AN_EDGE = 4  # if their searches would settle more states than that, tables pay for themselves
_PROBES = 7
_LONGER = 1.35  # each window than the last
_FAR_TRIP = 2  # takes as long to plan as so many usual ones


def plan_towards(router: Router, origins: np.ndarray, target: Record, depart: Instant) -> Paths:
    """For positions on the map. Each trip is tried in the shortest window that is likely to hold it."""
    count, progress = len(origins), router.heuristics["auto"].progress
    targets, when = np.repeat(target, count), Instant._make(np.full(count, each) for each in depart)

    def trips(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, Instant]:
        return origins[chosen], targets[chosen], when.take(chosen)

    by_distance = np.argsort(haversine_m(origins["lat"], origins["lon"], target["lat"], target["lon"]))
    status = router.workspace()[0].front.status[0]
    settled_before = int(status["settled"])
    probes = router.summarise(*trips(by_distance[np.arange(1, _PROBES + 1) * count // (_PROBES + 1)]))
    settled_each = (int(status["settled"]) - settled_before) / _PROBES
    worth_a_table = _SETTLED_AN_EDGE * router.graph.network.edge_count / max(settled_each, 1)
    window_s = OVER_BOUND * np.quantile(np.nan_to_num(probes["drive_s"] - probes["closed_s"]), 0.6)
    left, done, parts = np.arange(count), [], []
    while len(left) * (_FAR_TRIP if done else 1) >= worth_a_table and window_s < DAY_S:
        table = _table(router, target, depart, window_s)
        reach_s = progress_s(progress, depart.week_s + window_s) - progress_s(progress, depart.week_s)
        tried = left[table.table_ms[origins["edge"][left]] < 1000 * reach_s / OVER_BOUND]
        paths = router.plan_by(table, *trips(tried))
        # The best path takes no longer than the one found, so a window that holds that one holds both.
        fits = router.drive(paths, when.take(tried))[0]["drive_s"] <= window_s
        if not fits.any():
            break
        left, window_s = np.setdiff1d(left, tried[fits]), _LONGER * window_s
        done, parts = [*done, tried[fits]], [*parts, paths.take(fits)]
    return join_paths([*parts, router.plan(*trips(left))]).take(np.argsort(np.concatenate([*done, left])))


def _table(router: Router, target: Record, depart: Instant, window_s: float) -> Heuristic:
    graph, costs, work = router.graph, router.costs_without_rules, router.workspace()[0]
    first, last = depart.week_s / HOUR_S, (depart.week_s + window_s) / HOUR_S
    knots, covered = np.arange(int(first), int(last) + 2), np.zeros(KNOTS, bool)
    covered[knots % KNOTS], period_s = True, (depart.utc_s, depart.utc_s + window_s)
    floor_s, slowest = edge_floors_s(costs, router.bounds, covered, knots.clip(first, last), period_s)
    turn_s = slowest * least_turn_scale(costs, period_s) * costs.usual.turn_s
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
    table_ms = np.minimum(work.front.labels["enter_s"], window_s) * 1000 * SAFETY
    return router.heuristics["auto"]._replace(kind=TABLE, table_ms=table_ms.astype(np.int32))
