"""The `match` service."""

from itertools import pairwise
from typing import Any

import numpy as np

from ...data.clock import Instant, instant_of
from ...data.geometry import haversine_m
from ...data.network import NO_EDGE
from ...data.snap import MAX_OFFSET_M, Position
from ...data.trips.kinds import Traces
from ...models.eta.covariates import adjust_one
from ...routing.lines import points_on
from ...routing.matching.matcher import steps_m
from ...routing.matching.traces import MAX_GAP_S, Matches, match_traces
from ...routing.paths import Paths
from ...routing.router import Router
from ..engine.batches import FIGURES, time_given
from ..engine.engine import Engine
from ..engine.leg import RouteLeg
from ..engine.request import Request
from ..model import Model
from .ends import no_segment
from .queries import Query
from .refusals import Refusal
from .routes import describe, stops_of
from .waypoints import waypoint

_UNTIMED_M_S = 8.0  # the pace at which fixes without timestamps are taken to follow each other
_UNTIMED_STEP_S = 0.4 * MAX_GAP_S  # at most, so that an outlier is no silence
_REAL_TIME_S = 1e9  # a timestamp before September 2001 is a count of seconds, not a date


def match(model: Model, query: Query) -> dict[str, Any]:
    options, (lat, lon) = query.options, np.array(query.points).T
    time_s, stops = _times(query, lat, lon), stops_of(query)
    matches = _matches(model, lat, lon, time_s, ignore_gaps=options["gaps"] == "ignore")
    if options["waypoints"] and (len(matches.trace) > 1 or not np.isin(stops, matches.fix).all()):
        raise Refusal("NoMatch", "The waypoints do not all lie on one matching. Leave out the option.")

    positions, first_s = _positions(model, matches, lat, lon), _first_departure_s(model, query)
    adjustment = adjust_one(model.engine.calibrations.covariates, options["features"])
    matchings: list[dict[str, Any]] = []
    tracepoints: list[dict[str, Any] | None] = [None] * len(lat)
    for piece, (first, last) in enumerate(pairwise(matches.first_fix.tolist())):
        fixes = matches.fix[first:last]
        ends = first + np.flatnonzero(np.isin(fixes, stops))
        depart = instant_of(model.clock.at(first_s + time_s[fixes[0]] - time_s[0]))
        origin, target = positions[first], positions[last - 1]
        request = Request(origin.lat, origin.lon, target.lat, target.lon, depart, adjustment=adjustment)
        whole = _whole(model.engine, matches.paths.take(np.array([piece])), request, origin, target)
        entries = matches.entry[ends] - matches.paths.first[piece]
        legs = _cut(model.engine, whole, entries, [positions[i] for i in ends])
        lengths_m = whole.distance_m, steps_m(np.array([0, len(fixes)]), lat[fixes], lon[fixes]).sum()
        described = describe(model, model.engine.route_of(legs, request, "fastest"), options)
        matchings.append(described | {"confidence": round(float(min(lengths_m) / max(lengths_m)), 3)})
        numbers = {end: number for number, end in enumerate(ends.tolist())}
        for i, fix in enumerate(fixes.tolist(), first):
            indices = {"matchings_index": piece, "waypoint_index": numbers.get(i), "alternatives_count": 0}
            tracepoints[fix] = waypoint(model, positions[i], options) | indices
    return {"matchings": matchings} | ({} if options["skip_waypoints"] else {"tracepoints": tracepoints})


def _times(query: Query, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    if not query.options["timestamps"]:
        return np.cumsum((steps_m(np.array([0, len(lat)]), lat, lon) / _UNTIMED_M_S).clip(1, _UNTIMED_STEP_S))
    time_s = np.array(query.options["timestamps"])
    if (np.diff(time_s) < 0).any():
        raise Refusal("InvalidValue", "The timestamps must not fall. Sort the fixes by time.")
    return time_s


def _first_departure_s(model: Model, query: Query) -> float:
    depart, (first_s, *_) = query.departure(model.clock), query.options["timestamps"] or [0]
    return first_s if depart is None and first_s >= _REAL_TIME_S else model.clock.resolve(depart).timestamp()


def _matches(
    model: Model, lat: np.ndarray, lon: np.ndarray, time_s: np.ndarray, ignore_gaps: bool
) -> Matches:
    """Of fixes with one timestamp, only the first counts. `fix` indexes all the coordinates."""
    time_s, kept = np.unique(time_s, return_index=True)
    if ignore_gaps:
        time_s = np.cumsum(np.diff(time_s, prepend=time_s[0]).clip(max=MAX_GAP_S - 1))
    if len(kept) > 1:
        trace = Traces(
            np.array([""], object),
            np.zeros(1, np.int64),
            np.array([0, len(kept)]),
            lat[kept],
            lon[kept],
            time_s,
        )
        matches = match_traces(model.router.graph, trace)
        if len(matches.trace):
            return matches._replace(fix=kept[matches.fix])
    if (model.router.graph.snap(lat, lon)["edge"] == NO_EDGE).all():
        raise no_segment(0, MAX_OFFSET_M)
    raise Refusal(
        "NoMatch", "Could not match the trace: no plausible drive on the roads joins two of its fixes."
    )


def _positions(model: Model, matches: Matches, lat: np.ndarray, lon: np.ndarray) -> list[Position]:
    edge = matches.paths.edges[matches.entry]
    on_road = points_on(model.network.shapes, edge, matches.fraction)
    columns = edge, matches.fraction, *on_road, haversine_m(*on_road, lat[matches.fix], lon[matches.fix])
    return [Position(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _whole(engine: Engine, path: Paths, request: Request, origin: Position, target: Position) -> RouteLeg:
    """A path that was driven was open. If the model has it closed, it is timed on the usual week."""
    router, depart = engine.router, Instant(*map(np.atleast_1d, request.depart))
    (summary,), exit_s = router.drive(path, depart, given=True)
    if summary["closed_s"] or np.isinf(summary["drive_s"]):
        engine = engine.on(Router(engine.graph, router.costs.usual, router.bounds))
        _, exit_s = engine.router.drive(path, depart, given=True)
    (timed,) = time_given(engine, path, depart, request.adjustment)
    figures = {name: float(timed[name]) for name in (*FIGURES, "spread")}
    figures |= dict.fromkeys(("closed_s", "start_s", "end_s", "wait_s"), 0.0)
    return RouteLeg(
        origin, target, path.edges, exit_s, origin.fraction, target.fraction, **figures, settled=0
    )


def _cut(engine: Engine, whole: RouteLeg, entries: np.ndarray, positions: list[Position]) -> list[RouteLeg]:
    """A leg between each two positions, on these entries of the whole's edges. They share its ETA."""
    length_m = engine.network.edges.length_m[whole.edges]
    exit_m = np.r_[0, np.cumsum(whole.shares() * length_m)]
    fractions = np.array([position.fraction for position in positions])
    at_m = exit_m[entries] + (fractions - whole.start * (entries == 0)) * length_m[entries]
    at_s, legs = np.interp(at_m, exit_m, np.r_[0, whole.exit_s]), []
    for i, (origin, target) in enumerate(pairwise(positions)):
        driven, distance_m = slice(entries[i], entries[i + 1] + 1), float(at_m[i + 1] - at_m[i])
        share = (at_s[i + 1] - at_s[i]) / whole.drive_s if whole.drive_s else distance_m / whole.distance_m
        figures = {name: float(share * getattr(whole, name)) for name in FIGURES} | {"distance_m": distance_m}
        exit_s = whole.exit_s[driven].clip(at_s[i], at_s[i + 1]) - at_s[i]
        ends = {"origin": origin, "target": target, "start": origin.fraction, "end": target.fraction}
        legs.append(whole._replace(edges=whole.edges[driven], exit_s=exit_s, **ends, **figures))
    return legs
