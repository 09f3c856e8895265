"""Laying the lines of another map over a road network, one straight segment at a time."""

from typing import NamedTuple

import numpy as np
import shapely

from ...data.arrays import owners
from ...data.geometry import Lines, Plane, haversine_m, to_metres
from ...data.network import NO_EDGE, RoadNetwork, Shapes

_SAME_HEADING = np.cos(np.radians(30))
_OTHER_WAY_FACTOR = 4  # a road of another OSM way must be this much nearer to be chosen


class Parts(NamedTuple):
    """The segments, longer than zero, of some lines."""

    line: np.ndarray
    length_m: np.ndarray
    edge: np.ndarray  # the network's edge that runs the same way there, or NO_EDGE


class _Segments(NamedTuple):
    line: np.ndarray
    length_m: np.ndarray
    ends: np.ndarray  # segment by end by axis, in metres on a local plane
    heading: np.ndarray  # unit vectors


def conflate(lines: Lines, ways: list[list[int]], reach_m: np.ndarray, network: RoadNetwork) -> Parts:
    """Give each segment the edge nearest to its middle, within its line's `reach_m`.

    Where both maps come from the same data, that is the very same segment. `ways`, the OSM ids of each line,
    tell apart roads that lie on top of each other.
    """
    theirs, ours = _segments(lines, network.plane), _segments(network.shapes, network.plane)
    middles, roads = (
        np.asarray(shapely.points(theirs.ends.mean(axis=1))),
        np.asarray(shapely.linestrings(ours.ends)),
    )
    part, road = shapely.STRtree(roads).query(middles, "dwithin", reach_m[theirs.line])
    aligned = (theirs.heading[part] * ours.heading[road]).sum(axis=1) > _SAME_HEADING
    part, road = part[aligned], road[aligned]

    pairs = zip(theirs.line[part].tolist(), network.edges.way_id[ours.line[road]].tolist(), strict=True)
    factor = np.array([1 if way in ways[line] else _OTHER_WAY_FACTOR for line, way in pairs])
    score = (shapely.distance(middles[part], roads[road]) + 0.001) * factor
    order = np.argsort(score, kind="stable")
    best = order[np.unique(part[order], return_index=True)[1]]
    edge = np.full(len(middles), NO_EDGE)
    edge[part[best]] = ours.line[road[best]]
    return Parts(theirs.line, theirs.length_m, edge)


def _segments(lines: Lines | Shapes, plane: Plane) -> _Segments:
    line = owners(lines.first)
    length_m = haversine_m(lines.lat[:-1], lines.lon[:-1], lines.lat[1:], lines.lon[1:])
    start = np.flatnonzero((line[:-1] == line[1:]) & (length_m > 0))
    xy = np.column_stack(to_metres(plane, lines.lat, lines.lon))
    step = xy[start + 1] - xy[start]
    heading = step / np.linalg.norm(step, axis=1, keepdims=True)
    return _Segments(line[start], length_m[start], np.stack([xy[start], xy[start + 1]], axis=1), heading)
