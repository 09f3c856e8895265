"""What the engine is asked, by every interface."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import DAY_S, Instant
from ...data.errors import InputError
from ...data.geometry import Point
from ...models.eta.predict import Adjustment


class Request(NamedTuple):
    """One trip, if the fields are numbers; or many, if they are arrays."""

    origin_lat: Any
    origin_lon: Any
    dest_lat: Any
    dest_lon: Any
    depart: Instant
    heading: Any = np.nan  # of a vehicle under way, in compass degrees
    adjustment: Adjustment = Adjustment()  # what the user's features do

    def take(self, chosen: Any) -> Request:
        return _taken(self, chosen)


def _taken(value: Any, chosen: Any) -> Any:
    """Some elements of an array or of each in a tuple. A number stands for all."""
    if isinstance(value, tuple):
        return type(value)(*(_taken(each, chosen) for each in value))
    return value[chosen] if np.ndim(value) else value


class Stop(NamedTuple):
    """A via point. A plain (lat, lon) or (lat, lon, wait_s) does as well."""

    lat: float
    lon: float
    wait_s: float = 0.0


def as_point(point: Any) -> Point:
    """From (lat, lon), or from a Shapely point, whose x is the longitude."""
    try:
        lat, lon = _as_pair(point)
        return float(lat), float(lon)
    except (TypeError, ValueError):
        raise InputError(f"{point!r} is not a point. Give a pair of numbers, (lat, lon).") from None


def _as_pair(point: Any) -> Any:
    is_shape = getattr(point, "geom_type", None) == "Point" and not point.is_empty
    return (point.y, point.x) if is_shape else point


def as_heading(heading: Any) -> float:
    """NaN for a vehicle at rest."""
    try:
        degrees = np.nan if heading is None else float(heading)
    except (TypeError, ValueError):
        degrees = np.inf
    if not is_heading(degrees):
        raise InputError(f"The heading {heading!r} is not a compass direction. Give degrees, from 0 to 360.")
    return degrees


def is_heading(degrees: Any) -> Any:
    """Of a number or an array. Receivers report -1 or 511 for a direction that they do not know."""
    return (degrees != degrees) | ((degrees >= -180) & (degrees <= 360) & (degrees != -1))


def as_stop(stop: Any) -> Stop:
    try:
        parsed = Stop(*map(float, _as_pair(stop)))
    except (TypeError, ValueError):
        raise InputError(f"{stop!r} is not a via point. Give (lat, lon) or (lat, lon, wait_s).") from None
    if not 0 <= parsed.wait_s <= 7 * DAY_S:
        raise InputError(f"Cannot wait {parsed.wait_s:g} s at a via point. A wait is from zero to a week.")
    return parsed
