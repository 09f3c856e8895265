"""The table of scored trips: one row for each, with what happened and what every method predicted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.trips.kinds import Records, Traces
from ...data.trips.reader import TripReader
from ...models.baselines import Baseline
from ..model import Model
from ..training.journeys import journeys
from .baselines import Baselines
from .predictions import Predictions, in_batches, overlap
from .sample import trip_hashes

DRIVEN = "driven_"  # begins the columns of the driven path; those of the planned route have no prefix
INTERNAL = ["trip_hash", "depart_s"]


class Methods(NamedTuple):
    """A model and its baselines."""

    model: Model
    baselines: Baselines | None = None
    against: Model | None = None


class ScoredTrips(NamedTuple):
    rows: pd.DataFrame
    reason: np.ndarray  # by trip, why it has no row; "" if it has
    answered_by_against: int


def column_of(method: str) -> str:
    return "eta_s" if method == "model" else f"{method}_s"


def scored_batches(methods: Methods, reader: TripReader, jobs: int) -> Iterator[ScoredTrips]:
    """A batch for each chunk of trips. Those that cannot be scored are set aside in the reader."""
    for chunk in journeys(reader, methods.model.engine.graph, jobs):
        rows, reasons, answered = zip(
            *in_batches(lambda trips: _score(methods, trips, reader.extras(trips.row)), chunk, jobs),
            strict=True,
        )
        reason = np.concatenate(reasons)
        for text in pd.unique(reason[reason != ""]):
            reader.set_aside(chunk.row[reason == text], text)
        yield ScoredTrips(pd.concat(rows, ignore_index=True), reason, sum(answered))


def _score(methods: Methods, trips: Records | Traces, extras: dict[str, np.ndarray]) -> ScoredTrips:
    model, baselines, against = methods
    predictions = Predictions(model.engine, trips, extras)
    ends, count = predictions.ends, len(predictions.scored)
    depart = pd.to_datetime(np.rint(ends.depart_s * 1000).astype(np.int64), unit="ms", utc=True)
    columns = {"trip_id": pd.array(ends.trip_id, "string"), "depart": depart.tz_convert(model.network.zone)}
    columns |= {name: getattr(ends, name) for name in Records._fields[2:]}

    planned = predictions.planned_figures()
    planned |= _baseline_columns(
        predictions.planned_features(), baselines.planned if baselines else {}, count
    )
    answered = 0
    if against:
        other, eta_s = Predictions(against.engine, trips, extras), np.full(len(trips.row), np.nan)
        eta_s[other.scored], answered = other.planned_figures()["eta_s"], len(other.scored)
        planned["against_s"] = eta_s[predictions.scored]

    driven = predictions.driven_figures()
    timed = np.isfinite(driven["eta_s"])
    features = predictions.driven_features()
    driven |= _baseline_columns(
        features.loc[timed[features.index]], baselines.driven if baselines else {}, count
    )
    driven["overlap"] = np.where(
        timed, overlap(model.network.edges.length_m, predictions.driven, predictions.planned.paths), np.nan
    )

    columns |= (
        planned
        | {DRIVEN + name: values for name, values in driven.items()}
        | {"trip_hash": trip_hashes(ends)}
    )
    return ScoredTrips(pd.DataFrame(columns), predictions.reason, answered)


def _baseline_columns(
    features: pd.DataFrame, fitted: dict[str, Baseline], count: int
) -> dict[str, np.ndarray]:
    """Columns of `count` rows, with NaN outside the index of `features`."""
    columns = {f"{name}_s": np.full(count, np.nan) for name in ("speed_limits", *fitted)}
    if len(features):
        columns["speed_limits_s"][features.index] = features["free_flow_s"]
        for name, baseline in fitted.items():
            columns[f"{name}_s"][features.index] = baseline.predict(features)
    return columns
