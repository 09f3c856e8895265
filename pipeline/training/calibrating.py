"""Choosing the trips from which each calibration learns, and fitting the three."""

from collections.abc import Mapping

import numpy as np

from ...data.calendars import Calendar
from ...models.eta.calibrations import Calibrations
from ...models.eta.features import Viewpoint
from ...models.eta.fit import PATH_FEATURES, ROUTE_FEATURES, Calibrator, HeldOut, Outcomes
from ...models.eta.pace import FEWEST_FOR_TREES
from ...models.eta.plannable import MIN_APART_M, MIN_DURATION_S, why_unplannable
from ...models.eta.survey import frame_of, survey_roads
from ...models.rows import take_rows
from ...routing.costs.profiles import Profiles
from ...routing.graph import RoadGraph
from .placing import PlacedTrips
from .store import TripStore


def viewpoint(graph: RoadGraph, usual: Profiles, trips_by_edge: np.ndarray, store: TripStore) -> Viewpoint:
    sample, network = store.sample, graph.network
    end_edges = np.r_[sample.origin["edge"], sample.target["edge"]]
    survey = survey_roads(graph, usual, trips_by_edge, end_edges, store.trips_by_hour)
    return Viewpoint(network.edges, graph.corners.start_deg, survey, frame_of(network, sample.origin))


def calibrate(
    zone: str,
    calendar: Calendar,
    view: Viewpoint,
    sample: PlacedTrips,
    outcomes: list[Outcomes],
    columns: Mapping[str, np.ndarray],
    seed: int,
    jobs: int,
) -> tuple[Calibrations, HeldOut | None]:
    """`columns` holds the text of the user's features, for each trip of the sample."""
    planned, underway, driven = outcomes
    is_plannable = why_unplannable(sample.origin, sample.target, sample.duration_s) == ""
    planned = _typical(planned, is_plannable[planned.trip])
    underway = take_rows(underway, is_plannable[underway.trip])
    driven = _typical(
        driven, (driven.summary["distance_m"] > MIN_APART_M) & (driven.duration_s >= MIN_DURATION_S)
    )

    standing_s = np.nansum(sample.fix_facts["standing_s"][planned.trip], axis=0) + 1  # records give half each
    start_share = float(standing_s[0] / standing_s.sum())
    calibrator = Calibrator(zone, calendar, view, planned, columns, seed, jobs)
    from_rest, held_out = calibrator.fit(planned, ROUTE_FEATURES, start_share)
    moving = from_rest
    if len(underway.trip) >= min(len(planned.trip) / 3 + 20, FEWEST_FOR_TREES):
        moving, _ = calibrator.fit(underway, ROUTE_FEATURES, 0.0)
    # What planned routes teach about places is mostly detours and unlucky snaps. A given path has neither.
    has_paths = len(driven.trip) >= min(len(planned.trip) / 3, FEWEST_FOR_TREES)
    given, _ = calibrator.fit(
        driven if has_paths else planned, PATH_FEATURES if has_paths else (), start_share
    )
    calibrations = Calibrations(view.survey, from_rest, moving, given, calibrator.covariates)
    if held_out:
        calibrations = calibrations._replace(day_correlation=held_out.day_correlation)
    return calibrations, held_out


def _typical(outcomes: Outcomes, typical: np.ndarray) -> Outcomes:
    """The typical trips; or all, in a fleet whose trips are nearly all tiny."""
    return take_rows(outcomes, typical) if typical.sum() >= len(typical) / 4 else outcomes
