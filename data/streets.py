"""Streets: the edges that share a name and a neighbourhood, or else a way, split by direction."""

import numpy as np

from .geometry import to_complex
from .network import RoadNetwork

COMPASS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
_SQUARE_M = 400.0  # roads of one name are one street as long as they share such squares


def find_streets(network: RoadNetwork) -> np.ndarray:
    """For each edge, its street and direction, from 0 and with no gaps."""
    street, step = _whole_streets(network), _steps(network)
    axis = np.angle(_sum_by(street, step**2)) / 2  # squaring makes opposite directions agree
    is_back = np.real(step * np.exp(-1j * axis[street])) < 0
    return np.unique(2 * street + is_back, return_inverse=True)[1].astype(np.int32)


def compass_points(network: RoadNetwork, street: np.ndarray) -> np.ndarray:
    """For each street, the index in COMPASS of the way that it runs."""
    return np.rint(np.angle(_sum_by(street, _steps(network))) * 4 / np.pi).astype(int) % len(COMPASS)


def _whole_streets(network: RoadNetwork) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges, count = network.edges, network.edge_count
    label = np.where(edges.name > 0, -edges.name, np.unique(edges.way_id, return_inverse=True)[1])
    junction_m, links = _junctions_m(network), []
    for shift in (0, 0.5 + 0.5j):  # two grids, so that no border parts close neighbours
        place = junction_m[np.r_[edges.tail, edges.head]] / _SQUARE_M + shift
        keys = np.array([np.floor(place.real), np.floor(place.imag), np.tile(label, 2)])
        order = np.lexsort(keys)
        same = (np.diff(keys[:, order]) == 0).all(axis=0)
        links.append(np.array([order[:-1], order[1:]])[:, same] % count)
    pairs = np.hstack(links)
    return connected_components(coo_array((np.ones(pairs.shape[1], bool), pairs), (count, count)), False)[1]


def _junctions_m(network: RoadNetwork) -> np.ndarray:
    return to_complex(network.plane, network.junctions.lat, network.junctions.lon)


def _steps(network: RoadNetwork) -> np.ndarray:
    """From each edge's tail to its head, in metres east and north as a complex number."""
    junction_m = _junctions_m(network)
    return junction_m[network.edges.head] - junction_m[network.edges.tail]


def _sum_by(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(group, np.real(values)) + 1j * np.bincount(group, np.imag(values))
