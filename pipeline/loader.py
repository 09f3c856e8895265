"""Attaching a regressor's predictions to the road graph."""

import numpy as np

from ..data.roads.read import MapSource, read_roads
from ..models.costs.sightings import only_counts
from ..models.costs.tabulate import FittedRegressor, predict_costs
from ..models.eta.calibrations import no_calibrations
from ..routing.graph import RoadGraph
from ..routing.router import Router
from .engine.engine import Engine
from .model import Model


def attach_costs(roads: MapSource, regressor: FittedRegressor) -> Model:
    """Put a fitted regressor's costs on a map. With no trips to calibrate on, ETAs equal costs.

    Args:
        roads: A map file, an OSMnx graph, or a network already read.
        regressor: Anything with `predict(edges, week_s)`.
    """
    graph = RoadGraph.build(read_roads(roads))
    profiles, repairs = predict_costs(graph.network, regressor)
    engine = Engine(Router(graph, profiles), no_calibrations())
    facts = {"regressor": type(regressor).__name__, "fifo": repairs}
    return Model(engine, only_counts(np.zeros(graph.network.edge_count)), facts)
