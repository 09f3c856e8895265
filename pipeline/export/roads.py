"""A model's roads as a table with geometry, for GIS tools."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ...data.clock import Moment
from ...data.errors import InputError
from ...data.files import StrPath, atomic_path
from ...data.network import Shapes
from ...data.tables.write import write_table

if TYPE_CHECKING:
    from ..model import Model

_DRIVERS = {".gpkg": "GPKG", ".geojson": "GeoJSON", ".json": "GeoJSON"}
_DESCRIPTION = ["from_node", "to_node", "way_id", "name", "road_class", "length_m", "speed_limit_kph"]
_INSTANT_S = 0.001  # stands in for a cost of zero, so that every speed is finite


def export_roads(model: Model, path: StrPath, depart: Moment = None) -> None:
    """By the file's ending, write `road_table` (.gpkg, .parquet, .geojson, .csv) or a graph (.graphml)."""
    name = Path(path).name.lower()
    if name.endswith((".graphml", ".graphml.gz")):
        _write_graph(model, path, depart)
        return
    if not name.endswith((*_DRIVERS, ".parquet", ".csv", ".csv.gz")):
        raise InputError(f"Cannot write {path}. End its name in .gpkg, .parquet, .geojson, .csv or .graphml.")
    table = road_table(model, depart)
    if name.endswith((".csv", ".csv.gz")):
        write_table(pd.DataFrame(table.to_wkt(rounding_precision=7)), path)
        return
    with atomic_path(path) as scratch:
        if name.endswith(".parquet"):
            table.to_parquet(scratch, index=False)
        else:
            _write_layer(table, scratch, _DRIVERS[name[name.rindex(".") :]])


def road_table(model: Model, depart: Moment = None) -> gpd.GeoDataFrame:
    """One row for each direction of each road: its speed at `depart`, its range over the week, its trips."""
    network, costs, seconds = model.network, model.router.costs, model.edge_seconds(depart)
    length_m = network.edges.length_m
    table = network.edge_table()[_DESCRIPTION].astype(
        {"name": str, "road_class": str, "speed_limit_kph": float}
    )
    table = table.assign(
        travel_time_s=np.where(np.isfinite(seconds), seconds, np.nan),
        speed_kph=speed_kph(length_m, seconds),
        slowest_kph=speed_kph(length_m, costs.low_s + costs.step_s * costs.levels.max(axis=0)),
        fastest_kph=speed_kph(length_m, costs.low_s + costs.step_s * costs.levels.min(axis=0)),
        trips=model.trips_by_edge,
    )
    return gpd.GeoDataFrame(
        table.round(3).reset_index(), geometry=edge_geometries(network.shapes), crs="epsg:4326"
    )


def speed_kph(length_m: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Zero on a closed road, and finite on one that costs nothing."""
    return length_m * 3.6 / np.maximum(seconds, _INSTANT_S)


def edge_geometries(shapes: Shapes) -> np.ndarray:
    """A LineString for each edge."""
    edge = np.repeat(np.arange(len(shapes.first) - 1), np.diff(shapes.first))
    return np.asarray(shapely.linestrings(shapes.lon, shapes.lat, indices=edge))


def _write_graph(model: Model, path: StrPath, depart: Moment) -> None:
    import osmnx

    with atomic_path(path) as scratch:
        osmnx.save_graphml(model.to_networkx(depart=depart), scratch)


def _write_layer(table: gpd.GeoDataFrame, path: Path, driver: str) -> None:
    """GDAL writes to memory, so that an odd file name or a full disk is met by Python as for any output."""
    buffer = io.BytesIO()
    table.to_file(buffer, driver=driver, layer="roads", index=False)
    path.write_bytes(buffer.getbuffer())
