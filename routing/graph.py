"""A road network made ready for search: everything that does not depend on the costs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ..data.network import RoadNetwork
from ..data.snap import Grid, build_grid, snap
from .lines import Coordinates
from .search.blocks import Blocks, build_blocks
from .search.hierarchy import Hierarchy, build_hierarchy
from .search.loop import SearchGraph
from .turns import Corners, Turns, build_corners, build_turns, reverse_turns
from .zones import timed_zones

# A program may match or train on one network many times.
_built: WeakKeyDictionary[RoadNetwork, tuple[Grid, Corners, Turns, np.ndarray, Hierarchy]] = (
    WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class RoadGraph:
    network: RoadNetwork
    grid: Grid
    corners: Corners
    turns: Turns
    connected: np.ndarray  # bool, by edge: not on an island
    hierarchy: Hierarchy

    @classmethod
    def build(cls, network: RoadNetwork) -> RoadGraph:
        if network not in _built:
            corners = build_corners(network)
            turns, connected = build_turns(network, corners)
            _built[network] = build_grid(network), corners, turns, connected, build_hierarchy(network)
        return cls(network, *_built[network])

    @cached_property
    def for_search(self) -> SearchGraph:
        network = self.network
        exits = np.bincount(network.edges.tail, minlength=network.junction_count)
        return SearchGraph(
            network.junctions, network.edges, np.r_[0, np.cumsum(exits)].astype(np.int32), self.turns
        )

    @cached_property
    def blocks(self) -> Blocks:
        return build_blocks(self.hierarchy)

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.network.shapes)

    @cached_property
    def reversed_turns(self) -> Turns:
        return reverse_turns(self.network, self.turns)

    @cached_property
    def zones(self) -> np.ndarray:
        return timed_zones(self.network, self.turns)

    def snap(self, lat: np.ndarray, lon: np.ndarray, *, heading: ArrayLike = np.nan) -> np.ndarray:
        """The nearest positions that are not on an island, as an array of POSITION."""
        return snap(self.network, self.grid, lat, lon, heading=heading, usable=self.connected)
