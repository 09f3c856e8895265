"""Matching GPS traces to roads."""

from typing import NamedTuple

import numpy as np

from ...data.arrays import owners
from ...data.compiled import lean_kernel
from ...data.geometry import Plane, haversine_m, plane_at, to_metres
from ...data.network import NO_EDGE, RoadNetwork
from ...data.trips.kinds import Traces
from ..graph import RoadGraph
from ..paths import Paths, empty_paths
from .candidates import FIX, MAX_SKIPPED, misfit_m
from .matcher import Matcher, noise_m, steps_m

MAX_SPEED_M_S = 60.0
MAX_GAP_S = 600.0  # after a longer silence, the road taken is anyone's guess
_SPACING_M = 30.0  # a fix nearer than this to the last anchor says more about noise than about the road
_MIN_NOISE_M = 4.0
_SPARSE_S = 120.0  # longer intervals are priced like this one
_BRISK_M_S = 17.0  # how fast a vehicle may well have gone while unseen
_BREAK_M, _SLACK_M = 400.0, 150.0
_SILENT_S, _OPEN_SKY = 10.0, 0.4  # after a silence, a tunnel is preferred to a road this much shorter
_SPURT_M_S = 14.0  # no step is so much faster than both its roads' limit and the steps around it


class Matches(NamedTuple):
    """Continuous pieces of traces, in order. Piece `p` explains the fixes `first_fix[p]:first_fix[p + 1]`.

    A piece has some length and at least two fixes. Its first and last lie at the ends of its path, and none
    lies behind the one before.
    """

    paths: Paths  # one for each piece
    trace: np.ndarray  # int64, by piece
    whole: np.ndarray  # bool, by piece: it runs from its trace's first fix to its last
    first_fix: np.ndarray  # int64
    time_s: np.ndarray  # float64, by fix
    entry: np.ndarray  # int64, by fix: index into `paths.edges`
    fraction: np.ndarray  # float64, by fix: how far along that edge
    fix: np.ndarray  # int64, by fix: its index in the traces
    driven: Paths  # by trace: its roads, if they join up from end to end, even where its times do not

    @property
    def depart_s(self) -> np.ndarray:
        return self.time_s[self.first_fix[:-1]]

    @property
    def duration_s(self) -> np.ndarray:
        return self.time_s[self.first_fix[1:] - 1] - self.depart_s


def match_traces(graph: RoadGraph, traces: Traces) -> Matches:
    """The roads that traces drove, split wherever no plausible drive joins one fix to the next.

    Fixes spaced well apart, the anchors, choose the roads. The others are then placed between them.
    """
    is_anchor = np.empty(len(traces.lat), bool)
    _mark_anchors(is_anchor, np.array(traces.first, np.int64), np.array(traces.lat), np.array(traces.lon))
    anchors = np.flatnonzero(is_anchor)
    first = np.searchsorted(anchors, traces.first)
    fixes, matcher = _describe_anchors(graph, traces, first, anchors), Matcher(graph)
    places = matcher.place(first, fixes)

    explained = places["edge"] != NO_EDGE
    next_anchor = np.r_[anchors[1:], len(is_anchor)][explained]
    places, anchors = places[explained], anchors[explained]
    # A break is dear, or a biased receiver would hop between parallel roads. So a detour can win that nobody
    # could have driven in the time: split there all the same.
    limit_m = np.diff(np.cumsum(fixes["off_road_m"])[explained], prepend=0.0) + _SLACK_M
    edges, entry = matcher.join(places, fixes[explained], limit_m)
    driven = _whole_paths(traces, matcher.pieces(places, edges, entry)[0], anchors, places["starts_piece"])
    unseen_s = traces.time_s[anchors] - traces.time_s[np.roll(next_anchor, 1) - 1]
    slack_m = fixes["radius_m"][explained] + _SPACING_M * (np.roll(next_anchor - anchors, 1) > 1)
    places["starts_piece"] |= _too_fast(graph.network, places, edges, entry, unseen_s, slack_m)
    paths, cut = matcher.pieces(places, edges, entry)

    piece = np.cumsum(places["starts_piece"]) - 1
    kept = paths.found[piece]
    entry, piece = (entry - cut[piece])[kept], (np.cumsum(paths.found) - 1)[piece[kept]]
    placed = _Anchors(anchors[kept], next_anchor[kept], piece, entry, places["fraction"][kept])
    return _place_all_fixes(graph.network.edges.length_m, traces, paths.take(paths.found), placed, driven)


@lean_kernel
def _mark_anchors(is_anchor: np.ndarray, first: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> None:
    for trace in range(len(first) - 1):
        last = first[trace + 1] - 1
        anchor = plane_at(lat[first[trace]], lon[first[trace]])
        for i in range(first[trace], last + 1):
            east, north = to_metres(anchor, lat[i], lon[i])
            is_anchor[i] = i == first[trace] or i == last or east**2 + north**2 >= _SPACING_M**2
            if is_anchor[i]:
                anchor = Plane(lat[i], lon[i], anchor.squeeze)


def _describe_anchors(graph: RoadGraph, traces: Traces, first: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Price each anchor's errors by its trace's noise, and by how long the vehicle went unseen before it."""
    fixes = np.zeros(len(anchors), FIX)
    fixes["lat"], fixes["lon"] = traces.lat[anchors], traces.lon[anchors]
    sigma_m = np.maximum(noise_m(graph, first, fixes), _MIN_NOISE_M)
    unseen_s = traces.time_s[anchors] - traces.time_s[anchors - 1]
    unseen_s[first[:-1]] = unseen_s[first[:-1] + 1]
    span_s = (traces.time_s[traces.first[1:] - 1] - traces.time_s[traces.first[:-1]])[owners(first)]
    others = (np.diff(traces.first) - 2)[owners(first)]  # the steps with which this one is compared
    silent = (unseen_s * others > 3 * (span_s - unseen_s)) & (unseen_s > _SILENT_S) & (others > 0)
    fixes["open_sky"] = _OPEN_SKY * silent
    unseen_s = np.minimum(unseen_s, _SPARSE_S)

    # The longer the vehicle was unseen, the likelier a winding way, so the more a fix counts against length.
    fixes["slope"] = (1.5 + 1.6 * np.sqrt(unseen_s)) * np.sqrt(_MIN_NOISE_M / sigma_m)
    fixes["blur_m"], fixes["radius_m"], fixes["habit"] = 2.5 * sigma_m, 40.0 + 4 * sigma_m, 1.0
    fixes["miss_m"] = misfit_m(fixes, fixes["radius_m"]) + _BRISK_M_S * unseen_s
    fixes["slope"][np.r_[first[:-1], first[1:] - 1]] *= 2  # no road beyond an end holds it against shortening
    fixes["off_road_m"] = np.maximum(2 * steps_m(first, fixes["lat"], fixes["lon"]), _BRISK_M_S * unseen_s)
    fixes["off_road_m"] *= 1 + fixes["open_sky"]
    fixes["break_m"], fixes["beam_m"] = _BREAK_M, _BREAK_M + 4 * unseen_s

    time_s, last_seen_s = traces.time_s[anchors], traces.time_s[np.roll(anchors, -1) - 1]
    for skipped in range(MAX_SKIPPED + 1):
        before = (np.arange(len(anchors)) - 1 - skipped).clip(0)
        distance_m = haversine_m(fixes["lat"][before], fixes["lon"][before], fixes["lat"], fixes["lon"])
        in_reach = distance_m <= MAX_SPEED_M_S * (time_s - time_s[before]) + fixes["radius_m"]
        fixes["follows"][:, skipped] = in_reach & (time_s - last_seen_s[before] <= MAX_GAP_S)
    return fixes


def _whole_paths(traces: Traces, pieces: Paths, anchors: np.ndarray, starts: np.ndarray) -> Paths:
    """For each trace, the piece that runs from its first fix to its last, or an empty path."""
    first, last = anchors[starts], anchors[np.roll(starts, -1)]
    trace = np.searchsorted(traces.first, first, side="right") - 1
    is_whole = (first == traces.first[trace]) & (last == traces.first[trace + 1] - 1) & pieces.found
    whole, trace, paths = pieces.take(is_whole), trace[is_whole], empty_paths(len(traces.row))
    paths.first[trace + 1], paths.start[trace], paths.end[trace] = (
        np.diff(whole.first),
        whole.start,
        whole.end,
    )
    return paths._replace(first=np.cumsum(paths.first), edges=whole.edges)


def _too_fast(
    network: RoadNetwork,
    places: np.ndarray,
    edges: np.ndarray,
    entry: np.ndarray,
    step_s: np.ndarray,
    slack_m: np.ndarray,
) -> np.ndarray:
    """The steps that nobody drove in the time, as when fixes are missing from a polyline."""

    def by_step(amounts: np.ndarray) -> np.ndarray:
        so_far = np.cumsum(amounts)[entry] - (1 - places["fraction"]) * amounts[entry]
        return np.where(places["starts_piece"], np.nan, np.diff(so_far, prepend=0))

    length_m = by_step(network.edges.length_m[edges])
    limit = length_m / np.maximum(by_step(network.free_flow_s[edges]), 1e-9)
    speed = (length_m - slack_m) / np.where(places["starts_piece"], 1, step_s)
    suspects = np.flatnonzero((speed > limit + _SPURT_M_S) & (length_m > 0))
    piece = np.cumsum(places["starts_piece"])
    around = suspects[:, None] + np.array([-3, -2, -1, 1, 2, 3])
    inside = around.clip(0, len(speed) - 1)
    apart = (inside != around) | (piece[inside] != piece[suspects, None]) | places["starts_piece"][inside]
    usual = np.ma.median(np.ma.array(speed[inside], mask=apart), axis=1).filled(0)
    too_fast = speed > MAX_SPEED_M_S
    too_fast[suspects] |= speed[suspects] > usual + _SPURT_M_S
    return too_fast


class _Anchors(NamedTuple):
    """The anchors that pieces explain."""

    fix: np.ndarray
    next_fix: np.ndarray  # the next anchor, explained or not
    piece: np.ndarray
    entry: np.ndarray  # may lie just outside the piece, on an edge that was trimmed off
    fraction: np.ndarray


def _place_all_fixes(
    length_m: np.ndarray, traces: Traces, paths: Paths, anchors: _Anchors, driven: Paths
) -> Matches:
    """Put the anchors, and the fixes between them, on one odometer that runs through all the paths."""
    length_m = length_m[paths.edges]
    tail_m, low, high = np.cumsum(length_m) - length_m, paths.first[:-1], paths.first[1:] - 1
    entry = anchors.entry.clip(low[anchors.piece], high[anchors.piece])
    anchor_m = tail_m[entry] + (anchors.fraction + anchors.entry - entry).clip(0, 1) * length_m[entry]
    fix, piece, odometer_m = _fill_between_anchors(traces, anchors, anchor_m)

    entry = (np.searchsorted(tail_m, odometer_m, side="right") - 1).clip(low[piece], high[piece])
    least = np.where(entry == low[piece], paths.start[piece], 0)
    most = np.where(entry == high[piece], paths.end[piece], 1)
    fraction = ((odometer_m - tail_m[entry]) / length_m[entry]).clip(least, most)
    first_fix = np.searchsorted(piece, np.arange(len(low) + 1))
    begins, ends = first_fix[:-1], first_fix[1:] - 1
    entry[begins], fraction[begins] = low, paths.start
    entry[ends], fraction[ends] = high, paths.end

    trace = np.searchsorted(traces.first, fix[begins], side="right") - 1
    whole = (fix[begins] == traces.first[trace]) & (fix[ends] == traces.first[trace + 1] - 1)
    return Matches(paths, trace, whole, first_fix, traces.time_s[fix], entry, fraction, fix, driven)


def _fill_between_anchors(traces: Traces, anchors: _Anchors, anchor_m: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fixes of all pieces, with each one's piece and odometer reading.

    A fix is ahead of its anchor by as much as it is nearer to the next one, and never behind an earlier fix.
    """
    goes_on = np.diff(anchors.piece, append=-1) == 0
    counts = np.where(goes_on, anchors.next_fix - anchors.fix, 1)
    anchor = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(anchor)) - (np.cumsum(counts) - counts)[anchor]
    fix, odometer_m, behind = anchors.fix[anchor] + rank, anchor_m[anchor], anchor[rank > 0]

    ahead = anchors.fix[behind + 1]
    from_anchor_m, from_fix_m = (
        haversine_m(traces.lat[here], traces.lon[here], traces.lat[ahead], traces.lon[ahead])
        for here in (anchors.fix[behind], fix[rank > 0])
    )
    odometer_m[rank > 0] = np.minimum(anchor_m[behind] + from_anchor_m - from_fix_m, anchor_m[behind + 1])
    return fix, anchors.piece[anchor], np.maximum.accumulate(odometer_m)
