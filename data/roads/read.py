"""Reading a map, whatever its kind."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..errors import InputError, LimitError, MapError
from ..files import StrPath
from ..network import RoadNetwork
from ..vehicle import CAR, Vehicle
from .screening import screened

if TYPE_CHECKING:
    import networkx as nx

    from .ways import MapContents


MapSource: TypeAlias = "StrPath | nx.MultiDiGraph | RoadNetwork"


def read_roads(
    source: MapSource,
    *,
    vehicle: str | None = None,
    height_m: float | None = None,
    weight_t: float | None = None,
    zone: str | None = None,
) -> RoadNetwork:
    """The roads of a map that a vehicle may drive.

    Args:
        source: An OSM file, a GraphML file or an OSMnx graph. A network is returned as it is.
        vehicle: "car", which is the default, "van" or "taxi".
        height_m: The vehicle's height, which keeps it off lower roads.
        weight_t: Its laden weight in tonnes, likewise.
        zone: The time zone that the map keeps, such as "Europe/Lisbon", in place of the one that it lies in.
    """
    asked = Vehicle(vehicle or CAR.kind, height_m and float(height_m), weight_t and float(weight_t))
    if isinstance(source, RoadNetwork):
        is_other = (vehicle or height_m or weight_t) and asked != source.vehicle
        if is_other or zone not in (None, source.zone):
            raise InputError("The network was read for another vehicle or zone. Give the map's file instead.")
        return source
    from .build import build_network

    if not isinstance(source, str | os.PathLike):
        from .graphs import read_graph

        return build_network(read_graph(source, asked), asked, zone)
    try:
        return build_network(_read_file(Path(source).expanduser(), asked), asked, zone)
    except (MapError, LimitError) as error:
        raise type(error)(f"{source}: {error}") from None


def _read_file(path: Path, vehicle: Vehicle) -> MapContents:
    with screened(path) as file:
        if file.kind == "graphml":
            from .graphs import read_graphml

            return read_graphml(file.path, vehicle)
        from .osm import read_osm

        return read_osm(file, vehicle)
