"""The targets of a search, and the best arrival yet at each.

A target on a two-way road has two entries, one from each end. An entry is listed at the junction that leads
to it, so the search has only one array to look at for each state that it settles.
"""

from typing import NamedTuple

import numpy as np

from ...data.arrays import gather_runs
from ...data.compiled import Index, Record, inlined
from ...data.network import NO_EDGE, Edges
from ..turns import Turns

NONE = -1

_ENTRY = np.dtype([("junction", "i4"), ("edge", "i4"), ("fraction", "f8"), ("next", "i8")])
ARRIVAL = np.dtype([("seconds", "f8"), ("state", "i4"), ("edge", "i4"), ("fraction", "f8")])


class Goals(NamedTuple):
    first_entry: np.ndarray  # int32, by junction, or NONE
    entries: np.ndarray  # target `t` has entries 2t and 2t + 1; an entry with NO_EDGE is the junction itself
    arrivals: np.ndarray  # by target: after `state` (or NONE), drive `edge` (or NO_EDGE) up to `fraction`
    missing: np.ndarray  # int64: how many targets have no arrival yet, as one element
    latest_s: np.ndarray  # float64: once none is missing, no arrival is later than this, as one element


class WaysIn(NamedTuple):
    """A trip to target `t` ends in one of the states `first[t]:first[t + 1]`, of which it drives a share."""

    first: np.ndarray  # int64
    state: np.ndarray  # int64
    share: np.ndarray  # float64


def ways_in(edges: Edges, turns: Turns, targets: np.ndarray) -> WaysIn:
    """For an array of POSITION on the map."""
    edge, fraction, count = targets["edge"], targets["fraction"], len(edges.twin)
    at_junction, junction = fraction % 1 == 0, np.where(fraction == 0, edges.tail[edge], edges.head[edge])
    twin = np.where(targets["moving"], NO_EDGE, edges.twin[edge])
    # Each target wants the states of two edges, or those that lead to a junction. Junctions follow the edges.
    wanted = np.where(at_junction, [count + junction, np.full(len(edge), NO_EDGE)], [edge, twin]).T
    shares = np.where(at_junction, 1.0, [fraction, 1 - fraction]).T
    # Only the last states repeat an edge, and few targets lie on a junction, so most states need no look.
    leading_in = np.zeros(0, int)
    if at_junction.any():
        leading_in = np.flatnonzero(np.isin(turns.junction, junction[at_junction], kind="table"))
    on_edges = np.r_[
        np.unique(wanted[(wanted >= 0) & (wanted < count)]),
        count + np.flatnonzero(np.isin(turns.edge[count:], wanted)),
    ]
    keys = np.r_[turns.edge[on_edges], count + turns.junction[leading_in]]
    order = np.argsort(keys, kind="stable")
    begin, end = (np.searchsorted(keys[order], wanted.ravel(), side) for side in ("left", "right"))
    first, chosen = gather_runs(begin, end - begin)
    return WaysIn(
        first[::2].copy(), np.r_[on_edges, leading_in][order[chosen]], np.repeat(shares.ravel(), end - begin)
    )


def new_goals(junctions: int, targets: int) -> Goals:
    entries = np.zeros(2 * targets, _ENTRY)
    entries["junction"] = NONE
    return Goals(
        np.full(junctions, NONE, np.int32),
        entries,
        np.zeros(targets, ARRIVAL),
        np.zeros(1, np.int64),
        np.zeros(1),
    )


@inlined
def junction_at(edges: Edges, position: Record) -> Index:
    """The junction on which a position lies, or NONE."""
    if position["fraction"] == 0.0:
        return edges.tail[position["edge"]]
    return edges.head[position["edge"]] if position["fraction"] == 1.0 else NONE


@inlined
def set_targets(goals: Goals, edges: Edges, positions: np.ndarray) -> None:
    """Replace the entries by those of `positions`, one for each target. Those that did not snap get none."""
    for entry in goals.entries:
        if entry["junction"] != NONE:
            goals.first_entry[entry["junction"]], entry["junction"] = NONE, NONE
    for target in range(len(positions)):
        edge, fraction = positions[target]["edge"], positions[target]["fraction"]
        if edge == NO_EDGE:
            continue
        junction = junction_at(edges, positions[target])
        if junction != NONE:
            _add_entry(goals, 2 * target, junction, NO_EDGE, 0.0)
            continue
        _add_entry(goals, 2 * target, edges.tail[edge], edge, fraction)
        if edges.twin[edge] != NO_EDGE and not positions[target]["moving"]:
            _add_entry(goals, 2 * target + 1, edges.head[edge], edges.twin[edge], 1.0 - fraction)


@inlined
def _add_entry(goals: Goals, index: int, junction: Index, edge: Index, fraction: float) -> None:
    entry = goals.entries[index]
    entry["junction"], entry["edge"], entry["fraction"] = junction, edge, fraction
    entry["next"], goals.first_entry[junction] = goals.first_entry[junction], index


@inlined
def forget_arrivals(goals: Goals) -> None:
    goals.missing[0], goals.latest_s[0] = 0, np.inf
    for target in range(len(goals.arrivals)):
        goals.arrivals[target]["seconds"] = np.inf
        goals.missing[0] += goals.entries[2 * target]["junction"] != NONE


@inlined
def offer(goals: Goals, entry: Index, seconds: float, state: Index, edge: Index, fraction: float) -> None:
    """Keep an arrival through an entry if it is the target's best."""
    arrival = goals.arrivals[entry // 2]
    if not seconds < arrival["seconds"]:
        return
    goals.missing[0] -= arrival["seconds"] == np.inf
    arrival["seconds"], arrival["state"] = seconds, state
    arrival["edge"], arrival["fraction"] = edge, fraction
    if goals.missing[0] == 0:
        goals.latest_s[0] = 0.0
        for each in goals.arrivals:
            if each["seconds"] < np.inf:
                goals.latest_s[0] = max(goals.latest_s[0], each["seconds"])
