"""Time and peak memory of training at scale, each case on one core and in a process of its own.

    ROADCLOCK_DATA=/path/to/data python benchmarks/scale.py [CASE ...]

Simulated trips and the generated map are kept in build/scale, or in the folder that ROADCLOCK_SCALE names.
"""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from large_map import write_large_map

from roadclock.data.tables.write import TableWriter
from roadclock.pipeline import load, train
from roadclock.pipeline.simulate.trips import simulate
from roadclock.pipeline.training import planning, store

DATA = Path(os.environ.get("ROADCLOCK_DATA", "data-folder"))
WORK = Path(os.environ.get("ROADCLOCK_SCALE", "build/scale"))
MANHATTAN, LARGE_MAP = DATA / "manhattan/roads.osm.pbf", WORK / "large.osm.pbf"
WEEKS = 4  # of simulated trips; larger sets repeat them, later each time
RECORDS, FIXES, LARGE_MAP_TRIPS = 500_000, 5_000_000, 50_000
CASES = {
    "one-day": (MANHATTAN, DATA / "manhattan/one-day.csv.gz"),
    "1m-records": (MANHATTAN, WORK / "records-2.parquet"),
    "10m-records": (MANHATTAN, WORK / "records-20.parquet"),
    "5m-fixes": (MANHATTAN, WORK / "traces-1.parquet"),
    "50m-fixes": (MANHATTAN, WORK / "traces-10.parquet"),
    "1m-junctions": (LARGE_MAP, WORK / "large.parquet"),
}


def make_inputs(roads: Path, trips: Path) -> None:
    if roads == LARGE_MAP and not roads.exists():
        write_large_map(roads, 1_000_000)
    if trips.exists():
        return
    if roads == LARGE_MAP:
        simulate(roads, trips=LARGE_MAP_TRIPS, out=trips)
        return
    kind, repeats = trips.stem.split("-")
    if not (once := WORK / f"{kind}.parquet").exists():
        simulate(
            roads, trips=RECORDS if kind == "records" else FIXES // 30, kind=kind, days=7 * WEEKS, out=once
        )
    table, column = pd.read_parquet(once).head(FIXES), "depart" if kind == "records" else "time"
    with TableWriter(trips) as writer:
        for repeat in range(int(repeats)):
            later = {column: table[column] + pd.Timedelta(weeks=WEEKS * repeat)}
            writer.write(table.assign(trip_id=table.trip_id + repeat * RECORDS, **later))


def train_case(case: str) -> str:
    spent_s = [0.0]

    def timed(task: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            spent_s[0] -= time.process_time()
            result = task(*arguments)
            spent_s[0] += time.process_time()
            return result

        return run

    store.place, planning._run_task = timed(store.place), timed(planning._run_task)  # all that a cluster runs
    start_s = time.process_time()
    model = train(*CASES[case], jobs=1)
    model.save(WORK / f"{case}.roadclock")
    total_s = time.process_time() - start_s
    figures = (
        f"{model.facts['trips_used']:,}",
        f"{total_s:.0f} s",
        peak_memory(),
        f"{spent_s[0] / total_s:.0%}",
    )
    return f"| {case} | {' | '.join(figures)} |"


def query_large_model() -> str:
    start_s = time.perf_counter()
    model = load(WORK / "1m-junctions.roadclock")
    loaded_s = time.perf_counter()
    model.warm_up()
    warm_s = time.perf_counter()
    answered = model.predict(pd.read_parquet(WORK / "large.parquet").sample(2000, random_state=0), jobs=1)
    return (
        f"Loaded in {loaded_s - start_s:.1f} s, warmed up in {warm_s - loaded_s:.0f} s, and answered "
        f"{(answered.status == 'ok').sum():,} of 2,000 trips in {time.perf_counter() - warm_s:.1f} s, "
        f"within {peak_memory()}."
    )


def score_one_day() -> str:
    table = load(WORK / "one-day.roadclock").predict(pd.read_csv(DATA / "manhattan/queries.csv"))
    errors_s = np.abs(table.eta_s - table.duration_s).groupby(pd.to_datetime(table.depart).dt.day_name())
    return "MAE by day: " + ", ".join(f"{day} {error_s:.0f} s" for day, error_s in errors_s.mean().items())


def peak_memory() -> str:
    unit = 1 if sys.platform == "darwin" else 1024
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9:.1f} GB"


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


if __name__ == "__main__":
    if not set(cases := sys.argv[1:] or list(CASES)) <= set(CASES):
        sys.exit(f"The cases are: {', '.join(CASES)}.")
    WORK.mkdir(parents=True, exist_ok=True)
    print("| Case | Trips | CPU time | Peak memory | Share that distributes |\n|---|---|---|---|---|")
    for case in cases:
        alone(make_inputs, *CASES[case])
        print(alone(train_case, case), flush=True)
    for case, follow_up in (("one-day", score_one_day), ("1m-junctions", query_large_model)):
        if case in cases:
            print(f"\n{case}: {alone(follow_up)}")
