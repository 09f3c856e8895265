"""One table, with every choice about how to read it made once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ...clock import DAY_S
from ...errors import TripsError
from ...geometry import Lines, haversine_m
from ...network import RoadNetwork
from ...tables.containers import Sources, open_tables
from ...tables.table import Batch, Table, as_text, is_text, matches, pc
from ..area import Area
from ..extras import HEADING
from ..logs.fixes import EMPTY, NOT_STATED, OCCUPIED
from ..options import ReadOptions
from .columns import (
    Roles,
    find_column,
    is_known_name,
    recognise,
    says_date,
    says_local,
    says_utc,
    unit_in_name,
)
from .durations import DurationParser, check_rounding, rounding_s
from .flags import says, unknown_words
from .layout import FIXES, Layout
from .numbers import parse_degrees
from .shapes import parse_lines, parse_points
from .times import CLOCK_ONLY, DAY_ONLY, MIDNIGHT, TimeParser, Times

ChooseLayout = Callable[[Table, Roles, Batch, ReadOptions], Layout]
Place = tuple[np.ndarray, np.ndarray]  # latitudes and longitudes


def tables_of(sources: Sources, options: ReadOptions) -> Iterator[Table]:
    return open_tables(sources, partial(is_known_name, chosen=options.columns), options.encoding)


class TableParser:
    """Turns a table's batches into places, instants and durations, with NaN for what is unreadable."""

    def __init__(
        self,
        table: Table,
        network: RoadNetwork,
        options: ReadOptions,
        choose_layout: ChooseLayout,
        *,
        every_column: bool = False,
        features: Sequence[str] = (),
    ) -> None:
        if not table.columns:
            raise TripsError(f"{table.name} is empty. Export it again.")
        self.table, self._network, self.options = table, network, options
        roles = recognise(table, options.columns)
        self._features = {name: at for name in features if (at := find_column(table, name)) is not None}
        wanted = set(self._features.values()).union(*roles.values())
        positions = range(len(table.columns)) if every_column else sorted(wanted or {0})
        batches = table.read(positions)
        no_rows = Batch(
            dict.fromkeys(positions, pa.array([], pa.string())), np.zeros(0, int), np.zeros(0, bool)
        )
        first = next(batches, no_rows)
        self.batches = itertools.chain([first], batches)
        self.kind, self.columns = choose_layout(table, roles, first, options)
        self.notes: dict[str, str] = {}  # topic -> what was decided
        self._times = {role: self._time_parser(role) for role in ("time", "arrive") if role in self.columns}
        self._swaps_points: bool | None = None
        self._durations: DurationParser | None = None

    def describe(self) -> dict[str, object]:
        """The choices, for the summary."""
        start = "time" if self.kind == FIXES else "depart"
        parsers = self._times.values()
        return {
            "kind": self.kind,
            "columns": {start if role == "time" else role: self.name_of(role) for role in self.columns},
            "time_format": ", ".join({name: None for parser in parsers for name in parser.formats}),
            "timezone": ", ".join({name: None for parser in parsers for name in parser.zones}),
            "notes": list(self.notes.values()),
        }

    def unused_timezone(self) -> str | None:
        """A warning, if the zone that the user gave has changed none of the times so far."""
        zones = self._times["time"].zones
        if not zones or self.options.timezone in (None, "UTC", *zones):
            return None
        return (
            f"The timezone option has no effect on {self.table.name}, since {self.name_of('time')!r} holds "
            "epochs or states its own zone. If it really shows the local clock, use the wall-clock option."
        )

    def name_of(self, role: str) -> str:
        return self.table.columns[self.columns[role]]

    def cells(self, batch: Batch, role: str) -> pa.Array:
        column = batch.cells[self.columns[role]]
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column

    def extras(self, batch: Batch) -> dict[str, pa.Array]:
        """The text of the heading and of the user's features, as far as the table has them."""
        heading = {HEADING: self.columns[HEADING]} if HEADING in self.columns else {}
        return {name: as_text(batch.cells[position]) for name, position in (self._features | heading).items()}

    def flag(self, batch: Batch, role: str, answer: bool) -> np.ndarray:
        """Where an optional column gives this answer."""
        if role not in self.columns:
            return np.zeros(len(batch.rows), bool)
        return says(self.cells(batch, role), role, answer)

    def occupied(self, batch: Batch) -> np.ndarray:
        """OCCUPIED, EMPTY or NOT_STATED."""
        if "occupied" not in self.columns:
            return np.full(len(batch.rows), NOT_STATED)
        known = self.flag(batch, "occupied", False) | (occupied := self.flag(batch, "occupied", True))
        if (~known).mean() > 0.01 and (words := unknown_words(self.cells(batch, "occupied"), "occupied")):
            raise TripsError(
                f"{self.table.name}: {self.name_of('occupied')!r} has values such as {words[0][:30]!r}, "
                "which say neither occupied nor empty.\nWrite them as 1 and 0."
            )
        return np.where(occupied, OCCUPIED, EMPTY)

    def place(self, batch: Batch, role: str) -> Place:
        """The "origin", "dest" or "point" of each row, from one column or from two."""
        if role not in self.columns:
            prefix = "" if role == "point" else f"{role}_"
            lat, lon = (parse_degrees(self.cells(batch, prefix + axis)) for axis in ("lat", "lon"))
            south, west = (self.flag(batch, hemisphere, False) for hemisphere in ("north_south", "east_west"))
            return np.where(south, -abs(lat), lat), np.where(west, -abs(lon), lon)
        lat, lon = parse_points(self.cells(batch, role))
        if self._swaps_points is None and not np.isnan(lat).all():  # both orders are in common use
            self._swaps_points = Area(self._network).fits_only_swapped(lat, lon)
        if not self._swaps_points:
            return lat, lon
        self.notes["axes"] = "the two numbers of each point fit the map only in the other order"
        return lon, lat

    def lines(self, batch: Batch) -> tuple[Lines, np.ndarray]:
        return parse_lines(self.cells(batch, "polyline" if "polyline" in self.columns else "path"))

    def times(self, batch: Batch, role: str = "time", later_s: np.ndarray | float = 0.0) -> Times:
        zones = as_text(self.cells(batch, "timezone")) if self._uses_zone_column(role) else None
        return self._times[role].parse(self._dated(batch, role), zones, later_s=later_s)

    def departures_s(self, batch: Batch) -> np.ndarray:
        """The times of queries, which may also be typed as for a route."""
        utc_s = self.times(batch).utc_s
        if (unread := np.isnan(utc_s)).any():
            utc_s[unread] = self._times["time"].parse_typed(as_text(self.cells(batch, "time")).filter(unread))
        return utc_s

    def check_times_of_day(self, batch: Batch) -> None:
        """Refuse dates alone, also where a spreadsheet or a database has given each the time 00:00."""
        text, name = as_text(self._dated(batch, "time")[:1000]), self.name_of("time")
        if not matches(text, DAY_ONLY).all() or not matches(text, ".").any():
            return
        if not matches(text, MIDNIGHT).any() or says_date(name) or pc.count_distinct(text).as_py() > 2:
            raise TripsError(
                f"{self.table.name}: {name!r} has dates with no time of day.\n"
                "Add the times, or name their column with ReadOptions(columns={'time': NAME}). "
                "Write a true midnight with its offset."
            )

    def durations(self, batch: Batch, depart: Times, origin: Place, dest: Place) -> Times:
        """Seconds from the duration or the end time, whichever is the more exact, and which are unsure."""
        distance_m = np.where(Area(self._network).holds(*origin), haversine_m(*origin, *dest), np.nan)
        if {"arrive", "duration"} <= self.columns.keys():
            del self.columns[self._less_exact(batch, depart, distance_m)]
        if "duration" in self.columns:
            durations = Times(self._stated_durations(batch, distance_m), np.zeros(len(batch.rows), bool))
        else:
            arrive = self.times(batch, "arrive")
            if "date" in self.columns and "arrive_date" not in self.columns:
                arrive = self.times(batch, "arrive", (arrive.utc_s < depart.utc_s) * DAY_S)  # past midnight
            durations = Times(arrive.utc_s - depart.utc_s, depart.unsure | arrive.unsure)
        check_rounding(self.table.name, durations.utc_s, distance_m)
        return durations

    def _less_exact(self, batch: Batch, depart: Times, distance_m: np.ndarray) -> str:
        """Which of "arrive" and "duration" to do without: the one not asked for, or the more rounded."""
        for role, other in (("duration", "arrive"), ("arrive", "duration")):
            if role in self.options.columns:
                return other
        spanned_s = self.times(batch, "arrive").utc_s - depart.utc_s
        is_coarse = rounding_s(spanned_s) > 60  # then a duration in doubt is worth a question
        stated_s = self._stated_durations(batch, distance_m, strict=is_coarse)
        return "arrive" if rounding_s(stated_s) <= rounding_s(spanned_s) else "duration"

    def _stated_durations(self, batch: Batch, distance_m: np.ndarray, *, strict: bool = True) -> np.ndarray:
        name, grouping = self.name_of("duration"), "." if self._has_decimal_commas(batch) else ","
        parser = self._durations = self._durations or DurationParser(
            self.table.name, name, self.options.duration_unit
        )
        seconds = parser.parse(self.cells(batch, "duration"), distance_m, grouping=grouping, strict=strict)
        if parser.unit and not unit_in_name(name) == parser.unit == "s":
            self.notes["duration"] = f"{name!r} is in {parser.unit}"
        return seconds

    def _has_decimal_commas(self, batch: Batch) -> bool:
        """Coordinates show the table's decimal mark, and with it what 1,234 means."""
        column = self.cells(batch, "origin_lat") if "origin_lat" in self.columns else None
        return column is not None and is_text(column) and bool(matches(column[:1000], ",").any())

    def _time_parser(self, role: str) -> TimeParser:
        name, options = self.name_of(role), self.options
        positions = sorted(
            {p for r, p in self.columns.items() if r in ("time", "date", "arrive", "arrive_date")}
        )

        def scan() -> Iterator[pa.Array]:
            for batch in self.table.read(positions):
                timed = [other for other in self._times if other in self.columns]
                yield pa.concat_arrays([as_text(self._dated(batch, other)) for other in timed])

        # Only a receiver's own output keeps the hemisphere apart, and a receiver keeps UTC.
        is_raw = "east_west" in self.columns and not says_local(name) and not options.wall_clock
        usual_zone = "UTC" if is_raw else self._network.zone
        return TimeParser(
            f"{self.table.name}: {name!r}",
            "UTC" if says_utc(name) and not options.wall_clock else options.timezone or usual_zone,
            date_order=options.date_order,
            scan=scan,
            wall_clock=options.wall_clock or says_local(name),
        )

    def _uses_zone_column(self, role: str) -> bool:
        return "timezone" in self.columns and not says_utc(self.name_of(role))

    def _dated(self, batch: Batch, role: str) -> pa.Array:
        """A column of times, with the dates in front where those have a column of their own."""
        date_role = "arrive_date" if role == "arrive" and "arrive_date" in self.columns else "date"
        if date_role not in self.columns:
            return self.cells(batch, role)
        clock = as_text(self.cells(batch, role))
        date = pc.replace_substring_regex(as_text(self.cells(batch, date_role)), f"{MIDNIGHT}$", "")
        return pc.if_else(matches(clock, CLOCK_ONLY), pc.binary_join_element_wise(date, clock, " "), clock)
