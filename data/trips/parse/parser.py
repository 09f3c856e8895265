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
from ..options import DURATION_UNITS_S, ReadOptions
from .columns import Roles, find_column, is_known_name, recognise, says_local, says_utc, unit_in_name
from .layout import FIXES, Layout
from .numbers import parse_degrees, parse_numbers, parse_spelled_durations
from .shapes import parse_lines, parse_points
from .times import CLOCK_ONLY, TimeParser, Times

_USUAL_SPEED_MPS = (0.8, 40.0)  # as the crow flies; narrower than the step from one unit to the next

ChooseLayout = Callable[[Table, Roles, Batch, ReadOptions], Layout]
Place = tuple[np.ndarray, np.ndarray]  # latitudes and longitudes


def tables_of(sources: Sources, options: ReadOptions) -> Iterator[Table]:
    return open_tables(sources, partial(is_known_name, chosen=options.columns))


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
        self._duration_unit = options.duration_unit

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

    def name_of(self, role: str) -> str:
        return self.table.columns[self.columns[role]]

    def cells(self, batch: Batch, role: str) -> pa.Array:
        column = batch.cells[self.columns[role]]
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column

    def extras(self, batch: Batch) -> dict[str, pa.Array]:
        """The text of the heading and of the user's features, as far as the table has them."""
        heading = {HEADING: self.columns[HEADING]} if HEADING in self.columns else {}
        return {name: as_text(batch.cells[position]) for name, position in (self._features | heading).items()}

    def flag(self, batch: Batch, role: str, value: bool) -> np.ndarray:
        """Where an optional column of truth values has this value."""
        if role not in self.columns:
            return np.zeros(len(batch.rows), bool)
        words = "true|t|yes|y|1|wahr|vrai" if value else "false|f|no|n|0|falsch|faux"
        return matches(as_text(self.cells(batch, role)), f"(?i)^({words})$")

    def place(self, batch: Batch, role: str) -> Place:
        """The "origin", "dest" or "point" of each row, from one column or from two."""
        if role not in self.columns:
            prefix = "" if role == "point" else f"{role}_"
            lat, lon = (parse_degrees(self.cells(batch, prefix + axis)) for axis in ("lat", "lon"))
            return lat, lon
        lat, lon = parse_points(self.cells(batch, role))
        if self._swaps_points is None and not np.isnan(lat).all():  # both orders are in common use
            self._swaps_points = Area(self._network).fits_only_swapped(lat, lon)
        if not self._swaps_points:
            return lat, lon
        self.notes["axes"] = "the two numbers of each point fit the map only in the other order"
        return lon, lat

    def lines(self, batch: Batch) -> tuple[Lines, np.ndarray]:
        return parse_lines(self.cells(batch, "polyline" if "polyline" in self.columns else "path"))

    def times(self, batch: Batch, role: str = "time") -> Times:
        return self._times[role].parse(self._dated(batch, role))

    def check_times_of_day(self, batch: Batch) -> None:
        """Refuse dates alone, also where a spreadsheet or a database has given each the time 00:00."""
        text = as_text(self._dated(batch, "time")[:1000])
        bare = matches(text, r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})?$")
        midnight = matches(text, r"[ T]0?0:00[:.0]*Z?$")
        always_midnight = (bare | midnight).all() and pc.count_distinct(text).as_py() > 2
        if always_midnight or (bare.all() and matches(text, ".").any()):
            raise TripsError(
                f"{self.table.name}: {self.name_of('time')!r} has dates with no time of day.\n"
                "Export the times too, or name their column with ReadOptions(columns={'time': NAME})."
            )

    def durations(self, batch: Batch, depart: Times, origin: Place, dest: Place) -> Times:
        """Seconds from the duration or the end time, whichever is the more exact, and which are unsure."""
        if {"arrive", "duration"} <= self.columns.keys():
            del self.columns[self._less_exact(batch, depart, origin, dest)]
        if "duration" in self.columns:
            return Times(self._stated_durations(batch, origin, dest), np.zeros(len(batch.rows), bool))
        arrive = self.times(batch, "arrive")
        if "date" in self.columns and "arrive_date" not in self.columns:
            overnight = arrive.utc_s < depart.utc_s
            arrive = self._times["arrive"].parse(self._dated(batch, "arrive"), later_s=overnight * DAY_S)
        return Times(arrive.utc_s - depart.utc_s, depart.unsure | arrive.unsure)

    def _less_exact(self, batch: Batch, depart: Times, origin: Place, dest: Place) -> str:
        """Which of "arrive" and "duration" to do without: the one not asked for, or the more rounded."""
        for role, other in (("duration", "arrive"), ("arrive", "duration")):
            if role in self.options.columns:
                return other
        stated_s = self._stated_durations(batch, origin, dest, strict=False)
        spanned_s = self.times(batch, "arrive").utc_s - depart.utc_s
        return "arrive" if _step_s(stated_s) <= _step_s(spanned_s) else "duration"

    def _stated_durations(
        self, batch: Batch, origin: Place, dest: Place, *, strict: bool = True
    ) -> np.ndarray:
        column = self.cells(batch, "duration")
        amounts = parse_numbers(column, grouping="." if self._has_decimal_commas(batch) else ",")
        bare = ~np.isnan(amounts)
        seconds = amounts.copy() if bare.all() else parse_spelled_durations(column)
        if not bare.any():
            return seconds
        name = self.name_of("duration")
        self._duration_unit = (
            self._duration_unit or unit_in_name(name) or _unit_by_speed(haversine_m(*origin, *dest), amounts)
        )
        if self._duration_unit:
            if not unit_in_name(name) == self._duration_unit == "s":
                self.notes["duration"] = f"{name!r} is in {self._duration_unit}"
            return np.where(bare, amounts * DURATION_UNITS_S[self._duration_unit], seconds)
        if strict and Area(self._network).holds(*origin).any() and (amounts > 0).any():
            raise TripsError(
                f"{self.table.name}: the unit of {name!r} shows neither in its name nor in the speeds.\n"
                f"Pass ReadOptions(duration_unit=UNIT) with one of {', '.join(DURATION_UNITS_S)}."
            )
        return np.where(bare, np.where(amounts > 0, np.nan, 0), seconds)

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

        return TimeParser(
            f"{self.table.name}: {name!r}",
            "UTC" if says_utc(name) else options.timezone or self._network.zone,
            date_order=options.date_order,
            scan=scan,
            false_z=says_local(name),
        )

    def _dated(self, batch: Batch, role: str) -> pa.Array:
        """A column of times, with the dates in front where those have a column of their own."""
        date_role = "arrive_date" if role == "arrive" and "arrive_date" in self.columns else "date"
        if date_role not in self.columns:
            return self.cells(batch, role)
        clock = as_text(self.cells(batch, role))
        date = pc.replace_substring_regex(as_text(self.cells(batch, date_role)), r"[ T]0?0:00[:.0]*$", "")
        return pc.if_else(matches(clock, CLOCK_ONLY), pc.binary_join_element_wise(date, clock, " "), clock)


def _unit_by_speed(distance_m: np.ndarray, amounts: np.ndarray) -> str | None:
    usable = (distance_m > 0) & (amounts > 0)
    if not usable.any():
        return None
    speed = np.median(distance_m[usable] / amounts[usable])
    low, high = _USUAL_SPEED_MPS
    fitting = [unit for unit, length_s in DURATION_UNITS_S.items() if low <= speed / length_s <= high]
    return fitting[0] if len(fitting) == 1 else None


def _step_s(seconds: np.ndarray) -> float:
    """To what durations were rounded. A column that is mostly empty counts as the coarsest."""
    read = seconds[~np.isnan(seconds)]
    if len(read) <= len(seconds) / 2:
        return np.inf
    return next((step for step in (900, 300, 60, 6) if (np.round(read) % step == 0).all()), 1)
