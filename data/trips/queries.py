"""Streaming the questions that `predict` answers. Every row comes through, usable or not."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import count_in_runs
from ..geometry import Lines
from ..network import RoadNetwork
from ..tables.containers import Sources
from ..tables.table import Batch, Table
from .area import Area, is_given
from .options import ReadOptions
from .parse.layout import RECORDS, queries_layout
from .parse.parser import TableParser, tables_of
from .reasons import BROKEN, FEW_FIXES, NO_LINE, NO_PLACE, NO_TIME

_log = logging.getLogger(__name__)

_TELLING_ROWS = 10  # fewer rows with odd coordinates are bad rows, rather than a bad table
_WORTH_A_SEARCH_ROWS = 5000  # in a smaller DataFrame, looking for a shift would take longer than the answers


class Ends(NamedTuple):
    origin_lat: np.ndarray  # float64, NaN where unreadable
    origin_lon: np.ndarray
    dest_lat: np.ndarray
    dest_lon: np.ndarray


class Queries(NamedTuple):
    """Some rows of a table of queries. Exactly one of `ends` and `paths` is given."""

    table: pd.DataFrame  # as the user gave it: text from a text file, and otherwise with its own types
    depart_s: np.ndarray  # seconds since 1970 in UTC, NaN where unreadable
    problem: np.ndarray  # object: "", or why the row cannot be answered
    ends: Ends | None
    paths: Lines | None
    extras: dict[str, np.ndarray]  # text: the heading and the user's features, as far as the table has them


def read_queries(
    source: Sources, network: RoadNetwork, options: ReadOptions | None = None, features: Sequence[str] = ()
) -> Iterator[Queries]:
    """Yield the rows in order, in at least one chunk."""
    options = options or ReadOptions()
    for table in tables_of(source, options):
        parser = TableParser(
            table, network, options, queries_layout, every_column=table.frame is None, features=features
        )
        frame, start = table.frame() if table.frame else None, 0
        for batch in parser.batches:
            count = len(batch.rows)
            queries = _parse(
                parser, batch, as_frame(table, batch) if frame is None else frame.iloc[start:].head(count)
            )
            if not start:
                _check_first_rows(parser, batch, queries, Area(network))
            start += count
            yield queries


def _parse(parser: TableParser, batch: Batch, as_given: pd.DataFrame) -> Queries:
    depart_s = parser.departures_s(batch)
    ends = paths = None
    if parser.kind == RECORDS:
        ends = Ends(*parser.place(batch, "origin"), *parser.place(batch, "dest"))
        faults = {NO_PLACE: ~(is_given(*ends[:2]) & is_given(*ends[2:]))}
    else:
        paths, readable = parser.lines(batch)
        unread = count_in_runs(np.isnan(paths.lat + paths.lon), paths.first) > 0
        faults = {FEW_FIXES: np.diff(paths.first) < 2, NO_LINE: ~readable | unread}
    problem = np.full(len(depart_s), "", object)
    for reason, faulty in (faults | {NO_TIME: np.isnan(depart_s), BROKEN: batch.broken}).items():
        problem[faulty] = reason
    extras = {name: text.to_numpy(zero_copy_only=False) for name, text in parser.extras(batch).items()}
    return Queries(as_given, depart_s, problem, ends, paths, extras)


def as_frame(table: Table, batch: Batch) -> pd.DataFrame:
    columns = pa.table({str(position): column for position, column in batch.cells.items()})
    return columns.to_pandas(types_mapper=pd.ArrowDtype, use_threads=False).set_axis(table.columns, axis=1)


def with_answers(table: pd.DataFrame, answers: Mapping[str, Any]) -> pd.DataFrame:
    """A column of the user's that has an answer's name is kept too, as `input_status` for example."""
    renamed = {}
    for name in answers.keys() & set(table.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in table.columns:
            renamed[name] = f"input_{renamed[name]}"
    return pd.concat([table.rename(columns=renamed), pd.DataFrame(answers, index=table.index)], axis=1)


def warn_of_doubts(parser: TableParser) -> None:
    """About the zone and the encoding, once some rows have been read."""
    if "time" in parser.columns and (warning := parser.unused_timezone()):
        _log.warning("Warning: %s", warning)
    if parser.table.unsure_of_letters:
        _log.warning(
            "Warning: %s is not in Unicode, and was read as Windows-1252. If its letters come back wrong, "
            "name its encoding, such as cp1251 or shift-jis, with the encoding option.",
            parser.table.name,
        )


def _check_first_rows(parser: TableParser, batch: Batch, queries: Queries, area: Area) -> None:
    table = parser.table
    parser.check_times_of_day(batch)
    warn_of_doubts(parser)
    if len(batch.rows) < _TELLING_ROWS:
        return
    places = [queries.paths[1:]] if queries.paths else []
    places += [queries.ends[:2], queries.ends[2:]] if queries.ends else []
    for lat, lon in places:
        area.check_axes(table.name, lat, lon)
    if table.frame is None or len(batch.rows) >= _WORTH_A_SEARCH_ROWS:
        area.check_on_roads(table.name, *(np.concatenate(axis) for axis in zip(*places, strict=True)))
