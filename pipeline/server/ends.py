"""Placing a request's coordinates on the roads, as its `radiuses`, `bearings` and `approaches` allow."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...data.arrays import gather_runs
from ...data.geometry import DEGREE_M, Point, plane_at, to_complex
from ...data.network import NO_EDGE
from ...data.snap import MAX_OFFSET_M, Grid, Position, between, snap
from ...routing.lines import locate
from ..model import Model
from .options import Bearing
from .queries import Query
from .refusals import Refusal
from .sides import drives_on_left

_FIRST_REACH_M = 100.0
_ON_THE_ROAD_M = 0.2  # such a point lies on neither side
_INSIDE = 1e-6  # keeps a position off the junctions, which may be passed in any direction


class End(NamedTuple):
    """Where a trip begins, stops or ends."""

    point: Point  # for the model, which finds the position from it
    heading: float | None  # of a vehicle that sets out from here under way
    position: Position  # if `moving`, it is passed only in its edge's direction


def place(model: Model, query: Query, *, any_road: bool = False, lenient: bool = False) -> list[End]:
    """A wide radius moves a far point onto its road. If `lenient`, one with no radius may be any way off."""
    radii_m, bearings, approaches = (query.each(name) for name in ("radiuses", "bearings", "approaches"))
    radii_m = [(math.inf if lenient else MAX_OFFSET_M) if each is None else each for each in radii_m]
    usable = None if any_road else model.engine.usable
    headings = np.array([bearing and bearing.heading for bearing in bearings], float)
    lat, lon = np.array(query.points).T
    grid = model.router.graph.grid
    snapped = snap(model.network, grid, lat, lon, heading=headings, usable=usable, max_m=max(radii_m))

    ends = []
    for index, (point, found) in enumerate(zip(query.points, snapped.tolist(), strict=True)):
        end: End | None = End(point, None, Position(*found))
        if bearings[index] and usable is not None:
            end = _on_course(model, end, bearings[index], radii_m[index], usable)
        if end is None or end.position.edge == NO_EDGE or end.position.offset_m > radii_m[index]:
            raise no_segment(index, radii_m[index], bearings[index])
        if approaches[index] and not end.position.moving:
            on_left = drives_on_left(model.network.zone) == (approaches[index] == "curb")
            end = end._replace(position=_passing(model, end.position, point, on_left))
        ends.append(end if end.position.offset_m < MAX_OFFSET_M else end._replace(point=end.position[2:4]))
    return ends


def no_segment(index: int, radius_m: float, bearing: Bearing | None = None) -> Refusal:
    road = "road on its bearing" if bearing else "road"
    return Refusal(
        "NoSegment",
        f"Could not find a matching segment for coordinate {index}: no {road} is within {radius_m:g} m. "
        "Coordinates are lon,lat, and radiuses widens the search.",
    )


def _directions_at(model: Model, position: Position) -> list[Position]:
    """A position once for each direction in which it may be driven."""
    edges, edge, fraction = model.network.edges, position.edge, position.fraction
    if position.moving:
        return [position]
    ways = [(edge, fraction), (edges.twin.item(edge), 1 - fraction)]
    return [
        position._replace(edge=edge, fraction=_inside(fraction), moving=True)
        for edge, fraction in ways
        if edge != NO_EDGE and model.engine.usable[edge]
    ]


def ways_on(model: Model, position: Position) -> list[Position]:
    """The same, but from a junction along each of its roads."""
    if position.fraction % 1:
        return _directions_at(model, position)
    edges = model.network.edges
    junction = (edges.head if position.fraction else edges.tail)[position.edge]
    outward = range(*model.router.graph.for_search.first_out[junction : junction + 2])
    return [
        position._replace(edge=edge, fraction=_INSIDE, moving=True)
        for edge in outward
        if model.engine.usable[edge]
    ]


def _inside(fraction: float) -> float:
    return min(max(fraction, _INSIDE), 1 - _INSIDE)


def _passing(model: Model, position: Position, point: Point, on_left: bool) -> Position:
    """In the direction that has the point on that side. A one-way road leaves no choice."""
    ways, shapes = _directions_at(model, position), model.network.shapes
    if len(ways) < 2 or position.offset_m < _ON_THE_ROAD_M:
        return position
    first, _ = locate(shapes, position.edge, position.fraction)
    tail, head = to_complex(plane_at(*point), shapes.lat[first : first + 2], shapes.lon[first : first + 2])
    is_left = (tail.conjugate() * head).imag > 0
    return ways[0] if is_left == on_left else ways[1]


def _on_course(model: Model, end: End, bearing: Bearing, radius_m: float, usable: np.ndarray) -> End | None:
    """The nearest place whose road runs within the bearing's range. `end` is where the model would put it."""
    for position, heading in on_bearing(model, end.point, bearing, radius_m, usable):
        if not position.moving:
            return End(position[2:4], None, position)
        is_same = position.edge == end.position.edge and abs(position.offset_m - end.position.offset_m) < 0.01
        return End(end.point, bearing.heading, position) if is_same else End(position[2:4], heading, position)
    return None


def on_bearing(
    model: Model, point: Point, bearing: Bearing, radius_m: float, usable: np.ndarray
) -> Iterator[tuple[Position, float]]:
    """From near to far, the places on the segments that run within a bearing's range, and their headings."""
    edges, shapes, grid = model.network.edges, model.network.shapes, model.router.graph.grid
    passed_m, reach_m, is_whole_map = -1.0, _FIRST_REACH_M, False
    while passed_m < radius_m and not is_whole_map:
        entries = _entries_near(grid, point, reach_m)
        is_whole_map = len(entries) == len(grid.edge)
        reach_m = radius_m if is_whole_map else min(reach_m, radius_m)
        edge, first = grid.edge[entries], grid.point[entries]
        tail, head = (to_complex(plane_at(*point), shapes.lat[i], shapes.lon[i]) for i in (first, first + 1))
        step, twin = head - tail, edges.twin[edge]
        along = (np.real(-tail * step.conjugate()) / (abs(step) ** 2 + 1e-12)).clip(0, 1)
        offset_m, heading = abs(tail + along * step), 90 - np.angle(step, deg=True)
        askew = abs((heading - bearing.heading + 180) % 360 - 180).round()
        forward = (askew <= bearing.range_deg) & usable[edge]
        backward = (180 - askew <= bearing.range_deg) & (twin != NO_EDGE) & usable[twin]
        fits = np.flatnonzero((forward | backward) & (passed_m < offset_m) & (offset_m <= reach_m))
        for i in fits[np.argsort(offset_m[fits], kind="stable")]:
            fraction, lat, lon = (
                float(between(each, first.item(i), along.item(i)))
                for each in (shapes.fraction, shapes.lat, shapes.lon)
            )
            on, fraction = (edge[i], fraction) if forward[i] else (twin[i], 1 - fraction)
            is_directed = bool(forward[i] != backward[i])
            position = Position(int(on), _inside(fraction), lat, lon, float(offset_m[i]), is_directed)
            yield position, float(heading[i] + 180 * (not forward[i])) % 360
        passed_m, reach_m = reach_m, 4 * reach_m


def _entries_near(grid: Grid, point: Point, reach_m: float) -> np.ndarray:
    """Those in the cells of a square around a point."""
    (south, west, height, width, rows, columns), (lat, lon) = grid.frame, point
    reach = np.array([-reach_m, reach_m]) / DEGREE_M
    row = ((lat + reach - south) // height).clip(0, rows - 1).astype(int)
    column = ((lon + reach / plane_at(lat, lon).squeeze - west) // width).clip(0, columns - 1).astype(int)
    cells = np.arange(row[0], row[1] + 1) * int(columns)
    begins = grid.first[cells + column[0]]
    return gather_runs(begins, grid.first[cells + column[1] + 1] - begins)[1]
