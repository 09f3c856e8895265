"""Turn restrictions to banned sequences of edges.

A restriction that is broken (a member is missing or one too many, the members do not meet, or they meet in
more than one way) is left out: to guess at it could close a legal turn.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..network import Bans, Edges, Junctions
from .timed import Closure
from .ways import Restriction

EdgePath = tuple[int, ...]


class Banned(NamedTuple):
    always: Bans
    timed: list[Closure]
    untimed: int  # how many timed restrictions run via ways, and are among those that always hold


def banned_sequences(junctions: Junctions, edges: Edges, restrictions: Sequence[Restriction]) -> Banned:
    """A `no_` restriction bans its own path, and an `only_` restriction every deviation from it."""
    finder = _PathFinder(junctions, edges, restrictions)

    def paths_banned_by(group: Sequence[Restriction]) -> set[EdgePath]:
        banned: set[EdgePath] = set()
        required: set[EdgePath] = set()
        for restriction in group:
            (required if restriction.kind.startswith("only_") else banned).update(finder.paths(restriction))
        return banned | set(_deviations(edges, required))

    always, timed, untimed = paths_banned_by([each for each in restrictions if not each.when]), [], 0
    for restriction in (each for each in restrictions if each.when):
        paths = paths_banned_by([restriction])
        long = {path for path in paths if len(path) > 2}
        always, untimed = always | long, untimed + bool(long)
        timed += [Closure(onto, after, when) for after, onto in paths - long for when in restriction.when]
    ordered = sorted(always)
    first = np.cumsum([0, *map(len, ordered)], dtype=np.int32)
    return Banned(
        Bans(first, np.array([edge for path in ordered for edge in path], np.int32)), timed, untimed
    )


def _deviations(edges: Edges, required: set[EdgePath]) -> Iterator[EdgePath]:
    """Where two `only_` restrictions start on one edge, a driver may follow either."""
    allowed = {path[:count] for path in required for count in range(2, len(path) + 1)}
    for driven in {path[:-1] for path in allowed}:
        head = edges.head[driven[-1]]
        exits = range(edges.tail.searchsorted(head), edges.tail.searchsorted(head, side="right"))
        yield from ((*driven, edge) for edge in exits if (*driven, edge) not in allowed)


class _PathFinder:
    """Finds the edges that a restriction speaks of."""

    def __init__(self, junctions: Junctions, edges: Edges, restrictions: Sequence[Restriction]) -> None:
        named = [way for r in restrictions for way in (*r.from_ways, *r.via_ways, *r.to_ways)]
        chosen = np.flatnonzero(np.isin(edges.way_id, np.array(named, np.int64)))

        def by_edge(values: np.ndarray) -> dict[int, int]:
            return dict(zip(chosen.tolist(), values.tolist(), strict=True))

        self.tail = by_edge(junctions.osm_id[edges.tail[chosen]])
        self.head = by_edge(junctions.osm_id[edges.head[chosen]])
        self.twin = by_edge(edges.twin[chosen])
        self.way = by_edge(edges.way_id[chosen])
        self.edges_of: dict[int, list[int]] = defaultdict(list)
        self.leaving: dict[int, list[int]] = defaultdict(list)
        for edge, way in self.way.items():
            self.edges_of[way].append(edge)
            self.leaving[self.tail[edge]].append(edge)

    def paths(self, restriction: Restriction) -> Iterator[EdgePath]:
        if len({*restriction.from_ways}) > 1 and restriction.kind != "no_entry":
            return
        if len({*restriction.to_ways}) > 1 and restriction.kind != "no_exit":
            return
        for from_way in restriction.from_ways:
            approaches = [
                path for edge in self.edges_of[from_way] for path in self._approaches(edge, restriction)
            ]
            for to_way in restriction.to_ways:
                yield from self._completed(approaches, to_way, restriction.kind)

    def _approaches(self, from_edge: int, restriction: Restriction) -> Iterator[EdgePath]:
        """The paths that start with `from_edge` and pass all of the restriction's via members."""
        if restriction.via_node is not None:
            if self.head[from_edge] == restriction.via_node:
                yield (from_edge,)
            return
        via_ways, seen = set(restriction.via_ways), {self.head[from_edge]}
        open_paths: list[EdgePath] = [(from_edge,)]
        while open_paths:
            path = open_paths.pop()
            if via_ways == {self.way[edge] for edge in path[1:]}:
                yield path
            for edge in self.leaving[self.head[path[-1]]]:
                if self.way[edge] in via_ways and self.head[edge] not in seen:
                    seen.add(self.head[edge])
                    open_paths.append((*path, edge))

    def _completed(self, approaches: list[EdgePath], to_way: int, kind: str) -> list[EdgePath]:
        paths = [
            (*path, edge)
            for path in approaches
            for edge in self.leaving[self.head[path[-1]]]
            if self.way[edge] == to_way
        ]
        if all(len(path) == 2 and self.way[path[0]] == to_way for path in paths):
            # From a way to itself means back along it, unless the sign says straight on.
            paths = [
                path for path in paths if (path[1] == self.twin[path[0]]) != kind.endswith("straight_on")
            ]
            return paths if len(paths) == 1 or kind == "no_u_turn" else []
        if kind.startswith("only_"):
            return paths if len({path[0] for path in paths}) == 1 else []
        return paths if len(paths) == 1 else []
