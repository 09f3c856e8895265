"""What a user can say about a table of trips when it does not speak for itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from ..errors import InputError

ROLES = (
    "origin_lat", "origin_lon", "dest_lat", "dest_lon", "origin", "dest", "depart", "arrive", "duration",
    "lat", "lon", "point", "time", "date", "arrive_date", "polyline", "path",
    "trip_id", "vehicle_id", "valid", "missing_data", "heading", "occupied",
    "timezone", "north_south", "east_west", "earliest", "latest", "service",
)  # fmt: skip
DATE_ORDERS = ("dmy", "mdy", "ymd")
DURATION_UNITS_S = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for what the readers would work out themselves."""

    columns: Mapping[str, str | int] = field(default_factory=dict)  # role -> name, position from 1, or ""
    date_order: str | None = None  # one of DATE_ORDERS, for dates such as 03/04/2016
    timezone: str | None = None  # of times without an offset; the map's by default
    duration_unit: str | None = None  # one of DURATION_UNITS_S, for durations that are bare numbers
    fix_interval_s: float = 15.0  # between the points of a polyline
    wall_clock: bool = False  # epochs, and times marked as UTC, really show the local clock
    encoding: str | None = None  # of text files that are not in Unicode or Windows-1252
    allow_remnant: bool = False  # go on although most rows are faulty

    def __post_init__(self) -> None:
        for role in self.columns:
            _check_choice("column role", role, ROLES)
        _check_choice("date order", self.date_order, DATE_ORDERS)
        _check_choice("duration unit", self.duration_unit, tuple(DURATION_UNITS_S))
        if not 0 < self.fix_interval_s < math.inf:
            raise InputError(f"The interval between fixes is {self.fix_interval_s}. Give seconds above zero.")
        if self.timezone is not None:
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f"Unknown time zone {self.timezone!r}. Use a name such as Europe/Lisbon or UTC."
                ) from None
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"Unknown encoding {self.encoding!r}. Use a name such as cp1251, shift-jis or utf-8."
            ) from None


def _check_choice(what: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Use one of: {', '.join(choices)}.")
