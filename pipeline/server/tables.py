"""The `table` service."""

from collections.abc import Sequence
from datetime import datetime
from time import thread_time
from typing import Any

import numpy as np
import orjson

from ...data.geometry import Point, haversine_m
from ..model import Model
from .jobs import stop_if_abandoned
from .queries import Query
from .refusals import Refusal
from .waypoints import place, waypoint

MAX_CELLS = 1_000_000
_FIRST_ROWS, _BLOCK_S = 16, 0.2


def rows_and_columns(query: Query) -> tuple[Sequence[int], Sequence[int]]:
    everywhere = range(len(query.points))
    return query.options["sources"] or everywhere, query.options["destinations"] or everywhere


def table(model: Model, query: Query) -> dict[str, Any]:
    options, (rows, columns) = query.options, rows_and_columns(query)
    if len(rows) * len(columns) > MAX_CELLS:
        raise Refusal(
            "TooBig", f"{len(rows):,} × {len(columns):,} is more than {MAX_CELLS:,} cells. Ask in blocks."
        )
    points, positions = place(model, query)
    depart, reply = model.clock.resolve(query.departure(model.clock)), {}
    seconds, metres = _cells(model, query, depart, points)

    if options["fallback_speed"]:
        snapped = [(position.lat, position.lon) for position in positions]
        ends = np.array(snapped if options["fallback_coordinate"] == "snapped" else query.points)
        row, column = np.nonzero(np.isnan(seconds))
        metres[row, column] = haversine_m(*ends[np.take(rows, row)].T, *ends[np.take(columns, column)].T)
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


def _cells(model: Model, query: Query, depart: datetime, points: list[Point]) -> np.ndarray:
    """Seconds and metres, a block of rows at a time. Blocks grow until each takes a moment."""
    rows, columns = rows_and_columns(query)
    headings, targets = query.headings(rows), [points[i] for i in columns]
    cells, done, size = np.empty((2, len(rows), len(columns))), 0, _FIRST_ROWS
    while block := rows[done : done + size]:
        stop_if_abandoned()
        start_s = thread_time()
        matrix = model.matrix(
            [points[i] for i in block],
            targets,
            depart=depart,
            headings=[headings[i] for i in block],
            features=query.options["features"],
            jobs=1,
        )
        cells[:, done : done + size] = matrix.eta_s, matrix.distance_m
        done, size = done + size, size * (2 if thread_time() - start_s < _BLOCK_S else 1)
    return cells


def _printed(cells: np.ndarray) -> list[orjson.Fragment]:
    """JSON with null for NaN. Printing holds the GIL, so it goes row by row and lets other requests in."""
    return [orjson.Fragment(orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)) for row in cells.round(1)]
