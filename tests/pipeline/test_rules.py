"""Routes under rules that hold at certain times, and ends that have to be moved."""

import pickle

import numpy as np
import pandas as pd
import pytest
import shapely
from support.command import roadclock
from support.costs import TUESDAY, model_of, part_way, route_between
from support.maps import ascii_map, letters, point

from roadclock.pipeline import load, train
from roadclock.pipeline.simulate import simulate

BY_DAY = {"motor_vehicle:conditional": "no @ (06:00-23:00)"}
BLOCK = """
    A-B---E
      |   |
    D-C---F
    """


def block(street=BY_DAY, **options):
    """B to C is 100 m, or 12 s. The way round by E and F is 500 m."""
    return ascii_map(BLOCK, {"AB": {}, "BC": street, "CD": {}, "BEFC": {}}, **options)


def passed(model, time, start="A", end="D", **options):
    return letters(route_between(model, start, end, depart=f"{TUESDAY} {time}", **options).nodes)


def predicted(model, origin, dest, depart):
    columns = ["origin_lat", "origin_lon", "dest_lat", "dest_lon", "depart"]
    return model.predict(pd.DataFrame([(*origin, *dest, depart)], columns=columns)).iloc[0]


@pytest.mark.parametrize("prefer", ["fastest", "shortest", "speed-limits"])
def test_a_closed_street_is_driven_round(prefer):
    model = model_of(block())
    assert passed(model, "12:00", prefer=prefer) == "ABEFCD"
    assert passed(model, "23:30", prefer=prefer) == "ABCD"


def test_the_street_must_be_open_when_it_is_reached():
    model = model_of(block())
    assert (passed(model, "05:59:40"), passed(model, "05:59:50")) == ("ABCD", "ABEFCD")


def test_the_rules_outlast_saving_pickling_freezing_and_avoiding(tmp_path):
    model = model_of(block())
    model.save(tmp_path / "block")
    others = load(tmp_path / "block"), pickle.loads(pickle.dumps(model)), model.frozen("23:30")
    for other in (*others, model.frozen("12:00"), model.avoiding(ways=[3])):
        assert (passed(other, "12:00", end="C"), passed(other, "23:30", end="C")) == ("ABEFC", "ABC")
    assert len(others[0].router.costs.overlay.rules) == 2


@pytest.mark.parametrize(
    "tags",
    [
        {"restriction:conditional": "no_right_turn @ (Mo-Fr 07:00-09:00)"},
        {
            "restriction": "no_right_turn",
            "day_on": "Monday",
            "day_off": "Friday",
            "hour_on": "7",
            "hour_off": "9",
        },
    ],
)
def test_a_turn_that_is_banned_at_rush_hour(tags):
    model = model_of(block({}, banned={"ABC": {"restriction": None} | tags}))
    assert (passed(model, "08:00"), passed(model, "09:00")) == ("ABEFCD", "ABCD")
    assert passed(model, "08:00", "D", "A") == "DCBA"


def test_a_gate_is_shut_outside_its_hours():
    gate = {"G": {"barrier": "gate", "opening_hours": "06:00-20:00"}}
    model = model_of(ascii_map("A-B---E\n  G   |\nD-C---F", ["AB", "BGC", "CD", "BEFC"], node_tags=gate))
    assert (passed(model, "12:00"), passed(model, "21:00")) == ("ABGCD", "ABEFCD")


def test_a_route_that_waits_says_so():
    model, depart = model_of(block()), f"{TUESDAY} 22:59:30"
    route = route_between(model, "A", "D", depart=depart)
    assert letters(route.nodes) == "ABCD"
    assert (route.closed_s, route.eta_s) == pytest.approx((18, 54), abs=0.1)
    assert route.to_dict()["remarks"] == route.remarks == ["The route waits 18 s for a closure to end."]
    row = predicted(model, point(model.network, "A"), point(model.network, "D"), depart)
    assert (row.closed_s, row.eta_s) == pytest.approx((route.closed_s, route.eta_s))
    assert route_between(model, "A", "D").remarks == []


def test_arriving_in_time_allows_for_the_closure():
    model = model_of(block())
    for arrive, nodes in (("06:00:20", "ABCD"), ("12:00", "ABEFCD")):
        route = route_between(model, "A", "D", arrive=f"{TUESDAY} {arrive}")
        assert letters(route.nodes) == nodes and route.arrive <= model.clock.resolve(f"{TUESDAY} {arrive}")


def closed_this_afternoon():
    return model_of(block({})).avoiding(ways=[2], start=f"{TUESDAY} 11:00", until=f"{TUESDAY} 18:00")


@pytest.mark.parametrize("outwards", [False, True])
@pytest.mark.parametrize("make", [lambda: model_of(block()), lambda: closed_this_afternoon()])
def test_an_end_on_a_closed_street_moves_to_its_corner(make, outwards):
    model = make()
    ends = (point(model.network, "A"), part_way(model.network, "B", "C", 0.3))[:: -1 if outwards else 1]
    for time, distance_m, offset_m in (("12:00", 100, 30), ("23:30", 130, 0)):
        route, row = (
            model.route(*ends, depart=f"{TUESDAY} {time}"),
            predicted(model, *ends, f"{TUESDAY} {time}"),
        )
        for found in (route, row):
            moved_m = found.origin_offset_m if outwards else found.dest_offset_m
            assert (found.distance_m, moved_m, found.closed_s) == pytest.approx(
                (distance_m, offset_m, 0), abs=0.5
            )


@pytest.mark.parametrize("copies", [1, 60])
def test_a_matrix_shows_how_far_a_closure_moved_a_point(copies):
    model = model_of(block())
    points = [point(model.network, "A"), part_way(model.network, "B", "C", 0.3)] * copies
    for time, offset_m in (("12:00", 30), ("23:30", 0)):
        cells = model.matrix(points, depart=f"{TUESDAY} {time}")
        assert cells.source_offset_m == pytest.approx([0, offset_m] * copies, abs=0.5)
        assert cells.target_offset_m == pytest.approx([0, offset_m] * copies, abs=0.5)


def test_a_place_beyond_the_only_road_is_waited_for():
    model = model_of(ascii_map("A-B-C-------D\nE-F", {"AB": {}, "BFEA": {}, "BC": BY_DAY, "CD": {}}))
    route = route_between(model, "A", "D", depart=f"{TUESDAY} 21:00")
    assert letters(route.nodes) == "ABCD" and route.closed_s == pytest.approx(7188, abs=0.1)
    assert route.remarks == ["The route waits 120 min for a closure to end."]


def test_a_street_that_is_closed_to_through_traffic_serves_its_own_trips():
    zone = {"motor_vehicle:conditional": "destination @ (06:00-23:00)"}
    art = """
        A-B-----E
          |     |
        P-G     |
          |     |
        D-C-H-I-F
        """
    ways = {"AB": {}, "BGC": zone, "GP": {}, "CD": {}, "BEFIHC": {}}
    model = model_of(roads := ascii_map(art, ways))
    assert (passed(model, "12:00"), passed(model, "23:30")) == ("ABEFIHCD", "ABGCD")
    assert (passed(model, "12:00", "A", "P"), passed(model, "12:00", "P", "D")) == ("ABGP", "PGCD")
    assert passed(model, "22:58", "A", "P", prefer="shortest") == "ABGP"
    for time in ("12:00", "22:58"):
        row = predicted(model, point(roads, "A"), point(roads, "P"), f"{TUESDAY} {time}")
        assert (row.distance_m, row.drive_s) == pytest.approx((300, 36), abs=0.5)
    assert covers(model.isochrone(point(roads, "P"), 1, depart="tue 12:00"), point(roads, "A"))


def covers(isochrone, place):
    return shapely.geometry.shape(isochrone.__geo_interface__["features"][0]["geometry"]).contains(
        shapely.Point(place[::-1])
    )


@pytest.mark.parametrize("way", ["depart", "arrive"])
def test_an_isochrone_stops_at_a_closed_street(way):
    model = model_of(roads := block(metres_per_char=100))
    by_day, by_night = (model.isochrone(point(roads, "A"), 1.5, **{way: time}) for time in ("12:00", "23:30"))
    assert covers(by_night, point(roads, "D")) and not covers(by_day, point(roads, "D"))


def test_an_isochrone_comes_round_to_its_own_street_only_by_open_turns():
    ways = {way: {"oneway": "yes"} for way in ("AB", "BCD", "DA")}
    ban = {"DAB": {"restriction": None, "restriction:conditional": "no_right_turn @ (06:00-23:00)"}}
    model = model_of(roads := ascii_map("A-------B\nD-------C", ways, banned=ban, metres_per_char=200))
    start, behind = (part_way(roads, "A", "B", share) for share in (0.9, 0.3))
    by_day, by_night = (model.isochrone(start, 10, depart=time) for time in ("12:00", "23:30"))
    assert covers(by_night, behind) and not covers(by_day, behind)


def test_an_isochrone_paints_no_ground_above_a_tunnel():
    model = model_of(
        roads := ascii_map(
            "A-B-------C-D", {"AB": {}, "BC": {"tunnel": "yes"}, "CD": {}}, metres_per_char=100
        )
    )
    reached = model.isochrone(point(roads, "A"), 5, depart="12:00")
    assert covers(reached, point(roads, "D")) and not covers(reached, part_way(roads, "B", "C", 0.5))


def test_a_place_on_a_cut_off_road_is_not_passed_off_as_reached():
    model = model_of(roads := ascii_map("A-B       X-Y\nD-C", ["ABCD", "DA", "XY"]))
    route = route_between(model, "A", "X")
    assert route.remarks == ["The destination was moved 400 m, to the nearest road that can be used."]
    assert route.to_dict()["dest_offset_m"] == pytest.approx(400, abs=1)
    assert predicted(model, point(roads, "X"), point(roads, "A"), "tue 12:00").origin_offset_m > 399
    cells = model.matrix([point(roads, "A"), (0, 0)], [point(roads, "B"), point(roads, "X")], off_map="nan")
    assert cells.remarks == ["Target 1 was moved 400 m, to the nearest road that can be used."]
    assert cells.to_frame().target_offset_m.tolist() == pytest.approx([0, 400, 0, 400], abs=1)
    assert cells.to_dict()["source_offset_m"] == [pytest.approx(0, abs=1), None]
    reached = model.isochrone(point(roads, "X"), 1, depart="12:00")
    assert (
        "moved 400 m" in repr(reached) and reached.to_geojson()["features"][0]["properties"]["offset_m"] > 399
    )


@pytest.mark.parametrize("shares", [(0.05, 0.95), (0.3, 0.8), (0.5, 1.3)])
def test_a_line_against_a_one_way_street_is_timed_neither_as_a_stub_nor_as_a_detour(shares):
    ways = {"AB": {}, "BC": {"oneway": "yes"}, "CD": {}, "DEFA": {}}
    roads = ascii_map("A-B-----C-D\n\n\n\n\nF---------E", ways)
    ends = [part_way(roads, "B", "C", share)[::-1] for share in shares]
    lines = pd.DataFrame({"path": [shapely.LineString(each).wkt for each in (ends, ends[::-1])]})
    along, against = model_of(roads).predict(lines.assign(depart="tue 12:00")).itertuples()
    assert (along.status, round(along.distance_m)) == ("ok", round(300 * (shares[1] - shares[0])))
    assert against.status == "path does not follow the roads" and np.isnan(against.eta_s)


def test_the_command_line_tells_of_a_wait(tmp_path):
    model_of(roads := block()).save(tmp_path / "block")
    origin, dest = (",".join(map(str, point(roads, letter))) for letter in "AD")
    said = roadclock("route", tmp_path / "block", "--from", origin, "--to", dest, "--depart", "22:59:30")
    assert "Note      The route waits 18 s for a closure to end." in said.out


def test_trips_that_were_let_through_teach_no_waiting():
    trips = simulate(block({}, metres_per_char=200), trips=400, seed=1)
    model = train(block(metres_per_char=200), trips, jobs=1)
    route = route_between(model, "A", "D")
    assert letters(route.nodes) == "ABEFCD" and 0.7 < route.eta_s / route.drive_s < 1.5
    assert model.info()["held_out"]["mae_s"] < 200


def test_arriving_just_before_a_waiting_route_would_means_leaving_before_the_closure():
    model = model_of(ascii_map("A-B-C-------D\nE-F", {"AB": {}, "BFEA": {}, "BC": BY_DAY, "CD": {}}))
    route = route_between(model, "A", "D", arrive=f"{TUESDAY} 23:00:59")
    assert f"{route.depart:%d %H:%M}" == "02 05:59" and not route.closed_s
