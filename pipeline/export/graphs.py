"""A model's costs on NetworkX graphs, under the names that OSMnx uses."""

from __future__ import annotations

import gzip
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import networkx as nx
import numpy as np
import shapely

from ...data.arrays import owners
from ...data.errors import MapError
from ...data.network import NO_EDGE, RoadNetwork, Shapes, speed_kph
from ...data.roads.graphs import edge_rules
from ...data.roads.lines import edge_lines, way_ids
from ..engine.engine import Engine
from .conflation import conflate

SAME_ROAD_M = 10.0  # how far a road may have moved between two editions of a map
SAME_LINE_M = 0.5  # a footway is no road's copy unless it lies right on it
WALKING_KPH = 5.0

_NOT_XML = dict.fromkeys([*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF])  # letters that XML cannot hold
_FLAG_TAGS = {
    "toll": ("toll", "yes"),
    "roundabout": ("junction", "roundabout"),
    "ends_only": ("access", "destination"),
    "bridge": ("bridge", "yes"),
    "tunnel": ("tunnel", "yes"),
}


def to_networkx(engine: Engine, trips_by_edge: np.ndarray, depart: datetime) -> nx.MultiDiGraph:
    """The roads as a simplified OSMnx graph, less islands, closed roads and stubs that end at barriers."""
    network, seconds = engine.network, engine.edge_seconds(depart)
    edges, barrier = network.edges, network.junctions.barrier
    kept = engine.graph.connected & np.isfinite(seconds) & ~barrier[edges.tail] & ~barrier[edges.head]
    table = network.edge_table().assign(
        travel_time=seconds.astype(float),
        speed_kph=speed_kph(edges.length_m, seconds),
        trips=trips_by_edge,
        geometry=edge_geometries(network.shapes),
        road_lanes=edges.lanes + np.where(edges.twin == NO_EDGE, 0, edges.lanes[edges.twin]),
    )
    graph = nx.MultiDiGraph(crs="epsg:4326", simplified=True, created_with="roadclock")
    graph.graph["depart"] = depart.isoformat()
    _add_nodes(graph, network, kept)
    columns = {name: column.tolist() for name, column in table.loc[kept].reset_index().items()}
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        graph.add_edge(row["from_node"], row["to_node"], **_edge_attributes(row))
    return graph


def write_graphml(graph: nx.MultiDiGraph, path: Path) -> None:
    """The file of `osmnx.save_graphml`, in which every value is text, without a tree of it all in memory."""
    nodes, edges = graph.nodes(data=True), list(graph.edges(keys=True, data=True))
    owners_of = {
        "graph": [graph.graph],
        "node": [data for _, data in nodes],
        "edge": [edge[3] for edge in edges],
    }
    lines = shapely.to_wkt([data["geometry"] for data in owners_of["edge"]], rounding_precision=-1).tolist()

    def as_xml(kind: str, data: dict[str, Any]) -> str:
        texts = (
            (key, escape(each.translate(_NOT_XML)) if type(each) is str else each)
            for key, each in data.items()
        )
        return "".join(f'<data key="{kind}_{key}">{text}</data>' for key, text in texts)

    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "wt", encoding="utf-8") as file:
        file.write(
            '<?xml version="1.0" encoding="utf-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        )
        for kind, owned in owners_of.items():
            for key in sorted(set().union(*owned)):
                file.write(f'<key id="{kind}_{key}" for="{kind}" attr.name="{key}" attr.type="string"/>\n')
        file.write(f'<graph edgedefault="directed">{as_xml("graph", graph.graph)}\n')
        for node, data in nodes:
            file.write(f'<node id="{node}">{as_xml("node", data)}</node>\n')
        for (tail, head, key, data), line in zip(edges, lines, strict=True):
            inside = as_xml("edge", data | {"geometry": line})
            file.write(f'<edge source="{tail}" target="{head}" id="{key}">{inside}</edge>\n')
        file.write("</graph>\n</graphml>\n")


def annotate(engine: Engine, graph: nx.MultiDiGraph, depart: datetime) -> nx.MultiDiGraph:
    """A copy of a graph in which every edge has `travel_time`, `speed_kph` and `learned_share`.

    Edges are laid over the model's roads by position, so they need not be cut in the same places.
    `learned_share` is the part of an edge that found a road. The rest is timed at its speed limit, slowed
    as much as the model's median road is; or at walking pace, if cars may not drive it.
    """
    lines = edge_lines(graph)
    annotated = graph.copy()
    attributes = [data for *_, data in annotated.edges(data=True)]
    rules = [edge_rules(data, two_way=False) for data in attributes]
    limit_kph = np.array([found[1].speed_kph if found else np.nan for found in rules])
    reach_m = np.where(np.isnan(limit_kph), SAME_LINE_M, SAME_ROAD_M)
    parts = conflate(lines, [way_ids(data) for data in attributes], reach_m, engine.network)
    found = parts.edge != NO_EDGE
    if not found.any():
        raise MapError("None of the graph's edges lies on the model's roads. Use a graph of the same area.")

    seconds = engine.edge_seconds(depart)
    slowdown = np.median((seconds / engine.network.free_flow_s)[np.isfinite(seconds)])
    guessed_kph = np.where(np.isnan(limit_kph), WALKING_KPH, limit_kph / max(slowdown, 1e-6))
    pace = np.where(
        found, (seconds / engine.network.edges.length_m)[parts.edge], 3.6 / guessed_kph[parts.line]
    )
    length_m, learned_m, travel_s = (
        np.bincount(parts.line, parts.length_m * weight, len(attributes)) for weight in (1, found, pace)
    )
    stated_m = np.array([_stated_length_m(data) for data in attributes])
    speeds = speed_kph(np.where(stated_m > 0, stated_m, length_m), travel_s)
    shares = learned_m / np.maximum(length_m, 1e-9)
    for data, *values in zip(attributes, travel_s.tolist(), speeds.tolist(), shares.tolist(), strict=True):
        data.update(zip(("travel_time", "speed_kph", "learned_share"), values, strict=True))
    return annotated


def edge_geometries(shapes: Shapes) -> np.ndarray:
    """A LineString for each edge."""
    edge = owners(shapes.first)
    return np.asarray(shapely.linestrings(shapes.lon, shapes.lat, indices=edge))


def _add_nodes(graph: nx.MultiDiGraph, network: RoadNetwork, kept: np.ndarray) -> None:
    junctions, edges = network.junctions, network.edges
    once = kept & ((edges.twin < np.arange(len(kept))) | ~kept[edges.twin])
    streets = Counter(np.concatenate([edges.tail[once], edges.head[once]]).tolist())
    for junction, count in sorted(streets.items()):
        place = {"y": float(junctions.lat[junction]), "x": float(junctions.lon[junction])}
        signal = {"highway": "traffic_signals"} if junctions.signal[junction] else {}
        graph.add_node(int(junctions.osm_id[junction]), **place, street_count=count, **signal)


def _edge_attributes(row: dict[Any, Any]) -> dict[str, Any]:
    attributes = {"osmid": row["way_id"], "highway": row["road_class"], "length": row["length_m"]}
    attributes |= {
        key: row[key] for key in ("oneway", "geometry", "travel_time", "speed_kph", "trips", "edge")
    }
    attributes |= dict(tag for flag, tag in _FLAG_TAGS.items() if row[flag])
    if row["name"]:
        attributes["name"] = row["name"]
    if row["posted_limit"]:
        attributes["maxspeed"] = f"{row['speed_limit_kph']:g}"
    if row["road_lanes"]:
        attributes["lanes"] = str(row["road_lanes"])
    return attributes


def _stated_length_m(data: dict[str, Any]) -> float:
    """The graph's own length, so that length, speed and time agree as OSMnx's do."""
    try:
        return float(data["length"])
    except (KeyError, TypeError, ValueError):
        return 0.0
