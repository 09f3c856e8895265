"""A trained model, and every question that it answers.

Its methods read their arguments and hand over to the engine or to a query. They import the queries when
called, so that one route from the command line does not wait for pandas.
"""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.clock import Moment, instant_of
from ..data.errors import InputError
from ..data.files import StrPath
from ..data.geometry import Point
from ..models.costs.sightings import Sightings
from ..models.eta.covariates import adjust_one
from ..models.eta.predict import Adjustment
from ..routing.costs.overlay import Overlay, Schedule, closing, during, scaling
from ..routing.costs.selection import Areas, WayIds, select_edges
from .engine.engine import Engine
from .engine.request import Request, as_heading, as_point, as_stop
from .engine.route import Route
from .modelfile.container import FORMAT_VERSION, write_container
from .modelfile.contents import put_together, read_model, take_apart
from .modelfile.migrations import migrate
from .queries.alternatives import alternatives
from .queries.arrive import latest_departure
from .queries.info import describe_model

if TYPE_CHECKING:
    import geopandas as gpd
    import networkx as nx
    import pandas as pd

    from ..data.tables.containers import Sources
    from ..data.trips.options import ReadOptions
    from .queries.isochrone import Isochrone
    from .queries.matrix import Matrix
    from .queries.points import Points
    from .tours.tour import Tour


Features = Mapping[str, str | float | None] | None


def load(path: StrPath) -> Model:
    """Open a model file of this release or of any before it.

    Args:
        path: The file. It is read whole, so it may be replaced or removed afterwards.
    """
    return Model(*read_model(path))


class Model:
    """Learned costs on a road graph. Get one from `train`, `load` or `attach_costs`; threads may share it.

    Points are (lat, lon). Times are datetimes, text such as "tue 17:45", or None for now; one with no
    offset is local time on the map.
    """

    def __init__(self, engine: Engine, sightings: Sightings, facts: dict[str, Any]) -> None:
        self.engine, self.sightings, self.trips_by_edge, self.facts = (
            engine,
            sightings,
            sightings.trips,
            facts,
        )
        self.network, self.router, self.clock = engine.network, engine.router, engine.clock

    def __repr__(self) -> str:
        return f"Model({self.network!r}, {self.facts.get('trips_used', 0):,} trips)"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (FORMAT_VERSION, *take_apart(self.engine, self.sightings, self.facts))

    def route(
        self,
        origin: Point,
        dest: Point,
        *,
        depart: Moment = None,
        arrive: Moment = None,
        confidence: float | None = None,
        heading: float | None = None,
        features: Features = None,
        via: Sequence[Sequence[float]] = (),
        prefer: str = "fastest",
        algorithm: str = "auto",
    ) -> Route:
        """The exact best route for a departure, or for the latest departure that arrives in time.

        Args:
            origin: Where to start.
            dest: Where to go.
            depart: When to leave.
            arrive: When to be there, in place of `depart`.
            confidence: The probability of being in time for `arrive`. Without it, the ETA is in time.
            heading: The compass direction of a vehicle under way, which then leaves at once and that way.
            features: The trip's values of the columns that the model was trained with.
            via: Stops on the way, as (lat, lon) or (lat, lon, wait_s).
            prefer: "fastest", "shortest", or "speed-limits" for the route of a stock engine.
            algorithm: "auto", "astar" or "ucs". All three are exact.
        """
        time = self._depart_or_arrive(depart, arrive)
        request = self._request(origin, dest, time, heading, features)
        stops = [as_stop(stop) for stop in via]
        if arrive is None:
            if confidence is not None:
                raise InputError(
                    "A confidence is the probability of arriving in time, so it needs an arrival time."
                )
            return self.engine.route(request, stops, prefer, algorithm)

        def route_at(utc_s: float) -> Route:
            return self.engine.route(
                request._replace(depart=instant_of(self.clock.at(utc_s))), stops, prefer, algorithm
            )

        return latest_departure(
            route_at, time.timestamp(), confidence, is_smooth=not self.engine.calibrations.reads_routes
        )

    def remaining(
        self,
        fixes: Sources | Sequence[tuple[float, float, Moment]],
        dest: Point,
        *,
        features: Features = None,
        read_options: ReadOptions | None = None,
    ) -> Route:
        """The rest of a trip, leaving from the place and at the time of a vehicle's last fix.

        Args:
            fixes: The vehicle's last few fixes: a table, a file, or a list of (lat, lon, time).
            dest: Where it is going.
            features: The trip's values of the columns that the model was trained with.
            read_options: What a table of fixes does not say itself.
        """
        from .queries.remaining import last_seen

        origin, heading, time = last_seen(self.engine, fixes, read_options)
        return self.engine.route(self._request(origin, dest, time, heading, features))

    def alternatives(self, route: Route, *, count: int = 3) -> list[Route]:
        """Other ways to make a route's trip at its departure, fastest first.

        Args:
            route: A fastest route with no via points.
            count: At most how many, up to three.
        """
        return alternatives(self.engine, route, count)

    def departures(
        self,
        origin: Point,
        dest: Point,
        *,
        start: Moment = None,
        end: Moment = None,
        every_min: float = 10,
        features: Features = None,
    ) -> pd.DataFrame:
        """The trip for each departure in a window, with the best marked.

        Args:
            origin: Where to start.
            dest: Where to go.
            start: The first departure.
            end: The last; three hours after the first by default.
            every_min: Minutes between departures.
            features: The trip's values of the columns that the model was trained with.
        """
        from .queries.departures import departures

        first = self.clock.resolve(start)
        last = None if end is None else self.clock.resolve(end, after=first)
        request = self._request(origin, dest, first, None, features)
        return departures(self.engine, request, last, every_min)

    def matrix(
        self,
        sources: Points,
        targets: Points | None = None,
        *,
        depart: Moment | Sequence[Moment] = None,
        headings: Iterable[float | str | None] | None = None,
        features: Features = None,
        off_map: str = "error",
        jobs: int = -1,
    ) -> Matrix:
        """Times and distances from every source to every target.

        Args:
            sources: The points of the rows: pairs, Shapely points or a table, whose ids are kept.
            targets: The points of the columns; the sources by default.
            depart: When every trip leaves. Several times give each array a first axis for them.
            headings: For each source, the compass direction of a vehicle under way, or None for one at rest.
            features: All the trips' values of the columns that the model was trained with.
            off_map: "error" refuses a point that is far from any road; "nan" leaves its cells empty.
            jobs: How many cores to use; -1 is all.
        """
        from .queries.matrix import matrix

        return matrix(
            self.engine, sources, targets, depart, headings, self._adjustment(features), off_map, jobs
        )

    def tour(
        self,
        stops: Sources,
        *,
        depart: Moment = None,
        order: str = "best",
        back: bool = False,
        keep_last: bool = False,
        features: Features = None,
        read_options: ReadOptions | None = None,
    ) -> Tour:
        """One vehicle's round of stops, on times that advance with the clock.

        Args:
            stops: A table with `lat` and `lon`, and perhaps `service_s`, `earliest` and `latest`. The first
                row is the start.
            depart: When to leave the start.
            order: "best" meets the windows and ends soonest; "given" keeps the table's order.
            back: Whether the tour ends at its start.
            keep_last: Whether the table's last row stays the last stop.
            features: All the trips' values of the columns that the model was trained with.
            read_options: What the table does not say itself.
        """
        from .tours.plan import plan_tour

        time, adjustment = self.clock.resolve(depart), self._adjustment(features)
        return plan_tour(self.engine, stops, time, order, back, keep_last, adjustment, read_options)

    def isochrone(
        self,
        point: Point,
        minutes: float | Sequence[float],
        *,
        depart: Moment = None,
        arrive: Moment = None,
        heading: float | None = None,
        features: Features = None,
    ) -> Isochrone:
        """Where one gets from a point within some minutes, or from where one reaches it.

        Args:
            point: The centre.
            minutes: One limit or several.
            depart: When to leave the point.
            arrive: When to be at the point, in place of `depart`. The trips then run towards it.
            heading: The compass direction of a vehicle under way, which then leaves at once and that way.
            features: All the trips' values of the columns that the model was trained with.
        """
        from .queries.isochrone import isochrone

        time = self._depart_or_arrive(depart, arrive)
        request = self._request(point, point, time, heading, features)
        if arrive is not None and not math.isnan(request.heading):
            raise InputError(
                "A heading belongs to a vehicle that leaves the point, so it needs a departure time."
            )
        return isochrone(self.engine, request, minutes, towards=arrive is not None)

    def predict(
        self, queries: Sources, *, read_options: ReadOptions | None = None, jobs: int = -1
    ) -> pd.DataFrame:
        """Add times, distance and a status to each row of a table.

        Args:
            queries: A DataFrame or file whose rows have a departure, and two ends or a WKT path. They may
                have a `heading`, and the model's features.
            read_options: What the table does not say itself.
            jobs: How many cores to use; -1 is all.
        """
        from .queries.predict import predict

        return predict(self.engine, queries, read_options, jobs)

    def avoiding(
        self, *kinds: str, ways: WayIds = (), areas: Areas = (), start: Moment = None, until: Moment = None
    ) -> Model:
        """This model with roads closed. The original stays as it is.

        Args:
            *kinds: Any of "tolls", "motorways" and "ferries".
            ways: The ids of OSM ways.
            areas: Polygons, as (lat, lon) corners, GeoJSON or Shapely. Each road that touches one is closed.
            start: When they close; they always were by default.
            until: When they open again; never by default. A route may wait for that.
        """
        edges = np.flatnonzero(select_edges(self.network, kinds, ways, areas))
        overlay = closing(self.network.edge_count, edges, self._during(start, until))
        return self._overlaid(overlay, "closed", edges=len(edges)) if len(edges) else self

    def slowed(
        self,
        factor: float,
        *,
        ways: WayIds | None = None,
        areas: Areas | None = None,
        start: Moment = None,
        until: Moment = None,
    ) -> Model:
        """This model with the costs of some roads multiplied, or of all if none are named.

        Args:
            factor: From 0.1 to 100. With 1.5, driving takes half as long again.
            ways: The ids of OSM ways.
            areas: Polygons, as for `avoiding`.
            start: When the factor begins to hold; it always did by default.
            until: When it ends; never by default.
        """
        if not (isinstance(factor, numbers.Real) and 0.1 <= float(factor) <= 100):
            raise InputError(f"Cannot slow roads by a factor of {factor!r}. Give a number from 0.1 to 100.")
        chosen = select_edges(self.network, (), () if ways is None else ways, () if areas is None else areas)
        edges = np.flatnonzero(chosen | (ways is None and areas is None))
        overlay = scaling(self.network.edge_count, edges, factor, self._during(start, until))
        return self._overlaid(overlay, "slowed", factor=float(factor), edges=len(edges))

    def with_speeds(self, feed: Sources, *, start: Moment = None, until: Moment = None) -> Model:
        """This model with a feed's speeds in place of the learned ones. `info` counts its unmatched rows.

        Args:
            feed: A file or DataFrame in OSRM's format: from node, to node, km/h. A speed of 0 closes a road.
            start: When the speeds begin to hold; they always did by default.
            until: When they end; never by default.
        """
        from .live.feed import feed_overlay

        overlay, counts = feed_overlay(self.network, feed, self._during(start, until))
        return self._overlaid(overlay, "speeds", **counts)

    def nowcast(
        self, trips: Sources, *, now: Moment = None, read_options: ReadOptions | None = None, jobs: int = -1
    ) -> Model:
        """This model with today's traffic, as the last six hours' trips show it. It fades to the usual week.

        Args:
            trips: Records or traces, in any form that `train` takes. Traces may still be in progress.
            now: Nothing later than this is read.
            read_options: What the trips' tables do not say themselves.
            jobs: How many cores to use; -1 is all.
        """
        from .live.recent import recent_overlay

        time = self.clock.resolve(now)
        overlay, counts = recent_overlay(self.engine, trips, time.timestamp(), read_options, jobs)
        return self._overlaid(overlay, "nowcast", now=time.isoformat(timespec="seconds"), **counts)

    def frozen(self, at: Moment = None) -> Model:
        """This model with every cost fixed, as a static engine would hold it.

        Args:
            at: The moment whose costs are kept.
        """
        return Model(self.engine.frozen(instant_of(self.clock.resolve(at))), self.sightings, self.facts)

    def edge_seconds(self, at: Moment = None) -> np.ndarray:
        """Each edge's travel time, in the order of `network.edge_table()`; infinite where it is closed.

        Args:
            at: When the edges are entered.
        """
        return self.engine.edge_seconds(self.clock.resolve(at))

    def streets(self, at: Moment = None) -> gpd.GeoDataFrame:
        """A row for each street and direction: speed with its 80% interval, trips, and time lost, most first.

        Args:
            at: The moment that is described.
        """
        from .streets.tables import street_table
        from .streets.week import StreetWeek

        return street_table(StreetWeek(self.engine, self.sightings, self.facts), self.clock.resolve(at))

    def profile(self, street: str | int, at: Moment = None) -> pd.DataFrame:
        """One street's week, with a row for each direction and hour.

        Args:
            street: Its name, whatever the case and accents, or its number in the index of `streets`.
            at: Any moment of the week. That matters only under dated closures and traffic.
        """
        from .streets.tables import profile_table
        from .streets.week import StreetWeek

        return profile_table(
            StreetWeek(self.engine, self.sightings, self.facts), street, self.clock.resolve(at)
        )

    def to_networkx(self, *, depart: Moment = None) -> nx.MultiDiGraph:
        """The roads as an OSMnx graph, with `travel_time` and `speed_kph`.

        Args:
            depart: The moment whose costs the graph holds.
        """
        from .export.graphs import to_networkx

        return to_networkx(self.engine, self.trips_by_edge, self.clock.resolve(depart))

    def annotate(self, graph: nx.MultiDiGraph, *, depart: Moment = None) -> nx.MultiDiGraph:
        """A copy of a graph, with `travel_time`, `speed_kph` and `learned_share` on every edge.

        Args:
            graph: Any OSMnx graph of the same area.
            depart: The moment whose costs the copy holds.
        """
        from .export.graphs import annotate

        return annotate(self.engine, graph, self.clock.resolve(depart))

    def warm_up(self) -> None:
        """Build now what routes would build as they need it, such as the search bounds for each hour."""
        self.router.heuristics.prepare_all()
        self.router.graph.coordinates.keep_all()

    def info(self) -> dict[str, Any]:
        """What the model was trained on, and how much of the map the trips cover, ready for JSON."""
        return describe_model(self.engine, self.trips_by_edge, self.facts)

    def save(self, path: StrPath) -> None:
        """Write one self-contained file.

        Args:
            path: The file. An earlier one stays intact until the new one is complete.
        """
        write_container(path, *take_apart(self.engine, self.sightings, self.facts))

    def _request(
        self, origin: Point, dest: Point, time: datetime, heading: float | None, features: Features
    ) -> Request:
        return Request(
            *as_point(origin),
            *as_point(dest),
            instant_of(time),
            as_heading(heading),
            self._adjustment(features),
        )

    def _adjustment(self, features: Features) -> Adjustment:
        return adjust_one(self.engine.calibrations.covariates, features)

    def _during(self, start: Moment, until: Moment) -> Schedule:
        return during(*self.clock.period_s(start, until))

    def _overlaid(self, overlay: Overlay, kind: str, **about: Any) -> Model:
        facts = self.facts | {"overlays": [*self.facts.get("overlays", ()), {"kind": kind, **about}]}
        return Model(self.engine.on(self.router.overlaid(overlay)), self.sightings, facts)

    def _depart_or_arrive(self, depart: Moment, arrive: Moment) -> datetime:
        if depart is not None and arrive is not None:
            raise InputError("Give a departure time or an arrival time, not both.")
        return self.clock.resolve(depart if arrive is None else arrive)


def as_model(model: Any) -> Model:
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Model):
        raise InputError(f"A {type(model).__name__} is no model. Give a Model, or the path of its file.")
    return model


def _unpickle(version: int, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    # joblib hands its workers read-only maps of the arrays, for which every kernel would be compiled again.
    arrays = {name: np.require(array, requirements=["C", "W", "E"]) for name, array in arrays.items()}
    return Model(*put_together(*migrate(version, header, arrays)))
