"""Scoring nowcasts by walking through past trips, each forecast seeing only the trips that had ended."""

import numbers
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...data.errors import InputError, LimitError, TripsError
from ...data.progress import track
from ...data.threads import map_threads, thread_count
from ...data.trips.chunks import join, select
from ...data.trips.kinds import Records, ends_of
from ...data.trips.reader import TripReader
from ...models.costs.evidence import Evidence
from ...models.costs.nowcast import LOOK_BACK_S, nowcast_overlay
from ...models.rows import join_rows
from ..engine.batches import time_planned
from ..engine.engine import Engine
from ..evaluation.predictions import Predictions, in_batches
from ..evaluation.result import REPLAY_LABELS, Replay
from ..evaluation.sample import trip_hashes
from ..evaluation.scores import Tally
from ..training.journeys import journeys
from .drives import evidence_of
from .recent import as_the_fleet_drives

MAX_TRIPS = 1_000_000

# A nowcast is made every five minutes, or up to half an hour apart while few trips leave.
_EVERY_S, _STALEST_S, _TRIPS_AN_UPDATE = 300.0, 1800.0, 50
_FORECAST = np.dtype(
    [(name, "f8") for name in (*REPLAY_LABELS, "low_s", "high_s", "duration_s", "trip_hash")]
)


def check_feed_share(share: float, *, live: bool) -> None:
    if not (isinstance(share, numbers.Real) and 0 < float(share) <= 1):
        raise InputError(f"The feed's share is {share!r}. Give a number above 0 and up to 1, such as 0.1.")
    if share != 1 and not live:
        raise InputError("Only a replay has a feed. Pass `live=True` too.")


def replay(engine: Engine, reader: TripReader, feed_share: float, jobs: int) -> Replay | None:
    """None if no trip can be scored."""
    trips, feed = _read(engine, reader, feed_share, jobs)
    updates, forecasts, step = list(_updates(trips.depart_s)), [], 2 * thread_count(jobs)

    def forecast(update: tuple[float, np.ndarray]) -> np.ndarray:
        now_s, leaving = update
        found = Predictions(engine, select(trips, leaving), reader.extras(trips.row[leaving]))
        return _forecast(engine, found, feed.latest(now_s - LOOK_BACK_S, now_s), now_s)

    starts = range(0, len(updates), step)
    for start in track(starts, "Replaying", len(starts)):
        forecasts += map_threads(forecast, updates[start : start + step], jobs)
    return _score(np.concatenate(forecasts), feed_share, len(updates)) if any(map(len, forecasts)) else None


def _read(engine: Engine, reader: TripReader, feed_share: float, jobs: int) -> tuple[Records, Evidence]:
    """All the trips in order of departure, and the evidence of those that are in the feed."""
    chunks, count = [], 0
    for chunk in journeys(reader, engine.graph, jobs):
        chunks.append(chunk)
        if (count := count + len(chunk.row)) > MAX_TRIPS:
            raise LimitError(
                f"A replay takes at most {MAX_TRIPS:,} trips. Choose a period with `since=` or `until=`."
            )
    if not chunks:
        raise TripsError("No trip goes from one place on the map to another, so none can be replayed.")
    driven = as_the_fleet_drives(engine)

    def fed(trips: Any) -> Evidence:
        shown = select(trips, trip_hashes(ends_of(trips)) < feed_share)
        return evidence_of(driven, shown, reader.extras, ended_by_s=np.inf)

    feed = [
        part
        for chunk in track(chunks, "Reading the feed", len(chunks))
        for part in in_batches(fed, chunk, jobs)
    ]
    trips = join([ends_of(chunk) for chunk in chunks])
    return select(trips, np.argsort(trips.depart_s, kind="stable")), join_rows(feed)


def _updates(depart_s: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """The time of each nowcast, and the trips that it forecasts."""
    slot_s, first = depart_s // _EVERY_S * _EVERY_S, 0
    while first < len(slot_s):
        enough_s = slot_s[min(first + _TRIPS_AN_UPDATE, len(slot_s)) - 1] + _EVERY_S
        end = int(np.searchsorted(slot_s, min(enough_s, slot_s[first] + _STALEST_S)))
        yield float(slot_s[first]), np.arange(first, end)
        first = end


def _forecast(engine: Engine, found: Predictions, drives: Evidence, now_s: float) -> np.ndarray:
    usual = live = flat = time_planned(engine, trips := found.planned)
    if len(drives.trip) and len(usual):
        learn = partial(nowcast_overlay, engine.network, drives, now_s, engine.calibrations.day_correlation)
        by_place, as_one = (engine.on(engine.router.overlaid(learn(by_place=each))) for each in (True, False))
        algorithm = "auto" if len(usual) >= _TRIPS_AN_UPDATE else "astar"  # bounds pay only for many
        paths = by_place.router.plan(trips.origins, trips.targets, trips.request.depart, algorithm=algorithm)
        live, flat = time_planned(by_place, trips._replace(paths=paths)), time_planned(as_one, trips)
    forecast = np.empty(len(usual), _FORECAST)
    forecast["nowcast"], forecast["one_factor"], forecast["usual"] = (
        each["eta_s"] for each in (live, flat, usual)
    )
    forecast["low_s"], forecast["high_s"] = live["eta_low_s"], live["eta_high_s"]
    forecast["duration_s"], forecast["trip_hash"] = found.ends.duration_s, trip_hashes(found.ends)
    return forecast


def _score(forecasts: np.ndarray, feed_share: float, updates: int) -> Replay:
    scores, duration_s = {}, forecasts["duration_s"]
    for method in REPLAY_LABELS:
        tally = Tally()
        tally.add(forecasts[method], forecasts["nowcast"], duration_s, forecasts["trip_hash"])
        scores[method] = tally.scores(is_baseline=method != "nowcast")
    coverage = float(np.mean((forecasts["low_s"] <= duration_s) & (duration_s <= forecasts["high_s"])))
    return Replay(scores, 1 - scores["nowcast"].mae_s / scores["usual"].mae_s, coverage, feed_share, updates)
