"""From placed trips to observations. Records need routes and routes need costs, so the two are found in turn."""

import itertools
from collections import deque
from collections.abc import Iterator

import numpy as np

from ...data.progress import track
from ...data.trips.reader import TripReader
from ...models.effects import prior_s
from ...models.observations import Legs, Observations
from ...models.regressor import USUAL_TURN_S, RoadCostRegressor
from ...models.rows import take_rows
from ...routing.profiles import Costs, constant_costs
from ..loader import predict_costs
from .fleet import Fleet
from .placing import Trips
from .planning import Crew, in_parts, infer_legs

NO_ROUTE = "no legal route between its ends"

_SCOUTED_RECORDS = (30_000, 80_000)  # in each round before the last, which routes them all
_BATCH_RECORDS, _BATCH_LEGS, _MOST_BATCHES = 250_000, 1_500_000, 512


def observe(fleet: Fleet, crew: Crew, reader: TripReader) -> Observations:
    parts = fleet.matched_legs()
    if fleet.record_count:
        parts = itertools.chain(parts, _route_records(fleet, crew, _scout_costs(fleet, crew), reader))
    batches = 1 + int(fleet.record_count / _BATCH_RECORDS + fleet.leg_count / _BATCH_LEGS)
    return Observations(crew.graph.network, parts, batch_count=min(batches, _MOST_BATCHES))


def _scout_costs(fleet: Fleet, crew: Crew) -> Costs:
    """Costs that are good enough to tell which way the records went."""
    network, sample = crew.graph.network, fleet.sample
    costs, records = constant_costs(prior_s(network), USUAL_TURN_S), np.flatnonzero(~sample.traced)
    share = min(_BATCH_LEGS / max(fleet.leg_count, 1), 1)
    matched = [take_rows(legs, legs.draw < share) for legs in fleet.matched_legs()]
    for count in track(_SCOUTED_RECORDS, "Inferring routes", len(_SCOUTED_RECORDS)):
        routed = crew.run_with(costs, infer_legs, in_parts(take_rows(sample, records[:count])))
        observations = Observations(network, [*matched, *(legs for legs, _ in routed)])
        if len(observations):
            costs, _ = predict_costs(network, RoadCostRegressor().fit(observations))
    return costs


def _route_records(fleet: Fleet, crew: Crew, costs: Costs, reader: TripReader) -> Iterator[Legs]:
    rows: deque[np.ndarray] = deque()  # of the parts that are with the workers

    def parts() -> Iterator[Trips]:
        for keys, trips in track(fleet.records, "Routing records", len(fleet.records)):
            pieces = in_parts(trips)
            rows.extend(np.array_split(keys, len(pieces)))
            yield from pieces

    for legs, found in crew.run_with(costs, infer_legs, parts()):
        reader.set_aside(rows.popleft()[~found], NO_ROUTE)
        yield fleet.aged(legs)
