"""A generated map of any size: towns of uneven size, joined by country roads and motorways.

python benchmarks/large_map.py 1000000 large.osm.pbf
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import osmium
from scipy.spatial import Delaunay, KDTree

from roadclock.data.files import atomic_path
from roadclock.data.geometry import plane_at, to_degrees
from roadclock.pipeline.simulate.city import CENTRE

BLOCK_M = 100.0
MEAN_TOWN_JUNCTIONS = 1000
LARGEST_TOWN_JUNCTIONS = 40_000
TOWNS_A_CITY = 12  # the largest one in twelve is on the motorways
MAIN_STREET_EVERY = 8
BEND_EVERY_M = 400.0

Way = tuple[list[int], dict[str, str]]


class Drawing:
    """Nodes, as metres east + i north, and ways. A node's OSM id is its place in the list, from 1."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.nodes: list[complex] = []
        self.ways: list[Way] = []

    def add_nodes(self, places: np.ndarray) -> np.ndarray:
        self.nodes.extend(places.ravel().tolist())
        return np.arange(len(self.nodes) - places.size, len(self.nodes)).reshape(places.shape) + 1

    def add_town(self, centre: complex, side: int, name: str) -> list[int]:
        """A bent and broken grid with main streets. Returns its gates: the main streets' ends."""
        steps = (np.arange(side) - side / 2) * BLOCK_M
        x, y = np.meshgrid(steps, steps)
        jitter = self.random.normal(0, 12, (2, side, side))
        places = x + 60 * np.sin(y / 450) + jitter[0] + 1j * (y + 60 * np.sin(x / 550) + jitter[1])
        ids, gates = self.add_nodes(centre + places * np.exp(1j * self.random.uniform(0, np.pi))), []
        for kind, lines in (("Street", ids), ("Lane", ids.T)):
            for number, line in enumerate(lines.tolist()):
                tags, from_middle = {"name": f"{name} {kind} {number + 1}"}, number - side // 2
                if from_middle % MAIN_STREET_EVERY == 0:
                    highway = "secondary" if from_middle % (3 * MAIN_STREET_EVERY) == 0 else "tertiary"
                    self.ways.append((line, tags | {"highway": highway, "maxspeed": "50"}))
                    gates += [line[0], line[-1]]
                else:
                    self.ways.extend(self._side_street(line, tags, number))
        return gates

    def _side_street(self, line: list[int], tags: dict[str, str], number: int) -> Iterator[Way]:
        tags = tags | {"highway": "residential"}
        if self.random.random() < 0.15:
            yield line[:: 1 if number % 2 else -1], tags | {"oneway": "yes"}
            return
        gaps = (np.flatnonzero(self.random.random(len(line) - 1) < 0.15) + 1).tolist()
        for start, end in zip([0, *gaps], [*gaps, len(line)], strict=True):
            if end - start > 1:
                yield line[start:end], tags

    def add_road(self, start: int, end: int, tags: dict[str, str]) -> None:
        """A winding road between two nodes."""
        origin, span = self.nodes[start - 1], self.nodes[end - 1] - self.nodes[start - 1]
        along = np.linspace(0, 1, int(abs(span) / BEND_EVERY_M) + 3)[1:-1]
        aside = sum(self.random.normal(0, 0.04 / k) * np.sin(k * np.pi * along) for k in (1, 2, 3))
        self.ways.append(([start, *self.add_nodes(origin + span * (along + 1j * aside)).tolist(), end], tags))

    def nearest(self, candidates: list[int], place: complex) -> int:
        return min(candidates, key=lambda node: abs(self.nodes[node - 1] - place))


def draw_map(junctions: int, seed: int = 0) -> Drawing:
    drawing = Drawing(seed)
    sides = _town_sides(junctions, drawing.random)
    centres = _town_centres(sides * BLOCK_M * 0.75, drawing.random)
    gates = [drawing.add_town(centres[i], side, f"Town {i + 1}") for i, side in enumerate(sides.tolist())]
    for a, b in _neighbours(centres):
        highway, limit = (
            ("primary", "80") if min(sides[a], sides[b]) > np.median(sides) else ("secondary", "70")
        )
        ends = drawing.nearest(gates[a], centres[b]), drawing.nearest(gates[b], centres[a])
        drawing.add_road(*ends, {"highway": highway, "maxspeed": limit})

    # Motorways meet at an interchange outside each city, from which trunk roads lead into the nearest towns.
    cities = max(len(sides) // TOWNS_A_CITY, 4)
    places = centres[:cities] + 0.8 * BLOCK_M * sides[:cities] * np.exp(
        1j * drawing.random.uniform(0, 7, cities)
    )
    interchanges = drawing.add_nodes(places).tolist()
    for city, (node, place) in enumerate(zip(interchanges, places, strict=True)):
        for town in sorted({city, *np.argsort(abs(centres - place))[:3].tolist()}):
            drawing.add_road(
                node, drawing.nearest(gates[town], place), {"highway": "trunk", "maxspeed": "90"}
            )
    for a, b in _neighbours(places):
        for ends in ((interchanges[a], interchanges[b]), (interchanges[b], interchanges[a])):
            drawing.add_road(*ends, {"highway": "motorway", "oneway": "yes", "maxspeed": "120"})
    return drawing


def _town_sides(junctions: int, random: np.random.Generator) -> np.ndarray:
    """Junctions along a side of each town, largest first. Many towns are small, and a few are large."""
    sizes = random.lognormal(0, 1.3, max(junctions // MEAN_TOWN_JUNCTIONS, 4))
    sizes = np.minimum(sizes, sizes.sum() * LARGEST_TOWN_JUNCTIONS / junctions)
    return np.rint(np.sqrt(np.sort(sizes)[::-1] * 1.04 * junctions / sizes.sum())).astype(int).clip(3)


def _town_centres(radii_m: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Drop each town at random where it touches no other. Together they cover a quarter of the land."""
    half_m, centres = np.sqrt(np.pi * (radii_m**2).sum()), np.empty(0, complex)
    for radius_m in radii_m:
        while True:
            place = complex(*random.uniform(-half_m, half_m, 2))
            if (abs(centres - place) > radii_m[: len(centres)] + radius_m).all():
                centres = np.append(centres, place)
                break
    return centres


def _neighbours(places: np.ndarray) -> list[tuple[int, int]]:
    """The Gabriel graph: pairs with no third place nearer to their midpoint. It is connected and planar."""
    points = np.column_stack([places.real, places.imag])
    pairs = np.unique(np.sort(Delaunay(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    nearest = KDTree(points).query(points[pairs].mean(axis=1))[1]
    return [tuple(pair) for pair in pairs[(nearest[:, None] == pairs).any(axis=1)].tolist()]


def write_large_map(path: Path, junctions: int, *, seed: int = 0) -> None:
    """Write a map of about this many junctions, as .osm.pbf or .osm by the file's ending."""
    drawing = draw_map(junctions, seed)
    places = np.array(drawing.nodes)
    degrees = np.column_stack(to_degrees(plane_at(*CENTRE), places.real, places.imag)).tolist()
    with atomic_path(path) as scratch, osmium.SimpleWriter(scratch) as writer:
        for osm_id, (lat, lon) in enumerate(degrees, 1):
            writer.add_node(osmium.osm.mutable.Node(id=osm_id, location=(lon, lat)))
        for osm_id, (nodes, tags) in enumerate(drawing.ways, 1):
            writer.add_way(osmium.osm.mutable.Way(id=osm_id, nodes=nodes, tags=tags))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Generate a road map of about this many junctions.")
    parser.add_argument("junctions", type=int)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    write_large_map(arguments.out, arguments.junctions)
