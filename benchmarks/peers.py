"""The real OSRM and Valhalla, built for a map and asked as their own Python bindings intend."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import osrm
import valhalla

_BIN = Path(sys.executable).parent


def run(*command: object) -> str:
    environment = os.environ | {"PATH": f"{_BIN}{os.pathsep}{os.environ['PATH']}"}  # Valhalla's tools need it
    return subprocess.check_output(
        list(map(str, command)), stderr=subprocess.PIPE, text=True, env=environment
    )


class Osrm:
    """Contraction hierarchies on the stock car profile."""

    def __init__(self, map_file: Path, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "map.osm.pbf").write_bytes(map_file.read_bytes())
        package, self.extract = Path(osrm.__file__).parent, folder / "map.osrm"
        start = time.perf_counter()
        run(package / "bin/osrm-extract", "-p", package / "share/profiles/car.lua", folder / "map.osm.pbf")
        run(package / "bin/osrm-contract", self.extract)
        self.build_s = time.perf_counter() - start
        self.engine = osrm.OSRM(str(self.extract))

    def route(self, origin: tuple, dest: tuple, depart: object = None, *, overview: str = "full") -> float:
        request = osrm.RouteParameters(coordinates=[origin[::-1], dest[::-1]], overview=overview)
        try:
            return self.engine.Route(request)["routes"][0]["duration"]
        except RuntimeError:
            return np.nan

    def table(self, points: list[tuple], **options: list[int]) -> object:
        return self.engine.Table(
            osrm.TableParameters(coordinates=[point[::-1] for point in points], **options)
        )


class Valhalla:
    def __init__(self, map_file: Path, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tiles = ("--mjolnir-tile-dir", folder / "tiles", "--mjolnir-tile-extract", "")
        config = json.loads(run(_BIN / "valhalla_build_config", *tiles))
        config["logging"] = {"type": ""}
        config["service_limits"]["max_timedep_distance_matrix"] = 500_000  # or a matrix drops its time
        (folder / "config.json").write_text(json.dumps(config))
        if not (folder / "tiles").exists():
            run(_BIN / "valhalla_build_tiles", "-c", folder / "config.json", map_file)
        self.actor = valhalla.Actor(str(folder / "config.json"))

    def route(self, origin: tuple, dest: tuple, depart: datetime) -> object:
        request = {"locations": _places([origin, dest]), "directions_type": "none"} | _leaving(depart)
        return self._ask(self.actor.route, request)

    def matrix(self, points: list[tuple], depart: datetime) -> object:
        return self.actor.matrix(
            json.dumps({"sources": _places(points), "targets": _places(points)} | _leaving(depart))
        )

    def match(self, lat: np.ndarray, lon: np.ndarray, time_s: np.ndarray) -> object:
        shape = [
            {"lat": y, "lon": x, "time": t}
            for y, x, t in zip(*(a.tolist() for a in (lat, lon, time_s)), strict=True)
        ]
        wanted = {"attributes": ["edge.way_id", "edge.length"], "action": "include"}
        request = {"shape": shape, "costing": "auto", "shape_match": "map_snap", "filters": wanted}
        return self._ask(self.actor.trace_attributes, request)

    @staticmethod
    def _ask(action: object, request: dict) -> object:
        try:
            return action(json.dumps(request))
        except RuntimeError:
            return None


def _places(points: list[tuple]) -> list[dict]:
    return [{"lat": lat, "lon": lon} for lat, lon in points]


def _leaving(depart: datetime) -> dict:
    return {"costing": "auto", "date_time": {"type": 1, "value": f"{depart:%Y-%m-%dT%H:%M}"}}
