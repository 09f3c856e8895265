"""Reading a plain table of points."""

import numpy as np

from ..errors import TripsError
from ..tables.containers import Sources
from .options import ReadOptions
from .parse.columns import list_columns, recognise
from .parse.numbers import parse_degrees
from .parse.parser import tables_of


def read_points(source: Sources) -> list[tuple[float, float]]:
    """Each row's (lat, lon). A bad row is an error, since leaving it out would renumber the rest."""
    points = []
    for table in tables_of(source, ReadOptions()):
        roles = recognise(table, {})
        if len(roles.get("lat", ())) != 1 or len(roles.get("lon", ())) != 1:
            raise TripsError(
                f"{table.name} needs one column named lat and one named lon. {list_columns(table)}"
            )
        positions = roles["lat"][0], roles["lon"][0]
        for batch in table.read(sorted(positions)):
            lat, lon = (parse_degrees(batch.cells[position]) for position in positions)
            for row in batch.rows[np.isnan(lat + lon) | batch.broken]:
                raise TripsError(f"{table.name}: row {row} has no readable lat and lon. Mend or remove it.")
            points += zip(lat.tolist(), lon.tolist(), strict=True)
    if not points:
        raise TripsError(f"{source} has no points. Give a row with lat and lon for each.")
    return points
