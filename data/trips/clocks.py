"""Noticing times that can be read, and yet are wrong. It takes many trips to show that."""

import numpy as np

from ..clock import DAY_S, HOUR_S, WEEK_S, Clock
from ..errors import TripsError
from ..geometry import haversine_m
from .kinds import Records

_ROLLOVER_S = 1024 * WEEK_S  # GPS counts weeks in ten bits, and old receivers start again from zero
_PERIODS_IN_ROLLOVER = 32
_PERIOD_S = _ROLLOVER_S / _PERIODS_IN_ROLLOVER
_PERIODS = 256  # from 1970 to past 2100

_FAR_ZONE_S = 3 * HOUR_S  # a smaller shift is within what cities differ by
_NIGHT_H, _DAY_H = (0, 6), (7, 20)
_CLEARLY = 0.06  # in the log of the pace
_FEWEST, _MOST = 30, 500_000  # trips in a part of the day; trips in all


class Rollover:
    """Finds the times that lie 1,024 weeks before the others, with nothing halfway."""

    def __init__(self) -> None:
        self._rows, self._passed = np.zeros(_PERIODS), np.zeros(_PERIODS, bool)

    def note(self, utc_s: np.ndarray) -> None:
        self._rows += np.bincount(_period(utc_s[~np.isnan(utc_s)]), minlength=_PERIODS)

    def is_behind(self, utc_s: np.ndarray) -> np.ndarray:
        """As far as the times noted so far show."""
        behind = self._behind()[_period(utc_s)]
        self._passed[_period(utc_s[~behind])] = True
        return behind

    def check(self, name: str) -> None:
        """Refuse, if trips were let through before the true dates had come."""
        if (missed := np.flatnonzero(self._passed & self._behind())).size:
            year = 1970 + int(missed[-1] * _PERIOD_S / (365.25 * DAY_S))
            raise TripsError(
                f"Some trips of {name} are dated around {year}, 1,024 weeks before the rest, as by a GPS "
                "receiver whose count of weeks has rolled over.\nLeave them out with "
                f"`since={year + 3}-01-01`."
            )

    def _behind(self) -> np.ndarray:
        near = np.convolve(self._rows, np.ones(3), "same")
        later, halfway = (np.append(near[n:], np.zeros(n)) for n in _PERIODS_IN_ROLLOVER // np.array([1, 2]))
        return (later > near / 10) & (halfway == 0)


class NightCheck:
    """Roads are quickest at night. If they are so only on another clock, that is the true one."""

    def __init__(self, zone: str) -> None:
        self._clock = Clock(zone)
        self._parts: list[np.ndarray] = []
        self._count = 0

    def note(self, trips: Records) -> None:
        if self._count < _MOST:
            distance_m = haversine_m(trips.origin_lat, trips.origin_lon, trips.dest_lat, trips.dest_lon)
            self._parts.append(np.stack([trips.depart_s, distance_m, trips.duration_s])[:, distance_m > 500])
            self._count += self._parts[-1].shape[1]

    def check(self, name: str, *, read_as_local: bool) -> None:
        """`read_as_local` tells which mistake is possible: UTC taken for local time, or the reverse."""
        if self._count < 2 * _FEWEST:
            return
        utc_s, distance_m, duration_s = np.hstack(self._parts)
        local_s = self._clock.local_s(utc_s)
        offset_s = local_s - utc_s
        if np.abs(offset_s).max() < _FAR_ZONE_S:
            return
        size, length = np.log(distance_m) - np.log(distance_m).mean(), np.log(duration_s / duration_s.mean())
        pace = length - length.mean() - size * (size @ length) / max(size @ size, 1e-9)
        other_s = local_s + offset_s if read_as_local else utc_s
        if not _is_better_night(other_s, local_s, pace.clip(-1, 1)):
            return
        zone = self._clock.zone.key
        if read_as_local:
            raise TripsError(
                f"The times of {name} seem to be in UTC: read as local time, the roads are not quickest at "
                f"night.\nPass ReadOptions(timezone='UTC'), or ReadOptions(timezone='{zone}') if they "
                "are local."
            )
        raise TripsError(
            f"The times of {name} seem to show the local clock: read as UTC, the roads are not quickest at "
            "night.\nPass ReadOptions(wall_clock=True), or ReadOptions(timezone='UTC') if they are right."
        )


def _period(utc_s: np.ndarray) -> np.ndarray:
    return (utc_s // _PERIOD_S).astype(np.int64)


def _is_better_night(other_s: np.ndarray, as_read_s: np.ndarray, pace: np.ndarray) -> bool:
    (night, day), (other_night, other_day) = (
        [pace[(start <= hour) & (hour < end)] for start, end in (_NIGHT_H, _DAY_H)]
        for hour in (as_read_s % DAY_S / HOUR_S, other_s % DAY_S / HOUR_S)
    )
    if min(len(night), len(day), len(other_day)) < _FEWEST:
        return False
    slowness = night.mean() - day.mean()
    if len(other_night) < _FEWEST:  # a fleet that rests at night, unless it works only then
        return slowness > -_CLEARLY and len(night) > 20 * len(other_night)
    other_slowness = other_night.mean() - other_day.mean()
    luck = 3 * pace.std() * np.sqrt(sum(1 / len(part) for part in (night, day, other_night, other_day)))
    return other_slowness < min(slowness, 0) - max(_CLEARLY, luck)
