"""How closely the real OSRM reproduces a model's costs once they are exported to it.

    python benchmarks/osrm_export.py MODEL MAP.osm.pbf QUERIES.csv

Needs `osrm-bindings` beside roadclock. Runs the commands that the export prints, then routes each query's
two ends with both engines. Fails if the median difference is above 2%.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import osrm
import pandas as pd

from roadclock.data.errors import NoRoute, OffMap
from roadclock.pipeline.export.osrm import export_osrm
from roadclock.pipeline.model import Model, load

MOST_MEDIAN_DIFFERENCE = 0.02


def build_osrm(model: Model, map_path: Path, depart: str, folder: Path) -> osrm.OSRM:
    package = Path(osrm.__file__).parent
    tools = {"PATH": f"{package / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    environment = os.environ | tools | {"OSRM_PROFILES": str(package / "share" / "profiles")}
    *preparation, _serve = export_osrm(model, folder, depart, map_path=map_path)
    for command in preparation:
        subprocess.run(command, shell=True, check=True, env=environment, stdout=subprocess.DEVNULL)
    return osrm.OSRM(str(folder / "roadclock.osrm"))


def duration_ratio(frozen: Model, engine: osrm.OSRM, ends: np.ndarray, depart: str) -> float:
    """OSRM's duration over `drive_s`, or NaN if either has no route."""
    origin, dest = (ends[0], ends[1]), (ends[2], ends[3])
    try:
        drive_s = frozen.route(origin, dest, depart=depart).drive_s
        reply = engine.Route(osrm.RouteParameters(coordinates=[origin[::-1], dest[::-1]], overview="false"))
    except (NoRoute, OffMap, RuntimeError):
        return np.nan
    return reply["routes"][0]["duration"] / drive_s if drive_s else np.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("model", "map", "queries"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--depart", default="2027-03-02 08:30")
    options = parser.parse_args()

    model = load(options.model)
    queries = pd.read_csv(options.queries)[["origin_lat", "origin_lon", "dest_lat", "dest_lon"]].to_numpy()
    frozen = model.frozen(options.depart)
    with tempfile.TemporaryDirectory() as folder:
        engine = build_osrm(model, options.map, options.depart, Path(folder))
        ratios = np.array([duration_ratio(frozen, engine, ends, options.depart) for ends in queries])
    differences = np.abs(ratios[np.isfinite(ratios)] - 1)
    median, ninetieth = np.quantile(differences, [0.5, 0.9])
    print(f"Routed by both: {len(differences):,} of {len(queries):,}")
    print(f"Difference from drive_s: median {median:.2%}, 90th percentile {ninetieth:.2%}")
    print(f"Within 2%: {np.mean(differences <= 0.02):.1%}")
    sys.exit(int(median > MOST_MEDIAN_DIFFERENCE))


if __name__ == "__main__":
    main()
