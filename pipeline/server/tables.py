"""The `table` service."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from ...data.geometry import haversine_m
from ..model import Model
from .queries import Query
from .refusals import Refusal
from .waypoints import place, waypoint

MAX_CELLS = 1_000_000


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
    headings = query.headings(rows)
    matrix = model.matrix(
        [points[i] for i in rows],
        [points[i] for i in columns],
        depart=query.departure(model.clock),
        headings=[headings[i] for i in rows],
        features=options["features"],
        jobs=1,
    )
    seconds, metres, reply = matrix.eta_s, matrix.distance_m, {}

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
    return reply | {"depart": matrix.depart}


def _printed(cells: np.ndarray) -> list[orjson.Fragment]:
    """JSON with null for NaN. Printing holds the GIL, so it goes row by row and lets other requests in."""
    return [orjson.Fragment(orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)) for row in cells.round(1)]
