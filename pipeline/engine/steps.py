"""A leg, street by street."""

from typing import Any, NamedTuple

import numpy as np

from ...data.arrays import gather_runs, owners
from ...data.network import ROAD_CLASSES
from ...routing.graph import RoadGraph
from .leg import RouteLeg

TURN, ROUNDABOUT, EXIT_ROUNDABOUT = "turn", "roundabout", "exit roundabout"
ON_RAMP, OFF_RAMP, MERGE, FORK = "on ramp", "off ramp", "merge", "fork"

_SIDES = ((20, "straight"), (50, "slight {}"), (130, "{}"), (170, "sharp {}"), (181, "uturn"))
_TURN_DEG = 60  # a smaller bend along one street is not worth a word
_FORK_DEG = 50  # how far the prongs of a main road's fork may bend
_ASIDE_DEG = 25  # the same for a side street; and how much more one prong may bend than the other
_HIGHWAY = np.isin(ROAD_CLASSES, ("motorway", "trunk"))
_RAMP = np.isin(ROAD_CLASSES, ("motorway_link", "trunk_link"))
_LAST_MAIN, _SERVICE = ROAD_CLASSES.index("tertiary_link"), ROAD_CLASSES.index("service")


class Step(NamedTuple):
    """One stretch of a street. The steps' `eta_s` add up to their leg's."""

    turn: str  # onto it: depart, straight, left, slight left, sharp left, the same to the right, or uturn
    street: str
    distance_m: float
    eta_s: float
    edges: np.ndarray
    start: float  # fractions of the first and last edge, as in a leg
    end: float
    kind: str = TURN  # or roundabout, exit roundabout, on ramp, off ramp, merge or fork
    exit: int | None = None  # which one is taken from a roundabout, counted from 1

    @property
    def instruction(self) -> str:
        """Such as "left", "roundabout, exit 2" or "fork, slight right"."""
        if self.kind in (ROUNDABOUT, EXIT_ROUNDABOUT):
            return self.kind + (f", exit {self.exit}" if self.exit and self.kind == ROUNDABOUT else "")
        return self.turn if self.kind == TURN else f"{self.kind}, {self.turn}"

    def to_dict(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("turn", "kind", "exit", "street", "distance_m", "eta_s")
        }


class _Manoeuvre(NamedTuple):
    turn: str
    kind: str = TURN
    exit: int | None = None


def steps_of(graph: RoadGraph, leg: RouteLeg) -> list[Step]:
    network, edges = graph.network, leg.edges
    manoeuvres = {0: _Manoeuvre("depart")} | _Junctions(graph, edges).manoeuvres()
    begins = list(manoeuvres)
    metres = np.add.reduceat(leg.shares() * network.edges.length_m[edges], begins)
    seconds = np.add.reduceat(np.diff(leg.exit_s, prepend=0), begins) if leg.drive_s else metres
    seconds = seconds * leg.eta_s / (seconds.sum() or 1)
    return [
        Step(
            street=network.names[network.edges.name[edges[begin]]],
            distance_m=float(metres[i]),
            eta_s=float(seconds[i]),
            edges=edges[begin:end],
            start=leg.start if begin == 0 else 0.0,
            end=leg.end if end == len(edges) else 1.0,
            **manoeuvres[begin]._asdict(),
        )
        for i, (begin, end) in enumerate(zip(begins, [*begins[1:], len(edges)], strict=True))
    ]


class _Junctions:
    """Those along a path. At number `i` it leaves `before[i]` for `after[i]`."""

    def __init__(self, graph: RoadGraph, path: np.ndarray) -> None:
        self.edges, self.corners, turns = graph.network.edges, graph.corners, graph.turns
        self.before, self.after = before, after = path[:-1], path[1:]
        self.angle = self._angle(before, after)
        # The other ways on: each one's junction, edge and angle. The way back does not count.
        first, arcs = gather_runs(turns.first[before], turns.first[before + 1] - turns.first[before])
        at, other = owners(first), turns.edge[turns.next_state[arcs]]
        is_choice = (other != after[at]) & (other != self.edges.twin[before[at]])
        self.at, self.other = at[is_choice], other[is_choice]
        self.other_angle = self._angle(before[self.at], self.other)

    def manoeuvres(self) -> dict[int, _Manoeuvre]:
        """By the index of the path's edge with which each begins, in order."""
        before, after, circling = self.before, self.after, self.corners.circling
        is_turn = (abs(self.angle) > _TURN_DEG) & (self.corners.crossing[before] > 0)
        is_turn |= (self.edges.name[before] != self.edges.name[after]) | (abs(self.angle) > 179)
        found = {i: _Manoeuvre(_turn_name(self.angle[i])) for i in np.flatnonzero(is_turn).tolist()}
        found |= self._forks() | self._ramps()
        found = {i: each for i, each in found.items() if not (circling[before[i]] or circling[after[i]])}
        return {i + 1: each for i, each in sorted((found | self._roundabouts()).items())}

    def _forks(self) -> dict[int, _Manoeuvre]:
        """Where a road splits into two of one class, and neither is plainly the way on."""
        at, name, road_class = self.at, self.edges.name, self.edges.road_class
        before, after, bend, other_bend = self.before[at], self.after[at], self.angle[at], self.other_angle
        widest, is_alike = np.maximum(abs(bend), abs(other_bend)), road_class[self.other] == road_class[after]
        is_fork = is_alike & (widest < np.where(road_class[after] <= _LAST_MAIN, _FORK_DEG, _ASIDE_DEG))
        goes_on = (name[after] == name[before]) & (name[after] != name[self.other]) & (name[after] > 0)
        is_plain = goes_on | (abs(other_bend) > abs(bend) + _ASIDE_DEG)
        is_fork &= ~is_plain | (_HIGHWAY | _RAMP)[road_class[after]]
        sides = zip(at[is_fork].tolist(), (bend - other_bend)[is_fork], strict=True)
        return {i: _Manoeuvre(_slight(side), FORK) for i, side in sides}

    def _ramps(self) -> dict[int, _Manoeuvre]:
        edges, found = self.edges, {}
        leaving, joining = edges.road_class[self.before], edges.road_class[self.after]
        for i in np.flatnonzero(_RAMP[leaving] != _RAMP[joining]).tolist():
            angle, here = self.angle[i], self.at == i
            if _RAMP[leaving[i]]:
                if _HIGHWAY[joining[i]] and abs(angle) < _TURN_DEG:
                    found |= self._merge(i)
            elif not _HIGHWAY[leaving[i]]:
                found[i] = _Manoeuvre(_branch_name(angle, self.other_angle[here]), ON_RAMP)
            elif len(onward := self.other_angle[here & _HIGHWAY[edges.road_class[self.other]]]):
                found[i] = _Manoeuvre(_branch_name(angle, onward), OFF_RAMP)
        return found

    def _merge(self, i: int) -> dict[int, _Manoeuvre]:
        """A ramp that comes from the right of the highway merges to the left."""
        edges, joined = self.edges, self.after[i]
        inward = np.flatnonzero(edges.head == edges.tail[joined])
        inward = inward[_HIGHWAY[edges.road_class[inward]] & (inward != edges.twin[joined])]
        if not len(inward):
            return {}
        return {i: _Manoeuvre(_slight(self._angle(inward[0], joined) - self.angle[i]), MERGE)}

    def _roundabouts(self) -> dict[int, _Manoeuvre]:
        """A path that starts or ends on a roundabout has no exit to count. Driveways are no exits."""
        circling, found, entry = self.corners.circling, {}, None
        exits = np.unique(self.at[~circling[self.other] & (self.edges.road_class[self.other] != _SERVICE)])
        for i in np.flatnonzero(circling[self.before] != circling[self.after]).tolist():
            turn = _turn_name(self.angle[i])
            if circling[self.after[i]]:
                entry, found[i] = i, _Manoeuvre(turn, ROUNDABOUT)
            elif entry is None:
                found[i] = _Manoeuvre(turn, EXIT_ROUNDABOUT)
            else:
                number = 1 + int(np.count_nonzero((entry <= exits) & (exits < i)))
                across = _turn_name(self._angle(self.before[entry], self.after[i]))
                found[entry] = _Manoeuvre(across, ROUNDABOUT, number)
                found[i] = _Manoeuvre(turn, EXIT_ROUNDABOUT, number)
        return found

    def _angle(self, edge: Any, next_edge: Any) -> Any:
        """In degrees; above zero to the right."""
        return (self.corners.start_deg[next_edge] - self.corners.end_deg[edge] + 180) % 360 - 180


def _turn_name(angle_deg: float) -> str:
    pattern = next(name for below, name in _SIDES if abs(angle_deg) < below)
    return pattern.format("right" if angle_deg > 0 else "left")


def _branch_name(angle_deg: float, others_deg: np.ndarray) -> str:
    """A branch that hardly bends is named by its side of the straightest other road."""
    if abs(angle_deg) > _FORK_DEG or not len(others_deg):
        return _turn_name(angle_deg)
    return _slight(angle_deg - others_deg[abs(others_deg).argmin()])


def _slight(side: float) -> str:
    return "slight right" if side > 0 else "slight left"
