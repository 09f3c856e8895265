"""Searching from WIDTH origins abreast, one in each lane of a row, to many targets.

A state's label is a row: for each origin, the earliest time yet at which its edge is entered. The state is
scanned again whenever a lane improves, so the order of scans decides only how long the search takes. Origins
that lie together reach most states together, and then a scan or two do the work of WIDTH.

Scans go in rounds, by the time of the earliest lane that improved, less a lead. With the lead, a late lane's
correction is passed on at once and catches up with the front, instead of trailing it across the whole map.
"""

from typing import NamedTuple

import numpy as np

from ...data.clock import Instant
from ...data.compiled import Index, Record, inlined, lean_kernel, prefetch
from ...data.lanes import WIDTH, Lanes, bits, least, load, new_table, store, where
from ...data.network import NO_EDGE
from ..costs.overlay import SLACK_S
from ..costs.profiles import prefetch_usual
from ..costs.travel import Costs, edge_s
from ..turns import Turns
from .crossing import cross_edge, cross_turn
from .goals import NONE, Goals, WaysIn, offer
from .loop import SearchGraph, Workspace
from .route import depart_from

_MARK = np.dtype(
    [("due_s", "f8"), ("least_s", "f8"), ("waited", "u4"), ("is_reached", "u2"), ("was_closed", "u2")]
)
REACHED, _FAR, _NEAR = range(3)
_STRIDE_S = 60.0  # that a round moves the front on
_ROUNDING_S = 1e-9  # a smaller gain is not worth another scan
_LAST_SPARE = 2
_AHEAD = 4  # scans
FROM_SEED = -2  # less a seed's state, the parent of a state that follows that seed


class WideFront(NamedTuple):
    """One thread's memory for searches abreast. Each tidies up only what the last one touched."""

    enter_s: np.ndarray  # float64, a row for each state; unwritten until it is reached
    ready_s: np.ndarray  # likewise, once the turn onto it `was_closed`: when the wait for that turn began
    parent: np.ndarray  # int32, likewise; no rows unless paths are wanted
    marks: np.ndarray  # by state: the earliest lane not yet passed on, the earliest of all, those that waited
    reached: np.ndarray  # int32: the states that have a label
    far: np.ndarray  # int32: those that are due a scan in a later round
    near: np.ndarray  # int32: and in this one
    counts: np.ndarray  # int64: REACHED, _FAR and _NEAR
    spare: np.ndarray  # float64, three rows


class _Round(NamedTuple):
    until_s: float
    lead_s: float


def new_wide_front(states: int) -> WideFront:
    return WideFront(
        new_table(states, np.float64),
        new_table(states, np.float64),
        new_table(0, np.int32),
        np.zeros(states, _MARK),
        np.empty(states, np.int32),
        np.empty(states + 1, np.int32),
        np.empty(states + 1, np.int32),
        np.zeros(3, np.int64),
        new_table(3, np.float64),
    )


def with_parents(front: WideFront) -> WideFront:
    """The same memory, for searches whose paths can be traced."""
    return front._replace(parent=new_table(len(front.marks), np.int32))


@lean_kernel
def search_abreast(
    arrivals: np.ndarray,
    waited: np.ndarray,
    graph: SearchGraph,
    costs: Costs,
    work: Workspace,
    front: WideFront,
    goals: Goals,
    ways: WaysIn,
    origins: np.ndarray,
    start: Instant,
    lead_s: float,
) -> None:
    """Fill in `arrivals`, origin by target, and whether each may have `waited` for a closure to end."""
    turns, marks, counts = graph.turns, front.marks, front.counts
    for state in front.reached[: counts[REACHED]]:
        marks[state]["is_reached"] = marks[state]["was_closed"] = False
    waited[:] = False
    counts[REACHED] = counts[_FAR] = counts[_NEAR] = 0
    for lane in range(len(origins)):
        own = Goals(goals.first_entry, goals.entries, arrivals[lane], goals.missing, goals.latest_s)
        _set_off(graph, costs, work, front, own, origins[lane], lane, start)

    target = 0  # those before it are certain
    while True:
        earliest_s = np.inf
        for state in front.far[: counts[_FAR]]:
            earliest_s = min(earliest_s, _key_s(marks[np.uint32(state)], lead_s))
        while _arrive(arrivals, waited, turns, costs, front, ways, target, start) <= earliest_s:
            target += 1
            if target == arrivals.shape[1]:
                return
        this_round, scanned = _Round(earliest_s + _STRIDE_S, lead_s), 0
        _take_near(front, this_round)
        while scanned < counts[_NEAR]:
            state, scanned = np.uint32(front.near[scanned]), scanned + 1
            if scanned + _AHEAD < counts[_NEAR]:
                _prefetch_scan(front, turns, costs, np.uint32(front.near[scanned + _AHEAD]), start)
            mark, edge, enter_s = marks[state], np.uint32(turns.edge[state]), load(front.enter_s, state)
            exit_s, waits = cross_edge(costs, edge, 1.0, start, enter_s, mark["due_s"], front.spare)
            mark["due_s"] = np.inf
            _pass_on(turns, costs, front, this_round, state, state, start, exit_s, waits | mark["waited"])


@inlined
def _prefetch_scan(front: WideFront, turns: Turns, costs: Costs, state: Index, start: Instant) -> None:
    """Start to load a state's row and costs, and the rows of the first states that follow it."""
    prefetch_usual(costs.usual, state, start.week_s + front.marks[state]["due_s"])
    for i in range(0, WIDTH, 8):
        prefetch((front.enter_s,), state * WIDTH + i)
    arc = np.uint32(turns.first[state])
    if arc < len(turns.next_state):
        onto = np.uint32(turns.next_state[arc])
        prefetch((front.marks, turns.edge, turns.first, costs.overlay.first), onto)
        for i in range(0, 3 * WIDTH, 8):
            prefetch((front.enter_s,), onto * WIDTH + i)


@inlined
def _key_s(mark: Record, lead_s: float) -> float:
    return max(mark["least_s"], mark["due_s"] - lead_s)


@inlined
def _take_near(front: WideFront, this_round: _Round) -> None:
    """Move a round's states from `far` to `near`, without a branch to mispredict."""
    near = far = 0
    for state in front.far[: front.counts[_FAR]]:
        is_near = _key_s(front.marks[np.uint32(state)], this_round.lead_s) <= this_round.until_s
        front.near[np.uint32(near)] = front.far[np.uint32(far)] = state
        near, far = near + is_near, far + (not is_near)
    front.counts[_NEAR], front.counts[_FAR] = near, far


@inlined
def _pass_on(
    turns: Turns,
    costs: Costs,
    front: WideFront,
    this_round: _Round,
    state: Index,
    parent: Index,
    start: Instant,
    exit_s: Lanes,
    waited: int,
) -> None:
    """Offer the times at which a state is left to all that may follow it."""
    counts = front.counts
    for arc in range(np.uint32(turns.first[state]), np.uint32(turns.first[state + np.uint32(1)])):
        onto, kind = np.uint32(turns.next_state[arc]), turns.turn_class[arc]
        enter_s, waits = cross_turn(
            costs, turns.edge[state], np.uint32(turns.edge[onto]), kind, start, exit_s, front.spare
        )
        mark = front.marks[onto]
        if not mark["is_reached"]:
            mark["due_s"], mark["least_s"], mark["waited"], mark["is_reached"] = np.inf, np.inf, 0, True
            store(front.enter_s, onto, np.inf)
            front.reached[counts[REACHED]] = onto
            counts[REACHED] += 1
        known_s = load(front.enter_s, onto)
        if waits:
            enter_s = _break_ties(front, onto, exit_s, enter_s, known_s)
        sooner = enter_s + _ROUNDING_S < known_s
        lanes = bits(sooner)
        if lanes:
            store(front.enter_s, onto, where(sooner, enter_s, known_s))
            if len(front.parent):
                store(front.parent, onto, where(sooner, parent, load(front.parent, onto)))
            mark["waited"] = mark["waited"] & ~lanes | (waited | waits) & lanes
            if turns.first[onto] == turns.first[onto + np.uint32(1)]:
                continue
            is_new, due_s = mark["due_s"] == np.inf, least(where(sooner, enter_s, np.inf))
            mark["due_s"], mark["least_s"] = min(mark["due_s"], due_s), min(mark["least_s"], due_s)
            far, near = counts[_FAR], counts[_NEAR]
            is_near = (_key_s(mark, this_round.lead_s) <= this_round.until_s) & (near < len(front.marks))
            front.far[np.uint32(far)] = front.near[np.uint32(near)] = onto
            counts[_FAR], counts[_NEAR] = far + (is_new & (not is_near)), near + (is_new & is_near)


@inlined
def _break_ties(front: WideFront, state: Index, ready_s: Lanes, enter_s: Lanes, known_s: Lanes) -> Lanes:
    """As `break_tie` does for a route: of the ways that wait for one moment, the first to get there wins."""
    if not front.marks[state]["was_closed"]:
        front.marks[state]["was_closed"] = True
        store(front.ready_s, state, -np.inf)
    first_s = load(front.ready_s, state)
    is_tie = (enter_s < known_s + SLACK_S) & (known_s < enter_s + SLACK_S)
    enter_s = where(is_tie, where(ready_s < first_s, known_s + -4 * _ROUNDING_S, known_s), enter_s)
    store(front.ready_s, state, where(enter_s + _ROUNDING_S < known_s, ready_s, first_s))
    return enter_s


@lean_kernel
def _set_off(
    graph: SearchGraph,
    costs: Costs,
    work: Workspace,
    front: WideFront,
    goals: Goals,
    origin: Record,
    lane: int,
    start: Instant,
) -> None:
    """Drive an origin's first edges, which get no label, since only a part of each is driven."""
    depart_from(graph, costs, work, goals, origin, start)
    for seed in work.seeds[: work.seed_count[0]]:
        state = seed["state"]
        seconds, closed_s = edge_s(costs, state, seed["share"], start)
        index = np.int64(goals.first_entry[graph.turns.junction[state]])
        while index != NONE:
            if goals.entries[index]["edge"] == NO_EDGE:
                offer(goals, index, seconds, NONE, state, 1.0)
            index = goals.entries[index]["next"]
        store(front.spare, _LAST_SPARE, np.inf)
        front.spare[_LAST_SPARE, lane] = seconds
        exit_s, waited = load(front.spare, _LAST_SPARE), (closed_s > 0) << lane
        _pass_on(
            graph.turns,
            costs,
            front,
            _Round(-1.0, 0.0),
            np.uint32(state),
            FROM_SEED - state,
            start,
            exit_s,
            waited,
        )


@inlined
def _arrive(
    arrivals: np.ndarray,
    waited: np.ndarray,
    turns: Turns,
    costs: Costs,
    front: WideFront,
    ways: WaysIn,
    target: int,
    start: Instant,
) -> float:
    """Bring a target's arrivals up to date with the labels. Returns the latest of them."""
    for way in range(ways.first[target], ways.first[target + 1]):
        state, share = ways.state[way], ways.share[way]
        if front.marks[state]["is_reached"]:
            enter_s = load(front.enter_s, state)
            from_s = least(enter_s)
            if from_s < np.inf:
                exit_s, waits = cross_edge(
                    costs, turns.edge[state], share, start, enter_s, from_s, front.spare
                )
                store(front.spare, _LAST_SPARE, exit_s)
                for lane in range(len(arrivals)):
                    arrival = arrivals[lane, target]
                    if front.spare[_LAST_SPARE, lane] < arrival["seconds"]:
                        arrival["seconds"], arrival["state"] = front.spare[_LAST_SPARE, lane], state
                        arrival["edge"], arrival["fraction"] = NO_EDGE, share
                        waited[lane, target] = (waits | front.marks[state]["waited"]) >> lane & 1
    latest_s = 0.0
    for lane in range(len(arrivals)):
        latest_s = max(latest_s, arrivals[lane, target]["seconds"])
    return latest_s
