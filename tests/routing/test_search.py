import functools

import networkx as nx
import numpy as np
import pytest
from support.costs import at, model_of, rush_hours
from support.maps import ascii_map
from support.plain_search import plain_drive_s, plain_moves
from support.random_maps import random_map, random_points
from support.random_rules import as_overlay, random_rules

from roadclock.data import read_roads
from roadclock.data.arrays import owners
from roadclock.data.clock import HOUR_S, WEEK_S
from roadclock.data.snap import POSITION
from roadclock.routing.costs.overlay import ALL_TIME, closing, during, scaling
from roadclock.routing.costs.profiles import KNOTS, usual_back_s, usual_s
from roadclock.routing.costs.travel import edge_s, turn_s
from roadclock.routing.matrix import best_cells
from roadclock.routing.reach import reach
from roadclock.routing.router import Router
from roadclock.routing.search.bounds import (
    WINDOW_HOURS,
    floor_ms,
    least_delays,
    least_turn_scale,
    progress_s,
    progress_table,
    weekly_knots,
)
from roadclock.routing.search.heuristics import ALGORITHMS
from roadclock.routing.search.potentials import ask_for, descend, find_asked, new_potentials, potential_ms
from roadclock.routing.towards import plan_towards


def wild_model(roads, seed):
    """Costs that jump from hour to hour. On some maps they are zero, or so long that trips last for days."""
    rng = np.random.default_rng(seed)
    table = rng.lognormal(0, 0.7, (KNOTS, roads.edge_count)) * roads.free_flow_s * [1, 30, 1000][seed % 3]
    table[:, rng.random(roads.edge_count) < 0.1 * (seed % 2)] = 0
    return model_of(roads, lambda edges, hour: table[int(hour[0])], rng.uniform(0, 30, 9))


def queries(router, seed, count, scatter_deg=3e-4):
    rng = np.random.default_rng(seed)
    starts, ends = (random_points(router.graph.network, count, rng, scatter_deg) for _ in range(2))
    ends[::4] = starts[::4] + rng.normal(0, 1e-4, starts[::4].shape)  # often on the same edge
    week_s = rng.uniform(0, WEEK_S, count)
    week_s[::5] = WEEK_S - rng.uniform(0, 100, len(week_s[::5]))
    return router.graph.snap(*starts.T), router.graph.snap(*ends.T), week_s


def drive_s(router, origins, targets, week_s, algorithm="auto"):
    return router.drive(router.plan(origins, targets, at(week_s), algorithm=algorithm), at(week_s))[0][
        "drive_s"
    ]


@pytest.mark.parametrize("seed", range(18))
def test_every_algorithm_agrees_with_a_plain_search(seed):
    router = wild_model(random_map(seed), seed).router
    trips = queries(router, seed, 12)
    expected = [plain_drive_s(router, *trip) for trip in zip(*trips, strict=True)]
    for algorithm in ALGORITHMS:
        assert drive_s(router, *trips, algorithm) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_potentials_never_change_the_cost(seed):
    roads = random_map(100 + seed, side=7, closed_share=0.1, metres_per_char=[50, 2000][seed % 4 == 3])
    router = (wild_model if seed < 12 else rush_hours)(roads, seed).router
    trips = queries(router, seed, 400)
    expected = drive_s(router, *trips, "ucs")
    assert np.isfinite(expected).mean() > 0.5
    for algorithm in ("astar", "auto"):
        assert drive_s(router, *trips, algorithm) == pytest.approx(expected, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_a_route_is_legal_and_as_quick_as_any_without_last_resorts(seed):
    roads = random_map(seed, closed_share=0.2 * (seed % 2))
    router = rush_hours(roads, seed).router
    trips = queries(router, seed, 15)
    for found, trip in zip(drive_s(router, *trips), zip(*trips, strict=True), strict=True):
        assert found >= plain_drive_s(router, *trip, moves=plain_moves(roads, last_resorts=True)) - 1e-6
        assert not found > plain_drive_s(router, *trip, moves=plain_moves(roads, last_resorts=False)) + 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_constant_costs_agree_with_networkx(seed):
    roads = random_map(seed, side=6, restricted=False)
    router, graph = model_of(roads).router, nx.MultiDiGraph()
    graph.add_weighted_edges_from(zip(roads.edges.tail, roads.edges.head, roads.free_flow_s, strict=True))
    mainland = sorted(set(roads.edges.tail[router.graph.connected]))
    places = router.graph.snap(roads.junctions.lat[mainland], roads.junctions.lon[mainland])
    for junction, place in zip(mainland[::5], places[::5], strict=True):
        expected = nx.single_source_dijkstra_path_length(graph, junction)
        found = drive_s(router, np.repeat(place, len(places)), places, np.zeros(len(places)))
        assert found == pytest.approx([expected[other] for other in mainland], rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_one_search_for_many_targets_agrees_with_one_for_each(seed):
    router = wild_model(random_map(seed, closed_share=0.1), seed).router
    origins, targets, week_s = queries(router, seed, 40)
    week_s[:] = week_s[1]
    found = router.drive(router.plan_from(origins[0], targets, at(week_s[0])), at(week_s))[0]["drive_s"]
    assert found == pytest.approx(drive_s(router, np.repeat(origins[:1], 40), targets, week_s), rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_leaving_when_the_backward_search_says_arrives_on_time(seed):
    router = rush_hours(random_map(seed, closed_share=0.1, metres_per_char=300), seed).router
    targets, _, _ = queries(router, seed, 3)
    arrive_s = 8.6 * 3600
    for target in targets:
        spans = reach(router, target, at(arrive_s), np.inf, towards=True)
        latest_s = {}
        for junction, before_s in zip(router.graph.network.edges.tail[spans.edge], spans.far_s, strict=True):
            latest_s[junction] = min(latest_s.get(junction, np.inf), before_s)
        for junction in set(router.graph.network.edges.tail[~router.graph.connected]) & set(latest_s):
            del latest_s[junction]  # a route may start there on an island, which spans leave out
        places = router.graph.network.junctions
        origins = router.graph.snap(places.lat[list(latest_s)], places.lon[list(latest_s)])
        before_s = np.array(list(latest_s.values()))
        found = drive_s(router, origins, np.repeat(target, len(origins)), arrive_s - before_s)
        assert found[found > 0] == pytest.approx(before_s[found > 0], rel=1e-6)


def test_travelling_back_inverts_travelling_forward():
    costs = wild_model(random_map(0), 2).router.costs.usual
    rng = np.random.default_rng(0)
    for edge, arrive_s in zip(rng.integers(40, size=200), rng.uniform(0, WEEK_S, 200), strict=True):
        before_s = usual_back_s(costs, edge, 0.7, arrive_s)
        assert 0.7 * usual_s(costs, edge, (arrive_s - before_s) % WEEK_S) == pytest.approx(before_s)


@pytest.mark.parametrize("name", ["porto/roads.osm.pbf", "maps/oslo-east.osm.pbf"])
def test_the_algorithms_agree_on_real_maps(real_data, name):
    router = rush_hours(read_roads(real_data / name)).router
    trips = queries(router, 0, 1000)
    expected = drive_s(router, *trips, "ucs")
    snapped = (trips[0]["edge"] >= 0) & (trips[1]["edge"] >= 0)
    assert np.isfinite(expected[snapped]).all()
    for algorithm in ("astar", "auto"):
        assert drive_s(router, *trips, algorithm) == pytest.approx(expected, rel=1e-9, nan_ok=True)


def under_random_rules(seed, side=5):
    """A router, its plain rules, and trips that leave while those keep changing."""
    roads, span_s = random_map(seed, side=side), [3000, WEEK_S][seed % 3 == 2]
    rules = random_rules(roads, seed, span_s)
    router = (wild_model if seed % 3 else rush_hours)(roads, seed).router.overlaid(as_overlay(roads, rules))
    origins, targets, week_s = queries(router, seed, 300)
    apart = (origins["lat"] != targets["lat"]) & (origins["fraction"] % 1 > 0) & (targets["fraction"] % 1 > 0)
    return router, rules, (origins[apart], targets[apart], week_s[apart] % span_s)


@pytest.mark.parametrize("seed", range(15))
def test_every_algorithm_agrees_with_a_plain_search_under_an_overlay(seed):
    router, rules, trips = under_random_rules(seed)
    expected = [plain_drive_s(router, *trip, rules=rules) for trip in list(zip(*trips, strict=True))[:8]]
    assert np.isfinite(expected).any()
    by_ucs = drive_s(router, *trips, "ucs")
    assert by_ucs[:8] == pytest.approx(expected, abs=1e-3, nan_ok=True)
    for algorithm in ("astar", "auto"):
        assert drive_s(router, *trips, algorithm) == pytest.approx(by_ucs, abs=1e-3, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_under_an_overlay_the_backward_search_finds_the_latest_departure(seed):
    router, _, (_, targets, _) = under_random_rules(3 * seed)
    network, arrive_s = router.graph.network, 2500.0
    found = reach(router, targets[0], at(arrive_s), 2000, towards=True)
    whole = (found.near == 1) & (found.far_s < 2000)
    assert whole.sum() > 10
    for edge, before_s in zip(found.edge[whole], found.far_s[whole], strict=True):
        origin = np.array([(edge, 1e-12, 0, 0, 0, False)], POSITION)
        if network.edges.twin[edge] < 0 and edge != targets[0]["edge"]:  # one way to set off
            on_time_s, late_s = (
                leave_s + drive_s(router, origin, targets[:1], np.array([leave_s]))[0]
                for leave_s in (arrive_s - before_s - 0.001, arrive_s - before_s + 0.01)
            )
            assert on_time_s <= arrive_s + 1e-3 and not late_s <= arrive_s


def test_costs_lowered_by_an_overlay_still_give_the_best_routes():
    roads = random_map(3, side=7)
    relief = scaling(roads.edge_count, np.arange(0, roads.edge_count, 2), 0.85)
    router = rush_hours(roads).router.overlaid(relief)
    trips = queries(router, 0, 400)
    assert drive_s(router, *trips) == pytest.approx(drive_s(router, *trips, "ucs"), rel=1e-9, nan_ok=True)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_route_that_waits_drives_to_the_closure_by_the_quickest_way(seed, algorithm):
    roads = random_map(seed, side=7, restricted=False)
    router = model_of(roads).router
    origins, targets, _ = queries(router, seed, 60)
    depart = at(np.zeros(60))
    beyond = np.flatnonzero(roads.junctions.lon[roads.edges.head] > np.median(roads.junctions.lon))
    held = router.overlaid(closing(roads.edge_count, beyond, during(until_s=depart.utc_s[0] + 5000.3)))
    paths = held.plan(origins, targets, depart, algorithm=algorithm)
    exit_s, checked = held.drive(paths, depart)[1], 0
    for trip in np.flatnonzero(paths.found):
        span = slice(*paths.first[trip : trip + 2])
        before = np.flatnonzero(exit_s[span] < 5000)
        if 0 < len(before) < len(exit_s[span]):
            barrier = np.array([(paths.edges[span][before[-1]], 1.0, 0, 0, 0, False)], POSITION)
            quickest_s = drive_s(held, origins[trip : trip + 1], barrier, np.zeros(1), "ucs")[0]
            assert exit_s[span][before[-1]] == pytest.approx(quickest_s)
            checked += 1
    assert checked > 3


@pytest.mark.parametrize("stride_s", [0.0, 1e9])
@pytest.mark.parametrize("seed", range(6))
def test_the_stride_never_changes_the_cost(seed, stride_s):
    """With the shortest, states go one by one. With the longest, they are labelled over and over."""
    router = wild_model(random_map(seed, side=7), seed).router
    origins, targets, week_s = queries(router, seed, 100)
    for algorithm in ALGORITHMS:
        heuristic = router.heuristics[algorithm]._replace(stride_s=stride_s)
        found = router.drive(router.plan_by(heuristic, origins, targets, at(week_s)), at(week_s))[0][
            "drive_s"
        ]
        assert found == pytest.approx(drive_s(router, origins, targets, week_s), rel=1e-9, nan_ok=True)


def test_every_road_from_a_junction_of_eight_is_tried():
    art = "A---B---C\n\n\nD---X---E\n\n\nF---G---H"
    router = rush_hours(ascii_map(art, [f"X{end}" for end in "ABCDEFGH"])).router
    places = router.graph.snap(router.graph.network.junctions.lat, router.graph.network.junctions.lon)
    trips = places.repeat(9), np.tile(places, 9), np.full(81, 8.0 * HOUR_S)
    expected = [plain_drive_s(router, *trip) for trip in zip(*trips, strict=True)]
    assert np.isfinite(expected).all() and drive_s(router, *trips) == pytest.approx(expected)


def test_hours_share_a_regime_only_if_the_same_roads_are_slow():
    def seconds(edges, hour):
        return edges.free_flow_s * (1 + (np.arange(len(edges)) % 5 == 0) * (7 <= hour[0] % 24 <= 9))

    bounds = model_of(random_map(0, side=7), seconds).router.bounds
    one_hour = bounds.regime[0].reshape(7, 24)
    assert bounds.tempo == pytest.approx(1)  # a jam on a fifth of the roads is not the map's tempo
    assert len(set(one_hour[:, 7:9].flat)) == 1 == len(set(one_hour[:, 10:].flat))
    assert one_hour[0, 8] != one_hour[0, 12]
    assert not model_of(random_map(0)).router.bounds.regime.any()


def regime_floor_ms(router, regime):
    delays = least_delays(router.graph.turns, router.costs.usual)
    return floor_ms(delays, router.costs, router.bounds, weekly_knots(router.bounds, regime))


@pytest.mark.parametrize("seed", range(9))
def test_no_edge_takes_less_progress_than_its_floor(seed):
    """This makes the bounds admissible: the potentials are exact distances under the floors."""
    router, rng = under_random_rules(seed)[0], np.random.default_rng(seed)
    if seed >= 6:
        router = Router(router.graph, router.costs.usual)
    turns, costs, table = router.graph.turns, router.costs, progress_table(router.bounds.tempo)
    floors = functools.cache(functools.partial(regime_floor_ms, router))
    leaving_ms = 1000 * least_delays(turns, costs.usual).leaving_s * least_turn_scale(costs, ALL_TIME)
    checked = 0
    for arc in rng.integers(len(turns.next_state), size=1500):
        edge, next_edge = turns.edge[owners(turns.first)[arc]], turns.edge[turns.next_state[arc]]
        length, hour = rng.integers(len(WINDOW_HOURS)), rng.integers(KNOTS) * (seed % 3 == 2)
        start_s = (hour + rng.uniform(0, WINDOW_HOURS[length])) * HOUR_S
        end_s = start_s + turn_s(costs, edge, next_edge, turns.turn_class[arc], at(start_s))[0]
        end_s += edge_s(costs, next_edge, 1.0, at(end_s))[0] if end_s < np.inf else 0
        if end_s <= (hour + WINDOW_HOURS[length]) * HOUR_S:
            progress_ms = 1000 * (progress_s(table, end_s) - progress_s(table, start_s))
            regime = router.bounds.regime[length, hour]
            slowest = router.bounds.tempo[weekly_knots(router.bounds, regime)].min()
            moved_ms = slowest * (leaving_ms[edge] - leaving_ms[next_edge])  # these cancel along a path
            assert floors(regime)[next_edge] + moved_ms <= progress_ms + 1e-3
            checked += 1
    assert checked > 100


@pytest.mark.parametrize("seed", range(4))
def test_potentials_are_the_distances_under_the_floor(seed):
    router = rush_hours(random_map(seed, side=7), seed).router
    network, heuristic = router.graph.network, router.heuristics["auto"]
    router.heuristics.prepare(0)
    backward, floor = nx.MultiDiGraph(), regime_floor_ms(router, 0)
    backward.add_weighted_edges_from(zip(network.edges.head, network.edges.tail, floor.tolist(), strict=True))
    for target in range(0, network.junction_count, 7):
        potentials = new_potentials(network.junction_count)
        ask_for(heuristic, potentials, target)
        potentials.left_ms[heuristic.blocks.rank[target]] = 0
        descend(heuristic, potentials)
        for junction, expected_ms in nx.single_source_dijkstra_path_length(backward, target).items():
            ask_for(heuristic, potentials, junction)
            find_asked(heuristic, potentials, network.junctions)
            assert potential_ms(heuristic, potentials, junction) == expected_ms


def mixed_trips(seed, count):
    """A router, which from seed 12 on has an overlay, and trips on its map."""
    roads, span_s = random_map(seed, side=6, closed_share=0.1), [3000, WEEK_S][seed % 3 == 2]
    router = (wild_model if seed % 4 else rush_hours)(roads, seed).router
    if seed >= 12:
        router = router.overlaid(as_overlay(roads, random_rules(roads, seed, span_s)))
    origins, targets, week_s = queries(router, seed, 2 * count)
    on_map = np.flatnonzero((origins["edge"] >= 0) & (targets["edge"] >= 0))[:count]
    return router, origins[on_map], targets[on_map], week_s[on_map] % span_s


@pytest.mark.parametrize("seed", range(24))
def test_potentials_made_for_one_target_never_change_the_cost(seed):
    router, origins, targets, week_s = mixed_trips(seed, 100)
    for target, depart_s in zip(targets[:4], week_s[:4], strict=True):
        when = np.full(len(origins), depart_s)
        found = router.drive(plan_towards(router, origins, target, at(depart_s)), at(when))[0]["drive_s"]
        expected = drive_s(router, origins, np.repeat(target, len(origins)), when, "ucs")
        assert found == pytest.approx(expected, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("seed", range(36))
def test_a_search_abreast_agrees_with_one_search_for_each_pair(seed):
    router, origins, targets, week_s = mixed_trips(seed, 25)
    origins["moving"][::3], targets["moving"][::5], depart_s = True, True, week_s[seed % 5]
    cells = best_cells(router, origins, targets, at(depart_s), with_distances=seed % 2 == 0, jobs=1)

    when = at(np.full(25 * 25, depart_s))
    expected = router.summarise(origins.repeat(25), np.tile(targets, 25), when).reshape(25, 25)
    assert cells.drive_s == pytest.approx(expected["drive_s"], abs=1e-4, nan_ok=True)
    found = ~np.isnan(cells.drive_s)
    assert found.mean() > 0.3
    # Where a jam lets several paths arrive together, either search may take any of them.
    assert np.isclose(cells.reopened_s, expected["reopened_s"])[found].mean() > 0.97
    if seed % 2 == 0:
        is_alike = np.isclose(cells.distance_m, expected["distance_m"])
        assert is_alike[found & (expected["closed_s"] == 0)].mean() > (0.9 if seed >= 12 else 0.999)
