import numpy as np
import pandas as pd
from pytest import approx
from sklearn import metrics

from roadclock.pipeline.evaluation.sample import Sample
from roadclock.pipeline.evaluation.scores import Tally


def test_running_sums_agree_with_scikit_learn_and_the_interval_with_theory():
    random = np.random.default_rng(0)
    realised = random.lognormal(6, 0.5, 50_000)
    model, rival = (realised * random.lognormal(0.05, spread, len(realised)) for spread in (0.2, 0.25))
    tally = Tally()
    for rows in np.array_split(np.arange(len(realised)), 7):
        tally.add(rival[rows], model[rows], realised[rows], random.random(len(rows)))
    scores = tally.scores(is_baseline=True)

    assert scores.mae_s == approx(metrics.mean_absolute_error(realised, rival))
    assert scores.mape == approx(metrics.mean_absolute_percentage_error(realised, rival))
    assert scores.rmsle == approx(metrics.root_mean_squared_log_error(realised, rival))
    assert scores.median_ratio == approx(np.median(rival / realised), rel=1e-4)
    gaps = abs(model - realised) - abs(rival - realised)
    assert scores.difference.mae_s == approx(gaps.mean())
    width = 2 * 1.96 * gaps.std() / len(gaps) ** 0.5
    assert scores.difference.high_s - scores.difference.low_s == approx(width, rel=0.1)


def test_a_sample_keeps_the_lowest_draws_of_all_pieces():
    draws, sample = np.random.default_rng(0).random((40, 25)), Sample(50)
    for piece in draws:
        sample.add(pd.DataFrame({"trip_hash": piece}))
    assert sample.rows()["trip_hash"].tolist() == sorted(draws.ravel())[:50]
