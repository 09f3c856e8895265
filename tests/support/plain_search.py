"""The rules of the road and the cost of a trip, written again as plainly as can be, to check the kernels."""

from itertools import pairwise

import numpy as np
from support.random_rules import plain_seconds

from roadclock.data.clock import HOUR_S
from roadclock.data.network import ENDS_ONLY
from roadclock.routing import NoRoute, uniform_cost_search
from roadclock.routing.costs.overlay import EDGE_ONLY
from roadclock.routing.turns import turn_class


def plain_drive_s(router, origin, target, week_s, *, through_closed_roads=True, rules=()):
    """The least time between two positions, or NaN. A state is the last edges driven and a phase."""
    network, costs = router.graph.network, router.costs.usual
    edges = network.edges
    bans = {tuple(network.bans.edges[a:b].tolist()) for a, b in pairwise(network.bans.first)}
    knots = costs.low_s + costs.step_s * costs.levels.astype(float)
    clock = {"start": 0.0}

    def travel_s(edge, share, elapsed_s):
        def usual_s(time_s):
            return np.interp(time_s / HOUR_S, np.arange(168), knots[:, edge], period=168)

        return plain_seconds(rules, edge, EDGE_ONLY, share, usual_s, week_s + elapsed_s)

    def turn_s(edge, next_edge, elapsed_s):
        usual_s = costs.turn_s[turn_class(router.graph.corners, edge, next_edge)]
        return plain_seconds(rules, next_edge, edge, 1, lambda _: usual_s, week_s + elapsed_s)

    def moves(history):
        last, junction = history[-1], edges.head[history[-1]]
        leaving = np.flatnonzero(edges.tail == junction).tolist()
        onward = [e for e in leaving if e != edges.twin[last] and not network.junctions.barrier[junction]]
        onward = [e for e in onward if (last, e) not in bans]
        if edges.twin[last] in leaving and (not onward or router.graph.corners.crossing[last]):
            onward.append(int(edges.twin[last]))
        return [e for e in onward if not any((*history[i:], e) in bans for i in range(len(history)))]

    def successors(state):
        if state == "start":
            options = [
                ((), 0, edge, start, 0.0) for edge, start in _ways_through(edges, origin, edges.tail, 0.0)
            ]
        else:
            history, phase = state
            delays = {e: turn_s(history[-1], e, clock[state]) for e in moves(history)}
            options = [(history, phase, edge, 0.0, delay_s) for edge, delay_s in delays.items()]
        for history, phase, edge, start, delay_s in options:
            closed = bool(edges.flags[edge] & ENDS_ONLY) and not through_closed_roads
            if (phase == 2 and not closed) or delay_s == np.inf:
                continue
            enter_s = clock[state] + delay_s
            rest_s = travel_s(edge, 1 - start, enter_s)
            if arrivals.get(edge, -1) >= start:
                yield "goal", delay_s + travel_s(edge, arrivals[edge] - start, enter_s)
            after = (*history[-3:], edge), (2 if phase else 0) if closed else 1
            clock[after] = min(clock.get(after, np.inf), enter_s + rest_s)
            yield after, delay_s + rest_s

    if (origin["lat"], origin["lon"]) == (target["lat"], target["lon"]):
        return 0.0
    arrivals = dict(_ways_through(edges, target, edges.head, 1.0))
    try:
        return uniform_cost_search("start", lambda state: state == "goal", successors).cost
    except NoRoute:
        return np.nan


def _ways_through(edges, position, end, fraction_at_junction):
    edge, fraction = int(position["edge"]), float(position["fraction"])
    if fraction in (0, 1):
        junction = (edges.head if fraction else edges.tail)[edge]
        return [(e, fraction_at_junction) for e in np.flatnonzero(end == junction).tolist()]
    return [(edge, fraction)] + [(int(edges.twin[edge]), 1 - fraction)] * int(edges.twin[edge] >= 0)
