"""How much the training trips leave unknown, road by road and hour by hour."""

import numpy as np
from scipy.ndimage import uniform_filter

from ...data.geometry import DEGREE_M, plane_at, to_metres
from ...data.network import NO_EDGE, RoadNetwork
from ...routing.costs.profiles import Profiles
from ...routing.graph import RoadGraph
from ...routing.search.labels import mean_metric
from ..costs.curves import city_covariance
from ..costs.effects import grid_angle
from .features import Survey

_CELL_M = 300.0  # a road's surroundings are its own square and the eight around it
_UNDRIVEN_SD, _NO_ENDS_SD = 0.25, 0.12  # of a log error, where no trip drove; and where none began or ended
_HALF_KNOWN_TRIPS = 3.0
_TRIP_SD = 0.35  # of one trip's log error


def survey_roads(
    graph: RoadGraph,
    usual: Profiles,
    trips_by_edge: np.ndarray,
    end_edges: np.ndarray,
    trips_by_hour: np.ndarray,
) -> Survey:
    """`end_edges` lists the edges on which the trips of a sample began and ended."""
    network, twin = graph.network, graph.network.edges.twin
    trips = (trips_by_edge + np.where(twin == NO_EDGE, 0, trips_by_edge[twin])).astype(np.float32)
    lat, lon = (axis[network.edges.head] for axis in (network.junctions.lat, network.junctions.lon))
    east_m, north_m = to_metres(network.plane, lat, lon)
    cell_m = max(_CELL_M, max(np.ptp(east_m), np.ptp(north_m)) / 2000)
    cell = tuple(((axis - axis.min()) // cell_m).astype(int) for axis in (east_m, north_m))

    def around(values: np.ndarray) -> np.ndarray:
        raster = np.zeros([axis.max() + 1 for axis in cell])
        np.add.at(raster, cell, values)
        return (9 * uniform_filter(raster, 3, mode="constant"))[cell].clip(0)

    passing = around(trips_by_edge * network.edges.length_m) / (3 * cell_m)
    ending = around(np.bincount(end_edges, minlength=network.edge_count))
    road_variance = sum(
        sd**2 / (1 + count / _HALF_KNOWN_TRIPS)
        for sd, count in ((_UNDRIVEN_SD, passing), (_NO_ENDS_SD, ending))
    )
    return Survey(
        mean_metric(graph, usual), trips, np.asarray(road_variance, np.float32), _hour_variance(trips_by_hour)
    )


def _hour_variance(trips_by_hour: np.ndarray) -> np.ndarray:
    """What the trips leave of the prior variance of the whole map's weekly curve."""
    prior = city_covariance()
    noisy = prior + np.diag(_TRIP_SD**2 / (trips_by_hour + 1e-6))
    return np.diag(prior - prior @ np.linalg.solve(noisy, prior)).clip(0)


def frame_of(network: RoadNetwork, origins: np.ndarray) -> np.ndarray:
    plane = plane_at(np.median(origins["lat"]), np.median(origins["lon"])) if len(origins) else network.plane
    angle = grid_angle(network)
    return np.array([plane.lat, plane.lon, np.cos(angle), np.sin(angle), plane.squeeze * DEGREE_M])
