"""Jams and closures that are typed in, and feeds of speeds."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support.costs import TUESDAY, model_of, route_between, rush_hours
from support.maps import ascii_map, edge, letters, osmnx_graph
from support.random_maps import grid_town, random_points

from roadclock import InputError, export_osrm, read_roads

ART = """
    A---x---B---C
    |       |
    D-------E
"""
WAYS = {way: {"maxspeed": "36"} for way in ("AxB", "BC", "AD", "DE", "EB")}  # 5 s for each character


@pytest.fixture(scope="module")
def model():
    return model_of(ascii_map(ART, WAYS))


@pytest.fixture(scope="module")
def top(model):
    return int(model.network.edges.way_id[edge(model.network, "AxB")])


def trip(model, time="12:00"):
    route = route_between(model, "A", "C", depart=f"{TUESDAY} {time}")
    return letters(route.nodes), round(route.drive_s)


def feed(*rows):
    return pd.DataFrame([(ord(nodes[0]), ord(nodes[1]), kph) for nodes, kph in rows])


def test_a_route_goes_round_a_jam_while_it_lasts(model, top):
    jammed = model.slowed(3, ways=top, start=f"{TUESDAY} 11:00", until="13:00")
    assert trip(jammed) == ("ADEBC", 80)
    assert trip(jammed, "10:00") == trip(jammed, "13:00") == trip(model) == ("AxBC", 60)
    assert trip(jammed, "12:59:51") == ("AxBC", 69)  # no later than by waiting for its end


def test_a_closure_that_ends_soon_is_waited_for(model, top):
    closed = model.avoiding(ways=top, start=f"{TUESDAY} 11:00", until="12:01")
    assert trip(closed) == ("ADEBC", 80)
    assert trip(closed, "12:00:50") == ("AxBC", 70)


def test_factors_stack_and_an_empty_choice_slows_nothing(model, top):
    assert trip(model.slowed(0.5).slowed(1.4, ways=[top])) == ("AxBC", 38)
    assert trip(model.slowed(2, ways=[])) == trip(model.slowed(2, areas=[])) == trip(model)


@pytest.mark.parametrize("factor", [0, -1, np.nan, np.inf, "2", None])
def test_a_factor_is_a_sane_number(model, factor):
    with pytest.raises(InputError, match="Give a number from"):
        model.slowed(factor)


def test_a_feed_times_only_its_segments_and_counts_rows_that_match_nothing(model, caplog):
    fed = model.with_speeds(feed(("Ax", 9), ("Ax", 24), ("BC", 72), ("AB", 1)))
    assert trip(fed) == ("AxBC", 30 + 20 + 10)
    assert route_between(fed, "C", "A").drive_s == route_between(model, "C", "A").drive_s
    assert fed.info()["overlays"] == [{"kind": "speeds", "rows": 4, "rows_unmatched": 1}]
    assert "1 of the feed's 4 rows match no road" in caplog.text


def test_a_speed_of_zero_closes_a_road_until_the_feed_ends(model):
    fed = pickle.loads(pickle.dumps(model.with_speeds(feed(("xB", 0)), until=f"{TUESDAY} 13:00")))
    assert (trip(fed), trip(fed, "13:00")) == (("ADEBC", 80), trip(model))


@pytest.mark.parametrize(
    "text",
    [
        "65,120,24\n",
        "65,120,24.0,\r\n66,67,36,\r\n",
        "65,120,24,7.5,a remark",
        "\ufefffrom,to,speed\n65,120,24\n\n",
        "65;120;24,0\n",
    ],
)
def test_feeds_as_they_are_saved(model, tmp_path, text):
    (tmp_path / "feed.csv").write_bytes(text.encode())
    assert trip(model.with_speeds(tmp_path / "feed.csv")) == ("AxBC", 70)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("65,120,24\n66,67", "row 2 has no speed"),
        ("65,120,-5\n", "row 1 has no speed"),
        ("6.5E+09,120,24\n", "row 1 has no two OSM node ids"),
        ("from,to,mph\n65,120,24\n", "'mph'"),
        ("1,2,24\n", "None of the feed's 1 rows"),
        ("65,24\n", "fewer than three"),
    ],
)
def test_a_bad_feed_is_refused(model, tmp_path, text, cause):
    (tmp_path / "feed.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        model.with_speeds(tmp_path / "feed.csv")


def test_a_simplified_graph_cannot_take_a_feed():
    with pytest.raises(InputError, match="simplified"):
        model_of(read_roads(osmnx_graph(ART, WAYS))).with_speeds(feed(("Ax", 9)))


def test_exported_speeds_come_back_as_they_were(tmp_path):
    model, rush = rush_hours(grid_town()), f"{TUESDAY} 08:00"
    export_osrm(model, tmp_path, rush)
    fed = model.with_speeds(tmp_path / "speeds.csv")
    assert fed.edge_seconds(f"{TUESDAY} 03:00") == pytest.approx(model.edge_seconds(rush), rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_three_algorithms_agree_around_the_start_and_end_of_stacked_periods(seed):
    model, rng = rush_hours(grid_town(), seed), np.random.default_rng(seed)
    ways = np.unique(model.network.edges.way_id)
    for factor, start, until in [(0.4, "08:00", "08:25"), (4, "07:55", "08:12"), (0.7, "08:10", "09:02")]:
        model = model.slowed(factor, ways=rng.choice(ways, 5), start=f"{TUESDAY} {start}", until=until)
    for minutes in rng.uniform(-10, 70, 60):
        ends, depart = random_points(model.network, 2, rng), pd.Timestamp(f"{TUESDAY} 08:00")
        depart += pd.Timedelta(minutes=minutes).round("s")
        ucs, *others = (
            model.route(*ends, depart=depart, algorithm=each) for each in ("ucs", "astar", "auto")
        )
        assert [each.drive_s for each in others] == pytest.approx([ucs.drive_s] * 2, abs=1e-3)
