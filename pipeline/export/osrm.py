"""A model's costs at one moment, as the traffic files of OSRM."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ...data.clock import Moment
from ...data.errors import InputError
from ...data.files import StrPath, atomic_path, write_text
from ...data.network import ENDS_ONLY, speed_kph

if TYPE_CHECKING:
    from ..model import Model

ENDS_ONLY_WEIGHT = 3000.0  # OSRM holds a turn's weight and duration in 16 bits, as tenths of a second
_PROFILE = Path(__file__).with_name("roadclock.lua")
_SLOWEST_KPH = 0.001  # anything less would be written as 0, which closes the road


def export_osrm(
    model: Model, folder: StrPath, depart: Moment = None, *, map_path: StrPath = "roads.osm.pbf"
) -> list[str]:
    """Write speeds.csv, turns.csv and the profile roadclock.lua, and return the shell commands that use them.

    Args:
        model: Whose costs.
        folder: Where to write.
        depart: The moment whose costs are written.
        map_path: The OSM file that the model was trained on. Only the commands mention it.
    """
    if not model.network.has_osm_nodes:
        raise InputError(
            "This model comes from a simplified graph, which has lost the OSM nodes that OSRM needs. "
            "Train on the .osm.pbf, or on a graph made with simplify=False."
        )
    if model.network.shapes.osm_id.min() < 0:
        raise InputError(
            "OSRM cannot read this map's negative ids. Run `osmium renumber` on it, and train again."
        )
    speeds, turns = _segment_speeds(model, depart), _turn_penalties(model)
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for OSRM's files.")
    folder.mkdir(parents=True, exist_ok=True)
    with atomic_path(folder / "speeds.csv") as speeds_file, atomic_path(folder / "turns.csv") as turns_file:
        for table, path in ((speeds, speeds_file), (turns, turns_file)):
            table.to_csv(path, header=False, index=False, float_format="%.3f", lineterminator="\n")
        write_text(folder / "roadclock.lua", _PROFILE.read_text("utf-8"))
    return _commands(folder.absolute(), Path(map_path).absolute())


def _segment_speeds(model: Model, depart: Moment) -> pd.DataFrame:
    """A row for each pair of consecutive nodes. Of two ways between the same pair, OSRM gets the faster."""
    edges, shapes, seconds = model.network.edges, model.network.shapes, model.edge_seconds(depart)
    kph = np.where(np.isinf(seconds), 0, np.maximum(speed_kph(edges.length_m, seconds), _SLOWEST_KPH))
    start = np.delete(np.arange(shapes.first[-1]), shapes.first[1:] - 1)
    columns = {"from": shapes.osm_id[start], "to": shapes.osm_id[start + 1]}
    table = pd.DataFrame(columns | {"kph": np.repeat(kph, np.diff(shapes.first) - 1)})
    return table.sort_values("kph", ascending=False).drop_duplicates(list(columns)).sort_index()


def _turn_penalties(model: Model) -> pd.DataFrame:
    """A row for each legal turn, named by the junction and the nodes on either side of it."""
    turns, shapes = model.router.graph.turns, model.network.shapes
    before, after = np.repeat(turns.edge, np.diff(turns.first)), turns.edge[turns.next_state]
    ends_only = model.network.edges.flags & ENDS_ONLY != 0
    delay_s = np.minimum(model.router.costs.usual.turn_s[turns.turn_class], ENDS_ONLY_WEIGHT)
    columns = {
        "from": shapes.osm_id[shapes.first[before + 1] - 2],
        "via": shapes.osm_id[shapes.first[after]],
        "to": shapes.osm_id[shapes.first[after] + 1],
    }
    weight = np.where(ends_only[after] & ~ends_only[before], ENDS_ONLY_WEIGHT, delay_s)
    table = pd.DataFrame(columns | {"seconds": delay_s, "weight": weight})
    return table.sort_values("weight", kind="stable").drop_duplicates(list(columns)).sort_index()


def _commands(folder: Path, map_path: Path) -> list[str]:
    """OSRM writes its files beside the map and updates them in place, so each export gets its own copy."""
    ending = re.search(r"\.osm(\.gz|\.bz2)?$", map_path.name)
    copy, graph = folder / f"roadclock{ending[0] if ending else '.osm.pbf'}", folder / "roadclock.osrm"
    traffic = ["--segment-speed-file", folder / "speeds.csv", "--turn-penalty-file", folder / "turns.csv"]
    commands = [
        ["cp", map_path, copy],
        ["osrm-extract", "--profile", folder / "roadclock.lua", copy],
        ["osrm-contract", graph, *traffic],
        ["osrm-routed", "--ip", "127.0.0.1", graph],
    ]
    return [shlex.join(map(str, command)) for command in commands]
