"""Times between positions on one fixed set of costs, in microseconds and with no search.

A position's *label* holds its distance to or from each of its ancestors in the hierarchy. The shortest way
between two positions passes an ancestor that they share. Turns cost a little, and none is banned.
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import Index, Record, inlined, lean_kernel
from ...data.network import NO_EDGE, Edges
from ..costs.profiles import Profiles
from ..graph import RoadGraph
from .bounds import quickest_turns_s
from .hierarchy import FAR_MS, ROOT, customize

_ANCESTOR, _TAIL, _HEAD = range(3)  # the rows of a label, whose columns go by depth


class Metric(NamedTuple):
    """A hierarchy weighed with one time for each edge."""

    seconds: np.ndarray  # float32, by edge
    rank: np.ndarray  # as in Hierarchy
    parent: np.ndarray
    depth: np.ndarray  # int32, by rank: how many ancestors it has
    first: np.ndarray  # int32, by CLIMB or DESCEND and rank: where its rows of `links` begin
    links: np.ndarray  # int32: rows of an ancestor's depth and a weight in milliseconds


def no_metric() -> Metric:
    none = np.zeros(0, np.int32)
    return Metric(
        np.zeros(0, np.float32), none, none, none, np.zeros((2, 1), np.int32), np.zeros((0, 2), np.int32)
    )


def mean_metric(graph: RoadGraph, usual: Profiles) -> Metric:
    """The week's mean costs, with the quickest turn onto each edge."""
    edges, hierarchy = graph.network.edges, graph.hierarchy
    seconds = (usual.low_s + usual.step_s * usual.levels.mean(axis=0, dtype=np.float32)).astype(np.float32)
    weight_ms = np.minimum(1000 * (seconds + quickest_turns_s(graph.turns, usual)), FAR_MS).astype(np.int32)
    (climb_first, climbs), (descent_first, descents) = customize(hierarchy, edges.tail, edges.head, weight_ms)
    depth, links = _depths(hierarchy.parent), np.vstack([climbs, descents]).astype(np.int32)
    links[:, 0] = depth[links[:, 0]]
    first = np.array([climb_first, descent_first + len(climbs)], np.int32)
    return Metric(seconds, hierarchy.rank, hierarchy.parent, depth, first, links)


def _depths(parent: np.ndarray) -> np.ndarray:
    """By pointer jumping: each round doubles how far up every rank has counted."""
    depth, above = (parent != ROOT).astype(np.int32), parent.copy()
    while (climbing := above != ROOT).any():
        depth[climbing] += depth[above[climbing]]
        above[climbing] = above[above[climbing]]
    return depth


def new_labels(metric: Metric, count: int) -> np.ndarray:
    return np.empty((count, 3, metric.depth.max(initial=0) + 2), np.int32)


@lean_kernel
def find_label(label: np.ndarray, metric: Metric, edges: Edges, edge: Index, direction: int) -> None:
    """Fill in the distances from both ends of an edge (CLIMB), or to them (DESCEND)."""
    tail, head = metric.rank[edges.tail[edge]], metric.rank[edges.head[edge]]
    rank, first = min(tail, head), metric.first[direction]  # the higher of the two is an ancestor
    deepest = metric.depth[rank]
    for depth in range(deepest + 1):
        label[_TAIL, depth] = label[_HEAD, depth] = FAR_MS
    label[_TAIL, metric.depth[tail]] = label[_HEAD, metric.depth[head]] = 0
    label[_ANCESTOR, deepest + 1] = ROOT
    for depth in range(deepest, -1, -1):
        tail_ms, head_ms, low = label[_TAIL, depth], label[_HEAD, depth], np.uint32(rank)
        if min(tail_ms, head_ms) < FAR_MS:
            for link in range(np.uint32(first[low]), np.uint32(first[low + np.uint32(1)])):
                above, weight_ms = np.uint32(metric.links[link, 0]), metric.links[link, 1]
                label[_TAIL, above] = min(label[_TAIL, above], tail_ms + weight_ms)
                label[_HEAD, above] = min(label[_HEAD, above], head_ms + weight_ms)
        label[_ANCESTOR, depth], rank = rank, metric.parent[low]


@inlined
def times_between(
    metric: Metric, edges: Edges, origin: Record, leaving: np.ndarray, target: Record, arriving: np.ndarray
) -> tuple[float, float]:
    """Seconds from one labelled position to another; and the same if both their roads ran either way."""
    tail_tail = tail_head = head_tail = head_head = np.int64(FAR_MS)
    depth = np.uint32(0)
    while leaving[_ANCESTOR, depth] == arriving[_ANCESTOR, depth] != ROOT:
        tail_tail = min(tail_tail, leaving[_TAIL, depth] + arriving[_TAIL, depth])
        tail_head = min(tail_head, leaving[_TAIL, depth] + arriving[_HEAD, depth])
        head_tail = min(head_tail, leaving[_HEAD, depth] + arriving[_TAIL, depth])
        head_head = min(head_head, leaving[_HEAD, depth] + arriving[_HEAD, depth])
        depth += np.uint32(1)

    out_s, in_s = np.float64(metric.seconds[origin["edge"]]), np.float64(metric.seconds[target["edge"]])
    ahead_s, back_s = (1 - origin["fraction"]) * out_s, origin["fraction"] * out_s
    onto_s, from_head_s = target["fraction"] * in_s, (1 - target["fraction"]) * in_s
    may_back = (edges.twin[origin["edge"]] != NO_EDGE and not origin["moving"]) or origin["fraction"] == 0
    may_enter_at_head = edges.twin[target["edge"]] != NO_EDGE or target["fraction"] == 1
    legal_s = loose_s = ahead_s + head_tail / 1000 + onto_s
    for seconds, is_legal in (
        (ahead_s + head_head / 1000 + from_head_s, may_enter_at_head),
        (back_s + tail_tail / 1000 + onto_s, may_back),
        (back_s + tail_head / 1000 + from_head_s, may_back and may_enter_at_head),
    ):
        legal_s, loose_s = min(legal_s, seconds) if is_legal else legal_s, min(loose_s, seconds)

    if target["edge"] == origin["edge"] or target["edge"] == edges.twin[origin["edge"]]:
        along = target["fraction"] if target["edge"] == origin["edge"] else 1 - target["fraction"]
        direct_s = abs(along - origin["fraction"]) * out_s
        legal_s = min(legal_s, direct_s) if along >= origin["fraction"] or may_back else legal_s
        loose_s = min(loose_s, direct_s)
    return legal_s, loose_s  # pyright: ignore[reportReturnType]
