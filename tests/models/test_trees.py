import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from roadclock.models.eta.boosting import boost
from roadclock.models.eta.trees import DEPTH, constant_forest, forest_sums, is_forest, join_forests


@pytest.mark.parametrize("min_samples_leaf", [5, 300, 5000], ids=["full", "ragged", "no splits"])
def test_arrays_predict_what_scikit_learn_does(min_samples_leaf):
    rng = np.random.default_rng(0)
    seen, fresh = rng.integers(0, 40, (2, 2000, 5)).astype(float)  # so few values that both bin them alike
    target, settings = (
        np.sin(seen[:, 1] / 5) * seen[:, 2],
        {"max_iter": 20, "min_samples_leaf": min_samples_leaf},
    )
    estimator = HistGradientBoostingRegressor(max_depth=DEPTH, **settings).fit(seen[:, 1:], target)
    forest = boost(seen, [1, 2, 3, 4], target, None, **settings)
    assert forest_sums(forest, fresh) == pytest.approx(estimator.predict(fresh[:, 1:]), abs=1e-4)


def test_joined_forests_add_up():
    assert forest_sums(join_forests([constant_forest(1), constant_forest(5)], 0.5), np.zeros((1, 1))) == [3]


def test_a_forest_that_would_read_out_of_bounds_is_refused():
    forest = constant_forest(0)
    assert is_forest(forest, 3)
    assert not is_forest(forest._replace(feature=forest.feature + 3), 3)
    assert not is_forest(forest._replace(threshold=forest.threshold[:, :5]), 3)
