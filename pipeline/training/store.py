"""One pass over the trips, which leaves them placed on the map, with a sample at hand in memory."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ...data.clock import DAY_S, HOUR_S, Clock
from ...data.errors import TripsError
from ...data.network import NO_EDGE
from ...data.progress import track
from ...data.snap import MAX_OFFSET_M
from ...data.spool import Spool
from ...data.trips.kinds import Roaming
from ...data.trips.losses import commonest
from ...data.trips.reader import TripReader
from ...models.eta.plannable import why_unplannable
from ...models.observations import Legs
from ...models.rows import join_rows, take_rows
from ...routing.costs.profiles import KNOTS
from ...routing.graph import RoadGraph
from .journeys import journeys
from .placing import Placed, PlacedTrips, place, row_hashes
from .workdir import WorkDir
from .workers import Workers

SAMPLE_TRIPS = 250_000
OFF_ROAD = f"more than {MAX_OFFSET_M:.0f} m from a road"


class TripStore:
    """All the usable trips."""

    def __init__(self, clock: Clock, seed: int, half_life_days: float | None) -> None:
        self._clock, self.trips_by_hour = clock, np.zeros(KNOTS, np.int64)
        self._seed, self._half_life_days = seed, half_life_days
        # A trace counts as a record too, so that costs allow for drivers' usual detours from the best route.
        self.records: Spool[PlacedTrips] = Spool()
        self._legs: Spool[Legs] = Spool()
        self.roaming: Spool[Legs] = Spool()  # the legs of driving that is no trip
        self._candidates: list[PlacedTrips] = []
        self.trip_count = self.record_count = 0
        self.matched_edges = 0  # on all the legs of the traces
        self.sample_share = 1.0  # the sample holds the trips with a hash below this
        self.period_s = [np.inf, -np.inf]

    @cached_property
    def sample(self) -> PlacedTrips:
        """Of the trips with both ends on the map, those of lowest hash, in its order."""
        return self._thin_sample()

    @cached_property
    def _latest_s(self) -> float:
        """The end of the period, which a few rows from a clock that ran years ahead must not move."""
        return float(np.quantile(np.r_[self.period_s[0], self.sample.depart_s], 0.995, method="higher"))

    def matched_legs(self) -> Iterator[Legs]:
        return map(self.aged, self._legs)

    def aged(self, legs: Legs) -> Legs:
        return legs._replace(weight=legs.weight * self.recency(legs.day * float(DAY_S)))

    def recency(self, depart_s: np.ndarray) -> np.ndarray:
        """The weight that a trip's age leaves it."""
        age_days = (self._latest_s // DAY_S - depart_s // DAY_S).clip(min=0)
        return (0.5 ** (age_days / (self._half_life_days or np.inf))).astype(np.float32)

    def add(self, rows: np.ndarray, placed: Placed) -> np.ndarray:
        """Take in a chunk, and return a mask of its trips that are of no use."""
        legs = placed.legs._replace(draw=self._seeded(placed.legs.draw))
        trips = placed.trips._replace(trip_hash=self._seeded(placed.trips.trip_hash), row=rows)
        snapped = (trips.origin["edge"] != NO_EDGE) & (trips.target["edge"] != NO_EDGE)
        is_plannable = why_unplannable(trips.origin, trips.target, trips.duration_s) == ""
        usable, records = (
            snapped | np.isin(trips.trip_hash, legs.draw),
            snapped & (~trips.traced | is_plannable),
        )
        if len(legs.draw):
            self._legs.add(legs)
        if records.any():
            self.records.add(take_rows(trips, records))
        self.trip_count += int(usable.sum())
        hour = self._clock.week_s(trips.depart_s[usable]).astype(int) // HOUR_S
        self.trips_by_hour += np.bincount(hour, minlength=KNOTS)
        self.record_count += int(records.sum())
        self.matched_edges += len(legs.paths.edges)
        self.period_s = [
            float(trips.depart_s[usable].min(initial=self.period_s[0])),
            float(trips.depart_s[usable].max(initial=self.period_s[1])),
        ]
        self._candidates.append(take_rows(trips, snapped & (trips.trip_hash < self.sample_share)))
        if sum(len(each.trip_hash) for each in self._candidates) > 1.5 * SAMPLE_TRIPS:
            self._thin_sample()
        return ~usable

    def add_roaming(self, legs: Legs) -> None:
        if len(legs.draw):
            self.roaming.add(legs._replace(draw=self._seeded(legs.draw)))

    def _seeded(self, hashes: np.ndarray) -> np.ndarray:
        return row_hashes(hashes, np.array([self._seed], np.int64))

    def _thin_sample(self) -> PlacedTrips:
        trips = join_rows(self._candidates)
        order = np.argsort(trips.trip_hash, kind="stable")
        if len(order) > SAMPLE_TRIPS:
            self.sample_share = float(trips.trip_hash[order[SAMPLE_TRIPS]])
        self._candidates = [take_rows(trips, order[trips.trip_hash[order] < self.sample_share])]
        return self._candidates[0]


def gather(
    store: TripStore,
    reader: TripReader,
    workers: Workers,
    graph: RoadGraph,
    shared_graph: Any,
    work_dir: WorkDir | None,
) -> None:
    """Read and place all the trips. `shared_graph` is the workers' copy of `graph`."""
    chunks = track(journeys(reader, graph, workers.jobs, with_roaming=True), "Placing trips on the map")
    if work_dir:
        chunks = (part for chunk in chunks for part in work_dir.split_by_day(chunk))
    for wave in workers.waves(chunks):
        known = [work_dir.find(chunk) if work_dir else None for chunk in wave]
        fresh = iter(
            workers.run(place, [c for c, k in zip(wave, known, strict=True) if k is None], shared_graph)
        )
        for chunk, placed in zip(wave, known, strict=True):
            if placed is None:
                placed = next(fresh)
                if work_dir:
                    work_dir.keep(chunk, placed)
            if isinstance(chunk, Roaming):
                store.add_roaming(placed.legs)
            else:
                reader.set_aside(chunk.row[store.add(chunk.row, placed)], OFF_ROAD)
    if not store.trip_count:
        raise TripsError(
            f"No trip goes from one place on the map to another: {commonest(reader.summary['set_aside'])}.\n"
            "Use a map that covers the trips."
        )
    reader.check_remnant()
    if work_dir:
        work_dir.drop_superseded()
