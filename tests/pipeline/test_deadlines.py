"""Rows of `predict` that ask when to leave."""

import numpy as np
import pandas as pd
import pytest
import shapely
from support.command import roadclock
from support.costs import TUESDAY
from support.random_maps import random_points
from support.town import trained_town

from roadclock.data import TripsError

ENDS = ["origin_lat", "origin_lon", "dest_lat", "dest_lon"]
NINE = f"{TUESDAY} 09:00"


def queries(count, **columns):
    points = np.array(random_points(trained_town().network, 2 * count, np.random.default_rng(0)))
    return pd.DataFrame(points.reshape(count, 4), columns=ENDS).assign(**columns)


def test_each_row_leaves_when_its_route_does():
    asked = queries(4, arrive=NINE, confidence=[None, 0.95, 0.2, 0.9], heading=[None, None, None, 90])
    for row in trained_town().predict(asked).replace({np.nan: None}).itertuples():
        route = trained_town().route(
            row[1:3], row[3:5], arrive=NINE, confidence=row.confidence, heading=row.heading
        )
        assert (row.status, row.depart, row.eta_s) == ("ok", route.depart, pytest.approx(route.eta_s))


def test_rows_of_both_kinds_share_a_table_and_a_bad_one_says_why(tmp_path):
    asked = queries(
        6, depart=[NINE, "", "", "soon", "", ""], arrive=[NINE, "tue 09:00", "", NINE, NINE, NINE]
    )
    asked.loc[4, "confidence"], asked.loc[5, "dest_lat"] = 95, 45
    asked.to_csv(tmp_path / "in.csv", index=False)
    trained_town().save(tmp_path / "model")
    assert (
        roadclock("predict", tmp_path / "model", tmp_path / "in.csv", "--out", tmp_path / "out.csv").code == 0
    )
    found = pd.read_csv(tmp_path / "out.csv")
    assert [status.split()[0] for status in found.status] == [
        "ok", "ok", "missing", "missing", "confidence", "destination",
    ]  # fmt: skip
    assert (found.depart[0], found.depart.isna().tolist()) == (f"{NINE}:00+00:00", [False] * 2 + [True] * 4)
    assert (
        f"{pd.Timestamp(found.depart[1]) + pd.Timedelta(seconds=found.eta_s[1] + 2):%a %H:%M}" == "Tue 09:00"
    )


def test_a_log_of_past_trips_is_timed_from_its_departures():
    asked = queries(2, depart=NINE)
    found = trained_town().predict(asked.assign(arrive=f"{TUESDAY} 23:00", confidence="high"))
    pd.testing.assert_frame_equal(found.drop(columns=["arrive", "confidence"]), trained_town().predict(asked))
    with pytest.raises(TripsError, match="no times under any usual name"):
        trained_town().predict(queries(2, saida=NINE, dropoff_time=NINE))


def test_a_given_path_may_have_a_deadline_with_its_date_apart():
    route = trained_town().route(*queries(1).to_numpy().reshape(2, 2), depart=NINE)
    path = shapely.geometry.shape(route.__geo_interface__["geometry"]).wkt
    asked = pd.DataFrame({"path": [path], "date": TUESDAY, "arrival_time": "09:00", "confidence": 0.9})
    (row,) = trained_town().predict(asked).itertuples()
    spare_s = (pd.Timestamp(NINE, tz="Europe/Lisbon") - row.depart).total_seconds() - row.eta_high_s
    assert 0 <= spare_s < 2
