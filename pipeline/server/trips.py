"""The `trip` service: the best order in which to visit the coordinates."""

from dataclasses import replace
from typing import Any

from ..model import Model
from ..tours.tour import Tour
from .ends import End, place
from .jobs import stop_if_abandoned
from .options import ROUTE
from .queries import Query
from .refusals import Refusal
from .routes import describe, plan
from .waypoints import waypoint

_AS_A_ROUTE = {name: option.default for name, option in ROUTE.items()}


def trip(model: Model, query: Query) -> dict[str, Any]:
    options, ends = query.options, place(model, query)
    tour, order = _best_tour(model, query, ends)
    route = tour.route
    if options["bearings"] or options["approaches"] or options["continue_straight"]:
        visits = query.reordered(order + order[:1] * options["roundtrip"])
        route, _ = plan(model, visits._replace(options=_AS_A_ROUTE | visits.options))
    # The median of a whole round is longer than the sum of its legs' medians.
    longer = route.eta_s / tour.route.eta_s if tour.route.eta_s else 1.0
    etas = {name: longer * getattr(tour, name) for name in ("eta_s", "eta_low_s", "eta_high_s")}
    route = replace(route, **etas, arrive=model.clock.at(route.depart.timestamp() + etas["eta_s"]))
    reply: dict[str, Any] = {"trips": [describe(model, route, options)]}
    if not options["skip_waypoints"]:
        reply["waypoints"] = [
            waypoint(model, end.position, options) | {"trips_index": 0, "waypoint_index": order.index(i)}
            for i, end in enumerate(ends)
        ]
    return reply


def _best_tour(model: Model, query: Query, ends: list[End]) -> tuple[Tour, list[int]]:
    """It, and the indices of the coordinates in its order."""
    options, depart = query.options, model.clock.resolve(query.departure(model.clock))
    given, back = list(range(len(ends))), options["roundtrip"]

    def best(indices: list[int], *, keep_last: bool = False) -> tuple[Tour, list[int]]:
        stop_if_abandoned()
        stops: Any = [ends[i].point for i in indices]
        tour = model.tour(stops, depart=depart, back=back, keep_last=keep_last, features=options["features"])
        return tour, [indices[i] for i in tour.order]

    if options["source"] == "first" or (back and options["destination"] == "any"):
        return best(given, keep_last=options["destination"] == "last")
    if options["destination"] == "any":
        raise Refusal("NotImplemented", "With roundtrip=false, give source=first or destination=last.")
    tour, outwards = best(given[::-1])
    # A tour needs a start. Where the best way out from the destination ends is a good one.
    return (tour, outwards) if back else best(outwards[::-1], keep_last=True)
