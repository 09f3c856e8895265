"""A feed of speeds as an overlay."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from ...data.arrays import owners
from ...data.errors import InputError
from ...data.geometry import haversine_m
from ...data.network import RoadNetwork
from ...data.speeds import read_speeds
from ...data.tables.containers import Sources
from ...routing.costs.overlay import EDGE_ONLY, Overlay, Schedule, closing, scaling, stack

_log = logging.getLogger(__name__)


def feed_overlay(network: RoadNetwork, feed: Sources, schedule: Schedule) -> tuple[Overlay, dict[str, Any]]:
    """Each listed segment takes its length at the feed's speed, and the rest of its edge as long as before.

    Also returns the counts of the rows, and of those that match no road.
    """
    if not network.has_osm_nodes:
        raise InputError(
            "This model comes from a simplified graph, which has lost the OSM nodes that a feed names. "
            "Train on the .osm.pbf, or on a graph made with simplify=False."
        )
    rows, segments = pd.DataFrame(read_speeds(feed)._asdict()), _segments(network)
    nodes = ["from_node", "to_node"]
    listed = segments.merge(rows.drop_duplicates(nodes, keep="last"), on=nodes)
    unmatched = len(rows) - len(rows.merge(listed[nodes].drop_duplicates(), on=nodes))
    if unmatched == len(rows) > 0:
        raise InputError(
            f"None of the feed's {len(rows):,} rows matches a road. Each needs the OSM ids of two "
            "consecutive "
            "nodes of this map, in the direction of travel."
        )
    if unmatched:
        _log.warning("Warning: %s of the feed's %s rows match no road.", f"{unmatched:,}", f"{len(rows):,}")

    count, (edge, share, kph) = (
        network.edge_count,
        (listed[name].to_numpy() for name in ("edge", "share", "kph")),
    )
    closed, edges = np.unique(edge[kph == 0]), np.unique(edge[kph > 0])
    seconds = share * network.edges.length_m[edge] * 3.6 / np.where(kph > 0, kph, np.inf)
    rest, fixed_s = 1 - np.bincount(edge, share, count)[edges], np.bincount(edge, seconds, count)[edges]
    timed = scaling(count, edges, rest.clip(0).round(9), schedule, fixed_s=fixed_s, after=EDGE_ONLY)
    return stack([timed, closing(count, closed, schedule)]), {"rows": len(rows), "rows_unmatched": unmatched}


def _segments(network: RoadNetwork) -> pd.DataFrame:
    """Each pair of consecutive nodes, with its edge and its share of that edge's length."""
    shapes = network.shapes
    start = np.delete(np.arange(shapes.first[-1]), shapes.first[1:] - 1)
    length_m = haversine_m(shapes.lat[start], shapes.lon[start], shapes.lat[start + 1], shapes.lon[start + 1])
    edge, length_m = owners(shapes.first)[start], length_m + 1e-6
    share = length_m / np.bincount(edge, length_m)[edge]
    return pd.DataFrame(
        {"from_node": shapes.osm_id[start], "to_node": shapes.osm_id[start + 1], "edge": edge, "share": share}
    )
