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
from ...models.eta.predict import Calibration
from ...routing.costs.overlay import closing, closures_of
from ...routing.costs.profiles import constant_profiles
from ...routing.costs.travel import costs_at
from ...routing.ends import PassingClosures
from ...routing.router import Router
from .leg import LegPlanner, RouteLeg, Timing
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
        """The best route for one request. Each leg leaves at the last one's ETA, plus the wait there."""
        legs, whole, algorithm = [], request, self.router.heuristics.quickest(algorithm)
        for stop in via:
            leg = self._leg(request._replace(dest_lat=stop.lat, dest_lon=stop.lon), prefer, algorithm)
            legs.append(leg._replace(wait_s=stop.wait_s))
            leave = instant_of(self.clock.at(request.depart.utc_s + leg.eta_s + stop.wait_s))
            request = request._replace(origin_lat=stop.lat, origin_lon=stop.lon, depart=leave, heading=np.nan)
        legs.append(self._leg(request, prefer, algorithm))
        return self.route_of(legs, whole, prefer)

    def route_of(self, legs: list[RouteLeg], request: Request, prefer: str) -> Route:
        """Legs driven one after another."""
        eta_s = low_s = high_s = drive_s = distance_m = 0.0
        for leg in legs:
            eta_s += leg.eta_s + leg.wait_s
            low_s += leg.eta_low_s + leg.wait_s
            high_s += leg.eta_high_s + leg.wait_s
            drive_s += leg.drive_s
            distance_m += leg.distance_m
        depart, arrive = self.clock.at(request.depart.utc_s), self.clock.at(request.depart.utc_s + eta_s)
        quantiles = [self.calibrations.of(leg.origin.moving).quantiles for leg in legs]
        figures = eta_s, low_s, high_s, drive_s, distance_m
        return Route(*figures, depart, arrive, legs, request, prefer, self.graph, quantiles)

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
