"""Time roadclock beside OSRM, Valhalla and NetworkX, in one run. Prints Markdown tables.

python benchmarks/speed.py [SECTION ...]
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from operator import attrgetter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from cities import CITIES, LARGE, MANHATTAN, MILAN, PEAK, PORTO, WORK, City, seconds_each, seconds_of
from interfaces import interfaces
from peers import run
from threadpoolctl import threadpool_limits

from roadclock.data.trips.reader import TripReader
from roadclock.pipeline import Model, attach_costs, load, train
from roadclock.routing.costs.profiles import usual_at
from roadclock.routing.matching.traces import match_traces

Table = Iterator[list[str]]
_AS_TUPLES = "roadclock, with the line as a list of tuples"
ROADCLOCK = Path(sys.executable).parent / "roadclock"


def ask(model: Model, origin: tuple, dest: tuple, depart: object, algorithm: str = "auto") -> object:
    route = model.route(origin, dest, depart=depart, algorithm=algorithm)
    return route.eta_s, route.line


def routes() -> Table:
    """One route, from coordinates to geometry and ETA: mean and 99th percentile in µs, one thread"""
    columns = [_route_times(city) for city in CITIES]
    yield ["", *(city.name for city in CITIES)]
    for name in columns[0]:
        yield [name, *(_spread(column[name] * 1e6) for column in columns)]
    for name, ours, peer in (
        ("Faster than OSRM", "roadclock", "OSRM, no time of day"),
        ("… with `route.coordinates`", _AS_TUPLES, "OSRM, no time of day"),
        ("Faster than Valhalla", "roadclock", "Valhalla"),
    ):
        yield [f"**{name}**", *(f"**{c[peer].mean() / c[ours].mean():.1f}×**" for c in columns)]


def _route_times(city: City) -> dict[str, np.ndarray]:
    queries, model = city.queries(10_000), city.model
    rivals = {
        "roadclock": partial(ask, model),
        _AS_TUPLES: lambda origin, dest, depart: model.route(origin, dest, depart=depart).coordinates,
        "OSRM, no time of day": city.osrm.route,
    }
    for each in rivals.values():
        each(*queries[0])
    turns = [  # so that all meet the same machine; in an order that gives none the queries just asked
        [
            seconds_each(each, queries[start : start + 1000])
            for start, each in zip(starts, rivals.values(), strict=True)
        ]
        for starts in (np.arange(10)[:, None] + [0, 3, 6]) % 10 * 1000
    ]
    seconds_each(city.valhalla.route, queries[-100:])
    return dict(zip(rivals, np.hstack(turns), strict=True)) | {
        "roadclock, arrive by": seconds_each(
            lambda origin, dest, when: model.route(origin, dest, arrive=when).line, queries[:1000]
        ),
        "roadclock, first 10,000 after `load`": seconds_each(partial(ask, load(city.model_file)), queries),
        "roadclock, `astar`": seconds_each(partial(ask, model, algorithm="astar"), queries[:500]),
        "roadclock, `ucs`": seconds_each(partial(ask, model, algorithm="ucs"), queries[:500]),
        "Valhalla": seconds_each(city.valhalla.route, queries[:500]),
        "NetworkX, node to node, no time of day": _networkx_times(model, queries[:100]),
    }


def _networkx_times(model: Model, queries: list[tuple]) -> np.ndarray:
    network, graph = model.network, nx.DiGraph()
    tail, head = network.edges.tail.tolist(), network.edges.head.tolist()
    graph.add_weighted_edges_from(zip(tail, head, model.edge_seconds(PEAK).tolist(), strict=True))
    ends = model.engine.snap(*np.array([query[:2] for query in queries]).reshape(-1, 2).T)["edge"].reshape(
        -1, 2
    )

    def search(start: int, end: int) -> None:
        with suppress(nx.NetworkXNoPath):
            nx.bidirectional_dijkstra(graph, head[start], tail[end])

    return seconds_each(search, ends.tolist())


def agreement() -> Table:
    """Largest relative difference in `drive_s` from UCS, over 10,000 random queries"""
    yield ["", "`auto`", "`astar`"]
    for city in (PORTO, MILAN):
        origins, dests, departs = zip(*city.queries(10_000), strict=True)
        router, clock = city.model.router, city.model.clock
        when = clock.instants(np.array([clock.resolve(each).timestamp() for each in departs]))
        ends = [city.model.engine.snap(*np.array(points).T) for points in (origins, dests)]
        ucs, *others = (
            router.drive(router.plan(*ends, when, algorithm=name), when)[0]["drive_s"] + 1e-9
            for name in ("ucs", "auto", "astar")
        )
        yield [city.name, *(f"{np.max(abs(other / ucs - 1)):.1g}" for other in others)]


def predict() -> Table:
    """`model.predict` on 100,000 rows, in seconds; OSRM's loop asks for no geometry"""
    yield ["", "One thread", "Two threads", "OSRM loop", "Faster than OSRM", "From the second core"]
    for city in CITIES:
        queries = city.queries(100_000)
        rows = [(*origin, *dest, depart) for origin, dest, depart in queries]
        table = pd.DataFrame(rows, columns=["origin_lat", "origin_lon", "dest_lat", "dest_lon", "depart"])
        city.model.predict(table[:100])
        one, two = (seconds_of(partial(city.model.predict, table, jobs=jobs)) for jobs in (1, 2))
        loop = seconds_each(partial(city.osrm.route, overview="false"), queries).sum()
        yield [
            city.name,
            f"{one:.1f}",
            f"{two:.1f}",
            f"{loop:.1f}",
            f"**{loop / one:.1f}×**",
            f"**{one / two:.2f}×**",
        ]


def matrices() -> Table:
    """Matrices with ETAs at a weekday's peak, in seconds: the best of three, on one thread"""
    columns = [_matrix_times(city) for city in CITIES]
    yield ["", *(city.name for city in CITIES)]
    for name in columns[0]:
        yield [name, *(column[name] for column in columns)]


def _matrix_times(city: City) -> dict[str, str]:
    few, many, ours = (
        city.points(50, 4),
        city.points(1000, 4),
        partial(city.model.matrix, depart=PEAK, jobs=1),
    )
    slowed = city.model.slowed(1.3, start=PEAK, until=PEAK + timedelta(minutes=20))

    def best_s(work: Callable[..., object], *arguments: object, **options: object) -> float:
        return min(seconds_of(partial(work, *arguments, **options)) for _ in range(3))

    small, timed = best_s(ours, few), best_s(city.valhalla.matrix, few, PEAK)
    large, static = best_s(ours, many), best_s(city.osrm.table, many)
    with_all = best_s(lambda: attrgetter("eta_high_s", "distance_m")(ours(many)))
    column = np.mean([best_s(ours, many, [target]) for target in many[:5]])
    static_column = np.mean([best_s(city.osrm.table, many, destinations=[target]) for target in range(5)])
    return {
        "10 × 10": f"{best_s(ours, few[:10]):.4f}",
        "… OSRM, static, of ten": f"{best_s(city.osrm.table, few[:10]):.4f}",
        "50 × 50": f"{small:.3f}",
        "… Valhalla, timed": f"{timed:.2f}",
        "… **faster than Valhalla**": f"**{timed / small:.1f}×**",
        "1,000 × 1,000": f"{large:.2f}",
        "… with intervals and distances": f"{with_all:.2f}",
        "… with a dated rule on every road": f"{best_s(slowed.matrix, many, depart=PEAK, jobs=1):.2f}",
        "… gain from the second core": f"{large / best_s(ours, many, jobs=2):.2f}×",
        "… OSRM, static": f"{static:.2f}",
        "… **times OSRM's time**": f"**{large / static:.1f}**",
        "1,000 × 1": f"{column:.3f}",
        "… OSRM, static, to one": f"{static_column:.3f}",
        "… **times OSRM's time, to one**": f"**{column / static_column:.1f}**",
    }


def training() -> Table:
    """Matching and training on one core, and preparing a map, in seconds"""
    yield ["", "roadclock", "Peer", "Peer's work", "Faster"]

    def row(name: str, ours: float, theirs: float, work: str) -> list[str]:
        return [name, f"{ours:.1f}", f"{theirs:.1f}", work, f"**{theirs / ours:.1f}×**"]

    graph, traces = PORTO.model.router.graph, list(TripReader(PORTO.real_trips, PORTO.model.network))
    match_traces(graph, traces[0])
    fixes = [
        [np.split(column, each.first[1:-1]) for column in (each.lat, each.lon, each.time_s)]
        for each in traces
    ]
    matching = sum(seconds_each(PORTO.valhalla.match, zip(*columns, strict=True)).sum() for columns in fixes)
    ours = seconds_each(match_traces, [(graph, each) for each in traces]).sum()
    yield row(
        f"Match Porto's {sum(len(each.lat) for each in traces):,} fixes",
        ours,
        matching,
        "Valhalla matches them",
    )

    records = list(TripReader(MANHATTAN.real_trips, MANHATTAN.model.network))
    ends = np.vstack(
        [np.c_[each.origin_lat, each.origin_lon, each.dest_lat, each.dest_lon] for each in records]
    )
    routing = seconds_each(MANHATTAN.osrm.route, [(tuple(e[:2]), tuple(e[2:])) for e in ends.tolist()]).sum()
    for city, theirs, work in (
        (PORTO, matching, "Valhalla matches them"),
        (MANHATTAN, routing, "OSRM routes them once"),
    ):
        with threadpool_limits(1):
            ours = seconds_of(partial(train, city.map_file, city.real_trips, jobs=1))
        yield row(f"All of `train` on {city.name}'s trips", ours, theirs, work)
        both = seconds_of(partial(train, city.map_file, city.real_trips, jobs=2))
        yield ["… on two cores", f"{both:.1f}", "", "", ""]

    class Learned:
        def predict(self, edges: pd.DataFrame, week_s: np.ndarray) -> np.ndarray:
            return learned[int(week_s[0] // 3600)]

    learned = [usual_at(MILAN.model.router.costs.usual, 3600 * hour) for hour in range(168)]
    ours = seconds_of(lambda: attach_costs(MILAN.map_file, Learned()).warm_up())
    yield row(
        "Milan, from `.osm.pbf` to every bound built", ours, MILAN.osrm.build_s, "OSRM extracts and contracts"
    )


_BARE = """
import numba

@numba.njit(cache=True)
def twice(x):
    return 2 * x

twice(1.0)
"""
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
seconds = time.perf_counter() - start
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024]))
"""


def one_shot() -> Table:
    """One `roadclock route` from the shell, beside a script that calls one cached kernel; median of 11"""
    yield ["", "Seconds", "Script", "Ratio", "Peak memory, MB", "Model file, MB"]
    (WORK / "bare.py").write_text(_BARE)
    for city in CITIES:
        origin, dest = (f"{lat},{lon}" for lat, lon in city.points(2, 5))
        commands = (
            [ROADCLOCK, "route", city.model_file, "--from", origin, "--to", dest],
            [sys.executable, WORK / "bare.py"],
        )
        runs = [
            [json.loads(run(sys.executable, "-c", _MEASURE, *command)) for command in commands]
            for _ in range(11)
        ]
        (ours, memory), (bare, _) = np.median(runs, axis=0)
        size = city.model_file.stat().st_size / 1e6
        yield [
            city.name,
            f"{ours:.2f}",
            f"{bare:.2f}",
            f"**{ours / bare:.2f}**",
            f"{memory:.0f}",
            f"{size:.0f}",
        ]


def large() -> Table:
    """A generated map of a million junctions, with simulated trips: mean and 99th percentile in ms"""
    queries = LARGE.queries(300)
    for each in (partial(ask, LARGE.model), LARGE.valhalla.route):
        seconds_each(each, queries[200:])
    cold = load(LARGE.model_file)
    times = [
        seconds_each(each, queries[:200])
        for each in (partial(ask, LARGE.model), partial(ask, cold), LARGE.valhalla.route)
    ]
    yield ["", "roadclock", "roadclock, first 200 after `load`", "Valhalla", "Faster"]
    yield ["Route", *(_spread(each * 1e3) for each in times), f"**{times[2].mean() / times[0].mean():.0f}×**"]
    points, model = LARGE.points(1000, 4), LARGE.model
    for name, *ends in (("10 × 10", points[:10]), ("1,000 × 1", points, points[:1])):
        best_s = min(seconds_of(partial(model.matrix, *ends, depart=PEAK, jobs=1)) for _ in range(3))
        yield [f"Matrix, {name}, at the peak", f"{best_s * 1e3:,.0f}", "", "", ""]


def _spread(times: np.ndarray) -> str:
    return f"{times.mean():,.{int(times.mean() < 20)}f} / {np.quantile(times, 0.99):,.0f}"


def main() -> None:
    sections = {
        each.__name__: each
        for each in (routes, agreement, predict, matrices, training, one_shot, large, interfaces)
    }
    for name in sys.argv[1:] or sections:
        header, *rows = sections[name]()
        print(f"\n{sections[name].__doc__}:\n")
        for row in (header, ["---"] + ["--:"] * (len(header) - 1), *rows):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
