"""From placed trips to observations. Records need routes and routes need costs, so they take turns."""

import itertools
from collections.abc import Iterator

from ...data.errors import TripsError
from ...data.progress import track
from ...data.trips.reader import TripReader
from ...models.costs.effects import USUAL_TURN_S, prior_s
from ...models.costs.regressor import RoadCostRegressor
from ...models.costs.tabulate import predict_costs
from ...models.observations import Legs, Observations
from ...models.rows import take_rows
from ...routing.costs.profiles import Profiles, constant_profiles
from .planning import RoutingPool, in_parts, infer_legs, likely_edges
from .store import TripStore

NO_ROUTE = "no legal route between its ends"

# Sizes count an edge each time that a route drives it.
_SCOUTED_EDGES = (1_000_000, 3_000_000)  # in each round before the last, which routes all the records
_BATCH_EDGES, _MOST_BATCHES = 10_000_000, 1024


def observe(store: TripStore, pool: RoutingPool, reader: TripReader) -> Observations:
    """The legs of all traces and all records. Records that have no route are set aside."""
    network, parts, size = pool.graph.network, store.matched_legs(), store.matched_edges
    if store.record_count:
        parts = itertools.chain(parts, _route_records(store, pool, _scout_costs(store, pool), reader))
        size += store.record_count * likely_edges(network, store.sample).mean()
    observations = Observations(network, parts, batch_count=min(1 + int(size / _BATCH_EDGES), _MOST_BATCHES))
    if not observations:
        raise TripsError("No trip can be followed along the map's roads. Use a map that covers the trips.")
    return observations


def _scout_costs(store: TripStore, pool: RoutingPool) -> Profiles:
    """Costs that are good enough to tell which way the records went."""
    network, records = pool.graph.network, take_rows(store.sample, ~store.sample.traced)
    costs, so_far = constant_profiles(prior_s(network), USUAL_TURN_S), likely_edges(network, records).cumsum()
    rounds = _SCOUTED_EDGES[
        int(store.matched_edges > so_far.max(initial=0)) :
    ]  # traces need no routes to begin with
    for size in track(rounds, "Inferring routes", len(rounds)):
        scouted = take_rows(records, so_far <= size)
        routed = pool.run_with(costs, infer_legs, in_parts(network, scouted), len(scouted.trip_hash))
        inferred = [store.aged(legs) for legs, _ in routed]
        matched = [legs.take(legs.draw * store.matched_edges < size) for legs in store.matched_legs()]
        if observations := Observations(network, matched + inferred):
            del costs  # on a large map, two sets are too many
            costs, _ = predict_costs(network, RoadCostRegressor().fit(observations))
    return costs


def _route_records(
    store: TripStore, pool: RoutingPool, costs: Profiles, reader: TripReader
) -> Iterator[Legs]:
    records = track(store.records, "Routing records", len(store.records))
    parts = (part for trips in records for part in in_parts(pool.graph.network, trips))
    for legs, lost in pool.run_with(costs, infer_legs, parts, store.record_count):
        reader.set_aside(lost, NO_ROUTE)
        yield store.aged(legs)
