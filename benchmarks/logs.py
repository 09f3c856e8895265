"""The figures in docs/trips.md: what is learned from raw logs, and from trips whose times are wrong.

ROADCLOCK_DATA=/path/to/data python benchmarks/logs.py [logs] [stops] [clocks]
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from roadclock.data import ReadOptions, TripsError, read_roads
from roadclock.pipeline import Model, train

DATA = Path(os.environ.get("ROADCLOCK_DATA", "data-folder"))

Row = tuple[str, ...]
HEADINGS = "MAE", "Median ETA / realised", "Within the 80% interval"


def scores(model: Model, city: str) -> Row:
    table = model.predict(pd.read_csv(DATA / city / "queries.csv"))
    error_s, ratio = (table.eta_s - table.duration_s).abs(), table.eta_s / table.duration_s
    inside = table.duration_s.between(table.eta_low_s, table.eta_high_s)
    return f"{error_s.mean():.1f} s", f"{ratio.median():.3f}", f"{inside.mean():.1%}"


def logs() -> Iterator[Row]:
    roads, log = (
        read_roads(DATA / "san-francisco/roads.osm.pbf"),
        pd.read_csv(DATA / "san-francisco/logs.csv.gz"),
    )
    log = log.sort_values(["cab", "time"], kind="stable")
    unflagged, run = log.drop(columns="occupied"), log[["cab", "occupied"]].diff().ne(0).any(axis=1).cumsum()
    yield "San Francisco, trained on", *HEADINGS
    for name, trips in (
        ("Fares, cut out beforehand", unflagged.assign(trip_id=run)[log.occupied == 1]),
        ("The logs as they are", log),
        ("The logs without `occupied`", unflagged),
    ):
        yield name, *scores(train(roads, trips), "san-francisco")


def stops() -> Iterator[Row]:
    roads, trips = read_roads(DATA / "porto/roads.osm.pbf"), pd.read_csv(DATA / "porto/train.csv.gz")
    chosen = np.random.default_rng(0).random(len(trips)) < 0.5

    def with_stop(polyline: str, minutes: int) -> str:
        points = polyline[2:-2].split("],[")
        points[len(points) // 2 : len(points) // 2] = [points[len(points) // 2]] * (4 * minutes)
        return f"[[{'],['.join(points)}]]"

    yield "Porto, trained on", *HEADINGS
    yield "The traces as they are", *scores(train(roads, trips), "porto")
    for minutes in (4, 10):
        stopping = trips.POLYLINE.mask(chosen, trips.POLYLINE.apply(with_stop, args=(minutes,)))
        name = f"A {minutes}-minute stop put into half of them"
        yield name, *scores(train(roads, trips.assign(POLYLINE=stopping)), "porto")


def clocks() -> Iterator[Row]:
    roads, trips = (
        read_roads(DATA / "manhattan/roads.osm.pbf"),
        pd.read_parquet(DATA / "manhattan/train.parquet"),
    )
    ends = ["pickup_datetime", "dropoff_datetime"]
    utc = {end: trips[end].dt.tz_localize(roads.zone, "NaT", "NaT").dt.tz_convert(None) for end in ends}
    minutes = (trips[ends[1]] - trips[ends[0]]) / pd.Timedelta("1min")
    cases = {
        "The trips as they are": (trips, None),
        "Times in UTC, with no offset": (trips.assign(**utc), ReadOptions(timezone="UTC")),
        "Minutes in `duration_s`": (
            trips.drop(columns=ends[1]).assign(duration_s=minutes),
            ReadOptions(duration_unit="min"),
        ),
    }
    for step in (5, 10, 15):
        rounded = {end: trips[end].dt.round(f"{step}min") for end in ends}
        cases[f"Times rounded to {step} minutes"] = trips.assign(**rounded), None
    yield "Manhattan, trained on", "Refused", *HEADINGS
    for name, (table, cure) in cases.items():
        try:
            yield name, "no", *scores(train(roads, table), "manhattan")
        except TripsError as error:
            print(error, file=sys.stderr)
            figures = scores(train(roads, table, read_options=cure), "manhattan") if cure else [""] * 3
            yield name, "yes", *figures


def main() -> None:
    for section in (logs, stops, clocks):
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            for number, row in enumerate(section()):
                print(
                    f"| {' | '.join(row)} |" + (f"\n{'|---' * len(row)}|" if not number else ""), flush=True
                )
            print()


if __name__ == "__main__":
    main()
