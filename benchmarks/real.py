"""The real roads and trips of the accuracy benchmarks, their models, and how tables are printed."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from roadclock import Model, RoadNetwork, read_roads, train

DATA = Path(os.environ.get("ROADCLOCK_DATA", "data-folder"))
CITIES = ("Manhattan", "Porto", "San Francisco")
SCORES = "MAE", "Median ETA / realised", "Within the 80% interval"

Row = tuple[str, ...]


def folder(city: str) -> Path:
    return DATA / city.lower().replace(" ", "-")


@functools.cache
def roads(city: str) -> RoadNetwork:
    return read_roads(folder(city) / "roads.osm.pbf")


@functools.cache
def queries(city: str, name: str = "queries.csv") -> pd.DataFrame:
    """Test trips, which are later than all the training trips."""
    return pd.read_csv(folder(city) / name)


@functools.cache
def trips(city: str) -> pd.DataFrame:
    if city == "Manhattan":
        return pd.read_parquet(folder(city) / "train.parquet")
    return pd.read_csv(
        folder(city) / ("train.csv.gz" if city == "Porto" else "logs.csv.gz"), dtype={"TRIP_ID": str}
    )


def some_trips(city: str, share: float) -> pd.DataFrame:
    return trips(city) if share == 1 else trips(city).sample(frac=share, random_state=0)


def model(city: str, share: float = 1) -> Model:
    return _trained(city, share)


@functools.cache
def _trained(city: str, share: float) -> Model:
    return train(roads(city), some_trips(city, share))


def is_inside(predicted: pd.DataFrame) -> pd.Series:
    return predicted.duration_s.between(predicted.eta_low_s, predicted.eta_high_s)


def scores(predicted: pd.DataFrame) -> Row:
    error_s, ratio = (predicted.eta_s - predicted.duration_s).abs(), predicted.eta_s / predicted.duration_s
    return f"{error_s.mean():.1f} s", f"{ratio.median():.3f}", f"{is_inside(predicted).mean():.1%}"


def print_sections(*tables: Callable[[], Iterable[Row]]) -> None:
    """Print those that the command line names, or all, as Markdown."""
    sections = {table.__name__: table for table in tables}
    if not set(sys.argv[1:]) <= set(sections):
        sys.exit(f"The sections are: {', '.join(sections)}.")
    if not folder("Porto").exists():
        sys.exit("Set ROADCLOCK_DATA to the folder that docs/contributing.md describes.")
    for section in sys.argv[1:] or sections:
        for number, row in enumerate(sections[section]()):
            print(f"| {' | '.join(row)} |" + ("" if number else f"\n{'|---' * len(row)}|"), flush=True)
        print()
