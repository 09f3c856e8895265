"""The road network: junctions joined by directed edges, held as flat arrays."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .geometry import Plane, bearing_deg, plane_at
from .vehicle import CAR, Vehicle

if TYPE_CHECKING:
    import pandas as pd

ROAD_CLASSES = (
    "motorway", "motorway_link", "trunk", "trunk_link", "primary", "primary_link",
    "secondary", "secondary_link", "tertiary", "tertiary_link", "unclassified",
    "residential", "living_street", "service", "ferry",
)  # fmt: skip

# Bits of `Edges.flags`.
TOLL = 1
ROUNDABOUT = 2
ENDS_ONLY = 4  # private or destination-only: serves a trip's ends, not through traffic
POSTED_LIMIT = 8  # the speed comes from a maxspeed tag, not from the road's class
BRIDGE = 16
TUNNEL = 32
NO_STOPPING = 64  # a motorway, a tunnel or a ferry, on which no address lies

_INSTANT_S = 0.001  # stands in for a cost of zero, so that every speed is finite

NO_EDGE = -1
UNKNOWN_NODE = np.iinfo(np.int64).min  # a shape point whose OSM id the source had dropped


class Junctions(NamedTuple):
    """Where edges meet or end. Numbered along a space-filling curve, so neighbours share cache lines."""

    osm_id: np.ndarray  # int64
    lat: np.ndarray  # float64
    lon: np.ndarray  # float64
    signal: np.ndarray  # bool: traffic lights govern this junction
    barrier: np.ndarray  # bool: cars cannot pass through


class Edges(NamedTuple):
    """One direction of one OSM way between two junctions, sorted by tail. Loops and parallels are legal."""

    tail: np.ndarray  # int32
    head: np.ndarray  # int32
    twin: np.ndarray  # int32: the same road the other way, or NO_EDGE
    length_m: np.ndarray  # float64: great-circle length of the shape, above zero
    speed_limit_kph: np.ndarray  # float32: posted, or usual for the class; above zero
    road_class: np.ndarray  # uint8: index into ROAD_CLASSES
    flags: np.ndarray  # uint8
    lanes: np.ndarray  # uint8: in this direction, 0 if unknown
    signals: np.ndarray  # uint8: traffic lights passed after the tail, the head's included
    way_id: np.ndarray  # int64
    name: np.ndarray  # int32: index into `RoadNetwork.names`


class Shapes(NamedTuple):
    """Edge `e` runs through points `first[e]:first[e + 1]`, from its tail to its head inclusive."""

    first: np.ndarray  # int32
    lat: np.ndarray  # float64
    lon: np.ndarray  # float64
    osm_id: np.ndarray  # int64, or UNKNOWN_NODE
    fraction: np.ndarray  # float32: share of the edge's length behind the point, exactly 0 and 1 at the ends


class Bans(NamedTuple):
    """Turn restrictions: driving all of `edges[first[b]:first[b + 1]]` in a row is forbidden."""

    first: np.ndarray  # int32
    edges: np.ndarray  # int32


class TimedRules(NamedTuple):
    """Closures at certain times: of `edge[r]`, or of the turn onto it from `after[r]` if that is an edge.

    Schedule `s` is open at first, and closes and opens in turn at `change_min[first[s]:first[s + 1]]`.
    """

    edge: np.ndarray  # int32, by rule, as are the next three
    after: np.ndarray  # int32
    through_only: np.ndarray  # bool: it spares the trips that start or end there
    schedule: np.ndarray  # int32
    weekly: np.ndarray  # bool, by schedule: its minutes are of the week, and not since 1970 in UTC
    first: np.ndarray  # int32
    change_min: np.ndarray  # int32


def no_timed_rules() -> TimedRules:
    none, no_flags = np.zeros(0, np.int32), np.zeros(0, bool)
    return TimedRules(none, none, no_flags, none, no_flags, np.zeros(1, np.int32), none)


@dataclass(frozen=True, eq=False, repr=False)
class RoadNetwork:
    """The drivable roads of one map."""

    junctions: Junctions
    edges: Edges
    shapes: Shapes
    bans: Bans
    names: list[str]  # street names; the first is ""
    zone: str  # IANA time zone
    has_osm_nodes: bool  # every shape point has its OSM id, which a simplified graph has lost
    timed: TimedRules = field(default_factory=no_timed_rules)
    vehicle: Vehicle = CAR  # for which the map was read
    unread: dict[str, int] = field(default_factory=dict)  # objects by the kind of tag that was not understood

    def __repr__(self) -> str:
        return f"RoadNetwork({self.junction_count:,} junctions, {self.edge_count:,} edges, {self.zone})"

    @property
    def junction_count(self) -> int:
        return len(self.junctions.lat)

    @property
    def edge_count(self) -> int:
        return len(self.edges.tail)

    @property
    def free_flow_s(self) -> np.ndarray:
        """Each edge's time at its speed limit."""
        return self.edges.length_m * 3.6 / self.edges.speed_limit_kph

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """South, west, north and east."""
        lat, lon = self.shapes.lat, self.shapes.lon
        return float(lat.min()), float(lon.min()), float(lat.max()), float(lon.max())

    @cached_property
    def plane(self) -> Plane:
        """The projection around the map's median junction."""
        return plane_at(float(np.median(self.junctions.lat)), float(np.median(self.junctions.lon)))

    def describe_edge(self, edge: int) -> str:
        """Name an edge so that a person can find it on the map."""
        tail, head = self.junctions.osm_id[[self.edges.tail[edge], self.edges.head[edge]]]
        street = self.names[self.edges.name[edge]] or "unnamed road"
        return f"edge {edge} ({street}, way {self.edges.way_id[edge]}, node {tail} to {head})"

    def edge_table(self) -> pd.DataFrame:
        """One row for each edge, indexed by its number: what a regressor sees of the roads."""
        import pandas as pd

        edges, junctions = self.edges, self.junctions
        tail, head = ((junctions.lat[end], junctions.lon[end]) for end in (edges.tail, edges.head))
        flags = {"toll": TOLL, "roundabout": ROUNDABOUT, "ends_only": ENDS_ONLY}
        flags |= {"posted_limit": POSTED_LIMIT, "bridge": BRIDGE, "tunnel": TUNNEL}
        columns = {
            "from_node": junctions.osm_id[edges.tail],
            "to_node": junctions.osm_id[edges.head],
            "way_id": edges.way_id,
            "name": pd.Categorical.from_codes(edges.name, pd.Index(self.names)),
            "road_class": pd.Categorical.from_codes(edges.road_class, pd.Index(ROAD_CLASSES)),
            "length_m": edges.length_m,
            "speed_limit_kph": edges.speed_limit_kph,
            "free_flow_s": self.free_flow_s,
            "lanes": edges.lanes,
            "signals": edges.signals,
            "oneway": edges.twin == NO_EDGE,
            "lat": (tail[0] + head[0]) / 2,
            "lon": (tail[1] + head[1]) / 2,
            "bearing_deg": bearing_deg(*tail, *head) % 360,
        } | {name: edges.flags & bit != 0 for name, bit in flags.items()}
        return pd.DataFrame(columns).rename_axis("edge")


def speed_kph(length_m: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Zero on a closed road, and finite on one that costs nothing."""
    return length_m * 3.6 / np.maximum(seconds, _INSTANT_S)
