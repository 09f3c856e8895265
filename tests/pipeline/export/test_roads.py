import geopandas as gpd
import osmnx as ox
import pandas as pd
import pytest
import shapely
from support.maps import ascii_map, edge, point

from roadclock.data.errors import InputError
from roadclock.pipeline.export.roads import export_roads

NAME = 'Rua "São" João, 1'


@pytest.fixture
def model(model_of):
    model = model_of(ascii_map("A-b-C-D", {"AbC": {"name": NAME}, "CD": {"name": "=1+1"}}))
    model.trips_by_edge[edge(model.network, "AbC")] = 7
    return model


def read_csv(path):
    table = pd.read_csv(path)
    return gpd.GeoDataFrame(table, geometry=shapely.from_wkt(table["geometry"]), crs="epsg:4326")


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("roads.gpkg", gpd.read_file),
        ("ROADS.GeoJSON", gpd.read_file),
        ("roads.parquet", gpd.read_parquet),
        ("roads.csv", read_csv),
    ],
)
def test_each_format_holds_speeds_trips_and_lines(model, tmp_path, name, read):
    (tmp_path / name).write_text("an earlier export")
    export_roads(model, tmp_path / name, "tue 07:30")
    table = read(tmp_path / name)
    assert (len(table), table.crs, [path.name for path in tmp_path.iterdir()]) == (4, "epsg:4326", [name])
    road = table.set_index("edge").loc[edge(model.network, "AbC")]
    assert (road["name"], road["trips"], road["from_node"]) == (NAME, 7, ord("A"))
    speeds = [road[key] for key in ("fastest_kph", "speed_kph", "slowest_kph")]
    assert speeds == pytest.approx([30 / 1.35 / jam for jam in (1, 1.5, 2)], abs=0.01)
    assert list(road["geometry"].coords) == [point(model.network, letter)[::-1] for letter in "AbC"]


def test_graphml_is_what_osmnx_loads(model, tmp_path):
    export_roads(model, tmp_path / "roads.graphml.gz", "tue 08:00")
    road = ox.load_graphml(tmp_path / "roads.graphml.gz").edges[ord("A"), ord("C"), 0]
    assert (road["name"], road["speed_kph"]) == (NAME, pytest.approx(30 / 1.35 / 2))


def test_a_name_is_no_formula_in_csv(model, tmp_path):
    export_roads(model, tmp_path / "roads.csv")
    assert "'=1+1" in pd.read_csv(tmp_path / "roads.csv")["name"].tolist()


def test_a_closed_road_has_no_time_and_no_speed(model, tmp_path):
    export_roads(model.avoiding(ways=[2]), tmp_path / "roads.geojson")
    closed = gpd.read_file(tmp_path / "roads.geojson").query("way_id == 2")
    assert closed["travel_time_s"].isna().tolist() == [True, True]
    assert closed["speed_kph"].tolist() == [0, 0]


def test_an_unknown_ending_is_refused(model, tmp_path):
    with pytest.raises(InputError, match=r"\.gpkg"):
        export_roads(model, tmp_path / "roads.shp")
