"""Gradient boosting by scikit-learn, with the result as arrays. Only this reads its private fields."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from .trees import DEPTH, LEAVES, Forest, forest_sums

_thread_pools = ThreadpoolController()


def boost(features: np.ndarray, target: np.ndarray, **settings: Any) -> Forest:
    """Fit trees on features that are exact in float32. The first tree is the constant that they start from.

    Call it from one thread at a time: scikit-learn rewrites the process's warning filters as it fits.
    """
    estimator = HistGradientBoostingRegressor(max_depth=DEPTH, early_stopping=False, **settings)  # pyright: ignore[reportArgumentType]
    with _thread_pools.limit(
        limits=1, user_api="openmp"
    ):  # the order of its sums depends on the number of threads
        estimator.fit(features, target)
        expected = estimator._raw_predict(features[:500])[:, 0]
    forest = _as_forest(estimator)
    if not np.allclose(forest_sums(forest, features[:500]), expected, atol=1e-4):
        raise RuntimeError("This scikit-learn stores its trees in a new way. Install an earlier release.")
    return forest


def _as_forest(estimator: Any) -> Forest:
    trees = [predictor.nodes for (predictor,) in estimator._predictors]
    nodes, sizes = np.concatenate(trees), [len(tree) for tree in trees]
    roots = (np.cumsum(sizes) - sizes)[:, None]
    feature, threshold = np.zeros((len(trees) + 1, LEAVES), np.uint8), np.zeros((len(trees) + 1, LEAVES))

    level: Any = roots  # tree by place: the node that stands there. An early leaf fills all below it.
    for depth in range(DEPTH):
        here, places = nodes[level], slice(2**depth, 2 ** (depth + 1))
        feature[1:, places], threshold[1:, places] = here["feature_idx"], here["num_threshold"]
        children = [np.where(here["is_leaf"], level, roots + here[side]) for side in ("left", "right")]
        level = np.stack(children, axis=2).reshape(len(trees), -1)
    leaf = np.vstack([np.full(LEAVES, estimator._baseline_prediction.item()), nodes[level]["value"]])

    rounded = threshold.astype(np.float32)
    rounded_down = np.where(rounded > threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
    return Forest(feature, rounded_down, leaf.astype(np.float32))
