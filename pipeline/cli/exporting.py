"""The `export` command."""

from pathlib import Path
from typing import Annotated

from ...data.errors import InputError
from ...data.files import ROADS, check_outputs
from .conditions import Conditions
from .options import Depart, ModelFile, option
from .printing import moment, say

Out = Annotated[Path | None, option("--out", "FILE", "Write .gpkg, .parquet, .geojson, .csv or .graphml.")]
OsrmFolder = Annotated[Path | None, option("--osrm", "DIR", "Write speeds, turns and a profile for OSRM.")]
MapFile = Annotated[Path, option("--map", "FILE", "The OSM file trained on, to name in OSRM's commands.")]


def export(
    model_file: ModelFile,
    out: Out = None,
    osrm: OsrmFolder = None,
    map_file: MapFile = Path("roads.osm.pbf"),
    depart: Depart = None,
    *,
    conditions: Conditions,
) -> None:
    """Write the learned speeds at one moment, for GIS tools, OSMnx or OSRM."""
    if not (out or osrm):
        raise InputError("Say what to export: --out FILE for a table or graph of roads, or --osrm DIR.")
    check_outputs([(out, ROADS)], [model_file, map_file, *conditions.files()])
    model = conditions.open(model_file, depart)
    when = model.clock.resolve(depart)
    if out:
        from ..export.roads import export_roads

        export_roads(model, out, when)
        say(f"Wrote {out}, with the speeds of {moment(when)}.")
    if osrm:
        from ..export.osrm import export_osrm

        commands = export_osrm(model, osrm, when, map_path=map_file)
        say(f"# Wrote the speeds of {moment(when)} to {osrm}. To serve them, run these commands.")
        say("# If OSRM's car.lua is not found, set OSRM_PROFILES to its folder.")
        if not map_file.exists():
            say(f"# There is no {map_file}: put the path of the map that you trained on in its place.")
        for command in commands:
            say(command)
