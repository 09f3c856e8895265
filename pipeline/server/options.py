"""The options of a URL: how each is read, and what the API's description says of it."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ...data.snap import MAX_OFFSET_M
from ..engine.engine import PREFERENCES
from .refusals import Refusal

ANNOTATIONS = ("duration", "distance", "speed", "weight", "nodes", "datasources")
_EXCLUDED = {"toll": "tolls", "motorway": "motorways", "ferry": "ferries"}
_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (?=\d\d)")


class Reader(NamedTuple):
    read: Callable[[str], Any]  # raises ValueError or KeyError on text that it cannot read
    form: str
    separator: str = ";"  # of a list


class Bearing(NamedTuple):
    heading: float
    range_deg: float  # to either side


class Option(NamedTuple):
    reader: Reader
    default: Any
    purpose: str


def _choice(*names: str, **meanings: Any) -> Reader:
    meanings = {name: name for name in names} | meanings
    return Reader(meanings.__getitem__, " | ".join(meanings))


def _list_of(element: Reader, separator: str, **words: Any) -> Reader:
    def read(text: str) -> Any:
        return words[text] if text in words else tuple(map(element.read, text.split(separator)))

    return Reader(read, " | ".join([*words, f"{{{element.form}}}{separator}…"]), separator)


def _positive(text: str) -> float:
    if not 0 < float(text) < 1e9:
        raise ValueError(text)
    return float(text)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(text)
    return int(text)


def _seconds(text: str) -> float:
    if not 0 <= float(text) < 1e10:  # more would be milliseconds
        raise ValueError(text)
    return float(text)


def _radius_m(text: str) -> float | None:
    if not text:
        return None
    radius_m = math.inf if text == "unlimited" else float(text)
    if not radius_m >= 0:
        raise ValueError(text)
    return radius_m


def _bearing(text: str) -> Bearing | None:
    """A range of 180 degrees to either side restricts nothing."""
    heading, range_deg = map(float, (text or "0,180").split(","))
    if not (0 <= heading <= 360 and 0 <= range_deg <= 180):
        raise ValueError(text)
    return None if range_deg == 180 else Bearing(heading, range_deg)


def _features(text: str) -> dict[str, str]:
    return dict(pair.split(":", 1) for pair in text.split(";"))


def _snapping(text: str) -> None:
    if text == "any":
        raise Refusal("InvalidOptions", "The value any is not supported; only default is.")
    if text not in ("default", ""):
        raise ValueError(text)


_FLAG = _choice(true=True, false=False)
_APPROACH = _choice("curb", "opposite", unrestricted=None, **{"": None})._replace(
    form="curb | opposite | unrestricted"
)
_POSITIVE, _WHOLE = Reader(_positive, "number above 0"), Reader(_whole, "whole number")
_INDICES = _list_of(Reader(_whole, "index"), ";", all=None)
# An offset's unescaped "+" arrives as a space.
_TIME = Reader(lambda text: _LOST_PLUS.sub(r"\1+", text), "2027-03-02T08:30 | tue-0830 | 08:30 | now")
_ALTERNATIVES = Reader(
    lambda text: int(text == "true") if text in ("true", "false") else _whole(text), "true | false | 0 to 3"
)

GENERAL = {
    "depart": Option(_TIME, None, "When to leave; local time on the map unless it has an offset."),
    "exclude": Option(_list_of(_choice(**_EXCLUDED), ","), (), "Roads to keep off."),
    "features": Option(Reader(_features, "name:value;…"), None, "The trip's values of the model's features."),
    "bearings": Option(
        _list_of(Reader(_bearing, "degrees,range"), ";"), None, "The direction of travel at each coordinate."
    ),
    "radiuses": Option(
        _list_of(Reader(_radius_m, "metres | unlimited"), ";"),
        None,
        f"How far each coordinate may lie from a road; {MAX_OFFSET_M:.0f} m if left empty.",
    ),
}
OSRM = GENERAL | {
    "skip_waypoints": Option(_FLAG, False, "Leave the snapped coordinates out of the reply."),
    "hints": Option(Reader(str, "any text"), None, "Accepted and unused."),
    "generate_hints": Option(_FLAG, True, "Give each waypoint a hint, which is empty."),
    "approaches": Option(
        _list_of(_APPROACH, ";"), None, "The side of a two-way road on which each coordinate lies."
    ),
    "snapping": Option(Reader(_snapping, "default"), None, "`any` is refused."),
}
_DIRECTIONS = {
    "steps": Option(_FLAG, False, "List each leg street by street."),
    "annotations": Option(
        _list_of(_choice(*ANNOTATIONS), ",", true=ANNOTATIONS, false=()), (), "Figures for each segment."
    ),
    "geometries": Option(_choice("polyline", "polyline6", "geojson"), "polyline", "The format of lines."),
    "overview": Option(_choice("simplified", "full", "false", "by_legs"), "simplified", "The route's line."),
}
_WAYPOINTS = Option(_INDICES, None, "The coordinates at which legs end. The others are passed through.")
_STRAIGHT = Option(_choice(default=False, false=False, true=True), False, "Never turn round at a via point.")
ROUTE = {
    "arrive": Option(_TIME, None, "When to be there, in place of a departure time."),
    "confidence": Option(_POSITIVE, None, "The probability of being in time for `arrive`, such as 0.9."),
    "prefer": Option(_choice(*PREFERENCES), "fastest", "What picks the roads. The model times them all."),
    "alternatives": Option(_ALTERNATIVES, 0, "Look for other routes between two coordinates."),
    **_DIRECTIONS,
    "waypoints": _WAYPOINTS,
    "continue_straight": _STRAIGHT,
    **OSRM,
}
TRIP = {
    "roundtrip": Option(_FLAG, True, "Return to the start."),
    "source": Option(_choice("any", "first"), "any", "Where the trip starts."),
    "destination": Option(_choice("any", "last"), "any", "Its last stop."),
    **_DIRECTIONS,
    "continue_straight": _STRAIGHT,
    **OSRM,
}
MATCH = {
    "timestamps": Option(_list_of(Reader(_seconds, "seconds"), ";"), None, "When each fix was taken."),
    "gaps": Option(_choice("split", "ignore"), "split", "Whether ten silent minutes end a matching."),
    "tidy": Option(_FLAG, False, "Accepted and unused: dense fixes are always thinned out."),
    **_DIRECTIONS,
    "waypoints": _WAYPOINTS,
    **{name: option for name, option in OSRM.items() if name != "exclude"},
    **{
        name: OSRM[name]._replace(purpose="Accepted and unused: the trace itself tells.")
        for name in ("radiuses", "bearings", "approaches")
    },
}
TABLE = {
    "sources": Option(_INDICES, None, "The coordinates that make the rows."),
    "destinations": Option(_INDICES, None, "The coordinates that make the columns."),
    "annotations": Option(_list_of(_choice("duration", "distance"), ","), ("duration",), "Which tables."),
    "fallback_speed": Option(_POSITIVE, None, "Fill cells that have no route by a straight line, in m/s."),
    "fallback_coordinate": Option(_choice("input", "snapped"), "input", "The ends of that line."),
    "scale_factor": Option(_POSITIVE, 1.0, "Multiply the durations."),
    **OSRM,
}
NEAREST = {"number": Option(_WHOLE, 1, "How many roads, from 1 to 100."), **OSRM}
ISOCHRONE = {
    "arrive": Option(_TIME, None, "Ask from where the point is reached by this time."),
    "minutes": Option(_list_of(_POSITIVE, ","), (5.0, 10.0, 15.0), "The bands; 5,10,15 by default."),
    **GENERAL,
}
DEPARTURES = {
    "until": Option(_TIME, None, "The last departure; three hours after the first by default."),
    "every_min": Option(_POSITIVE, 10.0, "Minutes between departures; 10 by default."),
    **GENERAL,
}
STREET = {
    "hours": Option(_WHOLE, 168, "How many hours, from the departure on; a week by default."),
    **GENERAL,
}
