"""Route mismatch of the map matcher: on real drives with known routes, and on simulated ones.

    ROADCLOCK_DATA=/path/to/data python benchmarks/matching.py

Mismatch is the length missed plus the length added, over the true length, by undirected OSM segment.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from roadclock.data.geometry import haversine_m
from roadclock.data.network import RoadNetwork
from roadclock.data.roads.read import read_roads
from roadclock.pipeline.queries.match import match
from roadclock.pipeline.simulate.demand import Demand
from roadclock.pipeline.simulate.trips import observe
from roadclock.pipeline.simulate.world import World
from roadclock.routing.matching.traces import match_traces
from roadclock.routing.paths import Paths

SIMULATED_MAPS = ("porto/roads.osm.pbf", "manhattan/roads.osm.pbf", "maps/portland.osm.pbf")
INTERVALS_S = (1, 15, 60, 120)
NOISES_M = (5, 15)


def real_mismatch(data: Path) -> float:
    """Over all the drives in `matching/`, as a share of their true length."""
    drives = real_drives(data)
    return (drives["missed_m"].sum() + drives["added_m"].sum()) / drives["true_m"].sum()


def real_drives(data: Path) -> pd.DataFrame:
    """Each drive's true, missed and added length. A segment counts in full if any of it was matched."""
    rows = {}
    for folder in sorted((data / "matching").iterdir()):
        network = read_roads(folder / "roads.osm.pbf")
        true = _segments_m(network, pd.read_csv(folder / "truth.csv"))
        matched = _segments_m(network, match(network, folder / "trace.csv"))
        missed, added = true.drop(matched.index, errors="ignore"), matched.drop(true.index, errors="ignore")
        rows[folder.name] = true.sum(), missed.sum(), added.sum()
    return pd.DataFrame.from_dict(rows, orient="index", columns=["true_m", "missed_m", "added_m"])


def _segments_m(network: RoadNetwork, table: pd.DataFrame) -> pd.Series:
    shapes = network.shapes
    nodes = pd.DataFrame({"lat": shapes.lat, "lon": shapes.lon}).groupby(shapes.osm_id).first()
    low, high = np.sort(table[["from_node", "to_node"]], axis=1).T
    full_m = haversine_m(*nodes.reindex(low).to_numpy().T, *nodes.reindex(high).to_numpy().T)
    return pd.Series(np.fmax(full_m, table["length_m"].to_numpy())).groupby([low, high]).max()


def simulated_mismatch(world: World, interval_s: float, noise_m: float, *, trips: int = 1000) -> float:
    """The same measure on simulated drives, by directed edge and the length of it that was driven."""
    random, demand = np.random.default_rng(0), Demand(world.graph, 0.0, 7)
    drives = world.drive(demand, demand.departures_s(np.sort(random.random(trips))), random)
    matches = match_traces(world.graph, observe(world.network, drives, interval_s, noise_m, random))
    true = _edges_m(world.network, drives.paths, np.arange(trips))
    return (
        true.sub(_edges_m(world.network, matches.paths, matches.trace), fill_value=0).abs().sum() / true.sum()
    )


def _edges_m(network: RoadNetwork, paths: Paths, trip: np.ndarray) -> pd.Series:
    driven_m = pd.Series(paths.shares() * network.edges.length_m[paths.edges])
    return driven_m.groupby(trip[paths.owners()] * network.edge_count + paths.edges).sum()


def main() -> None:
    data = Path(
        os.environ.get("ROADCLOCK_DATA") or sys.exit("Set ROADCLOCK_DATA to the folder of real data.")
    )
    print(f"Real drives: {real_mismatch(data):.2%}\n\nSimulated drives, by seconds between fixes:")
    rows = {}
    for name in SIMULATED_MAPS:
        world = World(data / name)
        for noise_m in NOISES_M:
            rows[name, f"noise {noise_m} m"] = [simulated_mismatch(world, s, noise_m) for s in INTERVALS_S]
    print(pd.DataFrame(rows, index=INTERVALS_S).T.to_string(float_format="{:.2%}".format))


if __name__ == "__main__":
    main()
