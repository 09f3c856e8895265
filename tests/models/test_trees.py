import sys
import warnings

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from roadclock.data.threads import map_threads
from roadclock.models.eta.blocks import BLOCK, block_sums, new_block, questions_of
from roadclock.models.eta.boosting import boost
from roadclock.models.eta.trees import (
    DEPTH,
    LEAVES,
    Forest,
    constant_forest,
    forest_sums,
    is_forest,
    join_forests,
)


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


def test_a_block_of_rows_gets_the_sums_of_each_row():
    rng = np.random.default_rng(0)
    shape = (21, LEAVES)
    thresholds = rng.integers(-40, 40, shape).astype(np.float32) / 4
    forest = Forest(rng.integers(0, 4, shape).astype(np.uint8), thresholds, rng.random(shape, np.float32))
    questions = questions_of(forest, 5)
    block, table = new_block(questions), np.zeros((BLOCK, 5))
    # The columns that do not change are constant, or as they were in the last block.
    for count, changed in (
        (BLOCK, [0, 1, 2]),
        (700, [1, 3]),
        (1, [0]),
    ):
        table[:, changed] = rng.integers(-50, 50, (BLOCK, len(changed))) / 4
        block.columns[:, :BLOCK], sums = table.T, np.empty(count)
        block_sums(sums, questions, block)
        assert sums == pytest.approx(forest_sums(forest, table[:count]), rel=1e-12)


@pytest.mark.filterwarnings("error")
def test_threads_grow_the_same_trees_and_leave_the_warning_filters_alone():
    rows = np.random.default_rng(0).integers(50, size=(500, 20)).astype(float)
    filters, interval_s = list(warnings.filters), sys.getswitchinterval()

    def grow(seed):
        return boost(rows, list(range(20)), rows[:, 0], None, max_iter=2, max_features=0.5, random_state=seed)

    sys.setswitchinterval(1e-5)
    try:
        together = map_threads(grow, range(16), 4)
    finally:
        sys.setswitchinterval(interval_s)
    assert warnings.filters == filters
    assert all((forest.leaf == grow(seed).leaf).all() for seed, forest in enumerate(together))
