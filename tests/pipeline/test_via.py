"""Routes of several legs, and a route in a notebook."""

import json
from itertools import pairwise
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from matplotlib.figure import Figure
from support.costs import TUESDAY
from support.maps import point
from support.random_maps import random_points
from support.town import trained_town

from roadclock.data import InputError
from roadclock.pipeline import load

DEPART = f"{TUESDAY} 11:00"


@pytest.fixture(scope="module")
def points():
    return random_points(trained_town().network, 9, np.random.default_rng(0))


def through(model, points, **options):
    return model.route(points[0], points[-1], via=points[1:-1], depart=DEPART, **options)


def test_errors_of_legs_partly_cancel_and_their_medians_fall_short(points):
    model, route = trained_town(), through(trained_town(), points)
    legs = [model.route(*ends, depart=DEPART) for ends in pairwise(points)]
    width_s = np.array([leg.eta_high_s - leg.eta_low_s for leg in legs])
    assert 0.95 * np.linalg.norm(width_s) < route.eta_high_s - route.eta_low_s < 0.6 * width_s.sum()
    assert route.eta_s == pytest.approx(sum(step.eta_s for step in route.steps))
    assert route.within_s(0.9) == pytest.approx(route.eta_high_s)
    assert route.probability_within(route.eta_s) == pytest.approx(0.5)

    frozen = model.frozen(DEPART).engine
    alone = [frozen.route(leg.request).legs[0] for leg in legs]
    assert frozen.route_through(alone, route.request, "fastest").eta_s > sum(leg.eta_s for leg in alone)


def test_via_points_and_a_tour_in_the_given_order_agree(points):
    route, tour = through(trained_town(), points), trained_town().tour(points, depart=DEPART, order="given")
    for name in ("eta_s", "eta_low_s", "eta_high_s", "distance_m"):
        assert getattr(tour, name) == pytest.approx(getattr(route, name))
        assert getattr(tour.route, name) == pytest.approx(getattr(route, name))


def test_waiting_for_a_closure_to_end_absorbs_the_delay_before_it():
    model = trained_town()
    first, second, last = (point(model.network, letter) for letter in "aWd")
    ring = shapely.Point(last[::-1]).buffer(0.005).difference(shapely.Point(last[::-1]).buffer(0.004))
    closed = model.avoiding(areas=ring, start=f"{TUESDAY} 10:00", until=f"{TUESDAY} 11:25")
    route = through(closed, [first, second, last])
    assert route.closed_s > 300
    assert route.eta_high_s - route.eta_low_s == pytest.approx(
        route.legs[1].eta_high_s - route.legs[1].eta_low_s, rel=0.01
    )


def test_a_format_1_file_still_adds_up_its_legs():
    model = load(Path(__file__).parent / "models/format-1.roadclock")
    stops = [point(model.network, letter) for letter in "aic"]
    first = through(model, stops[:2])
    second, both = model.route(*stops[1:], depart=first.arrive), through(model, stops)
    for name in ("eta_s", "eta_low_s", "eta_high_s"):
        assert getattr(both, name) == pytest.approx(getattr(first, name) + getattr(second, name))


def test_shapely_points_are_points(points):
    shapes = [shapely.Point(lon, lat) for lat, lon in points[:3]]
    assert through(trained_town(), shapes).eta_s == through(trained_town(), points[:3]).eta_s
    with pytest.raises(InputError, match="not a point"):
        through(trained_town(), [shapely.Point(), shapes[0]])


def test_a_route_is_at_home_in_a_notebook(points):
    route = through(trained_town(), points[:2])
    assert repr(route).startswith(f"Route: {route.eta_s / 60:.1f} min (80%: ") and len(repr(route)) < 200
    (row,) = geopandas.GeoDataFrame.from_features([route]).itertuples()
    assert (row.eta_s, row.geometry.coords[0]) == (route.eta_s, route.coordinates[0][::-1])
    assert json.dumps(route.__geo_interface__)
    (line,) = route.plot(Figure().add_subplot()).lines
    assert line.get_xydata()[:, ::-1].tolist() == list(map(list, route.coordinates))
