"""Saving and loading a model: which arrays a file holds, and under which names."""

from typing import NamedTuple

import numpy as np

from ...data.arrays import assemble, flatten
from ...data.files import StrPath
from ...data.network import Bans, Edges, Junctions, RoadNetwork, Shapes
from ...data.snap import Grid
from ...models.calibration import Calibration
from ...routing.bounds import Bounds
from ...routing.graph import RoadGraph
from ...routing.hierarchy import Hierarchy
from ...routing.profiles import Costs
from ...routing.router import Router
from ...routing.turns import Corners, Turns
from ..model import Model
from .checks import first_fault
from .container import damaged, read_container, write_container


class Contents(NamedTuple):
    """All the arrays of a model. Their names and meanings are the format."""

    junctions: Junctions
    edges: Edges
    shapes: Shapes
    bans: Bans
    grid: Grid
    corners: Corners
    turns: Turns
    connected: np.ndarray
    hierarchy: Hierarchy
    costs: Costs
    bounds: Bounds
    planned: Calibration
    driven: Calibration
    trips_by_edge: np.ndarray


def save(model: Model, path: StrPath) -> None:
    network, router, graph = model.network, model.router, model.router.graph
    contents = Contents(
        *(network.junctions, network.edges, network.shapes, network.bans),
        *(graph.grid, graph.corners, graph.turns, graph.connected, graph.hierarchy),
        *(router.costs, router.bounds, model.planned_calibration, model.driven_calibration),
        model.trips_by_edge.astype(np.int32),
    )
    header = {
        "facts": model.facts,
        "zone": network.zone,
        "has_osm_nodes": network.has_osm_nodes,
        "names": network.names,
    }
    write_container(path, header, flatten(contents))


def load(path: StrPath) -> Model:
    """Open a model file. It is mapped into memory, so replace it only by renaming, as `save` does."""
    header, arrays = read_container(path)
    try:
        read: Contents = assemble(Contents, arrays)
        fault = first_fault(header, arrays, (read.planned, read.driven))
    except (LookupError, AttributeError, TypeError, ValueError, OSError) as error:
        raise damaged(path, f"a part is missing or misshapen ({error})") from None
    if fault:
        raise damaged(path, fault)
    network = RoadNetwork(*read[:4], header["names"], header["zone"], header["has_osm_nodes"])
    graph = RoadGraph(network, read.grid, read.corners, read.turns, read.connected, read.hierarchy)
    return Model(
        Router(graph, read.costs, read.bounds), read.planned, read.driven, read.trips_by_edge, header["facts"]
    )
