"""Trips and observations on a grid town whose true costs the test knows."""

import functools

import numpy as np
import pandas as pd
from support.costs import model_of
from support.random_maps import grid_town, random_points

from roadclock.data.clock import DAY_S, Clock
from roadclock.models.observations import Observations, make_legs

MONDAY_S = pd.Timestamp("2027-02-01", tz="UTC").timestamp()  # the town keeps UTC in winter
TURN_S = [0, 0, 3, 12, 25, 0, 3, 12, 25]


@functools.cache
def town():
    return grid_town()


def true_seconds(edges, hour):
    """Street 3 is always slow. Northbound avenues are slow at eight on weekdays."""
    rush = np.exp(-((hour % 24 - 8) ** 2) / 3) * (hour < 120) * (np.cos(np.radians(edges.bearing_deg)) > 0.9)
    return edges.free_flow_s * 1.2 * np.where(edges.name == "Street 3", 2, 1) * (1 + rush)


@functools.cache
def truth():
    return model_of(town(), true_seconds, TURN_S)


def queries(count, *, days=28, first_day=0, seed=0):
    rng = np.random.default_rng(seed)
    ends = np.hstack([random_points(town(), count, rng), random_points(town(), count, rng)])
    table = pd.DataFrame(ends, columns=["origin_lat", "origin_lon", "dest_lat", "dest_lon"])
    depart_s = MONDAY_S + np.sort(rng.integers(first_day * DAY_S, (first_day + days) * DAY_S, count))
    return table.assign(depart=pd.to_datetime(depart_s, unit="s", utc=True))


def records(count, *, noise=0.1, seed=0, **period):
    """Trips on their true best routes."""
    table = queries(count, seed=seed, **period)
    luck = np.random.default_rng([seed, 1]).lognormal(0, noise, count)
    return table.assign(duration_s=truth().predict(table).drive_s * luck + 0.01)


def legs(count, *, seed=0, **options):
    table, graph = records(count, seed=seed, **options), truth().router.graph
    depart_s = table.depart.map(pd.Timestamp.timestamp).to_numpy()
    ends = graph.snap(table.origin_lat, table.origin_lon), graph.snap(table.dest_lat, table.dest_lon)
    paths = truth().router.plan(*ends, Clock(town().zone).instants(depart_s))
    extras = {"matched": False, "weight": np.ones(count), "draw": np.random.default_rng(seed).random(count)}
    return make_legs(town(), graph.corners, paths, depart_s, table.duration_s.to_numpy(), **extras)


def observations(count, *, batch_count=1, **options):
    return Observations(town(), [legs(count, **options)], batch_count=batch_count)


def saved_bytes(model, folder):
    model.save(folder / "model.roadclock")
    return (folder / "model.roadclock").read_bytes()
