"""Reading a request in OSRM's shape: /service/v1/profile/coordinates?options, or those last two as JSON."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from ...data.clock import Clock
from ...data.errors import InputError
from ...data.geometry import Point
from . import polyline
from .options import Option
from .refusals import Refusal

CAR_PROFILES = frozenset(("driving", "car", "auto", "driving-car", "driving-traffic"))
_LISTS = ("radiuses", "bearings", "approaches", "timestamps")  # with an element for each coordinate
_POLYLINE = re.compile(r"polyline(6?)\((.*)\)")


class Query(NamedTuple):
    profile: str
    points: list[Point]
    options: dict[str, Any]  # all that the service has, with their defaults; shared between requests

    def each(self, name: str) -> Sequence[Any]:
        """An option's element for each coordinate; None where there is none."""
        return self.options.get(name) or [None] * len(self.points)

    def reordered(self, order: Sequence[int]) -> "Query":
        """With these of its coordinates."""
        lists = {name: [self.each(name)[i] for i in order] for name in _LISTS if self.options.get(name)}
        return Query(self.profile, [self.points[i] for i in order], self.options | lists)

    def departure(self, clock: Clock) -> datetime | str | None:
        """The time in the profile's place, or else the `depart` option."""
        if self.profile in CAR_PROFILES:
            return self.options["depart"]
        try:
            depart = clock.resolve(self.profile)
        except InputError:
            raise Refusal(
                "InvalidValue",
                f"The profile {self.profile[:40]!r} is neither driving nor a time, such as tue-0830.",
            ) from None
        if self.options["depart"] is not None or self.options.get("arrive") is not None:
            raise Refusal("InvalidOptions", "Give the time in the profile or in an option, not in both.")
        return depart


def read_points(text: str) -> list[Point]:
    """Coordinates come longitude first, and leave as (lat, lon)."""
    text = text.removesuffix(".json")
    try:
        if encoded := _POLYLINE.fullmatch(text):
            points = polyline.decode(encoded[2], 6 if encoded[1] else 5)
        else:
            points = [(float(lat), float(lon)) for lon, lat in [pair.split(",") for pair in text.split(";")]]
    except ValueError:
        raise Refusal(
            "InvalidQuery", "Cannot read the coordinates. Write them as lon,lat;lon,lat or polyline(...)."
        ) from None
    for lat, lon in points:
        if not (-90 <= lat <= 90 and -180 <= lon <= 180):
            raise Refusal("InvalidValue", f"{lon},{lat} is not a longitude and a latitude in degrees.")
    return points


def read_options(texts: Iterable[tuple[str, str]], known: dict[str, Option]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in texts:
        if name not in known:
            raise Refusal("InvalidQuery", f"Unknown option {name[:40]!r}. Choose among {', '.join(known)}.")
        reader = known[name].reader
        try:
            meaning = reader.read(value)
        except (ValueError, KeyError):
            raise Refusal(
                "InvalidQuery", f"Cannot read {name}={value[:40]}. Write it as {reader.form}."
            ) from None
        if given.setdefault(name, meaning) != meaning:
            raise Refusal("InvalidQuery", f"The option {name} is given twice. Give it once.")
    return {name: option.default for name, option in known.items()} | given


def read_body(body: bytes, known: dict[str, Option]) -> tuple[str, list[tuple[str, str]]]:
    """The coordinates and options of a POST, written as a URL would hold them."""
    try:
        members = orjson.loads(body)
    except orjson.JSONDecodeError:
        members = None
    if not isinstance(members, dict) or "coordinates" not in members:
        raise Refusal("InvalidQuery", 'Send a JSON object such as {"coordinates": [[lon, lat], [lon, lat]]}.')
    return _as_text(members.pop("coordinates"), ";,"), [
        (name, _as_text(value, f"{known[name].reader.separator}," if name in known else ""))
        for name, value in members.items()
        if value not in (None, [], {})
    ]


def _as_text(value: Any, separators: str) -> str:
    """`separators` has one for each depth of lists."""
    if separators and isinstance(value, dict):
        return ";".join(f"{name}:{_as_text(each, '')}" for name, each in value.items())
    if separators and isinstance(value, list):
        return separators[0].join(_as_text(each, separators[1:]) for each in value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def check_lists(query: Query) -> None:
    """Options with an element for each coordinate must have just so many, and indices must exist."""
    count = len(query.points)
    for name in _LISTS:
        elements = query.options.get(name)
        if elements and len(elements) != count:
            raise Refusal("InvalidOptions", f"{name} has {len(elements)} elements for {count} coordinates.")
    for name in ("sources", "destinations", "waypoints"):
        indices = query.options.get(name)
        if indices and max(indices) >= count:
            raise Refusal("InvalidOptions", f"The indices of {name} must be from 0 to {count - 1}.")
