"""The search for one route: its seeds, the bounds that hold for it, and its path."""

import numpy as np

from ...data.clock import HOUR_S, Instant
from ...data.compiled import Index, Record, inlined, lean_kernel
from ...data.network import NO_EDGE, Edges
from ..costs.travel import Costs, edge_s
from ..turns import Turns
from .bounds import LONGEST_LEAVING_S, progress_s, regime_for
from .goals import NONE, Goals, forget_arrivals, junction_at, offer, set_targets, ways_in
from .loop import FORWARD, SearchGraph, Workspace, search
from .potentials import (
    HIERARCHY,
    REGIME,
    Heuristic,
    Potentials,
    ask_for,
    descend,
    find_asked,
    forget,
    potential_ms,
)

READY = -1
_SHORT_TRIP_S = 240.0
OVER_BOUND = 1.1  # a trip's time over its lower bound; a wrong guess costs only a second search


@lean_kernel
def depart_from(
    graph: SearchGraph, costs: Costs, work: Workspace, goals: Goals, origin: Record, start: Instant
) -> None:
    """Seed every legal way out of a position, and offer the targets that lie on those same edges."""
    edges, junction = graph.edges, junction_at(graph.edges, origin)
    if junction == NONE:
        count, twin = 1, edges.twin[origin["edge"]]
        work.seeds[0]["state"], work.seeds[0]["share"] = origin["edge"], 1.0 - origin["fraction"]
        if twin != NO_EDGE and not origin["moving"]:
            count, work.seeds[1]["state"], work.seeds[1]["share"] = 2, twin, origin["fraction"]
    else:
        count = graph.first_out[junction + 1] - graph.first_out[junction]
        for i in range(count):
            work.seeds[i]["state"], work.seeds[i]["share"] = graph.first_out[junction] + i, 1.0
    work.seed_count[0] = count

    forget_arrivals(goals)
    for seed in work.seeds[:count]:
        edge = seed["state"]
        fraction, index = start_fraction(edges, origin, edge), np.int64(goals.first_entry[edges.tail[edge]])
        while index != NONE:
            entry = goals.entries[index]
            if entry["edge"] in (edge, NO_EDGE) and entry["fraction"] >= fraction:
                seconds, _ = edge_s(costs, edge, entry["fraction"] - fraction, start)
                offer(goals, index, seconds, NONE, edge, entry["fraction"])
            index = entry["next"]


def arrive_at(graph: SearchGraph, work: Workspace, target: Record) -> None:
    """Seed a backward search with the states in which a trip can end at a position."""
    _, states, shares = ways_in(graph.edges, graph.turns, np.array([target]))
    work.seeds["state"][: len(states)], work.seeds["share"][: len(states)] = states, shares
    work.seed_count[0] = len(states)


@inlined
def start_fraction(edges: Edges, origin: Record, edge: Index) -> float:
    """Where a path from `origin` joins its first edge."""
    if junction_at(edges, origin) != NONE:
        return 0.0
    return origin["fraction"] if edge == origin["edge"] else 1.0 - origin["fraction"]


@lean_kernel
def find_route(
    graph: SearchGraph,
    costs: Costs,
    heuristic: Heuristic,
    work: Workspace,
    goals: Goals,
    origin: Record,
    target: np.ndarray,
    start: Instant,
) -> int:
    """Search from a position to the only one in `target`, leaving the answer in `goals.arrivals[0]`.

    Returns READY, or a regime that must be prepared before asking again.
    """
    potentials, week_s, table, trip_s = work.potentials, start.week_s, heuristic.progress, _SHORT_TRIP_S
    set_targets(goals, graph.edges, target)
    potentials.target[0], potentials.target[1] = target[0]["lat"], target[0]["lon"]
    while True:
        forget(heuristic.blocks, potentials)
        potentials.state[REGIME] = regime = regime_for(
            table, heuristic.regime, heuristic.dated, start, trip_s
        )
        if heuristic.kind == HIERARCHY:
            if not heuristic.ready[regime]:
                return regime
            trip_s = max(trip_s, OVER_BOUND * _aim(graph, heuristic, potentials, goals, origin))
            if regime_for(table, heuristic.regime, heuristic.dated, start, trip_s) != regime:
                continue
        depart_from(graph, costs, work, goals, origin, start)
        search(graph.turns, graph.junctions, costs, heuristic, work, goals, start, np.inf, FORWARD)
        seconds = goals.arrivals[0]["seconds"]
        if heuristic.kind != HIERARCHY or seconds == np.inf:
            return READY
        # The best route takes no longer than the one found, so a window that holds that one holds both.
        trip_s = max(trip_s, progress_s(table, week_s + seconds) - progress_s(table, week_s))
        if regime_for(table, heuristic.regime, heuristic.dated, start, trip_s) == regime:
            return READY


@inlined
def _aim(
    graph: SearchGraph, heuristic: Heuristic, potentials: Potentials, goals: Goals, origin: Record
) -> float:
    """Point the hierarchy's potentials at the entries. Returns about the trip's least progress."""
    for entry in goals.entries:  # they share an edge, so one is an ancestor of the other
        if entry["junction"] != NONE:
            ask_for(heuristic, potentials, entry["junction"])
            rank = heuristic.blocks.rank[entry["junction"]]
            potentials.left_ms[rank] = min(potentials.left_ms[rank], _rest_ms(heuristic, entry))
    descend(heuristic, potentials)
    ask_for(heuristic, potentials, graph.edges.head[origin["edge"]])
    find_asked(heuristic, potentials, graph.junctions)
    return potential_ms(heuristic, potentials, graph.edges.head[origin["edge"]]) / 1000


@inlined
def _rest_ms(heuristic: Heuristic, entry: Record) -> int:
    if entry["edge"] == NO_EDGE:  # the last edge's floor counts on a turn that is never made
        return -int(1000 * LONGEST_LEAVING_S)
    least_s = min(heuristic.least_s[entry["edge"]], HOUR_S)
    return int(1000 * entry["fraction"] * least_s * heuristic.slowest_tempo)


@inlined
def trace_path(turns: Turns, work: Workspace, arrival: Record) -> int:
    """Write an arrival's edges at the back of `work.path`, and return where they begin."""
    begin = len(work.path)
    if arrival["seconds"] == np.inf:
        return begin
    if arrival["edge"] != NO_EDGE:
        begin -= 1
        work.path[begin] = arrival["edge"]
    state = np.int64(arrival["state"])
    while state != NONE:
        begin -= 1
        work.path[begin], state = turns.edge[state], work.front.labels[state]["parent"]
    return begin
