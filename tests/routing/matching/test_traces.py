from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.maps import ascii_map, point
from support.traces import NOON_S, along, moved, noisy, spelled, traces_of

from roadclock.routing.graph import RoadGraph
from roadclock.routing.matching.traces import MAX_GAP_S, match_traces

ONE_WAY = {"oneway": "yes"}


def town(**options):
    return ascii_map(
        """
        A-----B-----C-----D-----E
              |     |     |
              |     |     |
              |     |     |
              F-----G-----H
                    |
                    |
                    |
                    I
        """,
        ways=["AB", "BC", "CD", "DE", "BF", "CG", "DH", "FG", "GH", "GI"],
        **options,
    )


@pytest.fixture(scope="module")
def roads():
    return town()


def matched(roads, *tracks, interval_s=10.0):
    return match_traces(RoadGraph.build(roads), traces_of(*tracks, interval_s=interval_s))


def metres_along(roads, matches):
    length_m = roads.edges.length_m[matches.paths.edges]
    return np.cumsum(length_m)[matches.entry] - (1 - matches.fraction) * length_m[matches.entry]


@pytest.mark.parametrize("interval_s", [1, 5, 15, 30])
@pytest.mark.parametrize("seed", range(3))
def test_noisy_trace_follows_the_roads_driven(roads, interval_s, seed):
    track = noisy(along(roads, "ABFGCDE", every_m=10 * interval_s), 6, seed)
    matches = matched(roads, track, interval_s=interval_s)
    assert spelled(roads, matches.paths) == ["ABFGCDE"]
    assert matches.whole.tolist() == [True]
    assert matches.time_s.tolist() == [NOON_S + interval_s * i for i in range(len(track))]


def test_fixes_two_minutes_apart_are_joined_by_the_likely_way(roads):
    track = [point(roads, letter) for letter in "AFE"]
    assert spelled(roads, matched(roads, track, interval_s=120).paths)[0].startswith("ABFG")


def test_every_fix_is_placed_near_where_it_was(roads):
    matches = matched(roads, along(roads, "ABFG", every_m=10), interval_s=1)
    assert metres_along(roads, matches) == pytest.approx(np.arange(0, 801, 10), abs=15)


def test_standing_still_keeps_its_fixes_and_invents_no_driving(roads):
    track = along(roads, "ABCD", every_m=10)
    track = noisy(np.vstack([track[:60], np.repeat(track[60:61], 300, axis=0), track[60:]]), 8)
    matches = matched(roads, track, interval_s=1)
    assert spelled(roads, matches.paths) == ["ABCD"]
    along_m = metres_along(roads, matches)
    assert len(along_m) == len(track)
    assert (np.diff(along_m) >= 0).all()
    assert along_m[60:360] == pytest.approx(600, abs=30)


@pytest.mark.parametrize("south_m", [200, 400, 5000])
def test_jump_is_passed_over_even_onto_another_road(roads, south_m):
    track = along(roads, "ABCDE", every_m=50)
    track[12] = moved(track[12], north_m=-south_m)
    matches = matched(roads, track, interval_s=5)
    assert spelled(roads, matches.paths) == ["ABCDE"]
    assert matches.whole.tolist() == [True]
    assert NOON_S + 60 not in matches.time_s


def test_real_u_turn_is_followed(roads):
    assert spelled(roads, matched(roads, noisy(along(roads, "ABCGIGCD", every_m=80)[:-1], 4)).paths) == [
        "ABCGIGCD"
    ]


def test_trace_that_leaves_the_map_gives_a_piece_on_either_side(roads):
    away = moved(along(roads, "BD", every_m=100), north_m=150)
    track = np.vstack([along(roads, "AB", every_m=100), away, along(roads, "DE", every_m=100)])
    matches = matched(roads, track)
    assert spelled(roads, matches.paths) == ["AB", "DE"]
    assert matches.trace.tolist() == [0, 0]
    assert not matches.whole.any()
    assert matches.duration_s.tolist() == [30, 30]


def test_road_missing_from_the_map_is_a_break_and_not_a_detour():
    roads = ascii_map(
        """
        A-----B C-----D
              | |
              | |
              | |
              | |
              E-F
        """,
        ways=["AB", "CD", "BEFC"],
    )
    assert spelled(roads, matched(roads, along(roads, "AD", every_m=100)).paths) == ["AB", "CD"]


def test_direction_of_travel_picks_the_carriageway_however_the_receiver_is_biased():
    roads = ascii_map(
        "A" + " " * 40 + "B\nC" + " " * 40 + "D",
        ways={"AB": ONE_WAY, "DC": ONE_WAY, "BD": {}, "CA": {}},
        metres_per_char=20,
    )
    track = moved(along(roads, "AB", every_m=100)[1:-1], north_m=-16)
    assert spelled(roads, matched(roads, track).paths) == ["AB"]


def test_banned_turn_is_followed_when_the_fixes_show_it_and_avoided_when_they_do_not():
    roads = town(banned=["BCG"])
    assert spelled(roads, matched(roads, along(roads, "ABCGI", every_m=100)).paths) == ["ABCGI"]
    ends = [point(roads, "A"), point(roads, "I")]
    assert spelled(roads, matched(roads, ends, interval_s=120).paths) == ["ABFGI"]


def test_islands_and_one_way_stubs_are_matched():
    roads = ascii_map("A-----B-----C\n\n\n\nD-----E", ways={"AB": {}, "BC": ONE_WAY, "DE": ONE_WAY})
    matches = matched(roads, along(roads, "AC", every_m=100), along(roads, "DE", every_m=100))
    assert spelled(roads, matches.paths) == ["ABC", "DE"]
    assert matches.trace.tolist() == [0, 1]


def test_long_silence_splits_a_trace(roads):
    traces = traces_of(along(roads, "AB", every_m=100), along(roads, "DE", every_m=100), interval_s=10.0)
    traces.time_s[4:] += MAX_GAP_S + 100
    one = traces._replace(trip_id=traces.trip_id[:1], row=traces.row[:1], first=traces.first[::2])
    assert spelled(roads, match_traces(RoadGraph.build(roads), one).paths) == ["AB", "DE"]


def test_traces_that_are_parked_or_elsewhere_give_no_piece(roads):
    parked, elsewhere = [point(roads, "B")] * 5, [(0.0, 0.0), (90.0, 180.0)]
    assert matched(roads, parked, elsewhere, along(roads, "AB", every_m=100)).trace.tolist() == [2]
    assert len(matched(roads, elsewhere).time_s) == len(matched(roads).time_s) == 0


def test_threads_get_the_same_matches(roads):
    graph, track = RoadGraph.build(roads), along(roads, "ABFGHDE", every_m=50)
    traces = traces_of(*(noisy(track, 10, seed) for seed in range(200)), interval_s=5.0)
    alone = match_traces(graph, traces)
    with ThreadPoolExecutor(4) as pool:
        for matches in pool.map(lambda _: match_traces(graph, traces), range(8)):
            np.testing.assert_equal(matches, alone)


def test_random_walks_keep_every_promise_of_matches(roads):
    random = np.random.default_rng(0)
    steps_m = (random.normal(0, random.choice([3, 30, 150]), (2, random.integers(2, 60))) for _ in range(500))
    tracks = [
        moved(point(roads, "G"), north_m=north.cumsum(), east_m=east.cumsum()) for north, east in steps_m
    ]
    matches = matched(roads, *tracks)
    paths, begins, ends = matches.paths, matches.first_fix[:-1], matches.first_fix[1:] - 1
    assert len(matches.trace) > 100
    joined = roads.edges.head[paths.edges[:-1]] == roads.edges.tail[paths.edges[1:]]
    assert joined[np.diff(paths.owners()) == 0].all()
    assert (np.bincount(paths.owners(), paths.shares()) > 0).all()
    assert (matches.duration_s > 0).all()
    assert (np.diff(matches.entry + matches.fraction) >= 0).all()
    np.testing.assert_equal(
        (matches.entry[begins], matches.fraction[begins]), (paths.first[:-1], paths.start)
    )
    np.testing.assert_equal((matches.entry[ends], matches.fraction[ends]), (paths.first[1:] - 1, paths.end))


def test_silence_from_portal_to_portal_is_the_tunnel():
    art = "A---------B-------------------D---------E\n\n                    C"
    roads = ascii_map(art, {"AB": {}, "BD": {}, "BCD": {"tunnel": "yes"}, "DE": {}})
    approach = along(roads, "AB", every_m=50)[:-1]
    traces = traces_of(np.vstack([approach, along(roads, "DE", every_m=50)[1:]]), interval_s=5.0)
    traces.time_s[len(approach) :] += 100
    assert spelled(roads, match_traces(RoadGraph.build(roads), traces).paths) == ["ABCDE"]
    assert spelled(roads, matched(roads, along(roads, "AE", every_m=1000), interval_s=100).paths) == ["ABDE"]


def test_leap_along_the_road_is_a_break_but_steady_speeding_is_not(roads):
    track = along(roads, "AE", every_m=100)
    matches = matched(roads, np.delete(track, [5, 6, 7], axis=0))
    assert (matches.duration_s.tolist(), spelled(roads, matches.driven)) == ([40, 40], ["ABCDE"])
    assert matched(roads, track, interval_s=3).whole.tolist() == [True]
