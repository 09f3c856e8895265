"""Every other task, through Python, the shell and HTTP. A section of speed.py."""

import shlex
import sys
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import chdir
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from cities import MILAN, PEAK, PORTO, City, seconds_of
from http_load import running
from peers import run

from roadclock import compare, evaluate, export_osrm, export_roads, load, match
from roadclock.pipeline.simulate import simulate

COMMAND = sys.executable, "-m", "roadclock.pipeline.cli"
MODEL, AT = "model.roadclock", PEAK.isoformat()


class Task(NamedTuple):
    name: str
    call: Callable[[], object]
    command: str = ""
    url: str = ""


def interfaces() -> Iterator[list[str]]:
    """Each task in ms, with the default number of threads: the best of three"""
    yield ["", *(f"{city.name}, {way}" for city in (PORTO, MILAN) for way in ("Python", "shell", "HTTP"))]
    small, large = (dict(_timed(city)) for city in (PORTO, MILAN))
    yield from ([name, *small[name], *large[name]] for name in small)


def _timed(city: City) -> Iterator[tuple[str, list[str]]]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with running([*COMMAND, "serve", city.model_file], "/health") as server, chdir(city.folder):
        for name, call, command, url in _tasks(city):
            ways = (
                call,
                command and partial(run, *COMMAND, *shlex.split(command)),
                url and (lambda url=url: direct.open(server + url).read()),
            )
            best_ms = (1000 * min(seconds_of(way) for _ in range(3)) if way else 0 for way in ways)
            yield name, [f"{ms:,.{int(ms < 10)}f}" if ms else "" for ms in best_ms]


def _tasks(city: City) -> list[Task]:
    model, points = city.model, city.points(200, 6)
    a, b, stops, before = points[0], points[1], points[:20], PEAK - timedelta(hours=2)
    traces = simulate(model.network, trips=1000, kind="traces", start=before, days=2 / 24)
    fixes = traces[traces.trip_id == traces.trip_id.iloc[0]].head(20)
    tables = {"points": points, "stops": stops}
    tables = {name: pd.DataFrame(rows, columns=["lat", "lon"]) for name, rows in tables.items()}
    tables["queries"] = simulate(model.network, trips=10_000)
    for name, table in (tables | {"traces": traces, "fixes": fixes}).items():
        table.to_csv(f"{name}.csv", index=False)
    export_osrm(model, "feed", PEAK)
    street = int(model.streets(PEAK).index[0])

    def path(service: str, places: list | np.ndarray, options: str = f"depart={AT}") -> str:
        return f"/{service}/v1/car/{';'.join(f'{lon:.6f},{lat:.6f}' for lat, lon in places)}?{options}"

    start, end = "--from {},{}".format(*a), "--to {},{}".format(*b)
    route, depart = f"route {MODEL} {start} {end}", f"--depart {AT}"
    return [
        Task("`load` and `info`", lambda: load(MODEL).info(), f"info {MODEL}"),
        Task("Route with steps", lambda: model.route(a, b, depart=PEAK).steps, f"{route} {depart}",
             path("route", [a, b], f"depart={AT}&steps=true")),
        Task("… and three alternatives", lambda: model.alternatives(model.route(a, b, depart=PEAK)),
             f"{route} {depart} --alternatives 3", path("route", [a, b], f"depart={AT}&alternatives=3")),
        Task("Arrive by", lambda: model.route(a, b, arrive=PEAK), f"{route} --arrive {AT}",
             path("route", [a, b], f"arrive={AT}")),
        Task("`remaining`", lambda: model.remaining(fixes, b), f"remaining {MODEL} fixes.csv {end}"),
        Task("Departures, 19", lambda: model.departures(a, b, start=PEAK),
             f"departures {MODEL} {start} {end} --start {AT}", path("departures", [a, b])),
        Task("Isochrone, to 15 minutes", lambda: model.isochrone(a, [5, 10, 15], depart=PEAK),
             f"isochrone {MODEL} {start} {depart}", path("isochrone", [a])),
        Task("Matrix, 200 × 200", lambda: model.matrix(points, depart=PEAK),
             f"matrix {MODEL} --from points.csv {depart} --out out.csv", path("table", points)),
        Task("Tour, 20 stops", lambda: model.tour(stops, depart=PEAK, back=True),
             f"tour {MODEL} stops.csv {depart} --back", path("trip", stops)),
        Task("`predict`, 10,000 rows", lambda: model.predict(tables["queries"]),
             f"predict {MODEL} queries.csv --out out.csv"),
        Task("`evaluate`, 10,000 trips", lambda: evaluate(model, tables["queries"]),
             f"evaluate {MODEL} queries.csv"),
        Task("`match`, 20 fixes", lambda: match(model.network, fixes), "",
             path("match", fixes[["lat", "lon"]].to_numpy())),
        Task("`match`, 1,000 traces", lambda: match(model.network, traces),
             f"match traces.csv --map {shlex.quote(str(city.map_file))} --out out.csv"),
        Task("Nowcast from those, and a route",
             lambda: model.nowcast(traces, now=PEAK).route(a, b, depart=PEAK),
             f"{route} {depart} --recent traces.csv"),
        Task("A feed for every road, and a route",
             lambda: model.with_speeds("feed/speeds.csv").route(a, b, depart=PEAK),
             f"{route} {depart} --speeds feed/speeds.csv"),
        Task("All roads slowed, and a route", lambda: model.slowed(1.3).route(a, b, depart=PEAK),
             f"{route} {depart} --slow 1.3"),
        Task("`streets`", lambda: model.streets(PEAK), f"streets {MODEL} --at {AT}"),
        Task("`profile`", lambda: model.profile(street), f"profile {MODEL} '#{street}'", path("street", [a])),
        Task("`compare`", lambda: compare(model, model, PEAK), f"compare {MODEL} {MODEL} --at {AT}"),
        Task("Export to GraphML", lambda: export_roads(model, "out.graphml", PEAK),
             f"export {MODEL} --out out.graphml"),
        Task("Export to GeoPackage", lambda: export_roads(model, "out.gpkg", PEAK),
             f"export {MODEL} --out out.gpkg"),
        Task("Export to OSRM", lambda: export_osrm(model, "out", PEAK), f"export {MODEL} --osrm out"),
    ]  # fmt: skip
