"""Streaming the questions that `predict` answers. Every row comes through, usable or not."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import count_in_runs
from ..geometry import Lines
from ..network import RoadNetwork
from ..tables.containers import Sources
from ..tables.table import Batch, Table, as_text, matches
from .area import Area, is_given
from .options import ReadOptions
from .parse.columns import Roles
from .parse.layout import RECORDS, Layout, pick, queries_layout
from .parse.parser import TableParser, tables_of
from .parse.times import DAY_ONLY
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
    deadline_s: np.ndarray | None  # likewise, for the rows that ask when to leave; None if the table has none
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
            table, network, options, _layout, every_column=table.frame is None, features=features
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


def _layout(table: Table, roles: Roles, sample: Batch, options: ReadOptions) -> Layout:
    """Arrivals count where a row gives no departure. In a table of those alone, "time" is the arrival too."""
    if "arrive" not in roles:
        return queries_layout(table, roles, sample, options)
    arrivals = roles["arrive"][0]
    if _has_only_deadlines(table, roles, sample, options):
        dates = {"date": roles["arrive_date"]} if "arrive_date" in roles else {}
        roles = roles | {"depart": roles["arrive"]} | dates
    kind, columns = queries_layout(table, roles, sample, options)
    depart, arrive = (as_text(sample.cells[position]) for position in (columns["time"], arrivals))
    some_ask = arrivals not in columns.values() and (matches(arrive, r"\d") & ~matches(depart, ".")).any()
    if some_ask or arrivals == columns["time"]:
        columns |= pick(table, roles, ("arrive", "arrive_date"))
    return Layout(kind, columns)


def _has_only_deadlines(table: Table, roles: Roles, sample: Batch, options: ReadOptions) -> bool:
    """A drop-off or an end time is no deadline: its table is a log whose departures have an odd name."""
    is_deadline = "arriv" in table.columns[roles["arrive"][0]].lower() or "arrive" in options.columns
    has_timed_dates = "date" in roles and not matches(as_text(sample.cells[roles["date"][0]]), DAY_ONLY).all()
    return is_deadline and not has_timed_dates and not {"depart", "time", "clock"} & roles.keys()


def _times_s(parser: TableParser, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row's departure, or else its deadline."""
    time_s, columns = parser.departures_s(batch), parser.columns
    if "arrive" not in columns:
        return time_s, None
    if columns["arrive"] == columns["time"]:
        return np.full(len(time_s), np.nan), time_s
    as_departures = batch._replace(cells=batch.cells | {columns["time"]: parser.cells(batch, "arrive")})
    deadline_s = parser.times(batch, "arrive").utc_s
    if (unread := np.isnan(deadline_s) & np.isnan(time_s)).any():  # perhaps typed, such as "tue 09:00"
        deadline_s[unread] = parser.departures_s(as_departures)[unread]
    return time_s, np.where(matches(as_text(parser.cells(batch, "time")), "."), np.nan, deadline_s)


def _parse(parser: TableParser, batch: Batch, as_given: pd.DataFrame) -> Queries:
    depart_s, deadline_s = _times_s(parser, batch)
    untimed = np.isnan(depart_s if deadline_s is None else np.fmax(depart_s, deadline_s))
    ends = paths = None
    if parser.kind == RECORDS:
        ends = Ends(*parser.place(batch, "origin"), *parser.place(batch, "dest"))
        faults = {NO_PLACE: ~(is_given(*ends[:2]) & is_given(*ends[2:]))}
    else:
        paths, readable = parser.lines(batch)
        unread = count_in_runs(np.isnan(paths.lat + paths.lon), paths.first) > 0
        faults = {FEW_FIXES: np.diff(paths.first) < 2, NO_LINE: ~readable | unread}
    problem = np.full(len(depart_s), "", object)
    for reason, faulty in (faults | {NO_TIME: untimed, BROKEN: batch.broken}).items():
        problem[faulty] = reason
    extras = {name: text.to_numpy(zero_copy_only=False) for name, text in parser.extras(batch).items()}
    return Queries(as_given, depart_s, deadline_s, problem, ends, paths, extras)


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


def local_times(utc_s: np.ndarray, zone: tzinfo | None) -> Any:
    """Instants as a column of answers, with NaT for NaN."""
    return pd.DatetimeIndex(np.round(utc_s * 1e6).astype("datetime64[us]"), tz="UTC").tz_convert(zone).array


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
