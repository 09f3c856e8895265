"""What the engine is asked, by every interface."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...data.clock import DAY_S, Instant
from ...data.errors import InputError
from ...data.geometry import Point


class Request(NamedTuple):
    """One trip, if the fields are numbers; or many, if they are arrays."""

    origin_lat: Any
    origin_lon: Any
    dest_lat: Any
    dest_lon: Any
    depart: Instant

    def take(self, chosen: Any) -> Request:
        return Request._make((*(column[chosen] for column in self[:4]), self.depart.take(chosen)))


class Stop(NamedTuple):
    """A via point. A plain (lat, lon) or (lat, lon, wait_s) does as well."""

    lat: float
    lon: float
    wait_s: float = 0.0


def as_point(point: Any) -> Point:
    try:
        lat, lon = point
        return float(lat), float(lon)
    except (TypeError, ValueError):
        raise InputError(f"{point!r} is not a point. Give a pair of numbers, (lat, lon).") from None


def as_stop(stop: Any) -> Stop:
    try:
        parsed = Stop(*map(float, stop))
    except (TypeError, ValueError):
        raise InputError(f"{stop!r} is not a via point. Give (lat, lon) or (lat, lon, wait_s).") from None
    if not 0 <= parsed.wait_s <= 7 * DAY_S:
        raise InputError(f"Cannot wait {parsed.wait_s:g} s at a via point. A wait is from zero to a week.")
    return parsed
