"""`TripTimeRegressor` among scikit-learn's tools, and tables from other libraries."""

from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import planted
from support.maps import ascii_osm, osmnx_graph
from support.town import trained_town

from roadclock import InputError, TripTimeRegressor, read_roads
from roadclock.models import RoadCostRegressor
from roadclock.pipeline.simulate import simulate

ART, WAYS = "abc\ndef\nghi", ["abc", "def", "ghi", "adg", "beh", "cfi"]


@pytest.fixture(scope="module")
def data():
    trips = planted.records(200)
    return trips.drop(columns="duration_s"), trips.duration_s


def test_it_learns_from_y_alone_and_survives_a_dump(data, tmp_path):
    x, y = data
    misleading = x.assign(duration_s=5 * y, arrive=x.depart + pd.Timedelta("1h")).set_axis(x.index[::-1])
    fitted = TripTimeRegressor(planted.town(), n_jobs=1).fit(misleading, pd.to_timedelta(y, "s"))
    assert is_regressor(fitted)
    assert np.median(fitted.predict(x) / y) == pytest.approx(1, abs=0.05)
    assert np.array_equal(fitted.predict(x.to_numpy()), fitted.model_.predict(x).eta_s)
    joblib.dump(fitted, tmp_path / "fitted.joblib")
    assert np.array_equal(joblib.load(tmp_path / "fitted.joblib").predict(x), fitted.predict(x))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(x)


def test_it_ends_a_pipeline_in_a_grid_search(data):
    x, y = data
    is_van = FunctionTransformer(lambda table: table.assign(van=table.index % 2))
    estimator = TripTimeRegressor(planted.town(), regressor=RoadCostRegressor(), n_jobs=1)
    grid = {"triptimeregressor__features": [(), ["van"]], "triptimeregressor__regressor__flexibility": [0.5]}
    search = GridSearchCV(make_pipeline(is_van, estimator), grid, cv=2, refit=False, error_score="raise")
    assert search.fit(x, y * (1 + x.index % 2)).best_params_["triptimeregressor__features"] == ["van"]
    assert not hasattr(estimator.regressor, "curves_")


@pytest.mark.parametrize("kind", ["file", "graph"])
def test_the_map_is_read_once_and_again_when_it_changes(kind, tmp_path):
    roads = osmnx_graph(ART, WAYS, metres_per_char=300)
    if kind == "file":
        (roads := tmp_path / "map.osm").write_text(ascii_osm(ART, WAYS, metres_per_char=300))
    trips, estimator = simulate(roads, trips=60), TripTimeRegressor(roads, n_jobs=1)
    with patch("roadclock.pipeline.estimator.read_roads", wraps=read_roads) as reading:
        scores = cross_val_score(
            estimator, trips, trips.duration_s, cv=TimeSeriesSplit(2), error_score="raise"
        )
        assert reading.call_count == 1
        if kind == "file":
            roads.write_text(ascii_osm(ART, WAYS[:-1], metres_per_char=300))
        else:
            next(iter(roads.edges.values()))["maxspeed"] = "10"
        estimator.fit(trips, trips.duration_s)
        assert reading.call_count == 2
    assert np.isfinite(scores).all()


def test_wrong_shapes_are_refused(data):
    x, y = data
    with pytest.raises(InputError, match="199 durations for 200 trips"):
        TripTimeRegressor(planted.town()).fit(x, y[1:])
    with pytest.raises(InputError, match="named columns"):
        TripTimeRegressor(planted.town()).fit(x.to_numpy()[:, :4], y)


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_arrow_and_polars_tables_are_read_as_data_frames(convert, data):
    queries = data[0][:20].assign(note="text", order=pd.array([2**60 + 1, None] * 10, "Int64"))
    expected, found = trained_town().predict(queries), trained_town().predict(convert(queries))
    assert np.array_equal(found.eta_s, expected.eta_s)
    assert (found.note[0], found.order[0]) == ("text", 2**60 + 1)
    points = queries[["origin_lat", "origin_lon"]].set_axis(["lat", "lon"], axis=1)[:4]
    cells = [trained_town().matrix(each, depart="tue 08:00").eta_s for each in (points, convert(points))]
    assert np.array_equal(*cells)
    assert len(trained_town().tour(convert(points), depart="tue 08:00").stops) == 4
