"""Reading a list of points in any of the forms in which people hold one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ...data.errors import InputError, TripsError
from ...data.files import StrPath
from ..engine.request import as_heading

if TYPE_CHECKING:
    import pandas as pd

    from ...data.tables.table import Table

Points: TypeAlias = "Iterable[Any] | np.ndarray | pd.DataFrame | StrPath"

_NAMES_A_ROW = re.compile(r"(^|[\W_])(?i:id|name)$|[a-z](Id|ID)$")


class Places(NamedTuple):
    """Points, with what their table says of them."""

    lat_lon: np.ndarray  # float64, a row each; NaN where it is unreadable
    heading: np.ndarray  # object, as it was given; None at rest
    ids: np.ndarray  # object; None where a point has no id
    origin: np.ndarray  # object: how a message names the row of a file; else None

    def id_list(self) -> list[Any]:
        """A point with no id has its position, from 0."""
        return [position if each is None else each for position, each in enumerate(self.ids.tolist())]

    def name(self, row: int) -> str:
        """Where the user finds a point."""
        where = self.origin[row] or f"Row {row} (counting from 0)"
        return where if self.ids[row] is None else f"{where}, id {self.ids[row]!r}"

    def degrees(self) -> np.ndarray:
        """The headings, with NaN at rest."""
        degrees = np.full(len(self.heading), np.nan)
        for row in np.flatnonzero([each is not None for each in self.heading]).tolist():
            try:
                degrees[row] = as_heading(self.heading[row])
            except InputError as error:
                raise InputError(f"{self.name(row)}: {error}") from None
        return degrees


def as_places(points: Points | Places, role: str) -> Places:
    """From (lat, lon) pairs, Shapely points, a GeoSeries, a table with coordinates, or a table's file."""
    if isinstance(points, Places):
        return points
    given: Any = points
    if hasattr(given, "crs") and hasattr(given, "to_frame"):
        given = given.to_frame("geometry")
    if isinstance(given, str | os.PathLike) or hasattr(given, "columns") or hasattr(given, "column_names"):
        return _from_tables(given, role)
    try:
        pairs = (
            given if isinstance(given, np.ndarray) and given.dtype != object else list(map(_as_pair, given))
        )
        return _plain(np.array(pairs, np.float64).reshape(len(pairs), 2))
    except (TypeError, ValueError, AttributeError):
        raise InputError(
            f"The {role}s must be a list of (lat, lon) pairs or of Shapely points, or a table of points."
        ) from None


def join_places(parts: Sequence[Places]) -> Places:
    return Places._make(map(np.concatenate, zip(*parts, strict=True)))


def _as_pair(point: Any) -> Any:
    if point is None or getattr(point, "is_empty", False):
        return np.nan, np.nan
    return (point.y, point.x) if hasattr(point, "geom_type") else point


def _plain(lat_lon: np.ndarray) -> Places:
    return Places(lat_lon, *np.full((3, len(lat_lon)), None))


def _from_tables(source: Any, role: str) -> Places:
    from ...data.trips.options import ReadOptions
    from ...data.trips.parse.parser import tables_of

    places = join_places([_from_table(table, role) for table in tables_of(source, ReadOptions())])
    if isinstance(source, str | os.PathLike) and not len(places.ids):
        raise TripsError(f"{source} has no points. Give a row with lat and lon for each.")
    return places


def _from_table(table: Table, role: str) -> Places:
    from ...data.tables.table import as_text
    from ...data.trips.parse.columns import list_columns, recognise
    from ...data.trips.parse.numbers import parse_degrees
    from ...data.trips.parse.shapes import parse_points

    roles, frame = recognise(table, {}), table.frame() if table.frame else None
    only = {name: positions[0] for name, positions in roles.items() if len(positions) == 1}
    shapes = [] if frame is None else [at for at, kind in enumerate(frame.dtypes) if kind.name == "geometry"]
    if len(shapes) == 1:  # it knows its coordinate system, unlike any x and y beside it
        axes = shapes
    elif "lat" in only and "lon" in only:
        axes = [only["lat"], only["lon"]]
    elif "point" in only:
        axes = [only["point"]]
    elif frame is not None and len(frame.columns) == 2 and not roles.keys() & {"lat", "lon"}:
        return as_places(frame.to_numpy(), role)
    else:
        raise TripsError(f"{table.name} needs one column named lat and one named lon. {list_columns(table)}")

    naming = [only[name] for name in ("id", "vehicle_id") if name in only]
    naming += [at for at, name in enumerate(table.columns) if _NAMES_A_ROW.search(name)]
    texts = {at: [] for at in (*naming, only.get("heading")) if at is not None}
    parts = [_plain(np.empty((0, 2)))]
    for batch in table.read(sorted({*axes, *texts})):
        columns = [batch.cells[at] for at in axes]
        part = _plain(
            np.column_stack([*(map(parse_degrees, columns) if axes[1:] else parse_points(*columns))])
        )
        part.lat_lon[batch.broken] = np.nan
        if frame is None:
            part.origin[:] = [f"{table.name}, row {row}" for row in batch.rows]
        for at, text in texts.items():
            text += as_text(batch.cells[at]).to_pylist()
        parts.append(part)
    places = join_places(parts)

    if "heading" in only:
        places.heading[:] = [each or None for each in texts[only["heading"]]]
    telling = next((at for at in naming if len(set(texts[at]) - {""}) == len(places.ids)), None)
    if frame is not None and (telling is None or telling >= frame.shape[1] or any(frame.index.names)):
        places.ids[:] = np.fromiter(frame.index, object, len(frame))
    elif telling is not None:
        places.ids[:] = texts[telling] if frame is None else frame.iloc[:, telling].tolist()
    return places
