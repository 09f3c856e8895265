"""Instants out of columns of times. Whatever cannot be read becomes NaN."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ...clock import DAY_S, HOUR_S, Clock
from ...errors import InputError, TripsError
from ...tables.table import as_text, matches, pc
from .dates import Dates, find_date_order
from .numbers import extract, or_zero, parse_numbers, plain_text

AS_WRITTEN = "as written"  # in place of a zone, for times that state their offset
CLOCK_ONLY = r"(?i)^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?$"
MIDNIGHT = r"[ T](0?0:00[:.0]*Z?|12:00[:.0]* AM)"  # as a database or a spreadsheet adds to a date
DAY_ONLY = rf"^(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}({MIDNIGHT})?|\d{{8}})?$"

_EARLIEST_S, _LATEST_S = 631_152_000, 4_102_444_800  # 1990 and 2100: unset clocks lie beyond
_EPOCH_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_SPREADSHEET_1970 = 25_569
_TYPED = r"(?i)^(now|[a-z]{3,9}[ ,-]*\d{1,2}(:\d\d(:\d\d)?)? ?([ap]m)?)$"
_FIXED_ZONE = r"(?i)(utc|gmt|z)? ?((?P<sign>[-+])?(?P<hours>0\d|1[0-4]|\d(?!\d))(:?(?P<minutes>00|30|45))?)?"
_TIDYING = {
    r"\s\s+|\t": " ",
    r"(:\d\d),(\d)": r"\1.\2",
    r"^((?:19|20)\d\d)(\d\d)(\d\d)[t _]?(\d\d):?(\d\d)": r"\1-\2-\3 \4:\5",
}
_WRITTEN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/., ]{1,2}(?P<c>\d{1,4})\.?(?:t|_|,? (?:at |- )?)"
    r"(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:\.\d+)?))?)?"
    r" ?(?P<half>[ap]\.? ?m\.?)?"
    r" ?(?:(?:utc|gmt)?(?P<sign>[-+])(?P<offset_h>\d\d?)(?::?(?P<offset_min>\d\d))?)? ?(?P<zone>[a-z]{1,5})?"
    r"(?: ?[\[(][a-z/_ ]+[\])])?$"
)


class Times(NamedTuple):
    utc_s: np.ndarray
    unsure: np.ndarray  # bool: a local time that a change of the clocks repeated or skipped


class TimeParser:
    """Reads the times of one table, with one order of day and month throughout.

    `scan` gives the column again from the top, in case its first dates do not show that order.
    `wall_clock` is for local times that claim to be in UTC.
    """

    def __init__(
        self,
        label: str,
        zone: str,
        *,
        date_order: str | None,
        scan: Callable[[], Iterable[pa.Array]],
        wall_clock: bool = False,
    ) -> None:
        self._label, self._zone, self._scan, self._wall_clock = label, ZoneInfo(zone), scan, wall_clock
        self._date_order = date_order
        # Abbreviations such as CST mean different things in different places, so only this zone's are known.
        seasons = (datetime(2025, month, 1, tzinfo=self._zone) for month in (1, 7))
        self._abbreviations = {str(s.tzname()).lower(): s.utcoffset() or timedelta() for s in seasons}
        self.formats: dict[str, None] = {}  # those met so far, in order
        self.zones: dict[str, None] = {}

    def parse(
        self, column: pa.Array, zones: pa.Array | None = None, *, later_s: np.ndarray | float = 0.0
    ) -> Times:
        """`zones` may name each row's own. `later_s` is added on the wall clock, as for the next day."""
        wall_s, offset_s = self._wall_and_offset(column)
        wall_s = np.where((wall_s >= _EARLIEST_S) & (wall_s < _LATEST_S), wall_s + later_s, np.nan)
        read = ~np.isnan(wall_s)
        local = read & np.isnan(offset_s)
        unsure = np.zeros(len(wall_s), bool)
        if (read & ~local).any():
            self.zones[AS_WRITTEN] = None
        for name in [""] if zones is None else zones.filter(local).unique().to_pylist():
            rows = local if zones is None else local & np.asarray(pc.equal(zones, name))
            if rows.any():
                offset_s[rows], unsure[rows] = self._offsets_in(name, wall_s[rows])
        return Times(wall_s - offset_s, unsure)

    def parse_typed(self, text: pa.Array) -> np.ndarray:
        """Instants from text such as `now` or `tue 08:15`, which a query may hold and a past trip cannot."""
        utc_s, clock = np.full(len(text), np.nan), Clock(self._zone.key)
        typed = matches(text, _TYPED)
        distinct = text.filter(typed).dictionary_encode()
        instants_s = np.full(len(distinct.dictionary), np.nan)
        for number, words in enumerate(distinct.dictionary.to_pylist()):
            with suppress(InputError):
                instants_s[number] = clock.resolve(words).timestamp()
                self.zones[self._zone.key] = None
        utc_s[typed] = instants_s[np.asarray(distinct.indices)]
        return utc_s

    def _offsets_in(self, name: str, wall_s: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | bool]:
        """As `Clock.offsets_s`, for what a column of zones holds: a name, an offset or nothing."""
        name = self._zone.key if name.lower() in ("", "local", *self._abbreviations) else name
        self.zones[name] = None
        if fixed := re.fullmatch(_FIXED_ZONE, name):
            size_s = int(fixed["hours"] or 0) * HOUR_S + int(fixed["minutes"] or 0) * 60
            return -size_s if fixed["sign"] == "-" else size_s, False
        try:
            return Clock(name).offsets_s(wall_s)
        except (KeyError, ValueError, OSError):
            raise TripsError(
                f"{self._label} has times in the unknown zone {name[:50]!r}.\nWrite zones like "
                "Europe/Lisbon or +01:00, or give one for all with ReadOptions(timezone=ZONE)."
            ) from None

    def _wall_and_offset(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Seconds since 1970 on the clock that the values were read from, and its offset if they state it."""
        if pa.types.is_timestamp(column.type):
            self.formats["timestamps"] = None
            return self._from_timestamps(column, zulu=column.type.tz == "UTC")
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return self._from_numbers(parse_numbers(column))
        text = as_text(column)
        if not self._wall_clock and (stamps := _cast_iso(text)) is not None:
            self.formats["ISO 8601"] = None
            return self._from_timestamps(stamps, zulu=False)
        numeric = matches(text, r"^\d+([.,]\d+)?$|^\d[.,]\d{9,}[eE]\+?\d+$")  # 1.37E+09 has lost its hour
        wall_s, offset_s = np.full((2, len(text)), np.nan)
        if numeric.any():
            wall_s[numeric], offset_s[numeric] = self._from_numbers(parse_numbers(text.filter(numeric)))
        if not numeric.all():
            wall_s[~numeric], offset_s[~numeric] = self._from_text(text.filter(~numeric))
        return wall_s, offset_s

    def _from_timestamps(self, column: pa.Array, *, zulu: bool) -> tuple[np.ndarray, np.ndarray]:
        ticks = column.to_numpy(zero_copy_only=False).astype("datetime64[us]")
        seconds = (ticks - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        aware = column.type.tz is not None and not (zulu and self._wall_clock)
        return seconds, np.full(len(seconds), 0.0 if aware else np.nan)

    def _from_numbers(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Between 1990 and 2100 the ranges of these formats do not overlap."""
        wall_s, offset_s = np.full((2, len(values)), np.nan)
        for unit, per_second in _EPOCH_UNITS.items():
            fits = (values >= _EARLIEST_S * per_second) & (values < _LATEST_S * per_second)
            if fits.any():
                self.formats[f"epoch {unit}"] = None
                wall_s[fits], offset_s[fits] = values[fits] / per_second, np.nan if self._wall_clock else 0.0
        days = (values > 32_874) & (values < 73_051)
        if (values[days] % 1).any():
            self.formats["spreadsheet days"] = None
            wall_s[days] = np.round((values[days] - _SPREADSHEET_1970) * DAY_S)
        digits = ((values > 1990e10) & (values < 2100e10)) | ((values > 1990e8) & (values < 2100e8))
        if digits.any():
            wall_s[digits], _ = self._from_text(as_text(pa.array(values[digits].astype(np.int64))))
        return wall_s, offset_s

    def _from_text(self, text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        parts = _split(text)
        dates = Dates(text, parts)
        if dates.open.any() and self._date_order is None:
            whole = (Dates(batch, _split(batch)) for batch in map(as_text, self._scan()))
            self._date_order = find_date_order(self._label, whole)
        days = dates.days(self._date_order or "dmy")
        hour, minute, second = (or_zero(parts[name]) for name in ("hour", "minute", "second"))
        twelve = matches(parts["half"], ".")
        valid = np.where(twelve, hour <= 12, (hour < 24) & matches(parts["minute"], "."))
        valid &= (minute < 60) & (second < 61)
        hour = np.where(twelve, hour % 12 + 12 * matches(parts["half"], "p"), hour)
        offset_s, known_zone = self._offsets(parts)
        wall_s = np.where(valid & known_zone, days * DAY_S + hour * HOUR_S + minute * 60 + second, np.nan)
        read = ~np.isnan(wall_s)
        if read.any():
            dated = f"{self._date_order} dates" if dates.open.any() else "written dates"
            self.formats[dated + (", 12-hour clock" if twelve.any() else "")] = None
        return wall_s, offset_s

    def _offsets(self, parts: dict[str, pa.Array]) -> tuple[np.ndarray, np.ndarray]:
        """The stated offsets, and where the zone is not an unknown abbreviation."""
        size_s = or_zero(parts["offset_h"]) * HOUR_S + or_zero(parts["offset_min"]) * 60
        signed = matches(parts["sign"], ".")
        named = {"": np.nan, "z": 0.0, "utc": 0.0, "gmt": 0.0}
        named |= {name: offset.total_seconds() for name, offset in self._abbreviations.items()}
        index = np.asarray(pc.index_in(parts["zone"], pa.array(list(named))).fill_null(-1))
        by_name = np.array(list(named.values()))[index]
        offset_s = np.where(signed, np.where(matches(parts["sign"], "-"), -size_s, size_s), by_name)
        if self._wall_clock:
            offset_s[offset_s == 0] = np.nan
        return offset_s, np.where(signed, size_s <= 14 * HOUR_S, index >= 0)


def _cast_iso(text: pa.Array) -> pa.Array | None:
    """The fast way, for a column that is all ISO 8601 with a time of day. Otherwise None."""
    if (pc.min(pc.binary_length(text)).as_py() or 0) < len("2016-01-01 08:30"):
        return None
    for zone in (None, "UTC"):
        try:
            text[:1].cast(pa.timestamp("us", zone))  # a whole column takes long to fail
            return text.cast(pa.timestamp("us", zone))
        except pa.ArrowInvalid:
            continue
    return None


def _split(text: pa.Array) -> dict[str, pa.Array]:
    text = pc.utf8_lower(plain_text(text))
    for pattern, tidy in _TIDYING.items():
        if pc.any(pc.match_substring_regex(text, pattern)).as_py():
            text = pc.replace_substring_regex(text, pattern, tidy)
    return extract(text, _WRITTEN)
