import numpy as np
import pandas as pd
import pytest
import shapely
from support.maps import ascii_map

from roadclock.data.clock import DAY_S, HOUR_S
from roadclock.data.errors import InputError, MapError
from roadclock.data.network import BRIDGE, NO_EDGE
from roadclock.data.trips.chunks import join
from roadclock.data.trips.reader import TripReader
from roadclock.pipeline.simulate.city import generate_city
from roadclock.pipeline.simulate.demand import Demand
from roadclock.pipeline.simulate.regret import regret
from roadclock.pipeline.simulate.traffic import TrueTraffic, offsets_from_centre_m
from roadclock.pipeline.simulate.trips import observe, simulate
from roadclock.pipeline.simulate.world import World
from roadclock.routing.lines import line_of
from roadclock.routing.matching.lines import match_lines
from roadclock.routing.matching.traces import match_traces


@pytest.fixture(scope="module")
def city():
    return generate_city()


@pytest.fixture(scope="module")
def world(city, tmp_path_factory):
    path = tmp_path_factory.mktemp("city") / "city.osm"
    path.write_text(city.osm, encoding="utf-8")
    return World(path)


@pytest.fixture(scope="module")
def drives(world):
    random, demand = np.random.default_rng(0), Demand(world.graph, 0.0, 7)
    return world.drive(demand, demand.departures_s(np.linspace(0, 0.99, 400)), random)


def test_city_is_joined_up_and_has_what_real_ones_have(world):
    network = world.network
    assert 1300 < network.junction_count < 1700
    assert world.graph.connected.mean() > 0.99
    assert (network.edges.twin == NO_EDGE).sum() > 100
    assert network.junctions.signal.sum() > 20
    assert len(network.bans.first) > 10


def test_river_is_crossed_by_a_few_bridges_and_nothing_else(city, world):
    shapes, edges = world.network.shapes, world.network.edges
    owner = np.repeat(np.arange(len(edges.tail)), np.diff(shapes.first))
    wet = shapely.intersects(
        shapely.linestrings(shapes.lat, shapes.lon, indices=owner), shapely.Polygon(city.river)
    )
    assert (wet == (edges.flags & BRIDGE > 0)).all()
    assert 3 <= len(set(edges.way_id[wet])) <= 6


def test_seed_decides_the_city(city):
    assert generate_city(seed=0).osm == city.osm != generate_city(seed=1).osm


def test_traffic_runs_inwards_in_the_morning_and_outwards_in_the_evening(world):
    edges, distance_m = world.network.edges, abs(offsets_from_centre_m(world.network))
    closing_in = distance_m[edges.tail] - distance_m[edges.head] > 0.8 * edges.length_m
    inward = np.flatnonzero(closing_in & (edges.twin != NO_EDGE))

    def total_s(edge, hour):
        return world.traffic.seconds(edge, np.full(len(edge), DAY_S + hour * HOUR_S)).sum()

    outward = edges.twin[inward]
    assert total_s(inward, 8) > 1.15 * total_s(outward, 8) > 1.3 * total_s(outward, 3)
    assert total_s(outward, 18) > 1.15 * total_s(inward, 18)


def test_truth_depends_only_on_the_map_and_its_seed(world):
    table = world.network.edge_table()
    week_s = np.full(len(table), 8.0 * HOUR_S)
    same, other = (TrueTraffic(world.network, seed=seed).predict(table, week_s) for seed in (0, 1))
    assert (same == world.traffic.predict(table, week_s)).all()
    assert (same != other).all()


@pytest.mark.parametrize("kind", ["records", "traces"])
def test_files_read_back_whole_even_over_a_clock_change(world, tmp_path, kind):
    options = {"trips": 300, "kind": kind, "start": "2027-10-31 00:00", "days": 0.2}
    simulate(world, out=tmp_path / "trips.csv", **options)
    reader = TripReader(tmp_path / "trips.csv", world.network)
    from_file, from_table = (
        join(list(reader)),
        join(list(TripReader(simulate(world, **options), world.network))),
    )
    assert (reader.summary["trips_kept"], reader.summary["set_aside"]) == (300, {})
    for written, returned in zip(from_file[2:], from_table[2:], strict=True):
        np.testing.assert_allclose(written, returned, rtol=1e-14)


def test_trips_follow_the_seed_and_the_week(world):
    trips = simulate(world, trips=3000, days=7)
    pd.testing.assert_frame_equal(trips, simulate(world, trips=3000, days=7))
    assert not trips.equals(simulate(world, trips=3000, days=7, seed=1))
    assert trips["depart"].is_monotonic_increasing
    assert set(trips["depart"].dt.day) == set(range(1, 8))
    weekdays = trips[trips["depart"].dt.day_of_week < 5]
    by_hour = weekdays.groupby(weekdays["depart"].dt.hour)["duration_s"]
    assert by_hour.size()[8] > 4 * by_hour.size()[3]
    assert by_hour.mean()[8] > 1.3 * by_hour.mean()[3]


def test_drivers_do_not_always_take_the_best_route(world, drives):
    lines = [line_of(world.network.shapes, *route) for route in routes_of(drives.paths)]
    origins, targets = (
        world.graph.snap(*np.array([(lat[i], lon[i]) for lat, lon, _ in lines]).T) for i in (0, -1)
    )
    depart = world.clock.instants(drives.depart_s)
    best = world.truth.plan(origins, targets, depart)
    best_s, driven_s = (world.truth.drive(paths, depart)[0]["drive_s"] for paths in (best, drives.paths))
    assert 0.2 < (driven_s > 1.01 * best_s).mean() < 0.75


def test_regret_is_zero_for_the_truth_and_not_for_speed_limits(world):
    lost = regret(world.truth, world, trips=500)
    assert lost.model == pytest.approx(0, abs=1e-9)
    assert 0.02 < lost.speed_limits < 0.2


@pytest.mark.parametrize(("interval_s", "most"), [(1, 0.02), (15, 0.02), (60, 0.08), (120, 0.2)])
def test_matcher_finds_the_simulated_routes_again(world, drives, interval_s, most):
    traces = observe(world.network, drives, interval_s, 5.0, np.random.default_rng(1))
    matches = match_traces(world.graph, traces)
    true = drives.paths.owners() * world.network.edge_count + drives.paths.edges
    found = matches.trace[matches.paths.owners()] * world.network.edge_count + matches.paths.edges
    assert matches.whole.sum() > 0.97 * len(traces.row)
    assert len(np.setdiff1d(true, found)) < most * len(true)
    assert len(np.setdiff1d(found, true)) < most * len(true)


def test_lines_of_simulated_routes_match_exactly(world, drives):
    lat, lon, _ = zip(
        *(line_of(world.network.shapes, *route) for route in routes_of(drives.paths)), strict=True
    )
    paths = match_lines(world.graph, np.cumsum([0, *map(len, lat)]), np.concatenate(lat), np.concatenate(lon))
    found, true = (
        world.truth.drive(each, world.clock.instants(np.zeros(400)))[0]["distance_m"]
        for each in (paths, drives.paths)
    )
    assert found == pytest.approx(true, abs=0.5)


def test_tiny_map_is_simulated_and_a_hopeless_one_refused():
    assert (
        len(simulate(ascii_map("A---B---C", ["AB", "BC"]), trips=50, kind="traces").groupby("trip_id")) == 50
    )
    stubs = {a + b: {"oneway": "yes"} for a, b in ("AB", "CD", "EF")}
    with pytest.raises(MapError, match="joined up"):
        simulate(ascii_map("AB" + " " * 20 + "CD" + " " * 20 + "EF", stubs), trips=5)


@pytest.mark.parametrize(
    "wrong",
    [{"trips": 0}, {"kind": "x"}, {"days": np.nan}, {"seed": -1}, {"fix_interval_s": 0}, {"gps_noise_m": -1}],
)
def test_senseless_options_are_refused(world, wrong):
    with pytest.raises(InputError):
        simulate(world, **{"trips": 1} | wrong)


def routes_of(paths):
    return zip(np.split(paths.edges, paths.first[1:-1]), paths.start, paths.end, strict=True)
