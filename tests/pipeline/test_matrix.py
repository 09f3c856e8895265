import json
import pickle
from unittest import mock

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from support.command import roadclock
from support.costs import TUESDAY, model_of, rush_hours
from support.maps import ascii_map, point
from support.random_maps import random_map, random_points
from support.town import trained_town

from roadclock.data import InputError, LimitError, OffMap
from roadclock.models.eta.blocks import BLOCK
from roadclock.models.eta.features import FIRST_OF_PATH
from roadclock.models.eta.trees import LEAVES, Forest
from roadclock.pipeline import Model
from roadclock.pipeline.engine.engine import Engine
from roadclock.pipeline.queries import layers
from roadclock.routing import towards
from roadclock.routing.costs.overlay import closing, during
from roadclock.routing.matrix import are_few

PEAK = f"{TUESDAY} 08:20"
FIGURES = ("drive_s", "eta_s", "eta_low_s", "eta_high_s", "distance_m")


def with_random_trees(model, features):
    """Trees that ask about every one of some features, which a small town's training would not grow."""
    rng, shape = np.random.default_rng(0), (11, LEAVES)

    def forest(first):
        threshold = rng.normal(0, 1, shape) * 10.0 ** rng.integers(-1, 4, shape)
        feature, leaf = rng.integers(first, features, shape), rng.normal(0, 0.05, shape)
        return Forest(feature.astype(np.uint8), threshold.astype(np.float32), leaf.astype(np.float32))

    def grown(calibration):
        effects = rng.normal(0, 0.02, 64).astype(np.float32)
        trees = {"steady_pace": forest(3), "clock_pace": forest(0), "log_spread": forest(0)}
        return calibration._replace(place_effects=effects, place_delays_s=100 * effects, **trees)

    old = model.engine.calibrations
    calibrations = old._replace(planned=grown(old.planned), underway=grown(old.planned))
    return Model(Engine(model.router, calibrations), model.sightings, model.facts)


@pytest.fixture(scope="module")
def model():
    return with_random_trees(trained_town(), FIRST_OF_PATH)


@pytest.fixture(scope="module")
def points(model):
    return random_points(model.network, 60, np.random.default_rng(0), scatter_deg=5e-4)


def assert_cells_are_routes(model, sources, targets, depart=PEAK, headings=None, names=FIGURES):
    """Whether they are planned as routes, or by searches abreast."""
    table = pd.DataFrame(
        np.c_[np.repeat(sources, len(targets), axis=0), np.tile(targets, (len(sources), 1))],
        columns=["origin_lat", "origin_lon", "dest_lat", "dest_lon"],
    ).assign(depart=depart, heading=np.repeat(headings or [None] * len(sources), len(targets)))
    expected = model.predict(table)
    for as_routes in (True, False):
        with mock.patch.object(layers, "are_few", return_value=as_routes):
            cells = model.matrix(sources, targets, depart=depart, headings=headings)
        for name in names:
            assert getattr(cells, name).ravel() == pytest.approx(
                expected[name].to_numpy(), rel=1e-9, nan_ok=True
            )
    return cells


@pytest.mark.parametrize("count", [3, 20])
@pytest.mark.parametrize("depart", [PEAK, f"{TUESDAY} 04:00", "2027-03-07 23:58"])
def test_every_cell_is_its_own_route(model, points, count, depart):
    cells = assert_cells_are_routes(model, points[:count], points[:count], depart)
    assert not any(getattr(cells, name).diagonal().any() for name in FIGURES)


def test_so_are_those_of_moving_vehicles_and_of_more_targets_than_a_block(model, points):
    targets = random_points(model.network, BLOCK + 30, np.random.default_rng(1))
    assert_cells_are_routes(model, points[:4], targets, headings=[None, 10, 200, None])


def test_so_are_those_from_many_sources_to_a_few(model, points):
    sources = random_points(model.network, 200, np.random.default_rng(3))
    with mock.patch.object(towards, "_table", wraps=towards._table) as table:
        assert_cells_are_routes(model, sources, points[:2], headings=[None, 45] * 100)
    assert table.called


@pytest.mark.parametrize(
    ("height", "width", "expected"), [(10, 10, True), (60, 2, True), (1, 200, False), (30, 30, False)]
)
def test_small_tables_and_narrow_ones_are_planned_as_routes(model, points, height, width, expected):
    places = model.engine.snap(*points.T)
    assert are_few(model.router, height * width, places[:height], places) == expected


def test_so_are_those_of_trees_that_read_the_path(points):
    assert_cells_are_routes(with_random_trees(trained_town(), FIRST_OF_PATH + 10), points[:10], points[:10])


def test_so_are_those_under_closures_and_jams(model, points):
    jammed = model.slowed(2.5, ways=[3, 10], start=f"{TUESDAY} 08:21", until=f"{TUESDAY} 08:23")
    assert_cells_are_routes(jammed.avoiding(ways=[2]), points[:20], points[20:40], names=FIGURES[:4])


@pytest.mark.parametrize("wait_s", [200, 7200])
def test_so_are_those_that_wait_for_a_road_to_open(model, points, wait_s):
    edges, depart_s = model.network.edges, model.clock.resolve(PEAK).timestamp()
    street = np.flatnonzero(edges.way_id == 3)
    overlay = closing(len(edges.tail), street, during(until_s=depart_s + wait_s))
    closed = Model(model.engine.on(model.router.overlaid(overlay)), model.sightings, model.facts)
    cells = assert_cells_are_routes(closed, points[:30], points[30:])
    assert (cells.drive_s != model.matrix(points[:30], points[30:], depart=PEAK).drive_s).mean() > 0.02


@pytest.mark.parametrize("seed", range(4))
def test_so_are_those_that_could_reach_a_closure_by_many_ways(seed):
    roads = random_map(seed, side=7, restricted=False)
    model = with_random_trees(rush_hours(roads, seed), FIRST_OF_PATH)
    is_east = roads.junctions.lon > np.median(roads.junctions.lon)
    bridges = np.flatnonzero(is_east[roads.edges.head] & ~is_east[roads.edges.tail])
    overlay = closing(roads.edge_count, bridges, during(until_s=model.clock.resolve(PEAK).timestamp() + 600))
    closed = Model(model.engine.on(model.router.overlaid(overlay)), model.sightings, model.facts)
    points = random_points(roads, 40, np.random.default_rng(seed))
    assert (assert_cells_are_routes(closed, points, points).drive_s > 600).mean() > 0.1


@pytest.mark.parametrize("time", ["12:00", "22:59", "05:59"])
def test_so_are_those_with_ends_in_a_zone_or_on_a_street_that_is_closed_by_day(time):
    art = "A-B-----E\n\nP-G\n\nD-C-H-I-F"
    zone, closed = ({"motor_vehicle:conditional": f"{who} @ (06:00-23:00)"} for who in ("destination", "no"))
    model = model_of(ascii_map(art, {"AB": {}, "BGC": zone, "GP": zone, "CD": closed, "BEFIHC": {}}))
    points = random_points(model.network, 60, np.random.default_rng(2))
    assert_cells_are_routes(model, points[:30], points[30:], f"{TUESDAY} {time}")


@pytest.mark.parametrize("count", [7, 70])
def test_an_unreachable_cell_is_nan(count):
    roads = ascii_map("A---B---C---D", ["AB", "BC", "CD"])
    targets = [point(roads, end) for end in "BD" * count]
    cells = model_of(roads).avoiding(ways=[2]).matrix([point(roads, "A")], targets)
    for name in FIGURES:
        assert np.isnan(getattr(cells, name)[0]).tolist() == [False, True] * count
    assert cells.to_dict()["drive_s"][0][1] is None


def test_threads_change_nothing(model, points):
    one, two = (model.matrix(points, depart=PEAK, jobs=jobs).to_dict() for jobs in (1, 2))
    assert one == two


def test_several_departures_add_a_first_axis(model, points):
    departs = pd.date_range(PEAK, periods=3, freq="5h")
    cells = model.matrix(points[:12], points[12:20], depart=departs)
    table = cells.to_frame()
    for index, depart in enumerate(departs):
        alone = model.matrix(points[:12], points[12:20], depart=depart)
        assert np.array_equal(cells.probability_within(200)[index], alone.probability_within(200))
        own = table[table["depart"] == alone.depart].drop(columns="depart").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, alone.to_frame())
    assert cells.to_dict()["depart"] == [each.isoformat() for each in cells.depart]


@pytest.mark.parametrize("count", [3, 30])
def test_a_bad_fix_is_named_or_left_empty(model, points, count):
    cars = pd.DataFrame(points[:count], columns=["lat", "lon"]).assign(car_id=[f"c{i}" for i in range(count)])
    good = model.matrix(cars, cars, depart=PEAK)
    cars.loc[1, ["lat", "lon"]], cars.loc[2, "lat"] = 0.0, np.nan
    with pytest.raises(OffMap, match=r"Row 1 .*id 'c1'.*source 0\.0,0\.0.*2 are off.*off_map='nan'"):
        model.matrix(cars, depart=PEAK)
    cells = model.matrix(cars, depart=PEAK, off_map="nan")
    for name in FIGURES:
        expected = getattr(good, name).copy()
        expected[1:3] = expected[:, 1:3] = np.nan
        assert getattr(cells, name) == pytest.approx(expected, rel=1e-9, nan_ok=True)
    assert np.isnan(model.matrix([(0, 0)], points, off_map="nan").probability_within(60)).all()


def test_points_in_any_form_keep_their_ids(model, points):
    lat, lon, names = *points[:3].T, ["a", "b", "c"]
    shapes = geopandas.GeoSeries.from_xy(lon, lat, index=names, crs=4326)
    projected = geopandas.GeoDataFrame({"stop_id": [7, 8, 9]}, geometry=shapes.to_crs(3857).array)
    forms = [
        (pd.DataFrame({"lon": lon, "lat": lat}, index=names), names),
        (pd.DataFrame({"vehicle": "van", "Name": names, "Latitude": lat, "Longitude": lon}), names),
        (pd.DataFrame(points[:3]), [0, 1, 2]),
        (shapes, names),
        (projected.assign(x=projected.geometry.x, y=projected.geometry.y), [7, 8, 9]),
        (shapely.points(lon, lat), [0, 1, 2]),
        (zip(lat, lon, strict=True), [0, 1, 2]),
    ]
    expected = model.matrix(points[:3], depart=PEAK).eta_s
    for given, ids in forms:
        cells = model.matrix(given, depart=PEAK)
        assert cells.eta_s == pytest.approx(expected)
        assert cells.source_ids == cells.target_ids == cells.to_frame()["target"][:3].tolist() == ids


def test_a_table_may_hold_the_headings(model, points):
    cars = pd.DataFrame(points[:3], columns=["lat", "lon"]).assign(heading=[90, None, 270])
    expected = model.matrix(points[:3], points[3:5], depart=PEAK, headings=[90, None, 270]).eta_s
    assert np.array_equal(model.matrix(cars, points[3:5], depart=PEAK).eta_s, expected)
    with pytest.raises(InputError, match=r"Row 2 .*511"):
        model.matrix(cars.assign(heading=[0, 0, 511]))


def test_a_pickled_matrix_has_every_figure_and_no_model(model, points):
    cells = model.matrix(points[:10], depart=PEAK)
    packed = pickle.dumps(cells)
    assert pickle.loads(packed).to_dict() == cells.to_dict() and len(packed) < 10_000


def test_bad_matrices_are_refused(model, points):
    with pytest.raises(OffMap, match=r"target 0\.0,0\.0"):
        model.matrix(points, [(0, 0)])
    with pytest.raises(LimitError, match="25,000,000 cells"):
        model.matrix(np.zeros((5001, 2)))
    with pytest.raises(LimitError, match="2 × 4,000 × 4,000"):
        model.matrix(np.zeros((4000, 2)), depart=["8:00", "9:00"])
    with pytest.raises(InputError, match="pairs"):
        model.matrix((41.1, -8.6))
    with pytest.raises(InputError, match="error, nan"):
        model.matrix(points, off_map="skip")
    assert model.matrix(points[:2], []).eta_s.shape == (2, 0)


def test_the_command_keeps_a_files_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained_town().save("model")
    (tmp_path / "cars.csv").write_text("id,lat,lon\n007,41.16,-8.62\n008,0,0\n")
    command = ["matrix", "model", "--from=cars.csv", "--to=41.1546,-8.6128", "--depart=8:00", "--depart=9:00"]
    cells = json.loads(roadclock(*command, "--off-map", "nan", "--json").out)
    assert cells["sources"] == ["007", "008"] and np.shape(cells["eta_s"]) == (2, 2, 1)
    assert [each[1] for each in cells["eta_s"]] == [[None], [None]]
    assert roadclock(*command, "--off-map", "nan").out.count("007") == 2
    refusal = roadclock(*command).err
    assert "cars.csv, row 3, id '008'" in refusal and "--off-map nan" in refusal
