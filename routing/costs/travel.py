"""The time to drive an edge or to make a turn: the usual week, under an overlay.

A cost is fixed on entering, and a driver may wait first: for a closure to end, or for a jam to clear. With
the best wait included, leaving later never arrives earlier, whatever the overlay. So the search stays exact.
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.arrays import gather_runs
from ...data.clock import DAY_S, HOUR_S, WEEK_S, Instant
from ...data.compiled import Index, inlined, lean_kernel
from .overlay import EDGE_ONLY, SLACK_S, Overlay, applied_at, has_rules, terms_at
from .profiles import Profiles, split_time, usual_at, usual_back_s, usual_s

_MOST_CHANGES = 10_000  # that one wait may last through; weekly closures can add up to the whole week
_LONGEST_WAIT_S = 400.0 * DAY_S  # looking back


class Costs(NamedTuple):
    usual: Profiles
    overlay: Overlay


@inlined
def later(start: Instant, elapsed_s: Any) -> Instant:
    """Takes arrays outside kernels."""
    return Instant(start.week_s + elapsed_s, start.utc_s + elapsed_s)


@inlined
def edge_s(costs: Costs, edge: Index, share: float, when: Instant) -> tuple[float, float]:
    """Time to drive a share of an edge, and the part of it spent waiting for a closure to end."""
    if has_rules(costs.overlay, edge):
        return _earliest_s(costs, np.int64(edge), np.int64(EDGE_ONLY), share, when)
    return share * usual_s(costs.usual, edge, when.week_s), 0.0


@inlined
def turn_s(
    costs: Costs, edge: Index, next_edge: Index, turn_class: Index, when: Instant
) -> tuple[float, float]:
    """The same for going from one edge onto the next."""
    delay_s = float(costs.usual.turn_s[turn_class])
    if has_rules(costs.overlay, next_edge):
        return _earliest_s(costs, np.int64(next_edge), np.int64(edge), delay_s, when)
    return delay_s, 0.0


@inlined
def edge_back_s(costs: Costs, edge: Index, share: float, when: Instant) -> float:
    """The shortest time in which to drive a share of an edge, so as to be through by `when`."""
    if has_rules(costs.overlay, edge):
        return _latest_s(costs, np.int64(edge), np.int64(EDGE_ONLY), share, when)
    return usual_back_s(costs.usual, edge, share, when.week_s)


@inlined
def turn_back_s(costs: Costs, edge: Index, next_edge: Index, turn_class: Index, when: Instant) -> float:
    delay_s = float(costs.usual.turn_s[turn_class])
    if has_rules(costs.overlay, next_edge):
        return _latest_s(costs, np.int64(next_edge), np.int64(edge), delay_s, when)
    return delay_s


@lean_kernel
def _earliest_s(costs: Costs, edge: Index, after: Index, amount: float, when: Instant) -> tuple[float, float]:
    """Try each wait that can be the best. `amount` is the edge's share, or the turn's usual delay."""
    best_s, best_closed_s, waited_s, closed_s = np.inf, 0.0, 0.0, 0.0
    for _ in range(_MOST_CHANGES):
        now = later(when, waited_s)
        scale, fixed_s, lasts_s = terms_at(costs.overlay, edge, after, now)
        if fixed_s == np.inf:
            closed_s += lasts_s
        else:
            seconds = scale * amount
            if after == EDGE_ONLY:
                seconds = amount * (scale * usual_s(costs.usual, edge, now.week_s) + fixed_s)
                if scale > 1:  # a scaled profile can fall faster than time passes, up to its next knot
                    lasts_s = min(lasts_s, HOUR_S * (1.0 - split_time(now.week_s + SLACK_S)[2]) + SLACK_S)
                    if lasts_s < seconds:
                        then_s = scale * usual_s(costs.usual, edge, now.week_s + lasts_s) + fixed_s
                        seconds = min(seconds, lasts_s + amount * then_s)
            if waited_s + seconds < best_s:
                best_s, best_closed_s = waited_s + seconds, closed_s
        waited_s += lasts_s
        if waited_s >= best_s:
            break
    return best_s, best_closed_s


@lean_kernel
def _latest_s(costs: Costs, edge: Index, after: Index, amount: float, when: Instant) -> float:
    """Invert `_earliest_s` by bisection, which works since arrivals never fall."""
    too_short_s, enough_s = 0.0, np.inf
    while enough_s - too_short_s > SLACK_S and too_short_s < _LONGEST_WAIT_S:
        trial_s = 8 * too_short_s + 1 if enough_s == np.inf else (too_short_s + enough_s) / 2
        start = Instant((when.week_s - trial_s) % WEEK_S, when.utc_s - trial_s)
        if _earliest_s(costs, edge, after, amount, start)[0] <= trial_s:
            enough_s = trial_s
        else:
            too_short_s = trial_s
    return enough_s


def costs_at(costs: Costs, when: Instant) -> np.ndarray:
    """Every edge's travel time at one moment; infinite while it is closed."""
    return applied_at(costs.overlay, usual_at(costs.usual, when.week_s), when)


def costs_of(costs: Costs, edges: np.ndarray) -> Costs:
    """The costs of some edges alone, numbered from 0, for `costs_at`."""
    usual, overlay = costs
    first, rules = gather_runs(overlay.first[edges], overlay.first[edges + 1] - overlay.first[edges])
    return Costs(
        Profiles(usual.low_s[edges], usual.step_s[edges], usual.levels[:, edges], usual.turn_s),
        Overlay(first.astype(np.int32), overlay.rules[rules], overlay.steps),
    )
