"""Which streets have changed from one model to another, beyond what two samples of one period would show."""

from datetime import datetime

import geopandas as gpd
import numpy as np
import pandas as pd

from ...data.clock import Moment
from ...data.errors import InputError
from ...data.files import StrPath
from ...data.network import RoadNetwork, speed_kph
from ...models.costs.sightings import BETWEEN_SAMPLES
from ...routing.turns import TURN_CLASSES
from ..model import Model, as_model
from .tables import street_table
from .week import StreetWeek

# In standard deviations. One hour is far less sure than the week, so it takes a larger change to tell.
_FITTED_BEYOND, _TIMED_BEYOND, _HOUR_BEYOND = 1.65, 1.8, 3.0
_FEWEST_TRIPS = 5
_MOST_TIMED_SD = 0.3
_GOING_ON = [TURN_CLASSES.index(name) for name in ("none", "straight", "signal_straight")]  # by `crossing`


def compare(before: Model | StrPath, after: Model | StrPath, at: Moment = None) -> gpd.GeoDataFrame:
    """The later model's `streets`, with how each has changed. Those that have come first.

    Args:
        before: The earlier model, or its file.
        after: The later one. If its map is another, streets are compared on the edges that both have.
        at: The moment whose speeds are compared.
    """
    old, new = (
        StreetWeek(model.engine, model.sightings, model.facts) for model in map(as_model, (before, after))
    )
    if not (old.is_sighted and new.is_sighted):
        raise InputError(
            "A model that does not know how sure its streets are cannot be compared. Train it again."
        )
    time, twin = new.engine.clock.resolve(at), _same_edges(old.network, new.network)
    if not (is_shared := twin >= 0).any():
        raise InputError("The two models have no road in common. Give two of one area.")
    length_m = new.network.edges.length_m * is_shared
    shared_m = np.where(new.along(is_shared) >= 0.5, new.total(length_m), np.nan)

    def of_old(by_street: np.ndarray) -> np.ndarray:
        return new.total(by_street[old.street[twin]] * length_m) / shared_m

    def slower(weight: np.ndarray, old_s: np.ndarray, new_s: np.ndarray) -> np.ndarray:
        return (
            np.log((new.total(weight * new_s) + 1e-9) / (new.total(weight * old_s[twin]) + 1e-9))
            + 0 * shared_m
        )

    both = np.minimum(old.sightings.trips[twin], new.sightings.trips) * is_shared
    hours = list(new.hours(time))
    busyness = np.array([new.share_of_trips(hour) @ new.trips for hour in hours])
    now = slower(is_shared, old.open_s(time), new.open_s(time))
    old_s, new_s = (_mean_s(each, hours, busyness) for each in (old, new))
    week = slower(both + 0.01 * is_shared, old_s + _going_on_s(old), new_s + _going_on_s(new))
    now_sd, week_sd = (
        np.sqrt(of_old(old.variance(BETWEEN_SAMPLES, when)) + new.variance(BETWEEN_SAMPLES, when))
        for when in (time, None)
    )
    timed, timed_variance = _timed_change(old, new, twin, old_s[twin], new_s)
    timed_sd = np.sqrt(of_old(old.sightings.passages.variance) + timed_variance)
    is_timed = timed_sd < _MOST_TIMED_SD
    week = np.where(is_timed, timed, week)
    chance = np.where(is_timed, _TIMED_BEYOND * timed_sd, _FITTED_BEYOND * week_sd)
    trips = new.along(both).round().astype(int)
    changed = ((abs(week) > chance) & (week * now > 0)) | (abs(now) > _HOUR_BEYOND * now_sd)
    figures = {
        "before_kph": speed_kph(shared_m, new.total(old.open_s(time)[twin] * is_shared)),
        "time_change": np.expm1(now),
        "week_time_change": np.expm1(week),
        "trips": trips,
        "changed": changed & (trips >= _FEWEST_TRIPS),
    }
    table = street_table(new, time)
    table = table.assign(**{name: values[table.index] for name, values in figures.items()})
    table["inferred"] |= old.is_inferred
    weight = np.nan_to_num(abs(week) * trips * new.length_m)[table.index]
    columns = [*table.columns.drop("geometry"), "geometry"]
    return table.iloc[np.lexsort((-weight, ~table["changed"].to_numpy()))][columns]


def _timed_change(
    old: StreetWeek, new: StreetWeek, twin: np.ndarray, old_s: np.ndarray, new_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By street: the change of its log time as fixes show it, and the later model's part of its variance.

    Lags count from each hour's cost, so it does not matter if the fleet has changed its hours.
    """
    earlier, later = old.sightings.passages, new.sightings.passages
    weight = np.minimum(earlier.timed[twin], later.timed) * (twin >= 0) * (old_s + new_s)
    change = np.log((new_s + 1e-3) / (old_s + 1e-3)) + later.lag - earlier.lag[twin]
    total = new.total(weight)
    return new.total(weight * change) / (total + 1e-9), np.where(total > 0, later.variance, np.inf)


def _same_edges(old: RoadNetwork, new: RoadNetwork) -> np.ndarray:
    """For each new edge, the old one that joins the same nodes along the same way, or -1."""

    def keys(network: RoadNetwork) -> pd.MultiIndex:
        edges, node = network.edges, network.junctions.osm_id
        table = pd.DataFrame({"from": node[edges.tail], "to": node[edges.head], "way": edges.way_id})
        return pd.MultiIndex.from_frame(table.assign(parallel=table.groupby(list(table)).cumcount()))

    return keys(old).get_indexer(keys(new))


def _mean_s(week: StreetWeek, hours: list[datetime], busyness: np.ndarray) -> np.ndarray:
    """By edge, over the week's traffic."""
    shares = busyness / busyness.sum()
    return sum(share * week.open_s(hour) for hour, share in zip(hours, shares, strict=True))  # pyright: ignore[reportReturnType]


def _going_on_s(week: StreetWeek) -> np.ndarray:
    """By edge: the delay of going straight on from it, which a fit confounds with the edge."""
    router = week.engine.router
    return router.costs.usual.turn_s[_GOING_ON][router.graph.corners.crossing]
