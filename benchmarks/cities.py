"""The cities of the speed benchmark: each one's model, peers and random queries, made when first needed."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
from large_map import write_large_map
from peers import Osrm, Valhalla

from roadclock.pipeline import Model, load, train
from roadclock.pipeline.simulate import simulate

DATA = Path(os.environ.get("ROADCLOCK_DATA", "data-folder")).resolve()
WORK = Path(os.environ.get("ROADCLOCK_BENCH", "build/bench")).resolve()
MONDAY = datetime(2027, 3, 1)
PEAK = MONDAY.replace(hour=8, minute=30)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_each(ask: Callable[..., object], queries: Iterable[tuple]) -> np.ndarray:
    times = []
    for query in queries:
        start = time.perf_counter()
        ask(*query)
        times.append(time.perf_counter() - start)
    return np.array(times)


@dataclass
class City:
    name: str
    map_file: Path
    real_trips: Path | None = None
    simulated_trips: int = 100_000

    @cached_property
    def folder(self) -> Path:
        (WORK / self.name).mkdir(parents=True, exist_ok=True)
        return WORK / self.name

    @cached_property
    def model_file(self) -> Path:
        if not (self.folder / "model.roadclock").exists():
            if self is LARGE:
                write_large_map(self.map_file, 1_000_000)
            trips = self.real_trips or simulate(self.map_file, trips=self.simulated_trips)
            train(self.map_file, trips).save(self.folder / "model.roadclock")
        return self.folder / "model.roadclock"

    @cached_property
    def model(self) -> Model:
        model = load(self.model_file)
        model.warm_up()
        return model

    @cached_property
    def osrm(self) -> Osrm:
        return Osrm(self.map_file, self.folder / "osrm")

    @cached_property
    def valhalla(self) -> Valhalla:
        return Valhalla(self.map_file, self.folder / "valhalla")

    def points(self, count: int, seed: int) -> list[tuple[float, float]]:
        """Points about 20 m from junctions drawn evenly from the whole map."""
        network, random = self.model.network, np.random.default_rng(seed)
        chosen = random.choice(np.unique(network.edges.tail[self.model.engine.usable]), count)
        places = np.c_[network.junctions.lat[chosen], network.junctions.lon[chosen]]
        return list(map(tuple, (places + random.normal(0, 1.5e-4, places.shape)).tolist()))

    def queries(self, count: int) -> list[tuple]:
        """Origins, destinations, and departures spread over the whole week."""
        departs = [
            MONDAY + timedelta(seconds=s)
            for s in np.random.default_rng(3).integers(604_800, size=count).tolist()
        ]
        return list(zip(self.points(count, 1), self.points(count, 2), departs, strict=True))


MANHATTAN = City("Manhattan", DATA / "manhattan/roads.osm.pbf", DATA / "manhattan/train.parquet")
PORTO = City("Porto", DATA / "porto/roads.osm.pbf", DATA / "porto/train.csv.gz")
MILAN = City("Milan", DATA / "maps/milan.osm.pbf")
CITIES = (MANHATTAN, PORTO, MILAN)
LARGE = City("Large", WORK / "large.osm.pbf", simulated_trips=50_000)
