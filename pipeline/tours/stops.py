"""Reading a table of stops. A bad row is an error, since a tour without it would leave a customer out."""

import logging
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ...data.clock import DAY_S, HOUR_S, WEEK_S, Clock
from ...data.errors import InputError, LimitError, TripsError
from ...data.network import RoadNetwork
from ...data.tables.table import Batch, Table, as_text, is_text, matches, pc
from ...data.trips.area import is_given
from ...data.trips.options import DURATION_UNITS_S, ReadOptions
from ...data.trips.parse.columns import Roles, list_columns, unit_in_name
from ...data.trips.parse.layout import FIXES, Layout, pick
from ...data.trips.parse.numbers import parse_numbers, parse_spelled_durations, plain_text
from ...data.trips.parse.parser import TableParser, tables_of
from ...data.trips.parse.times import CLOCK_ONLY
from ...data.trips.queries import as_frame, warn_of_doubts
from ..engine.request import as_point

_log = logging.getLogger(__name__)

MAX_STOPS = 2000

_READ_AS = {"earliest": "time", "latest": "arrive"}  # a window's two ends are read as a trip's two times are
_HALF_DAY_S = 12 * HOUR_S
_NOTHING = r"(?i)^(|-+|–|—|n/?a|na[nt]|none|null)$"
_WITH_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,-]*\d"


class Stops(NamedTuple):
    """The first is the start. Windows count from the departure, and are infinite where they are open."""

    table: pd.DataFrame  # as the user gave it
    rows: np.ndarray  # the numbers under which the user finds them
    columns: dict[str, str]  # the name of the column that was read for each role
    points: np.ndarray  # rows of (lat, lon)
    service_s: np.ndarray
    earliest_s: np.ndarray
    latest_s: np.ndarray


def read_stops(source: Any, network: RoadNetwork, depart: datetime, options: ReadOptions | None) -> Stops:
    options, found = options or ReadOptions(), []
    for table in tables_of(_points_as_table(source), options):
        if found:
            raise TripsError(f"{table.name} is a second table of stops. A tour takes one.")
        parser = TableParser(table, network, options, _stops_layout, every_column=table.frame is None)
        found.append(_StopsReader(parser, depart).read())
    if not found:
        raise TripsError("There are no stops. Give the start, and then a row for each stop.")
    return found[0]


def _points_as_table(source: Any) -> Any:
    if isinstance(source, pd.Series) and hasattr(source, "crs"):
        return source.to_frame("geometry")
    is_list = isinstance(source, list | tuple | np.ndarray)
    if is_list and all(isinstance(each, list | tuple | np.ndarray) or hasattr(each, "x") for each in source):
        return pd.DataFrame([as_point(each) for each in source], columns=["lat", "lon"])
    return pd.DataFrame(source) if is_list and all(isinstance(each, dict) for each in source) else source


def _stops_layout(table: Table, roles: Roles, sample: Batch, options: ReadOptions) -> Layout:
    has_axes = {"lat", "lon"} <= roles.keys() and "point" not in options.columns
    if not has_axes and "point" not in roles:
        raise TripsError(
            f"{table.name} needs a column named lat and one named lon. {list_columns(table)}\n"
            "Name them with ReadOptions(columns={'lat': NAME}) and ReadOptions(columns={'lon': NAME})."
        )
    place = ("lat", "lon", "north_south", "east_west") if has_axes else ("point",)
    zone = () if options.timezone else ("timezone",)
    columns = pick(table, roles, (*place, *zone, "date", "service", "earliest", "latest"))
    is_bare = "service" in columns and table.columns[columns["service"]].lower() == "service"
    if is_bare and not matches(as_text(sample.cells[columns["service"]]), r"^(PT)?[\d.,]").any():
        del columns["service"]  # the kind of service, such as "express"
    return Layout(FIXES, {_READ_AS.get(role, role): position for role, position in columns.items()})


def _warn_of_unread_times(name: str, unread: pd.DataFrame) -> None:
    """They may be windows under another name, unless they are an earlier tour's answers."""
    if "p_on_time" in unread:
        return
    for column, values in unread.items():
        if values.astype("string").str.match(r"(\S+[ T])?\d\d?:\d\d").any():
            cure = "The columns of a window are named earliest and latest."
            _log.warning("Warning: %s has times under %r, which were not read. %s", name, column, cure)


class _StopsReader:
    def __init__(self, parser: TableParser, depart: datetime) -> None:
        self._parser, self._depart, self._name = parser, depart, parser.table.name
        self._batch, self._clock = next(parser.batches), Clock(parser.options.timezone or str(depart.tzinfo))

    def read(self) -> Stops:
        parser, batch = self._parser, self._batch
        if len(batch.rows) > MAX_STOPS or next(parser.batches, None):
            raise LimitError(f"{self._name} is past the limit of {MAX_STOPS:,} stops. Split it by vehicle.")
        if len(batch.rows) < 2:
            raise TripsError(f"{self._name} has no stops. Give the start, and then a row for each stop.")
        self._refuse(batch.broken, "has fields that do not line up with the header. Quote its text")
        lat, lon = parser.place(batch, "point")
        self._refuse(~is_given(lat, lon), "has no readable lat and lon. Mend or remove it")
        service_s, window_s = self._service_s(), self._window_s()
        warn_of_doubts(parser)
        table = parser.table.frame() if parser.table.frame else as_frame(parser.table, batch)
        roles = {read_as: role for role, read_as in _READ_AS.items()}
        columns = {roles.get(role, role): parser.name_of(role) for role in parser.columns}
        if _READ_AS.keys() - {*columns, *parser.options.columns}:
            _warn_of_unread_times(self._name, table.drop(columns=list(columns.values()), errors="ignore"))
        return Stops(table, batch.rows, columns, np.c_[lat, lon], service_s, *window_s)

    def _service_s(self) -> np.ndarray:
        if "service" not in self._parser.columns:
            return np.zeros(len(self._batch.rows))
        column, name = self._parser.cells(self._batch, "service"), self._parser.name_of("service")
        unit = self._parser.options.duration_unit or unit_in_name(name)
        spelled_s = parse_spelled_durations(column)
        amounts = np.where(np.isnan(spelled_s), parse_numbers(column, grouping=" "), np.nan)
        if not unit and (amounts > 0).any():
            raise TripsError(
                f"{self._name}: {name!r} does not show its unit.\nName it service_s or service_min, "
                "or pass ReadOptions(duration_unit=UNIT) with s or min."
            )
        seconds = np.where(np.isnan(amounts), spelled_s, amounts * DURATION_UNITS_S[unit or "s"])
        seconds[matches(as_text(column), _NOTHING)] = 0.0
        is_unclear = is_text(column) and matches(as_text(column), r"^[1-9]\d?[.,]\d\d0$")  # such as 1,200
        self._refuse(np.array(is_unclear), "Leave out the separator, or the last zero", "service")
        self._refuse(
            ~((seconds >= 0) & (seconds <= WEEK_S)), "Write it like 5 min or 0:05:00, up to a week", "service"
        )
        seconds[0] = 0.0  # the departure is when the vehicle leaves
        return seconds

    def _window_s(self) -> tuple[np.ndarray, np.ndarray]:
        """A time of day is on the date of departure; or on the next, if it would be half a day past."""
        (earliest_s, opens_daily), (latest_s, closes_daily) = self._times_s("time"), self._times_s("arrive")
        is_daily = opens_daily & closes_daily
        overnight = is_daily & (earliest_s - latest_s >= _HALF_DAY_S)  # such as 22:00 to 02:00
        days = np.where(
            overnight, -1 * (latest_s >= 0), np.where(closes_daily, latest_s, earliest_s) < -_HALF_DAY_S
        )
        earliest_s = self._times_s("time", days * opens_daily)[0]
        latest_s = self._times_s("arrive", (days + overnight) * closes_daily)[0]
        self._refuse(
            earliest_s > latest_s, "has a window that closes before it opens. Mend it, or write its dates"
        )
        cure = f"That is over a week after the departure, {self._depart:%Y-%m-%d %H:%M}. Mend one of the two"
        self._refuse(earliest_s > WEEK_S, cure, "time")
        return np.nan_to_num(earliest_s, nan=-np.inf), np.nan_to_num(latest_s, nan=np.inf)

    def _times_s(self, role: str, later_days: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """One end of each window, or NaN; and where that is a time of day with no date."""
        parser, batch = self._parser, self._batch
        if role not in parser.columns:
            return np.full(len(batch.rows), np.nan), np.zeros(len(batch.rows), bool)
        column = parser.cells(batch, role)
        text = pc.replace_substring_regex(plain_text(column), r"(?i)^(\d\d?) ?([ap]\.?m)", r"\1:00 \2")
        is_blank, is_clock = matches(text, _NOTHING), matches(text, CLOCK_ONLY)
        later_days = later_days + matches(text, "^24:00")
        if is_clock.any():
            column = pc.replace_substring_regex(text, "^24:00", "00:00")
            if "date" not in parser.columns:
                dated = pc.binary_join_element_wise(f"{self._depart:%Y-%m-%d}", column.cast(pa.string()), " ")
                column = pc.if_else(is_clock, dated, column)
        cells = batch.cells | {parser.columns[role]: column}
        utc_s = parser.times(batch._replace(cells=cells), role, later_days * DAY_S).utc_s
        for at in np.flatnonzero(np.isnan(utc_s) & matches(text, _WITH_WEEKDAY)).tolist():
            with suppress(InputError):
                eve = self._clock.at(self._depart.timestamp() - DAY_S)
                utc_s[at] = self._clock.resolve(text[at].as_py(), after=eve).timestamp()
        unread = ~is_blank & (np.isnan(utc_s) | pa.types.is_duration(column.type))
        self._refuse(unread, "Write it like 09:30 or 2027-03-02 09:30", role)
        return utc_s - self._depart.timestamp(), is_clock

    def _refuse(self, faulty: np.ndarray, words: str, role: str | None = None) -> None:
        """Name the first faulty row, and what it holds in the column of `role`."""
        for at in np.flatnonzero(faulty).tolist():
            if role:
                value = as_text(self._parser.cells(self._batch, role))[at].as_py()
                words = f"has {value[:40]!r} under {self._parser.name_of(role)!r}. {words}"
            raise TripsError(f"{self._name}: row {self._batch.rows[at]} {words}.")
