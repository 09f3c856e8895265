"""Vehicles under way: headings, and the rest of a trip from its last fixes."""

import numpy as np
import pandas as pd
import pytest
import shapely.geometry
from support import planted
from support.costs import model_of, part_way
from support.maps import ascii_map, point
from support.town import trained_town

from roadclock.data.errors import InputError, TripsError
from roadclock.pipeline import train

WHEN = "2027-03-02 08:30"


@pytest.fixture(scope="module")
def ring():
    """The upper carriageway runs west and the lower runs east, 20 m apart."""
    roads = ascii_map(
        "A" + "-" * 40 + "B\nC" + "-" * 40 + "D",
        {way: {"oneway": "yes"} for way in ("BA", "AC", "CD", "DB")},
        metres_per_char=20,
    )
    return model_of(roads)


def test_a_heading_chooses_the_carriageway_that_runs_its_way(ring):
    origin, dest = part_way(ring.network, "A", "B", 0.5), point(ring.network, "D")
    metres = [ring.route(origin, dest, depart=WHEN, heading=each).distance_m for each in (None, 275, 80)]
    assert metres == pytest.approx([1250, 1250, 410], rel=0.02)


def test_on_a_two_way_road_a_vehicle_leaves_the_way_it_is_going():
    roads = ascii_map("A---------B", ["AB"])
    model = model_of(roads)
    origin, behind = part_way(roads, "A", "B", 0.5), part_way(roads, "A", "B", 0.4)
    at_rest, west, east = (model.route(origin, behind, depart=WHEN, heading=each) for each in (None, 270, 90))
    assert at_rest.distance_m == pytest.approx(west.distance_m)
    assert east.distance_m > 10 * west.distance_m


def test_every_query_agrees_on_a_moving_vehicle():
    model, table = trained_town(), planted.queries(20).assign(depart=WHEN)
    headings = [None if row % 4 == 0 else 90.0 * row + 5 for row in range(20)]
    headings = [each and each % 360 for each in headings]
    origins, dests = table.iloc[:, :2].to_numpy(), table.iloc[:, 2:4].to_numpy()
    routes = [
        model.route(*ends, depart=WHEN, heading=each)
        for *ends, each in zip(origins, dests, headings, strict=True)
    ]
    eta_s = [route.eta_s for route in routes]
    assert model.predict(table.assign(heading=headings)).eta_s.tolist() == pytest.approx(eta_s)
    assert np.diag(model.matrix(origins, dests, depart=WHEN, headings=headings).eta_s) == pytest.approx(eta_s)
    assert all(route.start_s == 0 for route, each in zip(routes, headings, strict=True) if each is not None)


def test_an_isochrone_reaches_further_ahead_than_behind(ring):
    centre = part_way(ring.network, "A", "B", 0.5)
    west, east = (ring.isochrone(centre, 0.5, depart=WHEN, heading=each).to_geojson() for each in (270, 90))
    lon = [shapely.geometry.shape(each["features"][0]["geometry"]).centroid.x for each in (west, east)]
    assert lon[0] < centre[1] < lon[1]


def test_a_model_from_records_leaves_out_the_wait_at_the_start():
    table = planted.records(4000, noise=0.05)
    model = train(planted.town(), table.assign(duration_s=table.duration_s + 90), jobs=1)
    later = planted.queries(500, first_day=28, seed=2).assign(heading=0.0)
    moving, parked = model.predict(later), model.predict(later.drop(columns="heading"))
    delay_s = moving.eta_s - planted.truth().predict(later).drive_s
    assert 0 <= delay_s.median() < 70
    assert (parked.eta_s - parked.drive_s).median() > (moving.eta_s - moving.drive_s).median() + 20


def fixes_along(roads, first, second):
    start = pd.Timestamp(WHEN, tz=roads.zone)
    return [
        (*part_way(roads, first, second, 0.1 * step), start + pd.Timedelta(seconds=8 * step))
        for step in range(2, 7)
    ]


def test_the_rest_of_a_trip_starts_from_the_last_fix(ring, tmp_path):
    fixes, dest = fixes_along(ring.network, "C", "D"), point(ring.network, "D")
    route = ring.remaining(fixes, dest)
    assert (route.depart, route.distance_m) == (fixes[-1][2], pytest.approx(328, rel=0.02))
    table = pd.DataFrame(fixes, columns=["lat", "lon", "time"])[::-1]
    table.to_csv(tmp_path / "fixes.csv", index=False)
    assert (
        ring.remaining(table, dest).eta_s == ring.remaining(tmp_path / "fixes.csv", dest).eta_s == route.eta_s
    )


def test_fixes_that_drift_onto_the_other_carriageway_do_not_turn_the_vehicle(ring):
    route = ring.remaining(fixes_along(ring.network, "A", "B"), point(ring.network, "D"))
    assert route.distance_m == pytest.approx(328, rel=0.02)


def test_a_vehicle_that_has_not_moved_is_at_rest():
    origin, dest = point(planted.town(), "A"), point(planted.town(), "E")
    route = trained_town().remaining([(*origin, "2027-03-02 08:29"), (*origin, WHEN)], dest)
    assert route.eta_s == trained_town().route(origin, dest, depart=WHEN).eta_s


def test_fixes_of_no_use_are_refused(ring):
    dest, table = (
        point(ring.network, "D"),
        pd.DataFrame(fixes_along(ring.network, "C", "D"), columns=["lat", "lon", "time"]),
    )
    with pytest.raises(InputError, match="one or more fixes"):
        ring.remaining([], dest)
    with pytest.raises(TripsError, match="2 vehicles"):
        ring.remaining(table.assign(vehicle_id=list("aabbb")), dest)


@pytest.mark.parametrize("heading", [-400, 361, np.inf, "north"])
def test_a_heading_must_be_a_compass_direction(ring, heading):
    with pytest.raises(InputError, match="heading"):
        ring.route(point(ring.network, "A"), point(ring.network, "D"), heading=heading)
