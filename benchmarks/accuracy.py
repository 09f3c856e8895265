"""The tables of docs/accuracy.md, but for those of raw logs and nowcasts.

    ROADCLOCK_DATA=/path/to/data python benchmarks/accuracy.py [SECTION ...]

All models are trained with the default settings, on trips that are earlier than those they are scored on.
"""

import functools
import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matching import real_mismatch
from real import (
    CITIES,
    DATA,
    Row,
    is_inside,
    model,
    print_sections,
    queries,
    roads,
    scores,
    some_trips,
    trips,
)
from trust import coherence, rain, thin, underway

from roadclock.models.eta.predict import quantile_s
from roadclock.pipeline import Model, evaluate, train
from roadclock.pipeline.engine.leg import INTERVAL
from roadclock.pipeline.simulate import World, regret, simulate

CONFIDENCES = (0.5, 0.8, 0.95)


@functools.cache
def predictions() -> dict[str, pd.DataFrame]:
    return {
        **{city: model(city).predict(queries(city)) for city in CITIES},
        "Manhattan, from a tenth": model("Manhattan", 0.1).predict(queries("Manhattan")),
        "Porto, path given": model("Porto").predict(queries("Porto", "paths.csv.gz")),
    }


def errors() -> Iterator[Row]:
    yield "Test trips", "Trips", "Answered", "MAE", "Median ETA / realised"
    for name, table in predictions().items():
        yield name, f"{len(table):,}", f"{(table.status == 'ok').mean():.2%}", *scores(table)[:2]


def intervals() -> Iterator[Row]:
    yield "Within the 80% interval", "All", "Shortest third", "Longest third", "Peak", "Night"
    for name, table in predictions().items():
        table = table[table.status == "ok"]
        inside, depart = is_inside(table), pd.to_datetime(table.depart).dt
        third = pd.qcut(table.distance_m, 3, labels=False)
        peak = (depart.day_of_week < 5) & depart.hour.isin([7, 8, 9, 16, 17, 18])
        groups = third >= 0, third == 0, third == 2, peak, (depart.hour >= 22) | (depart.hour < 6)
        yield name, *(f"{inside[group].mean():.1%}" for group in groups)


def confidence() -> Iterator[Row]:
    yield "On time, at a confidence of", *map(str, CONFIDENCES)
    for city in CITIES:
        table, quantiles = predictions()[city].dropna(), model(city).engine.calibrations.planned.quantiles
        spread = np.log(table.eta_high_s / table.eta_s) / np.log(quantile_s(quantiles, 1, 1, INTERVAL[1]))
        limits_s = (quantile_s(quantiles, table.eta_s, spread, each) for each in CONFIDENCES)
        yield city, *(f"{(table.duration_s <= limit_s).mean():.1%}" for limit_s in limits_s)


def lead() -> Iterator[Row]:
    yield "Case", "Trips", "Boosting", "roadclock", "Lead", "95% interval of the lead"
    for city, share in (("Manhattan", 1), ("Manhattan", 0.1), ("Porto", 1), ("San Francisco", 1)):
        name = city if share == 1 else f"{city}, from a tenth"
        yield _against("boosting", name, model(city, share), some_trips(city, share), queries(city))
    manhattan, porto = map(trips, CITIES[:2])
    for city, early in (
        ("Manhattan", manhattan.pickup_datetime < "2016-01-01"),
        ("Porto", porto["TIMESTAMP"] < porto["TIMESTAMP"].quantile(0.75)),
    ):
        earlier, later = trips(city)[early], trips(city)[~early]
        yield _against("boosting", f"{city}, earlier split", train(roads(city), earlier), earlier, later)
    minutes = {name: manhattan[name].dt.round("min") for name in ("pickup_datetime", "dropoff_datetime")}
    for city, change, coarse in (
        ("Manhattan", "times rounded to the minute", manhattan.assign(**minutes)),
        ("Porto", "a fix each 60 s", _thinned(porto)),
    ):
        yield _against("boosting", f"{city}, {change}", train(roads(city), coarse), coarse, queries(city))


def few() -> Iterator[Row]:
    yield "From 200 trips", "Trips", "Scaled limits", "roadclock", "Lead", "95% interval of the lead"
    for city in CITIES[:2]:
        for seed in range(3):
            sample = trips(city).sample(200, random_state=seed)
            yield _against(
                "scaled", f"{city}, sample {seed + 1}", train(roads(city), sample), sample, queries(city)
            )


def routes() -> Iterator[Row]:
    yield "Portland, 50,000 simulated", "Regret", "Regret by speed limits", "Ratio"
    world = World(DATA / "maps/portland.osm.pbf")
    for kind in ("records", "traces"):
        lost = regret(train(world.network, simulate(world, trips=50_000, kind=kind)).router, world)
        yield kind, f"{lost.model:.2%}", f"{lost.speed_limits:.2%}", f"{lost.model / lost.speed_limits:.2f}"


def matching() -> Iterator[Row]:
    yield "Matching", "Route mismatch"
    yield "Drives with known routes", f"{real_mismatch(DATA):.2%}"


def _against(baseline: str, name: str, trained: Model, earlier: pd.DataFrame, later: object) -> Row:
    found = evaluate(trained, later, baseline_trips=earlier)
    other = found.planned[baseline]
    low, high = (-seconds / other.mae_s for seconds in (other.difference.high_s, other.difference.low_s))
    figures = f"{other.mae_s:.1f} s", f"{found.mae_s:.1f} s", f"{1 - found.mae_s / other.mae_s:.1%}"
    return name, f"{found.trips_scored:,}", *figures, f"{low:.1%} to {high:.1%}"


def _thinned(porto: pd.DataFrame) -> pd.DataFrame:
    """Every fourth fix, and the last so that the trip still ends where it did."""
    rows = [
        (trip_id, start_s + 15 * i, line[i][1], line[i][0])
        for trip_id, start_s, line in zip(
            porto.TRIP_ID, porto.TIMESTAMP, map(json.loads, porto.POLYLINE), strict=True
        )
        for i in range(len(line))
        if i % 4 == 0 or i == len(line) - 1
    ]
    return pd.DataFrame(rows, columns=["trip_id", "timestamp", "lat", "lon"])


if __name__ == "__main__":
    print_sections(
        errors, intervals, confidence, underway, coherence, rain, thin, lead, few, routes, matching
    )
