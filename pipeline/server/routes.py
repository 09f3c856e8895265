"""The `route` service."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ...data.errors import OffMap
from ...data.geometry import Point
from ...data.snap import Position
from ..engine.route import Route
from ..model import Model
from ..queries.alternatives import MAX_ALTERNATIVES
from .directions import annotation, apportion, geometry, steps, summary
from .polyline import thin
from .queries import Query
from .refusals import Refusal
from .waypoints import place, waypoint


def route(model: Model, query: Query) -> dict[str, Any]:
    options, stops = query.options, _stops(query)
    _check(query)
    best, positions = _plan(model, query)
    routes = [best]
    if options["alternatives"] and len(best.legs) == 1:
        routes += model.alternatives(best, count=options["alternatives"])
    reply: dict[str, Any] = {"routes": [_route(model, each, stops, options) for each in routes]}
    if not options["skip_waypoints"]:
        reply["waypoints"] = [waypoint(model, positions[stop], options) for stop in stops]
    return reply


def _stops(query: Query) -> Sequence[int]:
    """The indices of the coordinates at which the reply's legs begin and end."""
    stops, last = query.options["waypoints"], len(query.points) - 1
    if stops is None:
        return range(last + 1)
    if stops[0] != 0 or stops[-1] != last or any(a >= b for a, b in pairwise(stops)):
        raise Refusal("InvalidValue", f"The waypoints must rise from 0 to {last}, the last coordinate.")
    return stops


def _check(query: Query) -> None:
    options = query.options
    if options["continue_straight"] and len(query.points) > 2:
        raise Refusal("InvalidOptions", "continue_straight=true is not supported at via points.")
    if options["alternatives"] > MAX_ALTERNATIVES:
        raise Refusal("TooBig", f"Ask for up to {MAX_ALTERNATIVES} alternatives.")


def _plan(model: Model, query: Query) -> tuple[Route, list[Position]]:
    if not query.options["radiuses"]:
        try:
            best = _through(model, query, query.points)
            return best, [best.legs[0].origin, *[leg.target for leg in best.legs]]
        except OffMap:
            pass  # `place` says which coordinate it was
    points, positions = place(model, query)
    return _through(model, query, points), positions


def _through(model: Model, query: Query, points: list[Point]) -> Route:
    options = query.options
    return model.route(
        points[0],
        points[-1],
        via=points[1:-1],
        depart=query.departure(model.clock),
        arrive=options["arrive"],
        confidence=options["confidence"],
        heading=query.headings([0])[0],
        features=options["features"],
        prefer=options["prefer"],
    )


def _route(model: Model, route: Route, stops: Sequence[int], options: dict[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {
        "duration": round(route.eta_s * 10) / 10,
        "distance": round(route.distance_m * 10) / 10,
        "weight": round(route.drive_s * 10) / 10,
    }
    if len(stops) == 2:
        parts, legs = [route], [whole.copy()]
    else:
        parts = [
            model.engine.route_of(route.legs[first:last], route.request, route.prefer)
            for first, last in pairwise(stops)
        ]
        legs = apportion(
            whole,
            duration=[part.eta_s for part in parts],
            distance=[part.distance_m for part in parts],
            weight=[part.drive_s for part in parts],
        )
    for fields, part in zip(legs, parts, strict=True):
        listed = steps(part, fields, options["geometries"]) if options["steps"] else []
        if options["annotations"]:
            fields["annotation"] = annotation(part, fields, options["annotations"])
        if options["overview"] == "by_legs":
            fields["geometry"] = geometry(part.line[0], part.line[1], options["geometries"])
        fields["steps"], fields["summary"] = listed, summary(listed) if listed else ""

    reply = {
        **whole,
        "weight_name": "drive_s",
        "eta_low_s": round(route.eta_low_s * 10) / 10,
        "eta_high_s": round(route.eta_high_s * 10) / 10,
        "depart": route.depart,
        "arrive": route.arrive,
        "legs": legs,
    }
    if options["overview"] in ("simplified", "full"):
        lat, lon, _ = route.line
        line = thin(lat, lon) if options["overview"] == "simplified" else (lat, lon)
        reply["geometry"] = geometry(*line, options["geometries"])
    return reply
