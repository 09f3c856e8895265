"""Trips as evidence of today's traffic: what each took, against what the model expects of it."""

from collections.abc import Callable, Mapping

import numpy as np

from ...data.clock import WEEK_S, Instant
from ...data.trips.chunks import select
from ...data.trips.kinds import Records, Traces, ends_of
from ...models.costs.evidence import Evidence
from ...models.rows import join_rows
from ...routing.costs.profiles import nearest_knot
from ...routing.paths import Paths
from ..engine.batches import read_extras, time_planned
from ..engine.engine import Engine
from ..evaluation.predictions import Predictions
from ..evaluation.sample import trip_hashes
from ..training.placing import place

Extras = Callable[[np.ndarray], Mapping[str, np.ndarray]]  # as `TripReader.extras`

# Of the log of a leg's time, if 100 s are expected; it falls as a power of that.
_LEG_SPREAD, _LEG_POWER = 0.35, -0.3
# How far all legs together may differ from the costs on a usual day. The median leg is quicker than its cost,
# so legs tell where traffic is slow, and whole trips how slow the map is.
_LEG_BIAS_SD = 0.15


def evidence_of(engine: Engine, trips: Records | Traces, extras: Extras, ended_by_s: float) -> Evidence:
    """A trace that has ended counts both by its legs, which tell where, and as a whole, as ETAs do."""
    ends = ends_of(trips)
    if isinstance(trips, Records) or not len(ends.row):
        return _whole_trips(engine, ends, extras(ends.row))
    ended = select(ends, ends.depart_s + ends.duration_s <= ended_by_s)
    legs = _traced_legs(engine, trips, extras(ends.row))
    return join_rows([_whole_trips(engine, ended, extras(ended.row)), legs])


def _whole_trips(engine: Engine, trips: Records, extras: Mapping[str, np.ndarray]) -> Evidence:
    """Trips that have ended, each on its likeliest route, against their ETAs."""
    found = Predictions(engine, trips, extras)
    timed, ends = time_planned(engine, found.planned), found.ends
    paths, end_s = found.planned.paths, ends.depart_s + ends.duration_s
    entry_s = _entry_s(engine, paths, found.planned.request.depart)
    entry_s *= ((timed["eta_s"] - timed["ends_s"]) / np.maximum(timed["drive_s"], 1e-9))[paths.owners()]
    drives = Evidence(
        paths=paths,
        duration_s=ends.duration_s,
        expected_s=timed["eta_s"],
        spread=timed["spread"],
        bias_sd=np.zeros(len(end_s)),
        end_s=end_s,
        known_s=end_s,
        trip=trip_hashes(ends),
        entry_s=entry_s,
    )
    return drives.usable()


def _traced_legs(engine: Engine, traces: Traces, extras: Mapping[str, np.ndarray]) -> Evidence:
    """Stretches of a few hundred metres, against their roads' costs. The traces need not have ended."""
    (trips, legs), ends, calibrations = place(engine.graph, traces), traces.ends(), engine.calibrations
    order = np.argsort(trips.trip_hash)
    trip = order[np.searchsorted(trips.trip_hash[order], legs.draw)]
    after_s = (legs.week_s - engine.clock.week_s(ends.depart_s)[trip] + 1) % WEEK_S - 1
    depart = engine.clock.instants(ends.depart_s[trip] + after_s)

    # The ETA applies these on top of any cost, so a nowcast must not learn them again.
    levels, day = calibrations.planned.day_level, legs.day - calibrations.planned.first_day[0]
    log_factor = np.where((day >= 0) & (day < len(levels)), levels[day.clip(0, len(levels) - 1)], 0)
    log_factor *= calibrations.planned.hour_share[nearest_knot(legs.week_s)]
    adjustment = read_extras(engine, extras, len(ends.row))[1]
    log_factor += np.broadcast_to(adjustment.log_factor, len(ends.row))[trip]
    entry_s = _entry_s(engine, legs.paths, depart) * np.exp(log_factor)[legs.paths.owners()]
    expected_s = np.bincount(legs.paths.owners(), entry_s, len(trip))
    drives = Evidence(
        paths=legs.paths,
        duration_s=legs.duration_s,
        expected_s=expected_s,
        spread=_LEG_SPREAD * (np.maximum(expected_s, 1) / 100) ** _LEG_POWER,
        bias_sd=np.full(len(trip), _LEG_BIAS_SD),
        end_s=depart.utc_s + legs.duration_s,
        known_s=(ends.depart_s + ends.duration_s)[trip],
        trip=trip_hashes(ends)[trip],
        entry_s=entry_s,
    )
    return drives.usable()


def _entry_s(engine: Engine, paths: Paths, depart: Instant) -> np.ndarray:
    """The cost of each entry of `paths.edges`, with the turn onto it; NaN from a closed road on."""
    exit_s = np.nan_to_num(engine.router.drive(paths, depart, given=True)[1], posinf=np.nan)
    entry_s, begins = np.diff(exit_s, prepend=0.0), paths.first[:-1][paths.found]
    entry_s[begins] = exit_s[begins]
    return entry_s
