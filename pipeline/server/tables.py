"""The `table` service."""

from collections.abc import Sequence
from datetime import datetime
from time import thread_time
from typing import Any

import numpy as np
import orjson

from ...data.clock import instant_of
from ...data.geometry import haversine_m
from ...data.snap import MAX_OFFSET_M, POSITION
from ...models.eta.covariates import adjust_one
from ...routing.matrix import neighbours
from ..model import Model
from .directed import binds, row_of_table
from .ends import End, no_segment, place
from .jobs import stop_if_abandoned
from .queries import Query
from .refusals import Refusal
from .waypoints import waypoint

MAX_CELLS = 6_250_000
_FIRST_ROWS, _BLOCK_S = 64, 0.2


def rows_and_columns(query: Query) -> tuple[Sequence[int], Sequence[int]]:
    everywhere = range(len(query.points))
    return query.options["sources"] or everywhere, query.options["destinations"] or everywhere


def table(model: Model, query: Query) -> dict[str, Any]:
    options, (rows, columns) = query.options, rows_and_columns(query)
    if len(rows) * len(columns) > MAX_CELLS:
        raise Refusal(
            "TooBig", f"{len(rows):,} × {len(columns):,} is more than {MAX_CELLS:,} cells. Ask in blocks."
        )
    ends = place(model, query, lenient=True)
    positions = [end.position for end in ends]
    depart, reply = model.clock.resolve(query.departure(model.clock)), {}
    seconds, metres = _cells(model, query, depart, ends)

    if options["fallback_speed"]:
        snapped = [(position.lat, position.lon) for position in positions]
        points = np.array(snapped if options["fallback_coordinate"] == "snapped" else query.points)
        row, column = np.nonzero(np.isnan(seconds))
        metres[row, column] = haversine_m(*points[np.take(rows, row)].T, *points[np.take(columns, column)].T)
        seconds[row, column] = metres[row, column] / options["fallback_speed"]
        reply["fallback_speed_cells"] = np.column_stack((row, column)).tolist()
    if "duration" in options["annotations"]:
        reply["durations"] = _printed(seconds * options["scale_factor"])
    if "distance" in options["annotations"]:
        reply["distances"] = _printed(metres)
    if not options["skip_waypoints"]:
        reply["sources"] = [waypoint(model, positions[i], options) for i in rows]
        reply["destinations"] = [waypoint(model, positions[i], options) for i in columns]
    return reply | {"depart": depart}


def _cells(model: Model, query: Query, depart: datetime, ends: list[End]) -> np.ndarray:
    """Seconds and metres; NaN for a coordinate that is far from the roads, and has no radius to allow it."""
    is_near = np.array([end.position.offset_m <= MAX_OFFSET_M for end in ends])
    is_near |= [radius_m is not None for radius_m in query.each("radiuses")]
    if not is_near.any():
        raise no_segment(0, MAX_OFFSET_M)
    rows, columns = map(np.array, rows_and_columns(query))
    cells = np.full((2, len(rows), len(columns)), np.nan)
    near_rows, near_columns = np.flatnonzero(is_near[rows]), np.flatnonzero(is_near[columns])
    if len(near_rows) > _FIRST_ROWS:  # neighbours are searched together
        origins = np.array([ends[i].position for i in rows[near_rows]], POSITION)
        near_rows = near_rows[np.concatenate([group for group, _ in neighbours(model.network, origins)])]
    targets, done, size = [ends[i] for i in columns[near_columns]], 0, _FIRST_ROWS
    while targets and len(block := near_rows[done : done + size]):  # blocks grow until each takes a moment
        stop_if_abandoned()
        start_s, sources = thread_time(), [ends[i] for i in rows[block]]
        cells[:, block[:, None], near_columns] = _block(model, sources, targets, depart, query.options)
        done, size = done + size, size * (2 if thread_time() - start_s < _BLOCK_S else 1)
    return cells


def _block(
    model: Model, sources: list[End], targets: list[End], depart: datetime, options: dict[str, Any]
) -> Any:
    features = options["features"]
    if any(binds(end, as_origin=True) for end in sources) or any(
        binds(end, as_origin=False) for end in targets
    ):
        trip = instant_of(depart), adjust_one(model.engine.calibrations.covariates, features)
        timed = np.stack([row_of_table(model.engine, source, targets, *trip) for source in sources])
        return timed["eta_s"], timed["distance_m"]
    points = [[end.point for end in ends] for ends in (sources, targets)]
    headings = [end.heading for end in sources]
    matrix = model.matrix(*points, depart=depart, headings=headings, features=features, jobs=1)
    # Distances take a second search.
    return matrix.eta_s, matrix.distance_m if "distance" in options["annotations"] else np.zeros_like(
        matrix.eta_s
    )


def _printed(cells: np.ndarray) -> list[orjson.Fragment]:
    """JSON with null for NaN. Printing holds the GIL, so it goes row by row and lets other requests in."""
    return [orjson.Fragment(orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)) for row in cells.round(1)]
