"""Regressors with known answers, and small models made from them."""

import numpy as np
from support.maps import letters, point

from roadclock.data.clock import DAY_S, HOUR_S, Instant
from roadclock.pipeline import attach_costs

TUESDAY = "2027-03-02"


class Formula:
    """A regressor that is just a function of the edge table and the hour of the week."""

    def __init__(self, seconds, turn_delays_s=None):
        self.seconds = seconds
        if turn_delays_s is not None:
            self.turn_delays_s_ = turn_delays_s

    def predict(self, edges, week_s):
        return np.broadcast_to(self.seconds(edges, week_s / HOUR_S), len(edges))


def model_of(roads, seconds=lambda edges, hour: edges.free_flow_s, turn_delays_s=None):
    return attach_costs(roads, Formula(seconds, turn_delays_s))


def rush_hours(roads, seed=0):
    """A model in which every edge has its own morning and evening peak, and turns cost time."""
    base, morning, evening = np.random.default_rng(seed).uniform(0, 1, (3, roads.edge_count))

    def seconds(edges, hour):
        peaks = morning * np.exp(-((hour % 24 - 8) ** 2) / 2) + evening * np.exp(-((hour % 24 - 17) ** 2) / 4)
        return edges.free_flow_s * np.exp(0.4 * base + peaks)

    return model_of(roads, seconds, [0, 1, 3, 6, 20, 4, 6, 10, 25])


def route_between(model, start, end, **options):
    options.setdefault("depart", None if "arrive" in options else f"{TUESDAY} 12:00")
    return model.route(point(model.network, start), point(model.network, end), **options)


def junctions(roads, start, end):
    """The letters passed on the fastest route at the speed limits."""
    return letters(route_between(model_of(roads), start, end).nodes)


def part_way(roads, start, end, share):
    """The point at a share of the straight way between two letters."""
    (lat1, lon1), (lat2, lon2) = point(roads, start), point(roads, end)
    return lat1 + share * (lat2 - lat1), lon1 + share * (lon2 - lon1)


def at(week_s):
    """Moments of the first whole week of 1970, in UTC."""
    return Instant(week_s, week_s + 4 * DAY_S)
