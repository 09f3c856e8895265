"""Tables of docs/accuracy.md: ETAs under way, from thin data, in the rain, and against their costs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from real import CITIES, SCORES, Row, folder, is_inside, model, queries, roads, scores, trips

from roadclock import train
from roadclock.data.trips.kinds import Roaming, ends_of
from roadclock.data.trips.reader import TripReader


def underway() -> Iterator[Row]:
    yield "Porto's moving taxis", *SCORES, "The same, under 3 min"
    moving = queries("Porto", "underway.csv")
    from_records = train(roads("Porto"), records("Porto"))
    for name, trained in (("Trained on traces", model("Porto")), ("Trained on their ends", from_records)):
        table = trained.predict(moving)
        yield name, *scores(table), f"{is_inside(table)[table.eta_s < 180].mean():.1%}"


def coherence() -> Iterator[Row]:
    yield (
        "City",
        "Costs raised",
        "Of those, ETA lower",
        "Minutes",
        "Arrives earlier",
        "Largest unexplained step",
    )
    for city in CITIES:
        usual, closed = (
            each.predict(queries(city)) for each in (model(city), model(city).avoiding("motorways"))
        )
        raised = closed.drive_s > usual.drive_s + 1e-6
        some = (
            queries(city)
            .sample(300, random_state=0)
            .loc[:, "origin_lat":"dest_lon"]
            .merge(_minutes(), how="cross")
        )
        table = model(city).predict(some)
        eta_s, drive_s = (table[name].to_numpy().reshape(300, -1) for name in ("eta_s", "drive_s"))
        unexplained_s = np.diff(eta_s) - np.diff(drive_s) * (eta_s / drive_s)[:, 1:]
        lower, earlier = (closed.eta_s < usual.eta_s)[raised].sum(), (np.diff(eta_s) < -60).sum()
        counts = (f"{count:,}" for count in (raised.sum(), lower, unexplained_s.size, earlier))
        yield city, *counts, f"{np.nanmax(abs(unexplained_s)):.1f} s"


def thin() -> Iterator[Row]:
    yield "Median ratio, and share within the interval", *CITIES
    cases: dict[str, list[str]] = {}
    for city in CITIES:
        known, asked = records(city), queries(city)
        hour, asked_hour = known.depart.dt.hour, pd.to_datetime(asked.depart).dt.hour
        by_day = (known.depart.dt.day_of_week < 5) & hour.between(8, 17)
        middle = known.origin_lat.median()
        south, north = (
            known[["origin_lat", "dest_lat"]].max(axis=1) < middle,
            asked[["origin_lat", "dest_lat"]].min(axis=1) > middle,
        )
        for name, samples, scored in (
            (
                "Trained on weekdays from 08 to 18, asked from 00 to 06",
                [known[by_day]],
                asked[asked_hour < 6],
            ),
            ("Trained on the south, asked in the north", [known[south]], asked[north]),
            (
                "Trained on five trips, ten times",
                [known.sample(5, random_state=seed) for seed in range(10)],
                asked[::5],
            ),
        ):
            table = pd.concat(train(roads(city), sample).predict(scored) for sample in samples)
            cases.setdefault(name, []).append(", ".join(scores(table)[1:]))
    yield from ((name, *cells) for name, cells in cases.items())


def rain() -> Iterator[Row]:
    yield "Manhattan", "MAE", "MAE in wet hours", "Wet hours run later than dry ones by"
    weather = pd.read_csv(folder("Manhattan") / "weather.csv", parse_dates=["time_utc"])
    rain_mm = weather.groupby(weather.time_utc.dt.tz_localize(None).dt.floor("h")).precip_mm.max()

    def with_rain(table: pd.DataFrame, column: str) -> pd.DataFrame:
        local = pd.to_datetime(table[column]).dt.tz_localize(roads("Manhattan").zone, "NaT", "NaT")
        return table.assign(rain_mm=local.dt.tz_convert(None).dt.floor("h").map(rain_mm))

    asked = with_rain(queries("Manhattan"), "depart")
    told = train(roads("Manhattan"), with_rain(trips("Manhattan"), "pickup_datetime"), features=["rain_mm"])
    for name, trained in (("Without the rain", model("Manhattan")), ("With `--feature rain_mm`", told)):
        table = trained.predict(asked)
        late, wet = table.duration_s / table.eta_s, table.rain_mm > 0.5
        gap = late[wet].median() / late[table.rain_mm == 0].median() - 1
        yield name, scores(table)[0], scores(table[wet])[0], f"{gap:.1%}"


def records(city: str) -> pd.DataFrame:
    """The ends of a city's training trips."""
    chunks = (chunk for chunk in TripReader(trips(city), roads(city)) if not isinstance(chunk, Roaming))
    table = pd.concat(pd.DataFrame(ends_of(chunk)._asdict()) for chunk in chunks)
    depart = pd.to_datetime(table.depart_s, unit="s", utc=True).dt.tz_convert(roads(city).zone)
    return table.assign(depart=depart).drop(columns=["trip_id", "row", "depart_s"]).reset_index(drop=True)


def _minutes() -> pd.DataFrame:
    return pd.DataFrame({"depart": pd.date_range("2027-03-05 15:00", "2027-03-06 01:00", freq="min")})
