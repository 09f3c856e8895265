"""Where one gets within some minutes, in calibrated time."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import contourpy
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...data.clock import WEEK_S, Instant
from ...data.errors import InputError, LimitError
from ...data.geometry import DEGREE_M, Point, plane_at, to_metres
from ...data.network import NO_EDGE, NO_STOPPING, RoadNetwork
from ...data.snap import FAR_OFFSET_M, far_remark
from ...routing.costs.travel import later
from ...routing.ends import PATIENCE_S, PassingClosures
from ...routing.lines import points_on
from ...routing.reach import Stretches, reach
from ..engine.batches import Planned, time_planned
from ..engine.engine import Engine
from ..engine.leg import asked_ends
from ..engine.request import Request

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_MINUTES, MAX_BANDS = 24 * 60, 24
_ROADSIDE_M = 120.0  # land this close to a road is reached when the road is
_CELL_M, _MOST_CELLS_ACROSS = 20.0, 900
_CALIBRATION_TRIPS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Isochrone:
    """Nested areas around a point. Each is a list of polygons: rings of (lon, lat), the outer first."""

    point: Point
    time: datetime  # at the point
    towards: bool
    areas: dict[float, list[list[np.ndarray]]]  # by minutes, rising
    offset_m: float = 0.0  # from the point to the road on which the trips start or end
    network: RoadNetwork | None = None  # the backdrop of a plot, which a pickle leaves behind

    def __repr__(self) -> str:
        (lat, lon), time = self.point, f"{self.time:%a %Y-%m-%d %H:%M %Z}"
        trips = f"to {lat},{lon}, arriving by {time}" if self.towards else f"from {lat},{lon}, leaving {time}"
        bands = [f"{minutes:g} min: {self.area_km2(minutes):,.2f} km²" for minutes in self.areas]
        return "\n  ".join([f"Isochrone {trips}", ", ".join(bands), *self.remarks])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"network": None}

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return self.to_geojson()

    @property
    def remarks(self) -> list[str]:
        """As for a route."""
        return [far_remark("the point", self.offset_m)] if self.offset_m > FAR_OFFSET_M else []

    def to_geojson(self) -> dict[str, Any]:
        """One MultiPolygon for each band, largest first so that the small ones are drawn on top."""
        shared = {"arrive" if self.towards else "depart": self.time.isoformat(), "offset_m": self.offset_m}
        features = [
            {
                "type": "Feature",
                "properties": {"minutes": minutes, "area_km2": self.area_km2(minutes)} | shared,
                "geometry": {
                    "type": "MultiPolygon",
                    "coordinates": [[ring.round(6).tolist() for ring in polygon] for polygon in polygons],
                },
            }
            for minutes, polygons in reversed(self.areas.items())
        ]
        return {"type": "FeatureCollection", "features": features}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the bands and the roads, with longitude as x.

        Args:
            ax: Where to draw; by default, in a new figure of pyplot's.
        """
        from ..export.bands import draw_bands

        label = "B" if self.towards else "A"
        return draw_bands(ax, self.areas, self.point, label, self.network)

    def area_km2(self, minutes: float) -> float:
        rings = [ring - ring[0] for polygon in self.areas[minutes] for ring in polygon]
        square_degrees = sum(ring[:-1, 0] @ ring[1:, 1] - ring[1:, 0] @ ring[:-1, 1] for ring in rings) / 2
        return float(square_degrees * plane_at(*self.point).squeeze * (DEGREE_M / 1000) ** 2)


def isochrone(engine: Engine, request: Request, minutes: Any, *, towards: bool) -> Isochrone:
    """The request's origin is the point, and its departure the time there."""
    point, time = (request.origin_lat, request.origin_lon), engine.clock.at(request.depart.utc_s)
    bands = np.unique(np.array(minutes, np.float64))
    if not (len(bands) and bands[0] > 0 and np.isfinite(bands).all()):
        raise InputError("An isochrone needs one or more numbers of minutes, each above zero.")
    if bands[-1] > MAX_MINUTES or len(bands) > MAX_BANDS:
        raise LimitError(f"An isochrone has at most {MAX_BANDS} bands, of at most {MAX_MINUTES:,} minutes.")
    centre, closures = engine.place(np.array([point]), "point", request.heading), engine.closures
    if (zones := closures.zones_of(centre)).any():
        closures = closures.admitting(zones)
    centre = _cleared(closures, centre, request, towards)
    offset_m = float(centre["offset_m"][0])

    # Search until even the places whose ETA is lowest for their cost are out of time.
    budget_s = 60 * bands[-1]
    horizon_s = 1.25 * budget_s + 30
    while True:
        stretches = reach(closures.router, centre[0], request.depart, horizon_s, towards=towards)
        ratio = _eta_over_cost(engine, centre, stretches, request, towards)
        frontier = ratio[stretches.far_s >= horizon_s]
        if not len(frontier) or np.quantile(frontier, 0.02) * horizon_s >= budget_s:
            break
        horizon_s *= 2
    stretches = stretches._replace(near_s=stretches.near_s * ratio, far_s=stretches.far_s * ratio)
    stretches = Stretches(*(field[_serve_land(engine)[stretches.edge]] for field in stretches))
    if not len(stretches.edge):
        nowhere = {band: [] for band in bands.tolist()}
        return Isochrone(point, time, towards, nowhere, offset_m, engine.network)

    contours = contourpy.contour_generator(
        *_time_field(engine, stretches, 2 * budget_s), fill_type="OuterOffset"
    )
    areas = {
        band: [
            np.split(points, rings[1:-1])
            for points, rings in zip(*contours.filled(-1, 60 * band), strict=True)
        ]  # pyright: ignore
        for band in bands.tolist()
    }
    return Isochrone(point, time, towards, areas, offset_m, engine.network)


def _cleared(closures: PassingClosures, centre: np.ndarray, request: Request, towards: bool) -> np.ndarray:
    """The point's position, moved off a road that stays closed for longer than one would wait."""
    moments = later(request.depart, np.array([0, -PATIENCE_S if towards else PATIENCE_S]))
    asked, _ = asked_ends(request, centre.repeat(2), centre.repeat(2))
    cleared = closures.clear(asked, moments, until_s=0)
    return cleared[:1] if (cleared["offset_m"] > centre["offset_m"]).all() else centre


def _serve_land(engine: Engine) -> np.ndarray:
    """A mask of the edges from which one can step onto the ground beside them."""
    return engine.network.edges.flags & NO_STOPPING == 0


def _eta_over_cost(
    engine: Engine, centre: np.ndarray, stretches: Stretches, request: Request, towards: bool
) -> np.ndarray:
    """For each stretch, the ratio on a real route to it, or to the nearest of a seeded sample."""
    lat, lon = points_on(engine.network.shapes, stretches.edge, (stretches.near + stretches.far) / 2)
    sample = np.random.default_rng(0).permutation(len(lat))
    sample = sample[_serve_land(engine)[stretches.edge[sample]]][:_CALIBRATION_TRIPS]
    if not len(sample):
        return np.ones(len(lat))
    places, centres = engine.snap(lat[sample], lon[sample]), np.repeat(centre, len(sample))
    origins, targets = (places, centres) if towards else (centres, places)
    before_s, when = towards * stretches.far_s[sample], request.depart
    depart = Instant((when.week_s - before_s) % WEEK_S, when.utc_s - before_s)
    ends = origins["lat"], origins["lon"], targets["lat"], targets["lon"]
    request = Request(*ends, depart, request.heading, request.adjustment)
    router = engine.router
    paths = router.plan(origins, targets, depart) if towards else router.plan_from(centre[0], targets, when)
    found = time_planned(engine, Planned(request, origins, targets, paths))
    drive_s, eta_s = found["drive_s"], found["eta_s"]
    timed = drive_s > 0
    if not timed.any():
        return np.ones(len(lat))
    plane = np.column_stack(to_metres(engine.network.plane, lat, lon))
    return (eta_s[timed] / drive_s[timed])[KDTree(plane[sample[timed]]).query(plane)[1]]


def _time_field(
    engine: Engine, stretches: Stretches, never_s: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Longitudes, latitudes and times of a raster in which each cell takes the time of its nearest road."""
    network = engine.network
    edges, shapes = network.edges, network.shapes
    lat, lon, _ = _along(engine, stretches, 5 * _CELL_M)
    plane = plane_at(lat[0], lon[0])
    cell_m = max(_CELL_M, max(map(np.ptp, to_metres(plane, lat, lon))) / _MOST_CELLS_ACROSS)
    height, width, margin = cell_m / DEGREE_M, cell_m / DEGREE_M / plane.squeeze, _ROADSIDE_M / cell_m + 6
    lats = np.arange(lat.min() - margin * height, lat.max() + margin * height, height)
    lons = np.arange(lon.min() - margin * width, lon.max() + margin * width, width)

    # Roads that were not reached take part too: they are the nearest road to the land around them.
    tails = shapes.first[:-1]
    inside = (abs(shapes.lat[tails] - lats.mean()) < np.ptp(lats)) & (
        abs(shapes.lon[tails] - lons.mean()) < np.ptp(lons)
    )
    unreached = inside & engine.usable & _serve_land(engine)
    twins = edges.twin[stretches.edge]
    unreached[stretches.edge], unreached[twins[twins != NO_EDGE]] = False, False
    rest = np.flatnonzero(unreached).astype(np.int32)
    others = Stretches(rest, *(np.full(len(rest), value) for value in (0.0, 1.0, never_s, never_s)))

    field = np.full((len(lats), len(lons)), np.inf)
    for lat, lon, seconds in (_along(engine, each, cell_m) for each in (stretches, others)):
        row, column = (
            np.rint((lat - lats[0]) / height).astype(int),
            np.rint((lon - lons[0]) / width).astype(int),
        )
        seen = (row >= 0) & (row < len(lats)) & (column >= 0) & (column < len(lons))
        np.minimum.at(field, (row[seen], column[seen]), np.minimum(seconds[seen], never_s))
    cells_away, nearest = ndimage.distance_transform_edt(np.isinf(field), return_indices=True)  # pyright: ignore
    return lons, lats, np.where(cells_away <= max(_ROADSIDE_M / cell_m, 1), field[tuple(nearest)], never_s)


def _along(
    engine: Engine, stretches: Stretches, spacing_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Latitudes, longitudes and times of points spaced along the stretches."""
    counts = (
        engine.network.edges.length_m[stretches.edge] * abs(stretches.far - stretches.near) / spacing_m
    ).astype(int) + 2
    stretch = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(stretch)) - (np.cumsum(counts) - counts)[stretch]) / (counts - 1)[stretch]
    fraction = stretches.near[stretch] + share * (stretches.far - stretches.near)[stretch]
    lat, lon = points_on(engine.network.shapes, stretches.edge[stretch], fraction)
    return lat, lon, stretches.near_s[stretch] + share * (stretches.far_s - stretches.near_s)[stretch]
