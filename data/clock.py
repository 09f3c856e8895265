"""The map's clock: instants, local times, and moments of the week."""

from __future__ import annotations

import re
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from .errors import InputError

HOUR_S = 3600
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

Moment = datetime | str | None

_EPOCH_WEEK_S = 3 * DAY_S  # 1970 began on a Thursday
_TYPED = re.compile(
    r"(?:(?P<day>[a-z]{3,9})[\s,-]*)?(?P<hour>\d{1,2})(?::?(?P<minute>\d\d)(?::(?P<second>\d\d))?)?\s*(?P<half>[ap]m)?"
)


class Clock:
    """Converts times for one zone.

    A local time in a repeated hour is its first occurrence. One in a skipped hour is read with the
    offset from before the change, so 02:30 becomes 03:30.
    """

    def __init__(self, zone: str) -> None:
        self.zone = ZoneInfo(zone)

    def resolve(self, moment: Moment, *, after: datetime | None = None) -> datetime:
        """A datetime, typed text, or None for now, as an aware time on the map.

        Text without a date means today, or the next such weekday; or its first occurrence past `after`.
        """
        if moment is None:
            return datetime.now(self.zone).replace(microsecond=0)
        if isinstance(moment, str | np.datetime64):
            moment = self._parse(str(moment), after)
        elif not isinstance(moment, datetime) or moment != moment:  # NaT is a datetime, unequal to itself
            raise InputError(f"{moment!r} is not a time. Pass a datetime, or text such as 'tue 17:45'.")
        if not 1900 < moment.year < 3000:
            raise InputError(f"The year {moment.year} is out of range. Use one from 1901 to 2999.")
        if moment.tzinfo is None:
            moment = datetime.combine(moment.date(), moment.time(), self.zone)
        return self.at(moment.timestamp())

    def at(self, utc_s: float) -> datetime:
        """The local time of an instant. Add durations to instants: datetimes add on the wall clock."""
        return datetime.fromtimestamp(utc_s, self.zone)

    def local_s(self, utc_s: np.ndarray) -> np.ndarray:
        """Instants as wall-clock seconds since 1970."""
        days, day = np.unique(utc_s // DAY_S * DAY_S, return_inverse=True)
        at_start, at_end = self._offsets_s(days), self._offsets_s(days + DAY_S)
        offsets_s, changing = at_start[day], (at_start != at_end)[day]
        offsets_s[changing] = self._offsets_s(utc_s[changing] // 900 * 900)  # clocks change on quarter hours
        return utc_s + offsets_s

    def _offsets_s(self, utc_s: np.ndarray) -> np.ndarray:
        distinct, index = np.unique(utc_s, return_inverse=True)
        offsets = (self.at(instant).utcoffset() or timedelta() for instant in distinct.tolist())
        return np.array([offset.total_seconds() for offset in offsets])[index]

    def week_s(self, utc_s: np.ndarray) -> np.ndarray:
        """Instants as wall-clock seconds since Monday 00:00."""
        return (self.local_s(utc_s) + _EPOCH_WEEK_S) % WEEK_S

    def _parse(self, text: str, after: datetime | None) -> datetime:
        words = text.strip().lower()
        now = self.resolve(None)
        if words == "now":
            return now
        try:
            typed = _TYPED.fullmatch(words)
            if typed:
                return _occurrence(typed, now, after)
            return datetime.fromisoformat(re.sub(r"(?<=[ t])(?=\d:)", "0", words).upper())  # pad 8:30
        except ValueError:
            raise InputError(
                f"Cannot read the time {text!r}. Write it like 2027-03-02 08:30, 08:30, 'tue 17:45' or now."
            ) from None


def week_s_of(local: datetime) -> float:
    """Wall-clock seconds since Monday 00:00."""
    whole = local.weekday() * DAY_S + local.hour * HOUR_S + local.minute * 60 + local.second
    return whole + local.microsecond / 1e6


def _occurrence(typed: re.Match[str], now: datetime, after: datetime | None) -> datetime:
    hour = int(typed["hour"])
    if typed["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if typed["half"] == "pm" else 0)
    elif not typed["minute"]:
        raise ValueError("a bare number")
    clock_time = time(hour, int(typed["minute"] or 0), int(typed["second"] or 0))
    if typed["day"] in ("today", "tomorrow"):
        return datetime.combine(now.date() + timedelta(typed["day"] == "tomorrow"), clock_time)
    day, period = (after or now).date(), timedelta(1)
    if typed["day"]:
        (weekday,) = (i for i, name in enumerate(WEEKDAYS) if name.startswith(typed["day"]))
        day, period = day + timedelta((weekday - day.weekday()) % 7), timedelta(7)
    moment = datetime.combine(day, clock_time)
    return moment + period if after and moment <= after.replace(tzinfo=None) else moment
