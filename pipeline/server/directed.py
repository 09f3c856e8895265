"""Trips that must pass their ends in one direction, which the model's own questions leave open."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from ...data.clock import Instant, instant_of
from ...data.errors import NoRoute
from ...data.snap import POSITION, Position
from ...models.eta.predict import Adjustment
from ...routing.paths import Paths
from ..engine.batches import FIGURES, Planned, time_planned
from ..engine.engine import Engine
from ..engine.leg import RouteLeg
from ..engine.request import Request
from ..engine.route import Route
from ..model import Model
from .ends import End, ways_on
from .jobs import stop_if_abandoned


def binds(end: End, *, as_origin: bool) -> bool:
    """Whether an end asks for more than the model would do with its point and heading."""
    return end.position.moving and not (as_origin and end.heading is not None)


def route_through(
    model: Model, ends: Sequence[End], depart: Instant, adjustment: Adjustment, prefer: str, straight: bool
) -> Route:
    """If `straight`, a via point is left as it was reached, in whichever direction is best on the whole."""
    engine, cost = model.engine, partial(_cost, model.engine, prefer=prefer)
    whole = _request(ends[0], ends[-1], depart, adjustment)
    drives: dict[Position, list[RouteLeg]] = {ends[0].position: []}  # the best to each way of being at a stop
    for number, (here, there) in enumerate(pairwise(ends), 2):
        stop_if_abandoned()
        targets = ways_on(model, there.position) if straight and number < len(ends) else [there.position]
        onward: dict[Position, list[RouteLeg]] = {}
        for origin, legs in drives.items():
            leave = instant_of(engine.clock.at(depart.utc_s + sum(leg.eta_s for leg in legs)))
            request = _request(here._replace(heading=None) if legs else here, there, leave, adjustment)
            found = [leg for target in targets if (leg := _leg(engine, request, origin, target, prefer))]
            for leg in [leg for leg in found if not _turns_round(engine, leg, there.position)] or found:
                rivals = filter(None, (onward.get(leg.target), [*legs, leg]))
                onward[leg.target] = min(rivals, key=cost)
        if not (drives := onward):
            raise NoRoute("No legal road joins the coordinates in those directions.")
    return engine.route_of(min(drives.values(), key=cost), whole, prefer)


def row_of_table(
    engine: Engine, origin: End, targets: Sequence[End], depart: Instant, adjustment: Adjustment
) -> np.ndarray:
    """A TIMED for each target."""
    positions = np.array([end.position for end in (origin, *targets)], POSITION)
    lat, lon = np.array([end.point for end in targets]).T
    request = _request(origin, origin, depart, adjustment)._replace(dest_lat=lat, dest_lon=lon)
    return _time(engine, request, engine.router.plan_from(positions[0], positions[1:], depart))


def leg_along(engine: Engine, path: Paths, depart: Instant, timed: np.void, *ends: Position) -> RouteLeg:
    """A single path as a leg. `timed` is its TIMED."""
    (summary,), exit_s = engine.router.drive(path, Instant(*map(np.atleast_1d, depart)))
    figures = {name: float(timed[name]) for name in (*FIGURES, "spread")}
    others = {"start_s": 0.0, "end_s": float(timed["ends_s"]), "closed_s": float(summary["closed_s"])}
    origin, target = ends
    start, end = path.start.item(), path.end.item()
    return RouteLeg(
        origin, target, path.edges, exit_s, start, end, **figures, **others, settled=0, wait_s=0.0
    )


def _request(origin: End, target: End, depart: Instant, adjustment: Adjustment) -> Request:
    heading = np.nan if origin.heading is None else origin.heading
    return Request(*origin.point, *target.point, depart, heading, adjustment)


def _leg(
    engine: Engine, request: Request, origin: Position, target: Position, prefer: str
) -> RouteLeg | None:
    positions, depart = np.array([origin, target], POSITION), Instant(*map(np.atleast_1d, request.depart))
    path = engine.chooser(prefer).plan(positions[:1], positions[1:], depart)
    if not path.found[0]:
        return None
    origin = origin._replace(moving=not np.isnan(request.heading))  # as the calibration sees it
    return leg_along(engine, path, request.depart, _time(engine, request, path)[0], origin, target)


def _turns_round(engine: Engine, leg: RouteLeg, stop: Position) -> bool:
    """At a stop that is a junction."""
    return stop.fraction % 1 == 0 and engine.network.edges.twin[leg.edges[-1]] in leg.edges[-2:-1]


def _time(engine: Engine, request: Request, paths: Paths) -> np.ndarray:
    """The calibration sees the ends as it always does, so one path has one ETA."""
    count = len(paths.start)
    lat1, lon1, lat2, lon2, heading, *depart = (
        np.full(count, each, float) for each in (*request[:4], request.heading, *request.depart)
    )
    request = Request(lat1, lon1, lat2, lon2, Instant(*depart), heading, request.adjustment)
    seen = engine.snap(lat1, lon1, heading=heading), engine.snap(lat2, lon2)
    return time_planned(engine, Planned(request, *seen, paths))


def _cost(engine: Engine, legs: list[RouteLeg], prefer: str) -> float:
    """What the preference minimises."""
    if prefer != "speed-limits":
        return sum(leg.drive_s if prefer == "fastest" else leg.distance_m for leg in legs)
    length_m, kph = engine.network.edges.length_m, engine.network.edges.speed_limit_kph
    return sum(float(leg.shares() @ (length_m[leg.edges] / kph[leg.edges])) for leg in legs)
