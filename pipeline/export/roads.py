"""A model's roads as a table with geometry, for GIS tools."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd

from ...data.clock import Moment
from ...data.files import ROADS, StrPath, atomic_path, check_outputs
from ...data.network import speed_kph
from ...data.tables.write import write_table
from .graphs import edge_geometries, write_graphml

if TYPE_CHECKING:
    from ..model import Model

_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".json": "GeoJSON"}
_DESCRIPTION = ["from_node", "to_node", "way_id", "name", "road_class", "length_m", "speed_limit_kph"]


def export_roads(model: Model, path: StrPath, depart: Moment = None) -> None:
    """Write the roads with their learned speeds, for GIS tools or OSMnx.

    Args:
        model: Whose roads.
        path: A table (.gpkg, .parquet, .geojson, .csv) or a graph (.graphml).
        depart: The moment whose speeds are written.
    """
    check_outputs([(path, ROADS)])
    if Path(path).name.lower().endswith((".graphml", ".graphml.gz")):
        _write_graph(model, path, depart)
    else:
        write_layer(road_table(model, depart), path, "roads")


def write_layer(table: gpd.GeoDataFrame, path: StrPath, layer: str) -> None:
    """GDAL writes to memory, so that an odd file name or a full disk is met by Python as for any output."""
    name, buffer = Path(path).name.lower(), io.BytesIO()
    if name.endswith((".csv", ".csv.gz")):
        write_table(pd.DataFrame(table.to_wkt(rounding_precision=7)), path)
        return
    if name.endswith(".parquet"):
        table.to_parquet(buffer, index=False)
    else:
        table.to_file(buffer, driver=_DRIVERS[name[name.rindex(".") :]], layer=layer, index=False)
    with atomic_path(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def road_table(model: Model, depart: Moment = None) -> gpd.GeoDataFrame:
    """One row for each direction of each road: its speed at `depart`, its range over the week, its trips."""
    network, costs, seconds = model.network, model.router.costs.usual, model.edge_seconds(depart)
    closed_s = np.where(model.router.closed(), np.inf, 0)
    length_m = network.edges.length_m
    table = network.edge_table()[_DESCRIPTION].astype(
        {"name": str, "road_class": str, "speed_limit_kph": float}
    )
    table = table.assign(
        travel_time_s=np.where(np.isfinite(seconds), seconds, np.nan),
        speed_kph=speed_kph(length_m, seconds),
        slowest_kph=speed_kph(length_m, closed_s + costs.low_s + costs.step_s * costs.levels.max(axis=0)),
        fastest_kph=speed_kph(length_m, closed_s + costs.low_s + costs.step_s * costs.levels.min(axis=0)),
        trips=model.trips_by_edge,
    )
    return gpd.GeoDataFrame(
        table.round(3).reset_index(), geometry=edge_geometries(network.shapes), crs="epsg:4326"
    )


def _write_graph(model: Model, path: StrPath, depart: Moment) -> None:
    with atomic_path(path) as scratch:
        write_graphml(model.to_networkx(depart=depart), scratch)
