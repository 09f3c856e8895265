"""What differs from the usual week: closed roads, timed bans, jams and traffic feeds.

An overlay is a list of rules for each edge, applied in order. A rule changes a cost to

    cost + weight * (cost * (scale - 1) + fixed_s)

and its weight follows a schedule, which is dated or weekly. An infinite `fixed_s` closes the edge.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...data.arrays import offsets_of, owners
from ...data.clock import HOUR_S, WEEK_S, Instant
from ...data.compiled import Index, Record, inlined, lean_kernel

# What a rule's `after` may be, besides an edge: that makes it a rule for the turn from there alone.
EDGE_ONLY, EDGE_AND_TURNS, ANY_TURN = -1, -2, -3

RULE = np.dtype(
    [("scale", "f4"), ("fixed_s", "f4"), ("after", "i4"), ("weekly", "i4"), ("begin", "i4"), ("end", "i4")]
)
STEP = np.dtype([("from_s", "f8"), ("weight", "f8")])
ALL_TIME = -np.inf, np.inf
SLACK_S = 1e-5  # a moment this near to a step counts as past it, since sums of times are rounded


class Overlay(NamedTuple):
    """Edge `e` has the rules `first[e]:first[e + 1]`. A rule's schedule is the steps `begin:end`."""

    first: np.ndarray  # int32
    rules: np.ndarray  # RULE
    steps: np.ndarray  # STEP


class Schedule(NamedTuple):
    """Steps of a weight from 0 to 1. Times are of the week from 0, or in UTC from minus infinity."""

    from_s: ArrayLike
    weight: ArrayLike
    weekly: bool = False


def during(start_s: float = -np.inf, until_s: float = np.inf) -> Schedule:
    """Full weight from one instant to another, and none outside."""
    from_s, weight = np.array([-np.inf, start_s, until_s]), np.array([0.0, 1.0, 0.0])
    lasts = from_s < np.r_[from_s[1:], np.inf]
    return Schedule(from_s[lasts], weight[lasts])


ALWAYS = during()


def no_overlay(edge_count: int) -> Overlay:
    return Overlay(np.zeros(edge_count + 1, np.int32), np.zeros(0, RULE), np.zeros(0, STEP))


def scaling(
    edge_count: int,
    edges: np.ndarray,
    scale: ArrayLike,
    schedule: Schedule = ALWAYS,
    *,
    fixed_s: ArrayLike = 0.0,
    after: ArrayLike = EDGE_AND_TURNS,
) -> Overlay:
    """A rule for each of these edges. `scale`, `fixed_s` and `after` are one value, or one for each."""
    steps, rules = np.zeros(np.size(schedule.from_s), STEP), np.zeros(len(edges), RULE)
    steps["from_s"], steps["weight"] = schedule.from_s, schedule.weight
    rules["scale"], rules["fixed_s"], rules["after"] = scale, fixed_s, after
    rules["weekly"], rules["end"] = schedule.weekly, len(steps)
    return _by_edge(edge_count, edges, rules, steps)


def closing(
    edge_count: int, edges: np.ndarray, schedule: Schedule = ALWAYS, *, after: ArrayLike = EDGE_AND_TURNS
) -> Overlay:
    """Close these edges, or only the turns onto them from the edges in `after`."""
    return scaling(edge_count, edges, 1.0, schedule, fixed_s=np.inf, after=after)


def stack(overlays: Sequence[Overlay]) -> Overlay:
    """One overlay that applies these in order."""
    overlays = [overlay for overlay in overlays if len(overlay.rules)] or overlays[:1]
    if len(overlays) == 1:
        return overlays[0]
    rules = np.concatenate([overlay.rules for overlay in overlays])
    steps_before = offsets_of(np.array([len(overlay.steps) for overlay in overlays]))[:-1]
    for bound in ("begin", "end"):
        rules[bound] += np.repeat(steps_before, [len(overlay.rules) for overlay in overlays])
    edges = np.concatenate([owners(overlay.first) for overlay in overlays])
    return _by_edge(
        len(overlays[0].first) - 1, edges, rules, np.concatenate([each.steps for each in overlays])
    )


def closures_of(overlay: Overlay) -> Overlay:
    return _with_rules(overlay, np.isinf(overlay.rules["fixed_s"]))


def without_lasting_closures(overlay: Overlay) -> Overlay:
    rules = overlay.rules
    return _with_rules(overlay, np.isfinite(rules["fixed_s"]) | (rules["end"] - rules["begin"] > 1))


def _with_rules(overlay: Overlay, kept: np.ndarray) -> Overlay:
    return Overlay(offsets_of(kept)[overlay.first].astype(np.int32), overlay.rules[kept], overlay.steps)


def latest_onset_s(overlay: Overlay) -> float:
    """When the last of the dated rules that scale a cost takes full effect; minus infinity if there is none.

    One that has always held, and ends, counts from its last hour.
    """
    rules, onset_s = overlay.rules, -np.inf
    spans = rules[(rules["weekly"] == 0) & np.isfinite(rules["fixed_s"])]
    for rule in spans[np.unique(spans["begin"], return_index=True)[1]]:
        steps = overlay.steps[rule["begin"] : rule["end"]]
        full = steps["weight"].argmax()
        if len(steps) > 1:
            onset_s = max(onset_s, steps["from_s"][full] if full else steps["from_s"][1] - HOUR_S)
    return float(onset_s)


def _by_edge(edge_count: int, edges: np.ndarray, rules: np.ndarray, steps: np.ndarray) -> Overlay:
    first = offsets_of(np.bincount(edges, minlength=edge_count)).astype(np.int32)
    return Overlay(first, rules[np.argsort(edges, kind="stable")], steps)


@inlined
def has_rules(overlay: Overlay, edge: Index) -> bool:
    return len(overlay.rules) > 0 and overlay.first[edge] != overlay.first[edge + 1]


@inlined
def terms_at(overlay: Overlay, edge: Index, after: Index, when: Instant) -> tuple[float, float, float]:
    """The scale and the fixed seconds that all of an edge's rules come to, and for how long they stay so.

    `after` is EDGE_ONLY for the cost of the edge, or the edge before it for the delay of that turn.
    """
    scale, fixed_s, lasts_s, week_s = 1.0, 0.0, np.inf, when.week_s + SLACK_S
    week_s -= WEEK_S * np.floor(week_s / WEEK_S)  # far quicker than `%`
    for index in range(overlay.first[edge], overlay.first[edge + 1]):
        rule = overlay.rules[index]
        if rule["after"] != after and rule["after"] != EDGE_AND_TURNS:
            continue
        now_s = week_s if rule["weekly"] else when.utc_s + SLACK_S
        step = _step_at(overlay.steps, rule, now_s)
        weight, until_s = overlay.steps[step]["weight"], WEEK_S if rule["weekly"] else np.inf
        if step + 1 < rule["end"]:
            until_s = overlay.steps[step + 1]["from_s"]
        if weight > 0:
            if rule["fixed_s"] == np.inf:
                return 1.0, np.inf, until_s - now_s + SLACK_S
            factor = 1.0 + weight * (rule["scale"] - 1.0)
            scale, fixed_s = scale * factor, fixed_s * factor + weight * rule["fixed_s"]
        lasts_s = min(lasts_s, until_s - now_s + SLACK_S)
    return scale, fixed_s, lasts_s


@inlined
def _step_at(steps: np.ndarray, rule: Record, now_s: float) -> Index:
    low, high = np.int64(rule["begin"]), np.int64(rule["end"])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if steps[middle]["from_s"] <= now_s else (low, middle)
    return low


def applied_at(overlay: Overlay, seconds: np.ndarray, when: Instant) -> np.ndarray:
    """Each edge's cost under the rules of one moment; infinite while it is closed."""
    seconds = seconds.astype(np.float64)
    if len(overlay.rules):
        _apply(seconds, overlay, Instant(float(when.week_s), float(when.utc_s)))
    return seconds


@lean_kernel
def _apply(seconds: np.ndarray, overlay: Overlay, when: Instant) -> None:
    for edge in range(len(seconds)):
        scale, fixed_s, _ = terms_at(overlay, edge, EDGE_ONLY, when)
        seconds[edge] = scale * seconds[edge] + fixed_s


def least_under(
    overlay: Overlay,
    floor: np.ndarray,
    *,
    after: int = EDGE_ONLY,
    a_second: float = 1.0,
    period_s: tuple[float, float] = ALL_TIME,
) -> np.ndarray:
    """The least to which the rules of a period take a lower bound on each edge's cost; infinite if closed.

    `a_second` is the least that a second is worth in the bound's unit.
    """
    floor = floor.astype(np.float64)
    if len(overlay.rules):
        _lower(floor, overlay, after, float(a_second), *map(float, period_s))
    return floor


@lean_kernel
def _lower(
    floor: np.ndarray, overlay: Overlay, after: int, a_second: float, from_s: float, until_s: float
) -> None:
    for edge in range(len(floor)):
        for rule in overlay.rules[overlay.first[edge] : overlay.first[edge + 1]]:
            if (rule["after"] != after and rule["after"] != EDGE_AND_TURNS) or floor[edge] == np.inf:
                continue
            begin, end = np.int64(rule["begin"]), np.int64(rule["end"])
            if not rule["weekly"]:
                begin, end = _step_at(overlay.steps, rule, from_s), _step_at(overlay.steps, rule, until_s) + 1
            change, least = floor[edge] * (rule["scale"] - 1.0) + a_second * rule["fixed_s"], np.inf
            for step in overlay.steps[begin:end]:
                least = min(least, step["weight"] * change if step["weight"] > 0 else 0.0)
            floor[edge] = max(floor[edge] + least, 0.0)
