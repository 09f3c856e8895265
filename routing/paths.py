"""Many paths through a road network, as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.arrays import gather_runs, owners


class Paths(NamedTuple):
    """Path `i` drives `edges[first[i]:first[i + 1]]`. It is empty where there is no path.

    It joins its first edge `start[i]` of the way along, and leaves its last `end[i]` of the way along.
    """

    first: np.ndarray  # int64
    edges: np.ndarray  # int32
    start: np.ndarray  # float64
    end: np.ndarray  # float64

    @property
    def found(self) -> np.ndarray:
        return np.diff(self.first) > 0

    def owners(self) -> np.ndarray:
        """For each entry of `edges`, the path that it belongs to."""
        return owners(self.first)

    def shares(self) -> np.ndarray:
        """For each entry of `edges`, the share of the edge that is driven."""
        shares, found = np.ones(len(self.edges)), self.found
        shares[self.first[1:][found] - 1] = self.end[found]
        shares[self.first[:-1][found]] -= self.start[found]
        return shares

    def take(self, chosen: np.ndarray) -> Paths:
        """The paths at these indices, or under this mask."""
        return self.take_with_entries(chosen)[0]

    def take_with_entries(self, chosen: np.ndarray) -> tuple[Paths, np.ndarray]:
        """Also where in `edges` theirs were."""
        first, entries = gather_runs(self.first[:-1][chosen], np.diff(self.first)[chosen])
        return Paths(first, self.edges[entries], self.start[chosen], self.end[chosen]), entries


def empty_paths(count: int, room: int = 0) -> Paths:
    """So many empty paths, with room for edges that a kernel will fill in."""
    return Paths(np.zeros(count + 1, np.int64), np.empty(room, np.int32), np.zeros(count), np.zeros(count))


def join_paths(parts: Sequence[Paths]) -> Paths:
    counts = np.concatenate([[0], *(np.diff(part.first) for part in parts)])
    return Paths(np.cumsum(counts), *(np.concatenate(field) for field in list(zip(*parts, strict=True))[1:]))
