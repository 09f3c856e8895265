"""Accuracy on real trips. One test for each city, so that each is trained once."""

import pandas as pd
import pytest

from roadclock import evaluate, train


def mae_s(model, path):
    table = model.predict(pd.read_csv(path))
    return (table.eta_s - table.duration_s).abs().mean(skipna=False)


def test_porto(real_data):
    porto = real_data / "porto"
    model = train(porto / "roads.osm.pbf", porto / "train.csv.gz")
    assert mae_s(model, porto / "queries.csv") <= 179
    raw, screened = (evaluate(model, porto / name) for name in ("test.csv.gz", "queries.csv"))
    assert raw.trips_scored == pytest.approx(screened.trips_scored, rel=0.03)
    assert raw.mae_s == pytest.approx(screened.mae_s, rel=0.03)
