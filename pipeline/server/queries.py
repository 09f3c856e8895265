"""Reading the parts of a URL in OSRM's shape: /service/v1/profile/coordinates?options."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from ...data.clock import Clock
from ...data.errors import InputError
from ...data.geometry import Point
from . import polyline
from .options import Option
from .refusals import Refusal

CAR_PROFILES = frozenset(("driving", "car", "auto", "driving-car", "driving-traffic"))
_POLYLINE = re.compile(r"polyline(6?)\((.*)\)")


class Query(NamedTuple):
    profile: str
    points: list[Point]
    options: dict[str, Any]  # all that the service has, with their defaults; shared between requests

    def headings(self, origins: Sequence[int]) -> list[float | None]:
        """For each coordinate. Only those at which trips begin may have one."""
        headings: list[float | None] = list(self.options["bearings"] or [None] * len(self.points))
        if {index for index, heading in enumerate(headings) if heading is not None}.difference(origins):
            raise Refusal(
                "InvalidOptions", "Bearings are supported only where a trip begins. Leave the others empty."
            )
        return headings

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


def read_options(text: str, known: dict[str, Option]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in parse_qsl(text, keep_blank_values=True):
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


def check_lists(query: Query) -> None:
    """Options with an element for each coordinate must have just so many, and indices must exist."""
    count = len(query.points)
    for name in ("radiuses", "bearings", "approaches"):
        elements = query.options.get(name)
        if elements and len(elements) != count:
            raise Refusal("InvalidOptions", f"{name} has {len(elements)} elements for {count} coordinates.")
    for name in ("sources", "destinations", "waypoints"):
        indices = query.options.get(name)
        if indices and max(indices) >= count:
            raise Refusal("InvalidOptions", f"The indices of {name} must be from 0 to {count - 1}.")
