"""Out-of-fold outcomes: each sampled trip, planned and timed by costs that were learned without it."""

import math
from typing import Any

import numpy as np
from sklearn.base import clone

from ...data.progress import track
from ...models.calibrator import Outcomes
from ...models.observations import Observations
from ...models.rows import take_rows
from ...routing.lines import path_ends
from ...routing.summary import SUMMARY
from ..loader import predict_costs
from .fleet import Fleet
from .placing import draw_from
from .planning import Crew, in_parts, summarise

FOLDS = 5


def cross_validate(
    fleet: Fleet, crew: Crew, observations: Observations, regressor: Any
) -> tuple[Outcomes, Outcomes]:
    """The outcomes of planned routes, and those of driven paths. Where there is none, the cost is NaN.

    No fold is over a fifth of all the trips, so a sample that is a small share of them needs fewer folds.
    """
    trips = fleet.sample
    count = math.ceil(FOLDS * fleet.sample_share)

    def fold_of(draw: np.ndarray) -> np.ndarray:
        return np.floor(draw / fleet.sample_share * count)

    def fit_without(fold: float) -> Any:
        others = observations.where(lambda legs: fold_of(legs.draw) != fold)
        if next(iter(others), None) is None:
            return None
        unfitted: Any = clone(regressor, safe=False)
        unfitted.fit(others)
        return unfitted

    planned, driven = np.full((2, len(trips.draw)), np.nan, SUMMARY)
    folds = np.unique(fold_of(trips.draw)).tolist()
    fitted = crew.workers.run_here(fit_without, track(folds, "Learning without each fold", len(folds)))
    for fold, each in track(zip(folds, fitted, strict=True), "Planning held-out trips", len(folds)):
        if each is not None:
            held = fold_of(trips.draw) == fold
            costs, _ = predict_costs(crew.graph.network, each)
            parts = crew.run_with(costs, summarise, in_parts(take_rows(trips, held)))
            planned[held], driven[held] = map(np.concatenate, zip(*parts, strict=True))
    times, on_path = (trips.depart_s, trips.duration_s), path_ends(crew.graph.network.shapes, trips.driven)
    recent = draw_from(trips.draw) < fleet.recency(trips.depart_s)
    return (
        take_rows(Outcomes(planned, trips.origin, trips.target, *times), recent),
        take_rows(Outcomes(driven, *on_path, *times), recent),
    )
