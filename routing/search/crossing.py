"""Driving an edge or making a turn at a whole row of times.

From one knot or step of a rule to the next, the time of leaving is linear in the time of entering, so one
multiplication serves every lane. A lane in which a wait might pay is left to `costs.travel`.
"""

import numpy as np

from ...data.clock import HOUR_S, Instant
from ...data.compiled import Index, inlined, lean_kernel
from ...data.lanes import WIDTH, Lanes, bits, least, load, store, where
from ..costs.overlay import EDGE_ONLY, SLACK_S, has_rules, terms_at
from ..costs.profiles import KNOTS, Profiles, split_time
from ..costs.travel import Costs, edge_s, later, turn_s

_ENTER, _LEAVE = range(2)  # the rows of `spare`


@inlined
def cross_edge(
    costs: Costs, edge: Index, share: float, start: Instant, enter_s: Lanes, from_s: float, spare: np.ndarray
) -> tuple[Lanes, int]:
    """When each lane is through a share of an edge, and the bits of those that wait for a closure to end.

    Times count from `start`. Lanes that enter before `from_s` get infinity. `spare` is room for two rows.
    """
    if has_rules(costs.overlay, edge):
        store(spare, _ENTER, enter_s)
        waited = _under_rules(costs, np.int64(edge), np.int64(EDGE_ONLY), 0, share, start, from_s, spare)
        return load(spare, _LEAVE), waited
    leave_s = enter_s + np.inf
    while True:
        base_s, slope, until_s = _usual_line(costs.usual, edge, start, from_s)
        inside = (enter_s >= from_s) & (enter_s < until_s)
        leave_s = where(inside, enter_s * (1.0 + share * slope) + share * base_s, leave_s)
        if not bits((enter_s >= until_s) & (enter_s < np.inf)):
            return leave_s, 0
        from_s = least(where(enter_s >= until_s, enter_s, np.inf))


@inlined
def cross_turn(
    costs: Costs, edge: Index, next_edge: Index, kind: Index, start: Instant, now_s: Lanes, spare: np.ndarray
) -> tuple[Lanes, int]:
    """The same for a turn of a class."""
    if has_rules(costs.overlay, next_edge):
        store(spare, _ENTER, now_s)
        ends = np.int64(next_edge), np.int64(edge)
        waited = _under_rules(costs, *ends, np.int64(kind), 1.0, start, least(now_s), spare)
        return load(spare, _LEAVE), waited
    return now_s + costs.usual.turn_s[kind], 0


@inlined
def _usual_line(usual: Profiles, edge: Index, start: Instant, from_s: float) -> tuple[float, float, float]:
    """From a time on, the usual cost is `base_s + slope * time`. Returns the two, and until when."""
    weeks, hour, _ = split_time(start.week_s + from_s)
    knot_s = (weeks * KNOTS + int(hour)) * HOUR_S - start.week_s
    level, step_s = np.float64(usual.levels[hour, edge]), np.float64(usual.step_s[edge])
    rise = usual.levels[np.uint8(0 if hour == KNOTS - 1 else hour + 1), edge] - level
    slope = step_s * rise * (1.0 / HOUR_S)
    return usual.low_s[edge] + step_s * level - slope * knot_s, slope, max(knot_s + HOUR_S, from_s + SLACK_S)


@lean_kernel
def _under_rules(
    costs: Costs,
    edge: Index,
    after: Index,
    kind: Index,
    share: float,
    start: Instant,
    from_s: float,
    spare: np.ndarray,
) -> int:
    """Fill in the row _LEAVE, for an edge or for the turn onto it from `after`."""
    enter_s, unsure, waited = load(spare, _ENTER), 0, 0
    leave_s = enter_s + np.inf
    while from_s < np.inf:
        scale, fixed_s, lasts_s = terms_at(costs.overlay, edge, after, later(start, from_s))
        base_s, slope, until_s = scale * costs.usual.turn_s[kind], 0.0, from_s + lasts_s
        if after == EDGE_ONLY:
            base_s, slope, knot_s = _usual_line(costs.usual, edge, start, from_s)
            base_s, slope, until_s = scale * base_s + fixed_s, scale * slope, min(until_s, knot_s)
        inside = (enter_s >= from_s) & (enter_s < until_s)
        if fixed_s == np.inf:
            unsure |= bits(inside)
        else:
            leave_s = where(inside, enter_s * (1.0 + share * slope) + share * base_s, leave_s)
            unsure |= bits(inside & (leave_s >= until_s - 2 * SLACK_S))
        from_s = least(where(enter_s >= until_s, enter_s, np.inf))
    store(spare, _LEAVE, leave_s)

    for lane in range(WIDTH if unsure else 0):
        if unsure >> lane & 1:
            when = later(start, spare[_ENTER, lane])
            seconds, closed_s = (
                edge_s(costs, edge, share, when)
                if after == EDGE_ONLY
                else turn_s(costs, after, edge, kind, when)
            )
            spare[_LEAVE, lane] = spare[_ENTER, lane] + seconds
            waited |= (closed_s > 0) << lane
    return waited
