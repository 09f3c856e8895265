"""Driving a given path with the clock running, and summing up what it passes."""

from typing import Any

import numpy as np

from ..data.clock import Instant
from ..data.compiled import inlined, lean_kernel
from ..data.network import NO_EDGE, ROAD_CLASSES, TUNNEL, Edges
from .costs.travel import Costs, edge_s, later, turn_s
from .paths import Paths
from .turns import AT_SIGNAL, LEFT, NO_TURN, RIGHT, U_TURN, Corners, turn_class

SUMMARY = np.dtype(
    [
        (name, "f8")
        for name in (
            "drive_s",  # NaN where there is no path, and infinite where it stays closed
            "closed_s",  # the part of it spent waiting for closures to end
            "reopened_s",  # when the last of those waits was over, or 0
            "distance_m",
            "free_flow_s",  # at the speed limits
            "fast_m",  # on motorways and trunk roads
            "minor_m",  # on roads below tertiary
            "tunnel_m",
            "signals",
            "crossings",
            "lefts",
            "rights",
            "u_turns",
            "first_m",  # driven on the first edge
            "first_class",  # its index into ROAD_CLASSES, plus a half if it is one-way
            "last_m",
            "last_class",
        )
    ]
)
_LAST_FAST, _FIRST_MINOR = ROAD_CLASSES.index("trunk_link"), ROAD_CLASSES.index("unclassified")


@lean_kernel
def drive(
    summary: np.record,
    exit_s: np.ndarray,
    edges: Edges,
    corners: Corners,
    costs: Costs,
    path: np.ndarray,
    start: float,
    end: float,
    depart: Instant,
) -> None:
    """Fill in a path's summary, and for each of its edges the time since departure at which it is left."""
    now_s = closed_s = reopened_s = distance_m = free_flow_s = fast_m = minor_m = tunnel_m = 0.0
    signals = crossings = lefts = rights = u_turns = 0
    summary["first_m"] = summary["first_class"] = summary["last_m"] = summary["last_class"] = 0.0
    for i in range(len(path)):
        edge: Any = np.uint32(path[i])  # unsigned, so that indexing need not test for a negative
        if i > 0:
            turn = turn_class(corners, path[i - 1], edge)
            kind = turn - AT_SIGNAL if turn > AT_SIGNAL else turn
            if now_s < np.inf:
                seconds, waited_s = turn_s(costs, path[i - 1], edge, turn, later(depart, now_s))
                reopened_s = now_s + waited_s if waited_s else reopened_s
                now_s, closed_s = now_s + seconds, closed_s + waited_s
            signals += edges.signals[path[i - 1]]
            crossings += kind != NO_TURN
            lefts += kind == LEFT
            rights += kind == RIGHT
            u_turns += kind == U_TURN
        share = driven_share(i, len(path), start, end)
        if now_s < np.inf:
            seconds, waited_s = edge_s(costs, edge, share, later(depart, now_s))
            reopened_s = now_s + waited_s if waited_s else reopened_s
            now_s, closed_s = now_s + seconds, closed_s + waited_s
        exit_s[i] = now_s
        metres = share * edges.length_m[edge]
        distance_m += metres
        free_flow_s += metres * 3.6 / edges.speed_limit_kph[edge]
        fast_m += metres * (edges.road_class[edge] <= _LAST_FAST)
        minor_m += metres * (edges.road_class[edge] >= _FIRST_MINOR)
        tunnel_m += metres * (edges.flags[edge] & TUNNEL != 0)
        if i == 0:
            summary["first_m"], summary["first_class"] = metres, class_of(edges, edge)
        if i == len(path) - 1:
            summary["last_m"], summary["last_class"] = metres, class_of(edges, edge)
    summary["drive_s"], summary["distance_m"] = (now_s, distance_m) if len(path) else (np.nan, np.nan)
    summary["closed_s"], summary["reopened_s"] = closed_s, reopened_s
    summary["free_flow_s"], summary["fast_m"], summary["minor_m"] = free_flow_s, fast_m, minor_m
    summary["tunnel_m"], summary["signals"], summary["crossings"] = tunnel_m, signals, crossings
    summary["lefts"], summary["rights"], summary["u_turns"] = lefts, rights, u_turns


@inlined
def class_of(edges: Edges, edge: int) -> float:
    return edges.road_class[edge] + 0.5 * (edges.twin[edge] == NO_EDGE)


@inlined
def driven_share(i: int, count: int, start: float, end: float) -> float:
    return (end if i == count - 1 else 1.0) - (start if i == 0 else 0.0)


@lean_kernel
def drive_all(
    summaries: np.ndarray,
    exit_s: np.ndarray,
    edges: Edges,
    corners: Corners,
    costs: Costs,
    paths: Paths,
    depart: Instant,
) -> None:
    for i in range(len(summaries)):
        span = slice(paths.first[i], paths.first[i + 1])
        drive(
            summaries[i],
            exit_s[span],
            edges,
            corners,
            costs,
            paths.edges[span],
            paths.start[i],
            paths.end[i],
            Instant(depart.week_s[i], depart.utc_s[i]),
        )
