"""The engine: a graph, its costs and their calibration."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from ...data.clock import Clock, Instant, instant_of
from ...data.errors import InputError, NoRoute
from ...data.network import NO_EDGE
from ...data.snap import MAX_OFFSET_M, off_map_error, snap
from ...models.eta.calibrations import Calibrations
from ...models.eta.features import Viewpoint
from ...models.eta.predict import PROBABILITIES, Calibration, quantile_s
from ...routing.costs.overlay import closing, closures_of
from ...routing.costs.profiles import constant_profiles
from ...routing.costs.travel import costs_at
from ...routing.ends import PassingClosures
from ...routing.router import Router
from .leg import INTERVAL, LegPlanner, RouteLeg, Timing
from .progress import Progress
from .request import Request, Stop
from .route import Route

PREFERENCES = ("fastest", "shortest", "speed-limits")
_USUAL_PACE_S_M = 0.125  # turns lengths into times, so that closures are met at about the right hour


class Engine:
    """Answers requests. It never changes, so any number of threads may share it."""

    def __init__(self, router: Router, calibrations: Calibrations) -> None:
        self.router, self.graph, self.network = router, router.graph, router.graph.network
        self.calibrations, self.clock = calibrations, Clock(self.network.zone)
        self.usable = self.graph.connected & ~router.closed()  # the edges on which a trip may start or end
        # An ETA must not fall because a closure moved an end, so the calibration sees the open map's ends.
        has_closures = bool((self.usable != self.graph.connected).any())
        self.sees_open_map = has_closures and not calibrations.reads_routes
        self.closures = PassingClosures(router, self.usable)
        self._choosers = {"fastest": router}
        self._local = threading.local()

    def on(self, router: Router) -> Engine:
        """The same calibration on other costs."""
        return Engine(router, self.calibrations)

    def frozen(self, when: Instant) -> Engine:
        """With every cost fixed at its value for one moment. The map's timed rules keep their hours."""
        costs = self.router.costs_without_rules
        seconds = costs_at(costs, when)
        closed = np.isinf(seconds)
        profiles = constant_profiles(np.where(closed, self.network.free_flow_s, seconds), costs.usual.turn_s)
        return self.on(Router(self.graph, profiles, overlay=closing(len(closed), np.flatnonzero(closed))))

    def edge_seconds(self, when: datetime) -> np.ndarray:
        return costs_at(self.router.costs, instant_of(when))

    def chooser(self, prefer: str) -> Router:
        """The router that picks the roads for one of PREFERENCES. It knows the closures, but no traffic."""
        if prefer not in self._choosers:
            if prefer not in PREFERENCES:
                raise InputError(f"Unknown preference {prefer!r}. Choose one of {', '.join(PREFERENCES)}.")
            network, costs = self.network, self.router.costs
            seconds = (
                network.edges.length_m * _USUAL_PACE_S_M if prefer == "shortest" else network.free_flow_s
            )
            profiles = constant_profiles(seconds, np.zeros_like(costs.usual.turn_s))
            self._choosers[prefer] = Router(self.graph, profiles, overlay=closures_of(self.router.overlay))
        return self._choosers[prefer]

    def snap(
        self, lat: np.ndarray, lon: np.ndarray, *, heading: ArrayLike = np.nan, max_m: float = MAX_OFFSET_M
    ) -> np.ndarray:
        """An array of POSITION on open roads, with NO_EDGE for points that are off the map."""
        return snap(self.network, self.graph.grid, lat, lon, heading=heading, usable=self.usable, max_m=max_m)

    def place(self, points: np.ndarray, role: str, heading: ArrayLike = np.nan) -> np.ndarray:
        """Like `snap` for rows of (lat, lon), but a point that is off the map is an error."""
        positions = self.snap(points[:, 0], points[:, 1], heading=heading)
        for lat, lon in points[positions["edge"] == NO_EDGE].tolist():
            raise off_map_error(self.network, self.graph.grid, self.usable, lat, lon, role)
        return positions

    def route(
        self, request: Request, via: Sequence[Stop] = (), prefer: str = "fastest", algorithm: str = "auto"
    ) -> Route:
        """The best route for one request. Each leg is planned for the moment at which it likely begins."""
        algorithm = self.router.heuristics.quickest(algorithm)
        if not via:
            return self.route_of([self._leg(request, prefer, algorithm)], request, prefer)
        progress, onward = self._via_progress(), request
        for stop in [*via, Stop(request.dest_lat, request.dest_lon)]:
            onward = onward._replace(dest_lat=stop.lat, dest_lon=stop.lon)
            progress = self.drive_on(progress, onward, prefer, algorithm).stay(stop.wait_s)
            onward = onward._replace(origin_lat=stop.lat, origin_lon=stop.lon, heading=np.nan)
        return self.route_of(list(progress.legs), request, prefer, progress.possible_s)

    def drive_on(
        self, progress: Progress, request: Request, prefer: str = "fastest", algorithm: str = "auto"
    ) -> Progress:
        """Add the leg between a request's ends. Its departure is the one from which `progress` counts."""
        leave = instant_of(self.clock.at(request.depart.utc_s + progress.median_s))
        leg = self._leg(request._replace(depart=leave), prefer, self.router.heuristics.quickest(algorithm))
        return progress.drive(leg, self.calibrations, request.adjustment)

    def route_through(self, legs: list[RouteLeg], request: Request, prefer: str) -> Route:
        """Legs that were each planned on their own, timed as `route` times those between via points."""
        progress = self._via_progress()
        for leg in legs:
            progress = progress.drive(leg, self.calibrations, request.adjustment).stay(leg.wait_s)
        return self.route_of(list(progress.legs), request, prefer, progress.possible_s)

    def route_of(
        self, legs: list[RouteLeg], request: Request, prefer: str, possible_s: np.ndarray | None = None
    ) -> Route:
        """Legs whose times add up. Without their sum on the possible days, they err as one trip does."""
        eta_s = drive_s = distance_m = 0.0
        for leg in legs:
            eta_s += leg.eta_s + leg.wait_s
            drive_s += leg.drive_s
            distance_m += leg.distance_m
        first = legs[0]
        quantiles, spread = self.calibrations.of(first.origin.moving).quantiles, first.spread
        if possible_s is not None and eta_s:
            quantiles, spread = np.log(np.quantile(possible_s, PROBABILITIES) / eta_s), 1.0
        low_s, high_s = first.eta_low_s, first.eta_high_s
        if eta_s != first.eta_s or possible_s is not None:
            low_s, high_s = (float(quantile_s(quantiles, eta_s, spread, each)) for each in INTERVAL)
        depart, arrive = self.clock.at(request.depart.utc_s), self.clock.at(request.depart.utc_s + eta_s)
        figures = eta_s, low_s, high_s, drive_s, distance_m
        return Route(*figures, depart, arrive, legs, request, prefer, self.graph, quantiles, spread)

    def viewpoint(self, calibration: Calibration) -> Viewpoint:
        return Viewpoint(
            self.network.edges, self.graph.corners.start_deg, self.calibrations.survey, calibration.frame
        )

    def leg_planner(self, chooser: Router, algorithm: str, *, moving: bool) -> LegPlanner:
        calibration = self.calibrations.of(moving)
        timing = Timing(
            grid=self.graph.grid,
            shapes=self.network.shapes,
            usable=self.usable,
            usually_usable=self.graph.connected[: None if self.sees_open_map else 0],
            corners=self.graph.corners,
            costs=self.router.costs,
            viewpoint=self.viewpoint(calibration),
            calibration=calibration,
        )
        return LegPlanner(chooser, algorithm, timing, self.closures)

    def _via_progress(self) -> Progress:
        """A file of format 1 keeps its answers, in which the legs' times and bounds simply add up."""
        return Progress(1.0 if self.calibrations.reads_routes else self.calibrations.day_correlation)

    def _leg(self, request: Request, prefer: str, algorithm: str) -> RouteLeg:
        planners, moving = vars(self._local), not math.isnan(request.heading)
        key = f"{prefer} {algorithm} {moving}"
        if key not in planners:
            planners[key] = self.leg_planner(self.chooser(prefer), algorithm, moving=moving).for_many_legs()
        leg = planners[key].plan(request)
        if not len(leg.edges):
            self._explain_failure(request)
        if prefer != "fastest" and self.calibrations.reads_routes:
            return leg.timed_like(self._leg(request, "fastest", algorithm))
        return leg

    def _explain_failure(self, request: Request) -> None:
        origin, dest = request[:2], request[2:4]
        self.place(np.array([origin]), "origin")
        self.place(np.array([dest]), "destination")
        has_closures = np.isinf(self.router.overlay.rules["fixed_s"]).any()
        cause = "The closed roads cut them apart." if has_closures else "No legal road joins them."
        raise NoRoute(f"No route from {origin[0]},{origin[1]} to {dest[0]},{dest[1]}. {cause}")
