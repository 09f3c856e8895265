"""How much time a model's routes lose against the true best, where the truth is known."""

from typing import NamedTuple

import numpy as np

from ...data.errors import InputError
from ...routing.costs.profiles import constant_profiles
from ...routing.router import Router
from .demand import Demand
from .world import World


class Regret(NamedTuple):
    """The mean over trips of a route's true time over the true best, less one: 0.02 is 2% lost."""

    model: float
    speed_limits: float
    trips: int


def regret(router: Router, world: World, *, trips: int = 5000, seed: int = 0) -> Regret:
    """Plan a week of typical trips with a model's router and by speed limits, and drive both in the truth.

    Args:
        router: `model.router`.
        world: The simulation whose trips the model learned from.
        trips: How many to plan.
        seed: Decides them.
    """
    network = world.network
    if not np.array_equal(router.graph.network.edges.way_id, network.edges.way_id):
        raise InputError("The model and the simulation have different maps. Use the same map for both.")
    random, demand = np.random.default_rng([seed, 3]), Demand(world.graph, 0.0, 7)
    depart_s = demand.departures_s(random.random(trips))
    ends, depart = demand.ends(depart_s, random), world.clock.instants(depart_s)
    by_limits = Router(
        world.graph, constant_profiles(network.free_flow_s, np.zeros_like(router.costs.usual.turn_s))
    )
    best_s, model_s, limits_s = (
        world.truth.drive(planner.plan(*ends, depart), depart)[0]["drive_s"]
        for planner in (world.truth, router, by_limits)
    )
    driven = best_s > 0
    lost = [float(np.mean(true_s[driven] / best_s[driven]) - 1) for true_s in (model_s, limits_s)]
    return Regret(lost[0], lost[1], int(driven.sum()))
