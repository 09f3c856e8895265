"""Every accuracy figure in docs/accuracy.md, printed as its tables.

    ROADCLOCK_DATA=/path/to/data python benchmarks/accuracy.py [SECTION ...]

All models are trained with the default settings, on trips that are earlier than those they are scored on.
"""

import functools
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matching import real_mismatch

from roadclock.models.eta.predict import quantile_s
from roadclock.pipeline import Model, evaluate, train
from roadclock.pipeline.engine.leg import INTERVAL
from roadclock.pipeline.evaluation.scores import Scores
from roadclock.pipeline.simulate.regret import regret
from roadclock.pipeline.simulate.trips import simulate
from roadclock.pipeline.simulate.world import World

DATA = Path(os.environ.get("ROADCLOCK_DATA", "data-folder"))
CITIES = ("Manhattan", "Porto")
CONFIDENCES = (0.5, 0.8, 0.95)

Row = tuple[str, ...]


def roads(city: str) -> Path:
    return DATA / city.lower() / "roads.osm.pbf"


def queries(city: str) -> Path:
    return DATA / city.lower() / "queries.csv"


@functools.cache
def trips(city: str) -> pd.DataFrame:
    if city == "Porto":
        return pd.read_csv(DATA / "porto/train.csv.gz", dtype={"TRIP_ID": str})
    return pd.read_parquet(DATA / "manhattan/train.parquet")


def some_trips(city: str, share: float) -> pd.DataFrame:
    return trips(city) if share == 1 else trips(city).sample(frac=share, random_state=0)


@functools.cache
def model(city: str, share: float = 1) -> Model:
    return train(roads(city), some_trips(city, share))


@functools.cache
def predictions() -> dict[str, pd.DataFrame]:
    return {
        "Manhattan": model("Manhattan").predict(pd.read_csv(queries("Manhattan"))),
        "Manhattan, from a tenth": model("Manhattan", 0.1).predict(pd.read_csv(queries("Manhattan"))),
        "Porto": model("Porto").predict(pd.read_csv(queries("Porto"))),
        "Porto, path given": model("Porto").predict(pd.read_csv(DATA / "porto/paths.csv.gz")),
    }


def errors() -> Iterator[Row]:
    yield "Test trips", "Trips", "Answered", "MAE", "Target", "Median ETA / realised"
    for (name, table), target_s in zip(predictions().items(), (151, 160, 179, 102), strict=True):
        error_s, ratio = (table.eta_s - table.duration_s).abs(), table.eta_s / table.duration_s
        answered = f"{len(table):,}", f"{(table.status == 'ok').mean():.2%}"
        yield name, *answered, f"{error_s.mean():.1f} s", f"≤ {target_s} s", f"{ratio.median():.3f}"


def intervals() -> Iterator[Row]:
    yield "Within the 80% interval", "All", "Shortest third", "Longest third", "Peak", "Night"
    for name, table in predictions().items():
        table = table[table.status == "ok"]
        inside, depart = (
            table.duration_s.between(table.eta_low_s, table.eta_high_s),
            pd.to_datetime(table.depart).dt,
        )
        third = pd.qcut(table.distance_m, 3, labels=False)
        peak = (depart.day_of_week < 5) & depart.hour.isin([7, 8, 9, 16, 17, 18])
        groups = third >= 0, third == 0, third == 2, peak, (depart.hour >= 22) | (depart.hour < 6)
        yield name, *(f"{inside[group].mean():.1%}" for group in groups)


def confidence() -> Iterator[Row]:
    yield "On time, at a confidence of", *map(str, CONFIDENCES)
    for city in CITIES:
        table, quantiles = predictions()[city].dropna(), model(city).engine.planned.quantiles
        spread = np.log(table.eta_high_s / table.eta_s) / np.log(quantile_s(quantiles, 1, 1, INTERVAL[1]))
        limits_s = (quantile_s(quantiles, table.eta_s, spread, each) for each in CONFIDENCES)
        yield city, *(f"{(table.duration_s <= limit_s).mean():.1%}" for limit_s in limits_s)


def lead() -> Iterator[Row]:
    yield "Case", "Trips", "Boosting", "roadclock", "Lead", "95% interval of the lead"
    for city, share in (("Manhattan", 1), ("Manhattan", 0.1), ("Porto", 1)):
        name = city if share == 1 else f"{city}, from a tenth"
        yield _against("boosting", name, model(city, share), some_trips(city, share), queries(city))
    manhattan, porto = map(trips, CITIES)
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
    for city in CITIES:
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
    yield "Matching", "Route mismatch", "Target"
    yield "Drives with known routes", f"{real_mismatch(DATA):.2%}", "≤ 0.55%"


def _against(baseline: str, name: str, trained: Model, earlier: pd.DataFrame, later: object) -> Row:
    scores = evaluate(trained, later, baseline_trips=earlier)
    rival: Scores = scores.planned[baseline]
    low, high = sorted(
        -seconds / rival.mae_s for seconds in (rival.difference.low_s, rival.difference.high_s)
    )
    figures = f"{rival.mae_s:.1f} s", f"{scores.mae_s:.1f} s", f"{1 - scores.mae_s / rival.mae_s:.1%}"
    return name, f"{scores.trips_scored:,}", *figures, f"{low:.1%} to {high:.1%}"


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


def print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print(f"| {' | '.join(row)} |", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")
    print()


SECTIONS = {each.__name__: each for each in (errors, intervals, confidence, lead, few, routes, matching)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit(f"The sections are: {', '.join(SECTIONS)}.")
    if not roads("Porto").exists():
        sys.exit("Set ROADCLOCK_DATA to the folder that holds manhattan/, porto/, matching/ and maps/.")
    for section in sys.argv[1:] or SECTIONS:
        print_table(SECTIONS[section]())
