"""Reading a map, whatever its kind."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..errors import LimitError, MapError
from ..files import StrPath
from ..network import RoadNetwork
from .screening import screened

if TYPE_CHECKING:
    import networkx as nx


MapSource: TypeAlias = "StrPath | nx.MultiDiGraph | RoadNetwork"


def read_roads(source: MapSource) -> RoadNetwork:
    """The drivable roads of a map.

    Args:
        source: An OSM file, a GraphML file or an OSMnx graph. A network is returned as it is.
    """
    if isinstance(source, RoadNetwork):
        return source
    if not isinstance(source, str | os.PathLike):
        from .graphs import read_graph

        return read_graph(source)
    try:
        return _read_file(Path(source).expanduser())
    except (MapError, LimitError) as error:
        raise type(error)(f"{source}: {error}") from None


def _read_file(path: Path) -> RoadNetwork:
    with screened(path) as file:
        if file.kind == "graphml":
            from .graphs import read_graphml

            return read_graphml(file.path)
        from .osm import read_osm

        return read_osm(file)
