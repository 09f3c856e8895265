"""The `route` service."""

import contextlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ...data.clock import instant_of
from ...data.errors import OffMap
from ...data.geometry import Point
from ...data.snap import Position
from ..engine.leg import RouteLeg
from ..engine.route import Route
from ..model import Model
from ..queries.alternatives import MAX_ALTERNATIVES
from ..queries.arrive import latest_departure
from .directed import binds, route_through
from .directions import annotation, apportion, geometry, steps, summary
from .ends import End, place
from .polyline import thin
from .queries import Query
from .refusals import Refusal
from .waypoints import waypoint


def route(model: Model, query: Query) -> dict[str, Any]:
    options, stops = query.options, stops_of(query)
    if options["alternatives"] > MAX_ALTERNATIVES:
        raise Refusal("TooBig", f"Ask for up to {MAX_ALTERNATIVES} alternatives.")
    best, positions = plan(model, query)
    routes = [best]
    if options["alternatives"] and len(best.legs) == 1:
        others = model.alternatives(best, count=options["alternatives"])
        routes += [other for other in others if _passes_alike(other.legs[0], best.legs[0], positions)]
    reply: dict[str, Any] = {"routes": [describe(model, each, options, stops) for each in routes]}
    if not options["skip_waypoints"]:
        reply["waypoints"] = [waypoint(model, positions[stop], options) for stop in stops]
    return reply


def stops_of(query: Query) -> Sequence[int]:
    """The indices of the coordinates at which the reply's legs begin and end."""
    stops, last = query.options["waypoints"], len(query.points) - 1
    if stops is None:
        return range(last + 1)
    if stops[0] != 0 or stops[-1] != last or any(a >= b for a, b in pairwise(stops)):
        raise Refusal("InvalidValue", f"The waypoints must rise from 0 to {last}, the last coordinate.")
    return stops


def plan(model: Model, query: Query) -> tuple[Route, list[Position]]:
    """The best route through the coordinates, and where each lies."""
    options = query.options
    straight = options["continue_straight"] and len(query.points) > 2
    if not (straight or options["radiuses"] or options["bearings"] or options["approaches"]):
        with contextlib.suppress(OffMap):  # `place` says which coordinate it was
            best = _through(model, query, query.points, None)
            return best, [best.legs[0].origin, *[leg.target for leg in best.legs]]
    ends = place(model, query)
    if straight or any(binds(end, as_origin=not i) for i, end in enumerate(ends)):
        best = _directed(model, query, ends, straight)
    else:
        best = _through(model, query, [end.point for end in ends], ends[0].heading)
    return best, [end.position for end in ends]


def _through(model: Model, query: Query, points: list[Point], heading: float | None) -> Route:
    options = query.options
    return model.route(
        points[0],
        points[-1],
        via=points[1:-1],
        depart=query.departure(model.clock),
        arrive=options["arrive"],
        confidence=options["confidence"],
        heading=heading,
        features=options["features"],
        prefer=options["prefer"],
    )


def _directed(model: Model, query: Query, ends: list[End], straight: bool) -> Route:
    """The route with free ends comes first. It checks the options, and holds their meaning."""
    options, free = query.options, _through(model, query, [ends[0].point, ends[-1].point], ends[0].heading)

    def route_at(utc_s: float) -> Route:
        depart = instant_of(model.clock.at(utc_s))
        return route_through(model, ends, depart, free.request.adjustment, free.prefer, straight)

    if options["arrive"] is None:
        return route_at(free.request.depart.utc_s)
    deadline_s = model.clock.resolve(options["arrive"]).timestamp()
    return latest_departure(
        route_at, deadline_s, options["confidence"], is_smooth=not model.engine.calibrations.reads_routes
    )


def _passes_alike(leg: RouteLeg, best: RouteLeg, positions: list[Position]) -> bool:
    """Whether it keeps to the directions of the two ends."""
    return all(leg.edges[end] == best.edges[end] for end in (0, -1) if positions[end].moving)


def describe(
    model: Model, route: Route, options: dict[str, Any], stops: Sequence[int] = ()
) -> dict[str, Any]:
    """As OSRM does. Its legs end at the `stops`; by default, where the route's own do."""
    stops = stops or range(len(route.legs) + 1)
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
