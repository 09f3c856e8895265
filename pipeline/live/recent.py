"""A nowcast from a fleet's latest trips."""

import logging
from functools import partial
from typing import Any

import numpy as np

from ...data.errors import NoTrips
from ...data.tables.containers import Sources
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...models.costs.nowcast import LOOK_BACK_S, nowcast_overlay
from ...models.rows import join_rows
from ...routing.costs.overlay import Overlay, no_overlay, without_lasting_closures
from ...routing.router import Router
from ..engine.engine import Engine
from ..evaluation.predictions import in_batches
from ..training.journeys import journeys
from .drives import evidence_of

_log = logging.getLogger(__name__)

_ENDED_S = 180.0  # a trace that has been silent for so long is taken to have ended


def recent_overlay(
    engine: Engine, trips: Sources, now_s: float, options: ReadOptions | None, jobs: int
) -> tuple[Overlay, dict[str, Any]]:
    """Today's traffic as of `now_s`. Also returns how many trips it rests on, and when the last was seen."""
    clock, features = engine.clock, [each.name for each in engine.calibrations.covariates]
    since, now = clock.at(now_s - LOOK_BACK_S), clock.at(now_s)
    reader = TripReader(trips, engine.network, options, since=since, as_of=now, features=features)
    read = partial(
        evidence_of, as_the_fleet_drives(engine), extras=reader.extras, ended_by_s=now_s - _ENDED_S
    )
    try:
        parts = [
            part for chunk in journeys(reader, engine.graph, jobs) for part in in_batches(read, chunk, jobs)
        ]
    except NoTrips:
        parts = []
    reader.check_remnant()
    if not any(len(part.trip) for part in parts):
        _log.warning(
            "Warning: No usable trip was made from %s to %s, so the traffic is the usual.",
            *(f"{time:%Y-%m-%d %H:%M}" for time in (since, now)),
        )
        return no_overlay(engine.network.edge_count), {"trips": 0, "latest": None}
    drives = join_rows(parts).latest(now_s - LOOK_BACK_S, now_s)
    latest = clock.at(drives.end_s.max()).isoformat(timespec="seconds")
    told = {"trips": len(np.unique(drives.trip)), "latest": latest}
    return nowcast_overlay(engine.network, drives, now_s, engine.calibrations.day_correlation), told


def as_the_fleet_drives(engine: Engine) -> Engine:
    """With the roads open that are only being avoided, since the recent trips may well have used them."""
    router, overlay = engine.router, without_lasting_closures(engine.router.overlay)
    if len(overlay.rules) == len(router.overlay.rules):
        return engine
    return engine.on(Router(engine.graph, router.costs.usual, router.bounds, overlay))
