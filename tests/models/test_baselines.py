import numpy as np
import pandas as pd
from pytest import approx

from roadclock.models.baselines import Boosting, HourScaled, Scaled


def trips(count):
    random = np.random.default_rng(0)
    spans = {"free_flow_s": (100, 600), "hour": (0, 24), "origin_lat": (0, 1)}
    columns = {name: random.uniform(*span, count) for name, span in spans.items()}
    return pd.DataFrame(columns | {"weekday": random.integers(7, size=count)})


def test_one_factor_ignores_a_few_wild_trips():
    features = trips(50)
    duration_s = 2 * features["free_flow_s"].to_numpy()
    duration_s[:5] = 7000
    assert Scaled().fit(features, duration_s).factor_ == approx(2)


def test_hourly_factors_recover_a_working_day_peak_and_fill_in_empty_hours():
    features = trips(6000)
    peak = (features["hour"] // 1 == 8) & (features["weekday"] < 5)
    duration_s = (features["free_flow_s"] * np.where(peak, 3, 1.5)).to_numpy()
    by_day = features["hour"] > 5
    assert HourScaled().fit(features[by_day], duration_s[by_day]).predict(features) == approx(duration_s)


def test_boosting_learns_a_slow_district():
    features = trips(600)
    duration_s = (features["free_flow_s"] * np.where(features["origin_lat"] > 0.5, 3, 1)).to_numpy()
    predicted = Boosting().fit(features[:500], duration_s[:500]).predict(features[500:])
    assert np.median(abs(predicted / duration_s[500:] - 1)) < 0.05
