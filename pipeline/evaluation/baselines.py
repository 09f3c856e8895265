"""Fitting the baselines on a fleet's trips, chosen by the rule that chooses the scored trips."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.errors import TripsError
from ...data.progress import track
from ...data.trips.chunks import select
from ...data.trips.kinds import Records, Traces, ends_of
from ...data.trips.reader import TripReader
from ...models.baselines import BASELINES, Baseline
from ..model import Model
from ..training.journeys import journeys
from .predictions import Predictions, in_batches
from .sample import Sample, trip_hashes

MIN_TRIPS, MAX_TRIPS = 10, 500_000
_NOT_FEATURES = ["trip_hash", "depart_s", "duration_s"]


class Baselines(NamedTuple):
    """Fitted baselines by name. Each predicts seconds from `baseline_features`."""

    planned: dict[str, Baseline]
    driven: dict[str, Baseline]  # none without enough traces
    trips: int
    period_s: tuple[float, float]


def fit_baselines(model: Model, reader: TripReader, jobs: int) -> Baselines:
    """Fit on these trips, or on a seeded sample of MAX_TRIPS. Of the model, only the map is used."""
    planned, driven = Sample(MAX_TRIPS), Sample(MAX_TRIPS)

    def describe(batch: Records | Traces) -> tuple[pd.DataFrame, pd.DataFrame]:
        predictions = Predictions(model.engine, batch)
        ends = predictions.ends
        known = pd.DataFrame(
            {"trip_hash": trip_hashes(ends), "depart_s": ends.depart_s, "duration_s": ends.duration_s}
        )
        return predictions.planned_features().join(known), predictions.driven_features().join(known)

    for chunk in track(journeys(reader, model.engine.graph, jobs), "Routing the baselines' trips"):
        wanted = select(chunk, trip_hashes(ends_of(chunk)) <= planned.highest_hash)  # pyright: ignore[reportArgumentType]
        for planned_rows, driven_rows in in_batches(describe, wanted, jobs):
            planned.add(planned_rows)
            driven.add(driven_rows)

    rows = planned.rows()
    if len(rows) < MIN_TRIPS:
        raise TripsError(f"The baselines have {len(rows)} usable trips to fit on. Give {MIN_TRIPS} or more.")
    period_s = float(np.min(rows["depart_s"])), float(np.max(rows["depart_s"]))
    return Baselines(_fit(rows), _fit(driven.rows()), len(rows), period_s)


def _fit(rows: pd.DataFrame) -> dict[str, Baseline]:
    if len(rows) < MIN_TRIPS:
        return {}
    rows = rows.sort_values("depart_s", kind="stable")
    features, duration_s = rows.drop(columns=_NOT_FEATURES), rows["duration_s"].to_numpy()
    kinds = track(BASELINES.items(), "Fitting the baselines", len(BASELINES))
    return {name: kind().fit(features, duration_s) for name, kind in kinds}
