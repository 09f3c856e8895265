"""What every source of maps is turned into, before it becomes a network."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .conditions import When
from .tags import NodeRules, WayRules

NO_ROADS = "The map has no roads that a car may drive. Use one that holds highways and their nodes."


class Ways(NamedTuple):
    """Way `w` runs through points `first[w]:first[w + 1]`. Ways join where they share a node id."""

    osm_id: np.ndarray  # int64
    rule: np.ndarray  # int: index into `rules`
    name: np.ndarray  # int: index into `names`
    first: np.ndarray  # int
    node_id: np.ndarray  # int64 for each point, or UNKNOWN_NODE inside a way
    lat: np.ndarray  # float64 for each point; NaN where the map lacks the node
    lon: np.ndarray
    rules: list[WayRules]
    names: list[str]  # the first is ""


class Restriction(NamedTuple):
    """A turn restriction, by OSM ids. It passes either one node or some ways."""

    kind: str  # such as "no_left_turn" or "only_straight_on"
    from_ways: list[int]
    via_node: int | None
    via_ways: list[int]
    to_ways: list[int]
    when: tuple[When, ...] = ()  # nothing for one that always holds


class MapContents(NamedTuple):
    """All that a source says, as read for one vehicle."""

    ways: Ways
    nodes: dict[int, NodeRules]  # the barriers and signals, by OSM id
    restrictions: list[Restriction]
    unread: Counter[str]  # as in RoadNetwork
    has_osm_nodes: bool = True
