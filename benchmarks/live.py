"""The figures on nowcasts in docs/accuracy.md and docs/speed.md.

ROADCLOCK_DATA=/path/to/data python benchmarks/live.py [replays] [speed]
"""

import timeit
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from real import Row, folder, model, print_sections, roads, trips

from roadclock import Model, evaluate, train

ONE_DAY = folder("Manhattan") / "one-day.csv.gz"
LAST_WEEK = "2008-05-28"  # of San Francisco's logs


def replays() -> Iterator[Row]:
    yield (
        "Replay",
        "Feed",
        "Trips",
        "Usual MAE",
        "Cut by one factor",
        "Cut by nowcasts",
        "Within the 80% interval",
    )
    earlier = train(roads("San Francisco"), trips("San Francisco"), until=LAST_WEEK)
    for name, trained, later, since, shares in (
        ("San Francisco, a calm week", earlier, trips("San Francisco"), LAST_WEEK, (1, 0.1)),
        ("Manhattan, a thin sample", model("Manhattan"), folder("Manhattan") / "test.parquet", None, (1,)),
        ("Manhattan, one whole day", model("Manhattan"), ONE_DAY, None, (0.01, 0.1, 1)),
    ):
        for share in shares:
            live = evaluate(trained, later, since=since, live=True, feed_share=share).live
            usual, flat = live.scores["usual"], live.scores["one_factor"]
            figures = (f"{each:.1%}" for each in (1 - flat.mae_s / usual.mae_s, live.mae_cut, live.coverage))
            yield name, f"{share:.0%}", f"{usual.trips:,}", f"{usual.mae_s:.1f} s", *figures


def speed() -> Iterator[Row]:
    yield "Manhattan", "Update from 25,000 trips", "A route", "The same under the nowcast"
    day = pd.read_csv(ONE_DAY, parse_dates=["tpep_pickup_datetime", "tpep_dropoff_datetime"])
    now = pd.Timestamp("2015-12-01 18:00")
    recent, usual = (
        day[day.tpep_dropoff_datetime <= now].nlargest(25_000, "tpep_dropoff_datetime"),
        model("Manhattan"),
    )
    live = usual.nowcast(recent, now=now, jobs=1)
    update_s = best_s(lambda: usual.nowcast(recent, now=now, jobs=1))
    asked = pd.read_csv(folder("Manhattan") / "queries.csv")[:2000]
    departs = (now + pd.to_timedelta(np.linspace(0, 900, len(asked)), "s")).round("s").to_pydatetime()
    ends = [zip(asked[f"{end}_lat"], asked[f"{end}_lon"], strict=True) for end in ("origin", "dest")]
    routes = list(zip(*ends, departs, strict=True))

    def route_us(asked: Model) -> str:
        total_s = best_s(lambda: [asked.route(origin, dest, depart=when) for origin, dest, when in routes])
        return f"{1e6 * total_s / len(routes):.0f} µs"

    yield "One core", f"{update_s:.1f} s", route_us(usual), route_us(live)


def best_s(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


if __name__ == "__main__":
    print_sections(replays, speed)
