"""A trained model, and every question that it answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.clock import DAY_S, Clock, Moment, week_s_of
from ..data.errors import InputError
from ..data.files import StrPath
from ..data.network import RoadNetwork
from ..models.calibration import Calibration
from ..routing.profiles import constant_costs, costs_at
from ..routing.router import Router
from .legs import LegPlanner
from .route import Leg, Point, Route

if TYPE_CHECKING:
    from datetime import datetime

    import networkx as nx
    import pandas as pd

    from ..data.trips.options import ReadOptions
    from .questions.isochrone import Isochrone
    from .questions.matrix import Matrix

PREFERENCES = ("fastest", "shortest", "speed-limits")


class Stop(NamedTuple):
    """A via point. A plain (lat, lon) or (lat, lon, wait_s) does as well."""

    lat: float
    lon: float
    wait_s: float = 0.0


class Model:
    """Learned costs on a road graph. Get one from `train`, `load` or `attach_costs`; threads may share it.

    Points are (lat, lon). Times are datetimes, text such as "tue 17:45", or None for now; one with no
    offset is local time on the map.
    """

    def __init__(
        self,
        router: Router,
        planned_calibration: Calibration,
        driven_calibration: Calibration,
        trips_by_edge: np.ndarray,
        facts: dict[str, Any],
    ) -> None:
        self.router = router
        self.planned_calibration = planned_calibration  # for routes that the search chose
        self.driven_calibration = driven_calibration  # for paths that were given
        self.trips_by_edge = trips_by_edge
        self.facts = facts
        self.clock = Clock(self.network.zone)
        self.planner = LegPlanner(router, planned_calibration)
        self._choosers = {"fastest": router}

    def __repr__(self) -> str:
        return f"Model({self.network!r}, {self.facts.get('trips_used', 0):,} trips)"

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Model, (
            self.router,
            self.planned_calibration,
            self.driven_calibration,
            self.trips_by_edge,
            self.facts,
        )

    @cached_property
    def network(self) -> RoadNetwork:
        return self.router.graph.network

    def route(
        self,
        origin: Point,
        dest: Point,
        *,
        depart: Moment = None,
        arrive: Moment = None,
        confidence: float | None = None,
        via: Sequence[Sequence[float]] = (),
        prefer: str = "fastest",
        algorithm: str = "auto",
    ) -> Route:
        """The exact best route for a departure, or for the latest departure that arrives in time.

        `confidence` is the probability of being in time for `arrive`; without it the ETA is. `via` lists
        stops on the way. `prefer` is "fastest", "shortest", or "speed-limits" as a stock engine would.
        """
        if arrive is None and confidence is None:
            return self._drive(origin, dest, via, self.clock.resolve(depart), prefer, algorithm)
        if arrive is None:
            raise InputError(
                "A confidence is the probability of arriving in time, so it needs an arrival time."
            )
        if depart is not None:
            raise InputError("Give a departure time or an arrival time, not both.")
        from .questions.arrive import latest_departure

        return latest_departure(
            lambda utc_s: self._drive(origin, dest, via, self.clock.at(utc_s), prefer, algorithm),
            self.clock.resolve(arrive).timestamp(),
            confidence,
        )

    def alternatives(self, route: Route, *, count: int = 3) -> list[Route]:
        """Up to three other ways to make a route's trip at its departure, fastest first."""
        from .questions.alternatives import alternatives

        return alternatives(self, route, count)

    def departures(
        self, origin: Point, dest: Point, *, start: Moment = None, end: Moment = None, every_min: float = 10
    ) -> pd.DataFrame:
        """The trip for each departure in a window, by default of three hours, with the best marked."""
        from .questions.departures import departures

        return departures(self, origin, dest, start, end, every_min)

    def matrix(
        self,
        sources: Sequence[Point],
        targets: Sequence[Point] | None = None,
        *,
        depart: Moment = None,
        jobs: int = -1,
    ) -> Matrix:
        """Times and distances from every source to every target; to the sources if there are no targets."""
        from .questions.matrix import matrix

        return matrix(
            self, sources, sources if targets is None else targets, self.clock.resolve(depart), jobs
        )

    def isochrone(
        self, point: Point, minutes: float | Sequence[float], *, depart: Moment = None, arrive: Moment = None
    ) -> Isochrone:
        """Where one gets from a point, leaving at `depart`; or from where one reaches it by `arrive`."""
        from .questions.isochrone import isochrone

        if depart is not None and arrive is not None:
            raise InputError("Give a departure time or an arrival time, not both.")
        return isochrone(
            self, point, minutes, self.clock.resolve(arrive or depart), towards=arrive is not None
        )

    def predict(
        self, queries: Any, *, read_options: ReadOptions | None = None, jobs: int = -1
    ) -> pd.DataFrame:
        """Add times, distance and a status to each row of a DataFrame or file: two ends, or a WKT path."""
        import pandas as pd

        from .questions.predict import predict_chunks

        chunks = list(predict_chunks(self, queries, read_options, jobs))
        return (
            chunks[0]
            if len(chunks) == 1
            else pd.concat(chunks, ignore_index=not isinstance(queries, pd.DataFrame))
        )

    def avoiding(self, *kinds: str, ways: Iterable[int] = (), areas: Iterable[Any] = ()) -> Model:
        """This model with roads closed: "tolls", "motorways" or "ferries"; OSM ways; and polygons."""
        from .questions.closures import closed_edges

        closed = closed_edges(self.network, kinds, ways, areas)
        return self._on(self.router.closing(closed)) if closed.any() else self

    def frozen(self, at: Moment = None) -> Model:
        """This model with every cost fixed at its value for one moment, as a static engine would hold it."""
        seconds, closed = self.edge_seconds(at), np.isinf(self.router.costs.low_s)
        costs = constant_costs(np.where(closed, self.network.free_flow_s, seconds), self.router.costs.turn_s)
        return self._on(Router(self.router.graph, costs).closing(closed))

    def edge_seconds(self, at: Moment = None) -> np.ndarray:
        """Each edge's travel time at one moment, in the order of `network.edge_table()`."""
        return costs_at(self.router.costs, week_s_of(self.clock.resolve(at)))

    def to_networkx(self, *, depart: Moment = None) -> nx.MultiDiGraph:
        """An OSMnx graph with `travel_time` and `speed_kph` at one moment."""
        from .export.graphs import to_networkx

        return to_networkx(self, depart)

    def annotate(self, graph: nx.MultiDiGraph, *, depart: Moment = None) -> nx.MultiDiGraph:
        """A copy of an OSMnx graph with `travel_time` and `speed_kph` at one moment."""
        from .export.graphs import annotate

        return annotate(self, graph, depart)

    def warm_up(self) -> None:
        """Build the search bounds for the whole week now, instead of at the first query that needs each."""
        self.router.guides.prepare_all()

    def info(self) -> dict[str, Any]:
        """What the model was trained on, and how much of the map the trips cover, ready for JSON."""
        from .info import describe

        return describe(self)

    def save(self, path: StrPath) -> None:
        """Write one self-contained file. An earlier file stays intact until the new one is complete."""
        from .modelfile.contents import save

        save(self, path)

    def chooser(self, prefer: str) -> Router:
        """The router that picks the roads for one of PREFERENCES."""
        if prefer not in self._choosers:
            if prefer not in PREFERENCES:
                raise InputError(f"Unknown preference {prefer!r}. Choose one of {', '.join(PREFERENCES)}.")
            weights = self.network.edges.length_m if prefer == "shortest" else self.network.free_flow_s
            costs = constant_costs(weights, np.zeros_like(self.router.costs.turn_s))
            self._choosers[prefer] = Router(self.router.graph, costs).closing(
                np.isinf(self.router.costs.low_s)
            )
        return self._choosers[prefer]

    def route_of(self, legs: list[Leg], depart: datetime) -> Route:
        """Legs driven one after another."""
        eta_s = low_s = high_s = drive_s = distance_m = 0.0
        for leg in legs:
            eta_s += leg.eta_s + leg.wait_s
            low_s += leg.eta_low_s + leg.wait_s
            high_s += leg.eta_high_s + leg.wait_s
            drive_s += leg.drive_s
            distance_m += leg.distance_m
        arrive = self.clock.at(depart.timestamp() + eta_s)
        graph, calibration = self.router.graph, self.planned_calibration
        return Route(eta_s, low_s, high_s, drive_s, distance_m, depart, arrive, legs, graph, calibration)

    def _drive(
        self,
        origin: Point,
        dest: Point,
        via: Sequence[Sequence[float]],
        depart: datetime,
        prefer: str,
        algorithm: str,
    ) -> Route:
        legs, leave = [], depart
        for stop in map(_as_stop, via):
            leg = self._leg(origin, stop[:2], leave, prefer, algorithm)
            legs.append(leg._replace(wait_s=stop.wait_s))
            origin, leave = stop[:2], self.clock.at(leave.timestamp() + leg.eta_s + stop.wait_s)
        legs.append(self._leg(origin, dest, leave, prefer, algorithm))
        return self.route_of(legs, depart)

    def _leg(self, origin: Point, dest: Point, depart: datetime, prefer: str, algorithm: str) -> Leg:
        week_s, utc_s = week_s_of(depart), depart.timestamp()
        fastest = self.planner.plan(origin, dest, week_s, utc_s, algorithm, self.router)
        if prefer == "fastest":
            return fastest
        return self.planner.plan(origin, dest, week_s, utc_s, algorithm, self.chooser(prefer)).timed_like(
            fastest
        )

    def _on(self, router: Router) -> Model:
        return Model(
            router, self.planned_calibration, self.driven_calibration, self.trips_by_edge, self.facts
        )


def _as_stop(stop: Any) -> Stop:
    try:
        parsed = Stop(*map(float, stop))
    except (TypeError, ValueError):
        raise InputError(f"{stop!r} is not a via point. Give (lat, lon) or (lat, lon, wait_s).") from None
    if not 0 <= parsed.wait_s <= 7 * DAY_S:
        raise InputError(f"Cannot wait {parsed.wait_s:g} s at a via point. A wait is from zero to a week.")
    return parsed
