"""Instants out of columns of times. Whatever cannot be read becomes NaN."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ...clock import DAY_S, HOUR_S, Clock
from ...errors import TripsError
from ...tables.table import as_text, matches, pc
from .numbers import extract, or_zero, parse_numbers, plain_text

CLOCK_ONLY = r"(?i)^\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?$"

_EARLIEST_S, _LATEST_S = 631_152_000, 4_102_444_800  # 1990 and 2100: unset clocks lie beyond
_EPOCH_UNITS = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
_SPREADSHEET_1970 = 25_569
_MONTHS = pa.array(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"])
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
    `false_z` is for local times that claim to be in UTC.
    """

    def __init__(
        self,
        label: str,
        zone: str,
        *,
        date_order: str | None,
        scan: Callable[[], Iterable[pa.Array]],
        false_z: bool = False,
    ) -> None:
        self._label, self._zone, self._scan, self._false_z = label, ZoneInfo(zone), scan, false_z
        self._date_order = date_order
        self.formats: dict[str, None] = {}  # those met so far, in order
        self.zones: dict[str, None] = {}

    def parse(self, column: pa.Array, *, later_s: np.ndarray | float = 0.0) -> Times:
        """`later_s` is added on the wall clock, for times that belong to the next day."""
        wall_s, offset_s = self._wall_and_offset(column)
        wall_s = np.where((wall_s >= _EARLIEST_S) & (wall_s < _LATEST_S), wall_s + later_s, np.nan)
        read = ~np.isnan(wall_s)
        local = read & np.isnan(offset_s)
        unsure = np.zeros(len(wall_s), bool)
        if (read & ~local).any():
            self.zones["as written"] = None
        if local.any():
            self.zones[self._zone.key] = None
            offset_s[local], unsure[local] = Clock(self._zone.key).offsets_s(wall_s[local])
        return Times(wall_s - offset_s, unsure)

    def _wall_and_offset(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Seconds since 1970 on the clock that the values were read from, and its offset if they state it."""
        if pa.types.is_timestamp(column.type):
            self.formats["timestamps"] = None
            return self._from_timestamps(column, zulu=column.type.tz == "UTC")
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return self._from_numbers(parse_numbers(column))
        text = as_text(column)
        if not self._false_z and (stamps := _cast_iso(text)) is not None:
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
        aware = column.type.tz is not None and not (zulu and self._false_z)
        return seconds, np.full(len(seconds), 0.0 if aware else np.nan)

    def _from_numbers(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Between 1990 and 2100 the ranges of these formats do not overlap."""
        wall_s, offset_s = np.full((2, len(values)), np.nan)
        for unit, per_second in _EPOCH_UNITS.items():
            fits = (values >= _EARLIEST_S * per_second) & (values < _LATEST_S * per_second)
            if fits.any():
                self.formats[f"epoch {unit}"] = None
                wall_s[fits], offset_s[fits] = values[fits] / per_second, 0.0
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
        dates = _Dates(parts)
        if dates.open.any() and self._date_order is None:
            self._date_order = self._find_date_order()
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
        for month in (1, 7):  # abbreviations such as CST mean different things in different places
            moment = datetime(2025, month, 1, tzinfo=self._zone)
            named[str(moment.tzname()).lower()] = (moment.utcoffset() or timedelta()).total_seconds()
        index = np.asarray(pc.index_in(parts["zone"], pa.array(list(named))).fill_null(-1))
        by_name = np.array(list(named.values()))[index]
        offset_s = np.where(signed, np.where(matches(parts["sign"], "-"), -size_s, size_s), by_name)
        if self._false_z:
            offset_s[offset_s == 0] = np.nan
        return offset_s, np.where(signed, size_s <= 14 * HOUR_S, index >= 0)

    def _find_date_order(self) -> str:
        """The order that makes dates of clearly more values than any other that reads them differently."""
        example = None
        for column in self._scan():
            text = as_text(column)
            dates = _Dates(_split(text))
            readings = {order: dates.days(order)[dates.open] for order in dates.possible_orders()}
            valid = Counter({order: int((~np.isnan(days)).sum()) for order, days in readings.items()})
            (best, most), *others = valid.most_common()
            rivals = [order for order, count in others if count == most]
            differ = [i for o in rivals for i in np.flatnonzero(np.abs(readings[o] - readings[best]) > 0)[:1]]
            if best != "ymd":
                self._check_one_order(readings)
            if differ:
                example = example or text.filter(dates.open)[int(differ[0])].as_py()
            elif not rivals:
                return best
        if example is None:
            return "dmy"  # every order gives the same dates
        raise TripsError(
            f"{self._label} has dates such as {example}, and none shows whether the day or the month comes "
            "first.\nPass ReadOptions(date_order='dmy') or ReadOptions(date_order='mdy'), or ymd."
        )

    def _check_one_order(self, readings: dict[str, np.ndarray]) -> None:
        day_first, month_first = ~np.isnan(readings["dmy"]), ~np.isnan(readings["mdy"])
        fewer, more = sorted([(day_first & ~month_first).sum(), (month_first & ~day_first).sum()])
        if fewer > more / 10:
            raise TripsError(
                f"{self._label} has the day first in some dates and the month first in others.\n"
                "Export it again in one format, or pass ReadOptions(date_order=ORDER) to set the "
                "others aside."
            )


class _Dates:
    """The three parts of written dates. Where all are short numbers, their order is `open`."""

    def __init__(self, parts: dict[str, pa.Array]) -> None:
        self._a, self._b, self._c = (_number_or_month(parts[name]) for name in "abc")
        self._year_first = matches(parts["a"], r"^\d{4}$")
        self._month_first = matches(parts["a"], "^[a-z]")
        self.open = matches(parts["a"], r"^\d\d?$") & matches(parts["b"], r"^\d")
        self._year_last = (self._c > 99) | matches(parts["a"], r"^\d$") | matches(parts["mark"], r"\.")

    def possible_orders(self) -> list[str]:
        return ["dmy", "mdy"] if self._year_last[self.open].any() else ["dmy", "mdy", "ymd"]

    def days(self, order: str) -> np.ndarray:
        """Days since 1970."""
        ymd = self._year_first | (self.open & (order == "ymd"))
        mdy = self._month_first | (self.open & (order == "mdy"))
        year = np.where(ymd, self._a, self._c)
        year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
        month = np.where(mdy, self._a, self._b)
        day = np.where(ymd, self._c, np.where(mdy, self._b, self._a))
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        start, end = (
            m.astype("datetime64[D]").astype(np.int64) for m in (months, months + np.timedelta64(1, "M"))
        )
        valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        return np.where(valid, start + day - 1, np.nan)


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


def _number_or_month(part: pa.Array) -> np.ndarray:
    """0 for anything else."""
    month = np.asarray(pc.index_in(pc.utf8_slice_codeunits(part, 0, 3), _MONTHS).fill_null(-1)) + 1
    return month + or_zero(pc.if_else(pc.ascii_is_decimal(part), part, "")).astype(np.int64)
