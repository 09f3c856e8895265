"""The map's clock: instants, local times, and moments of the week."""

from __future__ import annotations

import re
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from .errors import InputError

QUARTER_S = 900  # clocks change on quarter hours
HOUR_S = 3600
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

Moment = datetime | str | None

_EPOCH_WEEK_S = 3 * DAY_S  # 1970 began on a Thursday
_TYPED = re.compile(
    r"(?:(?P<day>[a-z]{3,9})[\s,-]*)?(?P<hour>\d{1,2})(?::?(?P<minute>\d\d)(?::(?P<second>\d\d))?)?\s*(?P<half>[ap]m)?"
)


class Instant(NamedTuple):
    """A moment on both of the clocks that costs go by. The fields are numbers, or arrays of one length."""

    week_s: Any  # on the map's wall clock, since Monday 00:00
    utc_s: Any  # since 1970

    def take(self, chosen: Any) -> Instant:
        return Instant(self.week_s[chosen], self.utc_s[chosen])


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

    def period_s(self, start: Moment, until: Moment) -> tuple[float, float]:
        """Two instants, infinite for None. An end with no date is the first such time after the start."""
        first = None if start is None else self.resolve(start)
        last = None if until is None else self.resolve(until, after=first)
        if first and last and last.timestamp() <= first.timestamp():
            raise InputError(f"The period ends at {last}, which is not after its start at {first}.")
        return first.timestamp() if first else -np.inf, last.timestamp() if last else np.inf

    def at(self, utc_s: float) -> datetime:
        """The local time of an instant. Add durations to instants: datetimes add on the wall clock."""
        return datetime.fromtimestamp(utc_s, self.zone)

    def local_s(self, utc_s: np.ndarray) -> np.ndarray:
        """Instants as wall-clock seconds since 1970."""
        import pandas as pd

        quarters, index = np.unique(utc_s // QUARTER_S * QUARTER_S, return_inverse=True)
        instants = pd.DatetimeIndex(quarters.astype("datetime64[s]"), tz="UTC")
        return utc_s + (_seconds(instants.tz_convert(self.zone)) - quarters)[index]

    def offsets_s(self, local_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far wall-clock seconds are ahead of UTC, and which lie in a repeated or a skipped hour."""
        import pandas as pd

        def offsets(wall_s: np.ndarray) -> np.ndarray:
            walls = pd.DatetimeIndex(wall_s.astype("datetime64[s]"))
            return wall_s - _seconds(walls.tz_localize(self.zone, "NaT", "NaT").tz_convert("UTC"))

        quarters, index = np.unique(local_s // QUARTER_S * QUARTER_S, return_inverse=True)
        offsets_s = offsets(quarters)
        unsure = np.isnan(offsets_s)
        offsets_s[unsure] = offsets(quarters[unsure] - 2 * DAY_S)  # from before the change
        return offsets_s[index], unsure[index]

    def instants(self, utc_s: np.ndarray) -> Instant:
        return Instant(self.week_s(utc_s), np.array(utc_s, np.float64))

    def week_s(self, utc_s: np.ndarray) -> np.ndarray:
        """Instants as wall-clock seconds since Monday 00:00."""
        return (self.local_s(utc_s) + _EPOCH_WEEK_S) % WEEK_S

    def _parse(self, text: str, after: datetime | None) -> datetime:
        words = text.strip().lower()
        now = self.resolve(None)
        if words == "now":
            return now
        if re.fullmatch(r"(19|20)\d\d", words):
            raise InputError(
                f"{text!r} could be a year or a time. Write {words}-03-02 08:30 or {words[:2]}:{words[2:]}."
            )
        try:
            typed = _TYPED.fullmatch(words)
            if typed:
                return _occurrence(typed, now, after)
            return datetime.fromisoformat(re.sub(r"(?<=[ t])(?=\d:)", "0", words).upper())  # pad 8:30
        except ValueError:
            raise InputError(
                f"Cannot read the time {text!r}. Write it like 2027-03-02 08:30, 08:30, 'tue 17:45' or now."
            ) from None


def instant_of(local: datetime) -> Instant:
    """Of an aware time on the map."""
    whole = local.weekday() * DAY_S + local.hour * HOUR_S + local.minute * 60 + local.second
    return Instant(whole + local.microsecond / 1e6, local.timestamp())


def _seconds(times: Any) -> np.ndarray:
    """What the clocks of a DatetimeIndex show, since 1970."""
    return (times.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")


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
    if after:
        is_past = moment <= after.replace(tzinfo=None)
    else:  # a clock time alone is today's, but a weekday is never in the past
        is_past = bool(typed["day"]) and moment < now.replace(tzinfo=None, second=0)
    return moment + period if is_past else moment
