"""Turning the rows of one table into trips, and setting aside those that cannot be used."""

from pathlib import PurePath

import numpy as np
import pyarrow as pa

from ..arrays import count_in_runs
from ..clock import HOUR_S
from ..errors import TripsError
from ..geometry import Lines, haversine_m
from ..tables.table import Batch, as_text, matches, pc
from . import reasons
from .area import Area, is_given, is_on_globe
from .chunks import Seen, select, with_fixes
from .kinds import Records, Traces
from .ledger import Ledger
from .logs.fixes import EMPTY, OCCUPIED, fixes_of
from .logs.fixlog import FixLog
from .logs.signal import frozen
from .parse.layout import PATHS, POLYLINES, RECORDS
from .parse.numbers import parse_numbers
from .parse.parser import Place, TableParser
from .parse.times import Times


class Screener:
    """Reads the batches of one table in order, and keeps its account in the ledger."""

    def __init__(self, parser: TableParser, area: Area, ledger: Ledger, seen: Seen, as_of_s: float) -> None:
        self._parser, self._area, self._ledger, self._seen = parser, area, ledger, seen
        self._name, self._as_of_s = parser.table.name, as_of_s
        self._first_batch = True
        self.first_row = ""  # as it was read, for explaining a table of which nothing is usable
        self.elsewhere: TripsError | None = None  # the same, if its first points all miss the map
        ledger.open_account(self._name)

    def trips(self, batch: Batch) -> Records | Traces:
        """The usable trips of a batch with one trip in each row."""
        parser = self._parser
        depart = parser.times(batch)
        self._ledger.rollover.note(depart.utc_s)
        faults = {reasons.BROKEN: batch.broken, reasons.NO_TIME: np.isnan(depart.utc_s)}
        if OCCUPIED in (occupied := parser.occupied(batch)):
            faults[reasons.NOT_OCCUPIED] = occupied == EMPTY
        if parser.kind == RECORDS:
            origin, dest = parser.place(batch, "origin"), parser.place(batch, "dest")
            self._inspect(batch, origin, dest)
            return self._records(batch, depart, origin, dest, faults)
        lines, readable = parser.lines(batch)
        self._inspect(batch, (lines.lat, lines.lon))
        faults |= {reasons.NO_LINE: ~readable, reasons.FEW_FIXES: np.diff(lines.first) < 2}
        if parser.kind == POLYLINES and self._first_batch and not self._keeps_time(batch, depart, lines):
            parser.kind = PATHS
        if parser.kind == POLYLINES:
            return self._traces(batch, depart, lines, faults)
        parser.notes["paths"] = "the points of the lines have no times, so only their ends are used"
        return self._records(batch, depart, *lines.ends(), faults)

    def add_fixes(self, batch: Batch, log: FixLog) -> None:
        """Hand the usable rows of a batch with one fix in each row to the log."""
        parser = self._parser
        times, (lat, lon) = parser.times(batch), parser.place(batch, "point")
        self._inspect(batch, (lat, lon))
        self._ledger.rollover.note(times.utc_s)
        ids = {role: self._ids(batch, role) for role in ("vehicle_id", "trip_id") if role in parser.columns}
        blank = pa.repeat("", len(lat))
        vehicle = ids.get("vehicle_id", blank if ids else pa.repeat(PurePath(self._name).name, len(lat)))
        trip = ids.get("trip_id", blank)
        faults = {
            reasons.BROKEN: batch.broken,
            reasons.NO_TIME: np.isnan(times.utc_s),
            reasons.NOT_YET: times.utc_s > self._as_of_s,
            reasons.NO_PLACE: ~is_on_globe(lat, lon),
            "marked as invalid": parser.flag(batch, "valid", False),
            "missing id": np.asarray(pc.binary_length(vehicle)) + np.asarray(pc.binary_length(trip)) == 0,
            reasons.CLOCK_CHANGE: times.unsure,
        }
        keys = self._enter(batch)
        sound = self._ledger.screen(keys, faults)
        columns = keys, lat, lon, times.utc_s, parser.occupied(batch)
        log.add(vehicle.filter(sound), trip.filter(sound), *(column[sound] for column in columns))

    def _records(
        self, batch: Batch, depart: Times, origin: Place, dest: Place, faults: dict[str, np.ndarray]
    ) -> Records:
        duration_s, unsure = self._parser.durations(batch, depart, origin, dest)
        faults |= {
            reasons.NOT_YET: depart.utc_s + np.fmax(duration_s, 0) > self._as_of_s,
            reasons.NO_PLACE: ~(is_given(*origin) & is_given(*dest)),
            reasons.OUTSIDE: ~(self._area.holds(*origin) & self._area.holds(*dest)),
            reasons.CLOCK_CHANGE: unsure,
            reasons.NO_DURATION: np.isnan(duration_s),
            reasons.NO_LENGTH: duration_s <= 0,
            reasons.TOO_LONG: duration_s > reasons.MAX_DURATION_H * HOUR_S,
            reasons.TOO_FAST: haversine_m(*origin, *dest) > reasons.MAX_SPEED_KPH / 3.6 * duration_s,
        }
        records = Records(self._trip_ids(batch), self._enter(batch), *origin, *dest, depart.utc_s, duration_s)
        records = select(records, self._ledger.screen(records.row, faults))
        return select(records, self._first_seen(records))

    def _traces(self, batch: Batch, depart: Times, lines: Lines, faults: dict[str, np.ndarray]) -> Traces:
        interval_s = self._parser.options.fix_interval_s
        self._parser.notes["interval"] = f"the points of a polyline are taken to be {interval_s:g} s apart"
        counts = np.diff(lines.first)
        steps = np.arange(len(lines.lat)) - np.repeat(lines.first[:-1], counts)
        time_s = np.repeat(depart.utc_s, counts) + interval_s * steps
        on_globe = is_on_globe(lines.lat, lines.lon) & ~(time_s > self._as_of_s)
        faults |= {
            reasons.NOT_YET: depart.utc_s + interval_s > self._as_of_s,
            "marked as missing data": self._parser.flag(batch, "missing_data", True),
            reasons.NO_PLACE: count_in_runs(on_globe, lines.first) < 2,
            reasons.OUTSIDE: count_in_runs(self._area.holds(lines.lat, lines.lon), lines.first) == 0,
        }
        traces = Traces(self._trip_ids(batch), self._enter(batch), *lines, time_s)
        traces = select(with_fixes(traces, on_globe), self._ledger.screen(traces.row, faults))
        traces = with_fixes(traces, ~frozen(fixes_of(traces)))
        return select(traces, self._first_seen(traces.ends()))

    def _keeps_time(self, batch: Batch, depart: Times, lines: Lines) -> bool:
        """Whether a polyline's points are evenly timed fixes, as far as a stated duration shows."""
        if not {"arrive", "duration"} & self._parser.columns.keys():
            return True
        duration_s, _ = self._parser.durations(batch, depart, *lines.ends())
        interval_s = self._parser.options.fix_interval_s
        return bool((abs(duration_s - interval_s * (np.diff(lines.first) - 1)) <= interval_s).mean() > 0.5)

    def _first_seen(self, records: Records) -> np.ndarray:
        ids = [records.trip_id] if "trip_id" in self._parser.columns else []
        return self._ledger.screen(records.row, {reasons.DUPLICATE: self._seen.repeats([*ids, *records[2:]])})

    def _enter(self, batch: Batch) -> np.ndarray:
        self._first_batch = False
        self._ledger.accounts[-1].choices = self._parser.describe()
        keys = self._ledger.enter(batch.rows)
        self._ledger.extras.add(keys, self._parser.extras(batch))
        return keys

    def _trip_ids(self, batch: Batch) -> np.ndarray:
        if "trip_id" in self._parser.columns:
            ids = as_text(self._parser.cells(batch, "trip_id"))
        else:
            ids = pc.binary_join_element_wise(PurePath(self._name).name, as_text(pa.array(batch.rows)), ":")
        return ids.to_numpy(zero_copy_only=False)

    def _ids(self, batch: Batch, role: str) -> pa.Array:
        """Ids that group fixes, so they must not have been rounded into each other."""
        column = self._parser.cells(batch, role)
        ids = as_text(column)
        if pa.types.is_floating(column.type):
            rounded = abs(parse_numbers(column)) > 2.0**53
        else:
            rounded = matches(ids[:1000], r"^\d[.,]\d+(E\+\d\d|e\+(1[6-9]|2\d))$")
        if rounded.any():
            raise TripsError(
                f"{self._name}: {self._parser.name_of(role)!r} has ids such as {ids[int(rounded.argmax())]}, "
                "whose last digits were rounded away.\nExport or load the column as text."
            )
        return ids

    def _inspect(self, batch: Batch, *places: Place) -> None:
        """Look at the first rows for faults of the table as a whole."""
        if not self._first_batch or not len(batch.rows):
            return
        parser = self._parser
        self.first_row = ", ".join(
            f"{parser.name_of(role)}={as_text(parser.cells(batch, role)[:1])[0].as_py()[:30]!r}"
            for role in parser.columns
        )
        for lat, lon in places:
            self._area.check_axes(self._name, lat, lon)
        parser.check_times_of_day(batch)
        lat, lon = (np.concatenate(axis) for axis in zip(*places, strict=True))
        self._area.check_on_roads(self._name, lat, lon)
        given = is_on_globe(lat, lon)
        if given.any() and not self._area.holds(lat, lon).any():
            middle = float(np.median(lat[given])), float(np.median(lon[given]))
            self.elsewhere = self._area.elsewhere_error(self._name, *middle)
