"""Tables of docs/accuracy.md: what is learned from raw logs, and from trips whose times are wrong.

ROADCLOCK_DATA=/path/to/data python benchmarks/logs.py [logs] [stops] [clocks]
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import real
from real import SCORES, Row, print_sections

from roadclock import Model, ReadOptions, TripsError, train


def scores(model: Model, city: str) -> Row:
    return real.scores(model.predict(real.queries(city)))


def logs() -> Iterator[Row]:
    roads, log = real.roads("San Francisco"), real.trips("San Francisco")
    log = log.sort_values(["cab", "time"], kind="stable")
    unflagged, run = log.drop(columns="occupied"), log[["cab", "occupied"]].diff().ne(0).any(axis=1).cumsum()
    yield "San Francisco, trained on", *SCORES
    for name, trips in (
        ("Fares, cut out beforehand", unflagged.assign(trip_id=run)[log.occupied == 1]),
        ("The logs as they are", log),
        ("The logs without `occupied`", unflagged),
    ):
        yield name, *scores(train(roads, trips), "San Francisco")


def stops() -> Iterator[Row]:
    roads, trips = real.roads("Porto"), real.trips("Porto")
    chosen = np.random.default_rng(0).random(len(trips)) < 0.5

    def with_stop(polyline: str, minutes: int) -> str:
        points = polyline[2:-2].split("],[")
        points[len(points) // 2 : len(points) // 2] = [points[len(points) // 2]] * (4 * minutes)
        return f"[[{'],['.join(points)}]]"

    yield "Porto, trained on", *SCORES
    yield "The traces as they are", *scores(train(roads, trips), "Porto")
    for minutes in (4, 10):
        stopping = trips.POLYLINE.mask(chosen, trips.POLYLINE.apply(with_stop, args=(minutes,)))
        name = f"A {minutes}-minute stop put into half of them"
        yield name, *scores(train(roads, trips.assign(POLYLINE=stopping)), "Porto")


def clocks() -> Iterator[Row]:
    roads, trips = real.roads("Manhattan"), real.trips("Manhattan")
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
    yield "Manhattan, trained on", "Refused", *SCORES
    for name, (table, cure) in cases.items():
        try:
            yield name, "no", *scores(train(roads, table), "Manhattan")
        except TripsError as error:
            print(error, file=sys.stderr)
            figures = scores(train(roads, table, read_options=cure), "Manhattan") if cure else [""] * 3
            yield name, "yes", *figures


if __name__ == "__main__":
    print_sections(logs, stops, clocks)
