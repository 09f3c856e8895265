"""All the road within a time of one position, driving from it or towards it."""

from typing import Any, NamedTuple

import numpy as np

from ..data.clock import Instant
from .costs.travel import edge_back_s, edge_s, later, turn_back_s, turn_s
from .router import Router
from .search.goals import new_goals
from .search.loop import search
from .search.route import arrive_at, depart_from


class Stretches(NamedTuple):
    """Stretches of road. Time runs evenly from `near_s` at fraction `near` to `far_s` at fraction `far`."""

    edge: np.ndarray
    near: np.ndarray
    far: np.ndarray
    near_s: np.ndarray
    far_s: np.ndarray


def reach(
    router: Router, position: np.record, when: Instant, horizon_s: float, *, towards: bool
) -> Stretches:
    """The stretches whose near end is within the horizon. `when` is the time at `position`."""
    graph, costs, work = router.graph, router.costs, router.workspace()[0]
    turns = graph.reversed_turns if towards else graph.turns
    goals = new_goals(graph.network.junction_count, 0)
    depart_from(graph.for_search, costs, work, goals, position, when)
    if towards:
        arrive_at(graph.for_search, work, position)
    search(
        turns,
        graph.network.junctions,
        costs,
        router.heuristics["ucs"],
        work,
        goals,
        when,
        horizon_s,
        towards,
    )

    enter_s, exit_s = work.front.labels["enter_s"], work.front.labels["exit_s"]
    seeds = work.seeds[: work.seed_count[0]]
    seeds = seeds[enter_s[seeds["state"]] == 0]
    near_s = np.where(enter_s < horizon_s, enter_s, np.inf)
    far_s = exit_s.copy()
    # A seed's label covers only part of its edge. The rest is reached, if at all, by coming round.
    for state in seeds["state"].tolist():
        arcs = np.flatnonzero(turns.next_state == state)
        before = np.searchsorted(turns.first, arcs, side="right") - 1
        entries_s = [
            exit_s[other] + _turn_s(router, turns.edge[[other, state]], kind, when, exit_s[other], towards)
            for other, kind in zip(before.tolist(), turns.turn_class[arcs], strict=True)
            if enter_s[other] < horizon_s
        ]
        near_s[state] = far_s[state] = min(entries_s, default=np.inf)
        if near_s[state] < horizon_s:
            far_s[state] += _edge_s(router, turns.edge[state], when, near_s[state], towards)

    whole = np.flatnonzero((near_s < horizon_s) & (far_s < np.inf))
    state = np.r_[seeds["state"], whole]
    near, far = np.r_[1 - seeds["share"], np.zeros(len(whole))], np.ones(len(state))
    stretches = Stretches(
        turns.edge[state],
        *((1 - near, 1 - far) if towards else (near, far)),
        np.r_[np.zeros(len(seeds)), near_s[whole]],
        np.r_[exit_s[seeds["state"]], far_s[whole]],
    )
    # A trip can end in any of an edge's states, but starts only in the first.
    usable = graph.connected[stretches.edge] & (state < graph.network.edge_count if towards else True)
    return Stretches(*(field[usable] for field in stretches))


def _turn_s(router: Router, edges: np.ndarray, kind: int, when: Instant, now_s: Any, towards: bool) -> float:
    """Between two edges, in the order in which the search meets them."""
    if towards:
        return turn_back_s(router.costs, edges[1], edges[0], kind, later(when, -now_s))
    return turn_s(router.costs, edges[0], edges[1], kind, later(when, now_s))[0]


def _edge_s(router: Router, edge: Any, when: Instant, now_s: Any, towards: bool) -> float:
    if towards:
        return edge_back_s(router.costs, edge, 1.0, later(when, -now_s))
    return edge_s(router.costs, edge, 1.0, later(when, now_s))[0]
