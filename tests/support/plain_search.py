"""The rules of the road and the cost of a trip, written again as plainly as can be, to check the kernels."""

from itertools import pairwise

import numpy as np
from support.random_rules import plain_seconds

from roadclock.data.clock import HOUR_S
from roadclock.data.network import ENDS_ONLY
from roadclock.routing import NoRoute, uniform_cost_search
from roadclock.routing.costs.overlay import EDGE_ONLY
from roadclock.routing.turns import turn_class


def plain_drive_s(router, origin, target, week_s, *, moves=None, rules=()):
    """The least time between two positions, or NaN, by the turn graph's moves or by those given.

    `moves(state)` yields each edge that may come next with the state after it, and takes an edge as a start.
    """
    costs, edges, turns = router.costs.usual, router.graph.network.edges, router.graph.turns
    knots = costs.low_s + costs.step_s * costs.levels.astype(float)
    clock = {"start": 0.0}

    def travel_s(edge, share, elapsed_s):
        def usual_s(time_s):
            return np.interp(time_s / HOUR_S, np.arange(168), knots[:, edge], period=168)

        return plain_seconds(rules, edge, EDGE_ONLY, share, usual_s, week_s + elapsed_s)

    def turn_s(edge, next_edge, elapsed_s):
        usual_s = costs.turn_s[turn_class(router.graph.corners, edge, next_edge)]
        return plain_seconds(rules, next_edge, edge, 1, lambda _: usual_s, week_s + elapsed_s)

    def graph_moves(state):
        for after in turns.next_state[turns.first[state] : turns.first[state + 1]].tolist():
            yield int(turns.edge[after]), after

    def successors(step):
        if step == "start":
            options = [
                (edge, edge, start, 0.0) for edge, start in _ways_through(edges, origin, edges.tail, 0.0)
            ]
        else:
            onward = (moves or graph_moves)(step[1])
            options = [(edge, state, 0.0, turn_s(step[0], edge, clock[step])) for edge, state in onward]
        for edge, state, start, delay_s in options:
            if delay_s == np.inf:
                continue
            enter_s = clock[step] + delay_s
            rest_s = travel_s(edge, 1 - start, enter_s)
            if arrivals.get(edge, -1) >= start:
                yield "goal", delay_s + travel_s(edge, arrivals[edge] - start, enter_s)
            clock[edge, state] = min(clock.get((edge, state), np.inf), enter_s + rest_s)
            yield (edge, state), delay_s + rest_s

    if (origin["lat"], origin["lon"]) == (target["lat"], target["lon"]):
        return 0.0
    arrivals = dict(_ways_through(edges, target, edges.head, 1.0))
    try:
        return uniform_cost_search("start", lambda state: state == "goal", successors).cost
    except NoRoute:
        return np.nan


def plain_moves(network, *, last_resorts):
    """The moves that no sign or barrier forbids, with or without all U-turns and private roads."""
    edges = network.edges
    bans = {tuple(network.bans.edges[a:b].tolist()) for a, b in pairwise(network.bans.first)}

    def moves(state):
        history = state if isinstance(state, tuple) else (state,)
        last, junction = history[-1], edges.head[history[-1]]
        for edge in np.flatnonzero(edges.tail == junction).tolist():
            is_u_turn = edge == edges.twin[last]
            is_banned = any((*history[i:], edge) in bans for i in range(len(history)))
            is_blocked = network.junctions.barrier[junction] and not is_u_turn
            is_last_resort = is_u_turn or edges.flags[edge] & ENDS_ONLY
            if not is_banned and not is_blocked and (last_resorts or not is_last_resort):
                yield edge, (*history[-3:], edge)

    return moves


def _ways_through(edges, position, end, fraction_at_junction):
    edge, fraction = int(position["edge"]), float(position["fraction"])
    if fraction in (0, 1):
        junction = (edges.head if fraction else edges.tail)[edge]
        return [(e, fraction_at_junction) for e in np.flatnonzero(end == junction).tolist()]
    return [(edge, fraction)] + [(int(edges.twin[edge]), 1 - fraction)] * int(edges.twin[edge] >= 0)
