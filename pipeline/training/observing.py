"""From placed trips to observations. Records need routes and routes need costs, so they take turns."""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np

from ...data.errors import TripsError
from ...data.progress import track
from ...data.trips.reader import TripReader
from ...models.effects import USUAL_TURN_S, prior_s
from ...models.observations import Legs, Observations
from ...models.regressor import RoadCostRegressor
from ...models.rows import take_rows
from ...routing.profiles import Costs, constant_costs
from ..loader import predict_costs
from .fleet import Fleet
from .placing import Trips
from .planning import Crew, in_parts, infer_legs, likely_edges

NO_ROUTE = "no legal route between its ends"

# Sizes count an edge each time that a route drives it.
_SCOUTED_EDGES = (1_000_000, 3_000_000)  # in each round before the last, which routes all the records
_BATCH_EDGES, _MOST_BATCHES = 10_000_000, 1024


def observe(fleet: Fleet, crew: Crew, reader: TripReader) -> Observations:
    """The legs of all traces and all records. Records that have no route are set aside."""
    network, parts, size = crew.graph.network, fleet.matched_legs(), fleet.matched_edges
    if fleet.record_count:
        parts = itertools.chain(parts, _route_records(fleet, crew, _scout_costs(fleet, crew), reader))
        size += fleet.record_count * likely_edges(network, fleet.sample).mean()
    observations = Observations(network, parts, batch_count=min(1 + int(size / _BATCH_EDGES), _MOST_BATCHES))
    if not observations:
        raise TripsError("No trip can be followed along the map's roads. Use a map that covers the trips.")
    return observations


def _scout_costs(fleet: Fleet, crew: Crew) -> Costs:
    """Costs that are good enough to tell which way the records went."""
    network, records = crew.graph.network, take_rows(fleet.sample, ~fleet.sample.traced)
    costs, so_far = constant_costs(prior_s(network), USUAL_TURN_S), likely_edges(network, records).cumsum()
    for size in track(_SCOUTED_EDGES, "Inferring routes", len(_SCOUTED_EDGES)):
        scouted = take_rows(records, so_far <= size)
        routed = crew.run_with(costs, infer_legs, in_parts(network, scouted), len(scouted.draw))
        inferred = [fleet.aged(legs) for legs, _ in routed]
        matched = [legs.take(legs.draw * fleet.matched_edges < size) for legs in fleet.matched_legs()]
        if observations := Observations(network, matched + inferred):
            del costs  # on a large map, two sets are too many
            costs, _ = predict_costs(network, RoadCostRegressor().fit(observations))
    return costs


def _route_records(fleet: Fleet, crew: Crew, costs: Costs, reader: TripReader) -> Iterator[Legs]:
    rows: deque[np.ndarray] = deque()  # of the parts that are with the workers

    def parts() -> Iterator[Trips]:
        for keys, trips in track(fleet.records, "Routing records", len(fleet.records)):
            pieces = in_parts(crew.graph.network, trips)
            rows.extend(np.array_split(keys, len(pieces)))
            yield from pieces

    for legs, found in crew.run_with(costs, infer_legs, parts(), fleet.record_count):
        reader.set_aside(rows.popleft()[~found], NO_ROUTE)
        yield fleet.aged(legs)
