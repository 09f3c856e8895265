"""Trips that must pass their ends in one direction, which the model's own questions leave open."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from ...data.clock import Instant, instant_of
from ...data.errors import NoRoute
from ...data.network import NO_EDGE
from ...data.snap import POSITION, Position
from ...models.eta.predict import Adjustment
from ...routing.costs.travel import later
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
    whole = Request(*ends[0].point, *ends[-1].point, depart, _heading(ends[0]), adjustment)
    drives: dict[Position, list[RouteLeg]] = {ends[0].position: []}  # the best to each way of being at a stop
    for number, (here, there) in enumerate(pairwise(ends), 2):
        stop_if_abandoned()
        targets = ways_on(model, there.position) if straight and number < len(ends) else [there.position]
        onward: dict[Position, list[RouteLeg]] = {}
        for origin, legs in drives.items():
            leave = instant_of(engine.clock.at(depart.utc_s + sum(leg.eta_s for leg in legs)))
            heading = np.nan if legs else whole.heading
            request = Request(*here.point, *there.point, leave, heading, adjustment)
            trip = engine, prefer, request, origin
            found = [leg for end in targets if (leg := _leg(*trip, end) or _past_and_back(*trip, end))]
            for leg in [leg for leg in found if not _turns_round(engine, leg, there.position)] or found:
                rivals = filter(None, (onward.get(leg.target), [*legs, leg]))
                onward[leg.target] = min(rivals, key=cost)
        if not (drives := onward):
            raise NoRoute("No legal road joins the coordinates in those directions.")
    return engine.route_through(min(drives.values(), key=cost), whole, prefer)


def row_of_table(
    engine: Engine, origin: End, targets: Sequence[End], depart: Instant, adjustment: Adjustment
) -> np.ndarray:
    """A TIMED for each target."""
    stop_if_abandoned()
    positions = np.array([end.position for end in (origin, *targets)], POSITION)
    lat, lon = np.array([end.point for end in targets]).T
    paths = engine.router.plan_from(positions[0], positions[1:], depart)
    lat1, lon1, heading, *moment = (
        np.full(len(lat), each) for each in (*origin.point, _heading(origin), *depart)
    )
    request = Request(lat1, lon1, lat, lon, Instant(*moment), heading, adjustment)
    # The calibration sees the ends as it always does, so that one path has one ETA.
    seen = engine.snap(lat1, lon1, heading=heading), engine.snap(lat, lon)
    timed = time_planned(engine, Planned(request, *seen, paths))
    for i in np.flatnonzero(~paths.found & positions["moving"][1:]).tolist():
        if leg := _past_and_back(engine, "fastest", request.take(i), origin.position, targets[i].position):
            for name in FIGURES:
                timed[name][i] = getattr(leg, name)
    return timed


def _heading(end: End) -> float:
    return np.nan if end.heading is None else end.heading


def _leg(
    engine: Engine, prefer: str, request: Request, origin: Position, target: Position
) -> RouteLeg | None:
    """Its origin is `moving` only if the vehicle was under way."""
    is_under_way = not np.isnan(request.heading)
    planner = engine.leg_planner(engine.chooser(prefer), "auto", moving=is_under_way)
    leg = planner.plan(request, np.array([origin, target], POSITION))
    return leg._replace(origin=leg.origin._replace(moving=is_under_way)) if len(leg.edges) else None


def _past_and_back(
    engine: Engine, prefer: str, request: Request, origin: Position, target: Position
) -> RouteLeg | None:
    """No single route turns in a dead end just to face the other way, so this joins two."""
    twin = engine.network.edges.twin.item(target.edge)
    if not target.moving or twin == NO_EDGE:
        return None
    opposite = target._replace(edge=twin, fraction=1 - target.fraction)
    if not (past := _leg(engine, prefer, request, origin, opposite)):
        return None
    back = _leg(
        engine, prefer, request._replace(depart=later(request.depart, past.drive_s)), opposite, target
    )
    return _joined(past, back) if back and past.edges[-1] == back.edges[0] else None


def _joined(past: RouteLeg, back: RouteLeg) -> RouteLeg:
    """The second begins on the edge where the first ends, and adds its bare cost to the ETA."""
    return past._replace(
        target=back.target,
        edges=np.r_[past.edges[:-1], back.edges],
        exit_s=np.r_[past.exit_s[:-1], past.drive_s + back.exit_s],
        end=back.end,
        distance_m=past.distance_m + back.distance_m,
        **{
            name: getattr(past, name) + back.drive_s
            for name in ("drive_s", "eta_s", "eta_low_s", "eta_high_s")
        },
    )


def _turns_round(engine: Engine, leg: RouteLeg, stop: Position) -> bool:
    """At a stop that is a junction."""
    return stop.fraction % 1 == 0 and engine.network.edges.twin[leg.edges[-1]] in leg.edges[-2:-1]


def _cost(engine: Engine, legs: list[RouteLeg], prefer: str) -> float:
    """What the preference minimises."""
    if prefer != "speed-limits":
        return sum(leg.drive_s if prefer == "fastest" else leg.distance_m for leg in legs)
    length_m, kph = engine.network.edges.length_m, engine.network.edges.speed_limit_kph
    return sum(float(leg.shares() @ (length_m[leg.edges] / kph[leg.edges])) for leg in legs)
