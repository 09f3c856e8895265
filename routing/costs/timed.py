"""A map's timed rules as an overlay."""

import numpy as np

from ...data.arrays import owners
from ...data.network import NO_EDGE, RoadNetwork
from .overlay import EDGE_AND_TURNS, RULE, STEP, Overlay


def timed_overlay(network: RoadNetwork, lifted: np.ndarray | bool = False) -> Overlay:
    """A closure for each rule that is not under the mask `lifted`. Rules share their schedules."""
    timed = network.timed
    first = timed.first + np.arange(len(timed.first))  # each schedule gains a first step, which is open
    steps = np.zeros(first[-1], STEP)
    steps["from_s"] = np.insert(60.0 * timed.change_min, timed.first[:-1], np.where(timed.weekly, 0, -np.inf))
    steps["weight"] = (np.arange(len(steps)) - first[owners(first)]) % 2

    order = np.argsort(timed.edge, kind="stable")
    order = order[~np.broadcast_to(lifted, len(order))[order]]
    schedule, after, rules = timed.schedule[order], timed.after[order], np.zeros(len(order), RULE)
    rules["scale"], rules["fixed_s"], rules["weekly"] = 1.0, np.inf, timed.weekly[schedule]
    rules["after"] = np.where(after == NO_EDGE, EDGE_AND_TURNS, after)
    rules["begin"], rules["end"] = first[schedule], first[schedule + 1]
    by_edge = np.searchsorted(timed.edge[order], np.arange(network.edge_count + 1))
    return Overlay(by_edge.astype(np.int32), rules, steps)
