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

_EDGES_AN_ORIGIN = 10_000  # with more origins than that, a table of potentials pays for itself
_FEWEST_ORIGINS = 32
_LONGER = 1.35  # each window than the last
_FAR_TRIP = 2  # takes as long to plan as so many usual ones


def is_dispatch(router: Router, origins: int) -> bool:
    """Whether `plan_towards` is quicker than `Router.plan` for so many."""
    return origins >= max(_FEWEST_ORIGINS, router.graph.network.edge_count / _EDGES_AN_ORIGIN)


def plan_towards(router: Router, origins: np.ndarray, target: Record, depart: Instant) -> Paths:
    """For positions on the map. Each trip is tried in the shortest window that is likely to hold it."""
    count, progress = len(origins), router.heuristics["auto"].progress
    targets, when = np.repeat(target, count), Instant._make(np.full(count, each) for each in depart)

    def trips(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, Instant]:
        return origins[chosen], targets[chosen], when.take(chosen)

    by_distance = np.argsort(haversine_m(origins["lat"], origins["lon"], target["lat"], target["lon"]))
    middling = router.summarise(*trips(by_distance[count // 2 :][:3]))
    window_s = OVER_BOUND * np.nan_to_num(middling["drive_s"] - middling["closed_s"]).max()
    left, done, parts = np.arange(count), [], []
    while is_dispatch(router, _FAR_TRIP * len(left)) and window_s < DAY_S:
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
