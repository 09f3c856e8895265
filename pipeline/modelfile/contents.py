"""Saving and loading a model: which arrays a file holds, and under which names."""

from typing import Any, NamedTuple

import numpy as np

from ...data.arrays import assemble, flatten
from ...data.files import StrPath
from ...data.network import Bans, Edges, Junctions, RoadNetwork, Shapes, TimedRules
from ...data.snap import Grid
from ...data.vehicle import Vehicle
from ...models.costs.sightings import Sightings
from ...models.eta.calibrations import Calibrations
from ...models.eta.covariates import Covariate
from ...models.eta.features import FEATURES, Survey
from ...models.eta.predict import Calibration
from ...models.eta.sums import USUAL_CORRELATION
from ...routing.costs.overlay import Overlay
from ...routing.costs.profiles import Profiles
from ...routing.graph import RoadGraph
from ...routing.router import Router
from ...routing.search.bounds import Bounds
from ...routing.search.hierarchy import Hierarchy
from ...routing.turns import Corners, Turns
from ..engine.engine import Engine
from .checks import first_fault
from .container import Arrays, Metadata, damaged, read_container
from .migrations import migrate

_OF_NETWORK = ("junctions", "edges", "shapes", "bans", "timed")
_OF_CALIBRATIONS = ("survey", "planned", "underway", "driven")
_IN_HEADER = ("zone", "has_osm_nodes", "names", "unread")
_OF_GRAPH = ("grid", "corners", "turns", "connected", "hierarchy")


class Contents(NamedTuple):
    """All the arrays of a model. Their names and meanings are the format."""

    junctions: Junctions
    edges: Edges
    shapes: Shapes
    bans: Bans
    timed: TimedRules
    grid: Grid
    corners: Corners
    turns: Turns
    connected: np.ndarray
    hierarchy: Hierarchy
    costs: Profiles
    overlay: Overlay
    bounds: Bounds
    survey: Survey
    planned: Calibration
    underway: Calibration  # left out of the file where it is `planned`
    driven: Calibration
    sightings: Sightings


class Parts(NamedTuple):
    """What a `Model` is made from."""

    engine: Engine
    sightings: Sightings
    facts: dict[str, Any]


def take_apart(engine: Engine, sightings: Sightings, facts: dict[str, Any]) -> tuple[Metadata, Arrays]:
    network, graph, router = engine.network, engine.graph, engine.router
    calibrations = engine.calibrations
    contents = Contents(
        **{name: getattr(network, name) for name in _OF_NETWORK},
        **{name: getattr(graph, name) for name in _OF_GRAPH},
        costs=router.costs.usual,
        overlay=router.overlay,
        bounds=router.bounds,
        **{name: getattr(calibrations, name) for name in _OF_CALIBRATIONS},
        sightings=sightings,
    )
    header = {
        "facts": facts,
        "features": FEATURES,
        "vehicle": vars(network.vehicle),
        "covariates": [each._asdict() for each in calibrations.covariates],
        "day_correlation": calibrations.day_correlation,
    } | {name: getattr(network, name) for name in _IN_HEADER}
    skipped = ("underway.",) if calibrations.underway is calibrations.planned else ()
    return header, {name: array for name, array in flatten(contents).items() if not name.startswith(skipped)}


def _assemble(arrays: Arrays) -> Contents:
    if "underway.terms" in arrays:
        return assemble(Contents, arrays)
    read = assemble(Contents, arrays | flatten(assemble(Calibration, arrays, "planned."), "underway."))
    return read._replace(underway=read.planned)


def put_together(header: Metadata, arrays: Arrays) -> Parts:
    read = _assemble(arrays)
    network = RoadNetwork(
        **{name: getattr(read, name) for name in _OF_NETWORK},
        **{name: header[name] for name in _IN_HEADER},
        vehicle=Vehicle(**header["vehicle"]),
    )
    graph = RoadGraph(network, **{name: getattr(read, name) for name in _OF_GRAPH})
    router = Router(graph, read.costs, read.bounds, read.overlay)
    covariates = [Covariate(**each) for each in header["covariates"]]
    calibrations = Calibrations(
        **{name: getattr(read, name) for name in _OF_CALIBRATIONS},
        covariates=covariates,
        day_correlation=header.get("day_correlation", USUAL_CORRELATION),
    )
    return Parts(Engine(router, calibrations), read.sightings, header["facts"])


def read_model(path: StrPath, *, mapped: bool = False) -> Parts:
    """Read, migrate and check a file. Processes share one that is `mapped`, but it must then never change."""
    version, header, arrays = read_container(path, mapped=mapped)
    try:
        header, arrays = migrate(version, header, arrays)
        read = _assemble(arrays)
        fault = first_fault(header, arrays, (read.planned, read.underway, read.driven))
    except (LookupError, AttributeError, TypeError, ValueError, OSError) as error:
        raise damaged(path, f"a part is missing or misshapen ({error})") from None
    if fault:
        raise damaged(path, fault)
    return put_together(header, arrays)
