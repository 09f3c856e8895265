"""Keeping last resorts out of the middle of a route.

A last resort is a turn onto a road that is closed to through traffic, or a U-turn that a driver would not
choose. Each state has two levels: the fewest last resorts between it and the map's core, each way. A route
then has three phases, in which it uses different copies of the states.

1. It leaves for the core, by the last resorts that it cannot do without.
2. It takes none.
3. From the first that it takes after that, it only goes deeper, and so cannot rejoin the core.
"""

from typing import Any, NamedTuple

import numpy as np

U_TURN_RESORT, PRIVATE_RESORT = 1.0, 1000.0  # any number of U-turns is better than a private road
_MAINLAND_STATES = 1000  # a component this large is no island, even beside a larger one


class Arcs(NamedTuple):
    """A graph on `size` states."""

    size: int
    source: np.ndarray
    target: np.ndarray

    def where(self, kept: np.ndarray) -> "Arcs":
        return Arcs(self.size, self.source[kept], self.target[kept])

    def reversed(self) -> "Arcs":
        return Arcs(self.size, self.target, self.source)

    def components(self) -> np.ndarray:
        """Each state's strongly connected component."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self._matrix(np.ones(len(self.source))), connection="strong")[1]

    def distances(self, starts: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
        """From the nearest of a mask of states; infinite where none leads."""
        from scipy.sparse.csgraph import dijkstra

        useful = ~starts[self.target]
        matrix = self.where(useful)._matrix(np.ones(useful.sum()) if weight is None else weight[useful])
        return np.where(starts, 0.0, dijkstra(matrix, indices=np.flatnonzero(starts), min_only=True))

    def _matrix(self, weight: np.ndarray) -> Any:
        from scipy.sparse import csr_array

        ends = self.source.astype(np.int32), self.target.astype(np.int32)
        return csr_array((weight, ends), shape=(self.size, self.size))


def mainland_of(component: np.ndarray) -> np.ndarray:
    """A mask of the states in the largest strongly connected component, or in any other large one."""
    sizes = np.bincount(component)
    large = sizes >= _MAINLAND_STATES
    large[sizes.argmax()] = sizes.max() > 1
    return large[component]


def split_into_phases(
    arcs: Arcs, resort: np.ndarray, public: np.ndarray, twin: np.ndarray
) -> tuple[np.ndarray, Arcs, np.ndarray]:
    """The state that each new one copies, the new arcs, and a mask of the old states on the mainland.

    `resort` is each arc's weight as a last resort, or 0. `twin` is each state's opposite, or else itself.
    The old states keep their numbers, and trips start in them.
    """
    (count, source, target), component = arcs, arcs.components()
    mainland = mainland_of(component)
    core, forgiven = _core(arcs, resort, public, component, mainland)
    resort = np.where(forgiven[source] & forgiven[target], 0.0, resort)
    way_in, way_out = arcs.distances(core, resort), arcs.reversed().distances(core, resort)

    # Where there is no last resort on the way out, the first two phases are one.
    own = np.arange(count)
    middle, last = np.where(way_out > 0, count + own, own), 2 * count + own
    is_free, leaves = resort == 0, way_out[target] + resort <= way_out[source]
    deepens = (way_in[target] >= way_in[source]) & (way_in[target] > 0)
    # A trip may end on a road from either side, so few roads need a U-turn before them.
    needs_u_turn = np.nan_to_num(np.minimum(way_in, way_in[twin]), posinf=0.0) % PRIVATE_RESORT > 0
    leads_to_one = np.isfinite(arcs.where(deepens).reversed().distances(needs_u_turn))
    is_needed = (resort != U_TURN_RESORT) | leads_to_one[target]
    ends = ~is_free & is_needed & (way_in[target] > 0)
    is_copied = middle[source] != source
    moves = (
        (own, own, leaves),
        (own, middle, ~leaves & is_free),
        (own, last, ~leaves & ends),
        (middle, middle, is_copied & is_free),
        (middle, last, is_copied & ends),
        (last, last, deepens & is_needed),
    )
    phased = Arcs(
        3 * count,
        np.concatenate([before[source[kept]] for before, _, kept in moves]),
        np.concatenate([after[target[kept]] for _, after, kept in moves]),
    )
    reached = np.isfinite(phased.distances(np.arange(phased.size) < count))
    number, kept = np.cumsum(reached) - 1, phased.where(reached[phased.source])
    renumbered = Arcs(int(reached.sum()), number[kept.source], number[kept.target])
    return np.flatnonzero(reached) % count, renumbered, mainland


def _core(
    arcs: Arcs, resort: np.ndarray, public: np.ndarray, component: np.ndarray, mainland: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each part of the mainland, the public component with no last resort that most turns lead into.

    A part with no such round trip makes do with U-turns, and failing that with private roads. The second
    mask is of such cores, inside which nothing is a last resort.
    """
    is_public = public[arcs.source] & public[arcs.target]
    cores, lacking = np.zeros((2, arcs.size), bool), np.unique(component[mainland]).tolist()
    for core, kept in zip(cores, (is_public & (resort == 0), is_public), strict=True):
        inner = arcs.where(kept).components() if lacking else component
        entries = (
            np.bincount(inner[arcs.target], minlength=arcs.size)[inner] * (np.bincount(inner) > 1)[inner]
        )
        for part in list(lacking):
            best = np.argmax(entries * (component == part))
            if entries[best] and component[best] == part:
                core |= inner == inner[best]
                lacking.remove(part)
    forgiven = cores[1] | np.isin(component, lacking)
    return (cores[0] | forgiven if mainland.any() else public), forgiven
