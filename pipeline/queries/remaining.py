"""Where a vehicle is, and which way it is going, from its last few fixes."""

import numbers
from datetime import datetime
from typing import Any

import numpy as np

from ...data.errors import InputError, TripsError
from ...data.geometry import Point, bearing_deg, haversine_m
from ...data.trips.area import is_on_globe
from ...data.trips.kinds import Traces
from ...data.trips.options import ReadOptions
from ...data.trips.parse.layout import FIXES, trips_layout
from ...data.trips.parse.parser import TableParser, tables_of
from ...routing.lines import headings_on, points_on
from ...routing.matching.traces import match_traces
from ..engine.engine import Engine
from ..engine.request import as_point

_LAST_FIXES, _LAST_S = 60, 600.0
_MOVED_M = 30.0  # less may be a receiver's drift


def last_seen(engine: Engine, fixes: Any, options: ReadOptions | None) -> tuple[Point, float, datetime]:
    """The place, heading and time of the last fix. One that has not moved in ten minutes has no heading."""
    lat, lon, time_s = _read_fixes(engine, fixes, options)
    time_s, order = np.unique(time_s, return_index=True)
    recent = np.flatnonzero(time_s >= time_s[-1] - _LAST_S)[-_LAST_FIXES:]
    lat, lon, time_s = lat[order][recent], lon[order][recent], time_s[recent]
    place, when = (float(lat[-1]), float(lon[-1])), engine.clock.at(time_s[-1])
    away = np.flatnonzero(haversine_m(lat, lon, *place) >= _MOVED_M)
    if not len(away):
        return place, np.nan, when

    trace = Traces(np.array([""], object), np.zeros(1, np.int64), np.array([0, len(lat)]), lat, lon, time_s)
    matches, shapes = match_traces(engine.graph, trace), engine.network.shapes
    if not len(matches.time_s) or matches.time_s[-1] < time_s[-1]:
        return place, float(bearing_deg(lat[away[-1]], lon[away[-1]], *place) % 360), when
    on_road = matches.paths.edges[matches.entry[-1:]], matches.fraction[-1:]
    (lat,), (lon,) = points_on(shapes, *on_road)
    return (float(lat), float(lon)), float(headings_on(shapes, *on_road)[0] % 360), when


def _read_fixes(engine: Engine, fixes: Any, options: ReadOptions | None) -> np.ndarray:
    """Rows of latitudes, longitudes and instants."""
    if isinstance(fixes, list | tuple) and all(isinstance(fix, list | tuple) for fix in fixes):
        if {len(fix) for fix in fixes} != {3}:
            raise InputError("Give one or more fixes, each as (lat, lon, time), or a table of them.")
        instants = [
            time if isinstance(time, numbers.Real) else engine.clock.resolve(time).timestamp()
            for *_, time in fixes
        ]
        return np.array([(*as_point(fix[:2]), utc_s) for fix, utc_s in zip(fixes, instants, strict=True)]).T

    options, parts, vehicles = options or ReadOptions(), [np.zeros((3, 0))], set()
    for table in tables_of(fixes, options):
        parser = TableParser(table, engine.network, options, trips_layout)
        if parser.kind != FIXES:
            raise TripsError(
                f"{table.name} holds {parser.kind}. Give a row with lat, lon and time for each fix."
            )
        for batch in parser.batches:
            (lat, lon), time_s = parser.place(batch, "point"), parser.times(batch).utc_s
            sound = (
                is_on_globe(lat, lon)
                & ~np.isnan(time_s)
                & ~batch.broken
                & ~parser.flag(batch, "valid", False)
            )
            parts.append(np.array([lat, lon, time_s])[:, sound])
            if "vehicle_id" in parser.columns:
                vehicles.update(parser.cells(batch, "vehicle_id").unique().to_pylist())
    if len(vehicles) > 1:
        raise TripsError(f"The fixes are of {len(vehicles):,} vehicles. Give those of one.")
    if not (found := np.hstack(parts)).size:
        raise TripsError("No fix has a readable place and time. Give a row with lat, lon and time for each.")
    return found
