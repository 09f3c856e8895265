"""Seeded jams, feeds, closures and timed bans, as plain rules that can also be made into an overlay."""

from typing import NamedTuple

import numpy as np
from support.costs import at

from roadclock.data.clock import HOUR_S, WEEK_S
from roadclock.routing.costs.overlay import ALWAYS, EDGE_AND_TURNS, EDGE_ONLY, Schedule, scaling, stack


class Rule(NamedTuple):
    edges: list
    periods: list  # of (from_s, until_s), counted from Monday 00:00 of the week that `at` uses
    weekly: bool
    scale: float = 1.0
    fixed_s: float = 0.0
    after: int = EDGE_AND_TURNS

    def holds(self, time_s):
        time_s = time_s % WEEK_S if self.weekly else time_s
        return any(start <= time_s < end for start, end in self.periods)

    def changes(self):
        weeks = range(60) if self.weekly else [0]
        return [week * WEEK_S + time_s for week in weeks for period in self.periods for time_s in period]


def random_rules(roads, seed, span_s=WEEK_S):
    rng, rules = np.random.default_rng([seed, 7]), []
    for kind in rng.permutation(["jam", "relief", "feed", "closure", "closure", "ban", "ban", "gone"]):
        edges = np.flatnonzero(rng.random(roads.edge_count) < (0.03 if kind == "gone" else 0.25)).tolist()
        periods = np.sort(rng.integers(1, span_s, 12)).reshape(-1, 2).tolist()
        rule = Rule(edges, periods, weekly=bool(rng.random() < 0.5))
        if kind == "ban":
            for edge in edges[:6]:
                before = np.flatnonzero(roads.edges.head == roads.edges.tail[edge])[:1].tolist()
                rules += [rule._replace(edges=[edge], fixed_s=np.inf, after=each) for each in before]
            continue
        changes = {
            "jam": {"scale": 4.0},
            "relief": {"scale": 0.25},
            "feed": {"scale": 0.0, "fixed_s": 6.0, "after": EDGE_ONLY},
            "closure": {"fixed_s": np.inf},
            "gone": {"fixed_s": np.inf, "periods": [(-np.inf, np.inf)], "weekly": False},
        }
        rules.append(rule._replace(**changes[kind]))
    return rules


def as_overlay(roads, rules):
    def one(rule):
        times_s = np.ravel(rule.periods) + (0 if rule.weekly else at(0).utc_s)
        from_s = np.r_[0 if rule.weekly else -np.inf, times_s]
        schedule = Schedule(from_s, np.arange(len(from_s)) % 2, rule.weekly)
        schedule = schedule if np.isfinite(times_s).all() else ALWAYS
        edges = np.array(rule.edges, int)
        return scaling(roads.edge_count, edges, rule.scale, schedule, fixed_s=rule.fixed_s, after=rule.after)

    return stack(list(map(one, rules)))


def plain_seconds(rules, edge, after, share, usual_s, time_s):
    """The best of setting off at once, or just before or after any later change of a rule or of the hour."""
    own = [rule for rule in rules if edge in rule.edges and rule.after in (after, EDGE_AND_TURNS)]

    def setting_off(moment_s):
        seconds = usual_s(moment_s)
        for rule in own:
            if rule.holds(moment_s):
                if rule.fixed_s == np.inf:
                    return np.inf
                seconds = seconds * rule.scale + rule.fixed_s
        return moment_s - time_s + share * seconds

    best_s = setting_off(time_s)
    changes = sorted(change for rule in own for change in rule.changes() if time_s < change < np.inf)
    for change in changes:
        if change - time_s < best_s:
            best_s = min(best_s, setting_off(change - 1e-7), setting_off(change))
    hour = time_s // HOUR_S + 1
    while own and hour * HOUR_S - time_s < best_s < np.inf:
        best_s, hour = min(best_s, setting_off(hour * HOUR_S)), hour + 1
    return best_s
