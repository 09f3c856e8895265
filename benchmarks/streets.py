"""The figures in docs/streets.md.

ROADCLOCK_DATA=/path/to/data python benchmarks/streets.py [intervals] [changes]
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from real import DATA, Row, print_sections, roads, trips

from roadclock import Model, attach_costs, compare, train
from roadclock.data.trips.reader import TripReader
from roadclock.pipeline.simulate import World, simulate
from roadclock.routing.matching.traces import match_traces

TIMES = "tue 03:00", "tue 08:30", "wed 13:00", "thu 18:00", "sat 14:00"
BUSY_TRIPS, SLOWER, FIX_INTERVAL_S = 50, 1.3, 15


def intervals() -> Iterator[Row]:
    yield (
        "True speeds within the 80% interval",
        "All streets",
        "Busy streets",
        "Busy streets, least and most by hour",
    )
    for name, kind, count in (("Portland", "traces", 10_000), ("Oslo-east", "records", 40_000)):
        world = World(DATA / f"maps/{name.lower()}.osm.pbf", traffic_seed=1)
        model = train(world.network, simulate(world, trips=count, kind=kind))
        truth, shares = attach_costs(world.network, world.traffic), []
        for at in TIMES:
            table = model.streets(at).sort_index()
            inside = (
                truth.streets(at).sort_index().speed_kph.between(table.speed_low_kph, table.speed_high_kph)
            )
            shares.append((inside.mean(), inside[table.trips >= BUSY_TRIPS].mean()))
        every, busy = np.transpose(shares)
        figures = f"{every.mean():.0%}", f"{busy.mean():.0%}", f"{busy.min():.0%} to {busy.max():.0%}"
        yield f"{name}, {count:,} simulated {kind}", *figures


def changes() -> Iterator[Row]:
    yield "Two random halves", "Busy streets", "Called changed", "Made 30% slower", "Of those, found"
    for city, slowed in (("Porto", _slowed_traces), ("Manhattan", _slowed_records)):
        random = np.random.default_rng(11)
        half = random.random(len(trips(city))) < 0.5
        before, after = (train(roads(city), trips(city)[chosen]) for chosen in (half, ~half))
        same = compare(before, after, TIMES[1]).query(f"trips >= {BUSY_TRIPS}")
        names = np.unique(same.name[same.name != ""])
        names = random.choice(names, len(names) // 10, replace=False)
        is_slow = np.isin(np.array(before.network.names)[before.network.edges.name], names)
        planted = compare(before, train(roads(city), slowed(after, trips(city)[~half], is_slow)), TIMES[1])
        planted = planted[(planted.trips >= BUSY_TRIPS) & planted.name.isin(names)]
        found = planted.changed & (planted.time_change > 0)
        yield city, f"{len(same):,}", f"{same.changed.mean():.1%}", f"{len(found):,}", f"{found.mean():.0%}"


def _slowed_traces(model: Model, traces: pd.DataFrame, is_slow: np.ndarray) -> pd.DataFrame:
    """Each fix that is matched to a slow edge stands for a step that takes longer."""
    tables = []
    for chunk in TripReader(traces, model.network):
        matches, extra_s = match_traces(model.engine.graph, chunk), np.zeros(len(chunk.lat))
        extra_s[matches.fix] = (SLOWER - 1) * FIX_INTERVAL_S * is_slow[matches.paths.edges[matches.entry]]
        trip = np.repeat(chunk.row, np.diff(chunk.first))
        time_s = chunk.time_s + pd.Series(extra_s).groupby(trip).cumsum() - extra_s / 2
        tables.append(pd.DataFrame({"trip_id": trip, "lat": chunk.lat, "lon": chunk.lon, "time": time_s}))
    return pd.concat(tables, ignore_index=True)


def _slowed_records(model: Model, records: pd.DataFrame, is_slow: np.ndarray) -> pd.DataFrame:
    """Each trip takes longer by as much as its ETA does, so drivers may go round."""
    slowed = model.slowed(SLOWER, ways=np.unique(model.network.edges.way_id[is_slow]))
    factor = (slowed.predict(records).eta_s / model.predict(records).eta_s).fillna(1)
    duration = records.dropoff_datetime - records.pickup_datetime
    return records.assign(dropoff_datetime=records.pickup_datetime + (duration * factor).dt.round("s"))


if __name__ == "__main__":
    print_sections(intervals, changes)
