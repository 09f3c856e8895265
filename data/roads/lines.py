"""The edges of an OSMnx graph as lines on the globe, with attributes as OSM would have them."""

import ast
import functools
from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np
import shapely
from shapely.errors import ShapelyError

from ..errors import MapError
from ..geometry import Lines

OSM_DECIMALS = 7


@np.errstate(all="ignore")  # coordinates that are no numbers are refused at the end
def edge_lines(graph: nx.MultiDiGraph) -> Lines:
    """The lines of `graph.edges`, each from its first node to its second, projected or not."""
    _check_graph(graph)
    place = {node: _node_place(node, data) for node, data in graph.nodes(data=True)}
    ends = np.array([(place[u], place[v]) for u, v in graph.edges()])
    lines = _geometries([data.get("geometry") for *_, data in graph.edges(data=True)])
    straight = shapely.get_num_coordinates(lines) < 2
    lines[straight] = shapely.linestrings(ends[straight])

    # A graph that was once undirected has one geometry for both directions.
    gaps = np.linalg.norm(ends - shapely.get_coordinates(shapely.get_point(lines, 0))[:, None], axis=2)
    lines = np.where(gaps[:, 1] < gaps[:, 0], shapely.reverse(lines), lines)
    first = np.concatenate([[0], np.cumsum(shapely.get_num_coordinates(lines))])
    xy = shapely.get_coordinates(lines)
    xy[first[:-1]], xy[first[1:] - 1] = ends[:, 0], ends[:, 1]
    return Lines(first, *_degrees(xy, graph.graph.get("crs")))


def attribute_values(value: Any) -> tuple[str, ...]:
    """The distinct values, sorted, of an attribute that may be missing, a list, or a list as text."""
    if isinstance(value, str):
        return _text_values(value)
    if isinstance(value, list | tuple | set | np.ndarray):
        return tuple(sorted({text for item in value for text in attribute_values(item)}))
    if isinstance(value, bool | np.bool_):
        return ("yes" if value else "no",)
    return () if value is None else _text_values(str(value).removesuffix(".0"))


def way_ids(data: Mapping[str, Any]) -> list[int]:
    """The OSM ways that an edge is made of, lowest first."""
    return sorted(
        number for text in attribute_values(data.get("osmid")) if (number := as_id(text)) is not None
    )


def as_id(value: Hashable) -> int | None:
    """A whole number that fits the id arrays, or None."""
    try:
        number = int(str(value))
    except ValueError:
        return None
    return number if abs(number) < 1 << 63 else None


@functools.lru_cache(maxsize=1 << 14)
def _text_values(text: str) -> tuple[str, ...]:
    if text.startswith("[") and text.endswith("]"):
        try:
            return attribute_values(ast.literal_eval(text))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return (text,)  # brackets that belong to a name
    return () if text in ("", "nan", "<NA>") else ({"True": "yes", "False": "no"}.get(text, text),)


def _check_graph(graph: object) -> None:
    if not isinstance(graph, nx.Graph):
        raise MapError(f"A {type(graph).__name__} is not a map. Pass the path of a map, or an OSMnx graph.")
    if not graph.is_directed():
        raise MapError("The graph is undirected, so it has lost its one-way streets. Use the directed graph.")
    if not graph.number_of_edges():
        raise MapError("The graph has no edges. Use one that holds roads.")


def _node_place(node: Hashable, data: Mapping[str, Any]) -> tuple[float, float]:
    try:
        x, y = float(data["x"]), float(data["y"])
    except (KeyError, TypeError, ValueError):
        x = y = np.nan
    if not abs(x) + abs(y) < 1e9:
        raise MapError(f"Node {node!r} has no coordinates. Give every node an x and a y, as OSMnx does.")
    return x, y


def _geometries(values: list[Any]) -> np.ndarray:
    lines = np.array([value if isinstance(value, shapely.Geometry) else None for value in values], object)
    written = [index for index, value in enumerate(values) if isinstance(value, str) and _text_values(value)]
    try:
        lines[written] = shapely.from_wkt(np.array([values[index] for index in written], object))
    except (ShapelyError, NotImplementedError) as error:
        raise MapError(f"An edge's geometry cannot be read ({error}). Save the graph again.") from None
    if (shapely.get_type_id(lines) > shapely.GeometryType.LINESTRING).any():
        raise MapError("An edge's geometry is not a single line. Merge its parts with shapely.line_merge.")
    return lines


def _degrees(xy: np.ndarray, crs: Any) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes, rounded as in OSM, so that projecting a graph changes nothing."""
    lon, lat = xy.T
    if crs is not None and str(crs).lower() != "epsg:4326":
        from pyproj import Transformer
        from pyproj.exceptions import ProjError

        try:
            lon, lat = Transformer.from_crs(crs, "epsg:4326", always_xy=True).transform(lon, lat)
        except ProjError:
            raise MapError(f"The graph's crs {str(crs)[:80]!r} is unknown. Set it to an EPSG code.") from None
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 180)).all():
        raise MapError(
            "The graph's coordinates do not fit its crs. Set graph.graph['crs'] to the one they are in."
        )
    return lat.round(OSM_DECIMALS), lon.round(OSM_DECIMALS)
