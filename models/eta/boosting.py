"""Gradient boosting by scikit-learn, with the result as arrays. Only this reads its private fields."""

import threading
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from ...data.compiled import lean_kernel
from .trees import DEPTH, LEAVES, Forest, forest_sums

_BINS = 128
_thread_pools, _checking = ThreadpoolController(), threading.Lock()


class _Estimator(HistGradientBoostingRegressor):
    """Checking and binning input rewrite the process's warning filters, so threads take turns at those."""

    def fit(self, *arguments: Any, **options: Any) -> Self:
        with ExitStack() as self._turn:
            self._turn.enter_context(_checking)
            return super().fit(*arguments, **options)

    def _bin_data(self, *arguments: Any, **options: Any) -> Any:
        with self._turn:  # which ends it
            return super()._bin_data(*arguments, **options)  # pyright: ignore[reportAttributeAccessIssue]

    def raw_predict(self, rows: np.ndarray) -> np.ndarray:
        with _checking:
            return self._raw_predict(rows)[:, 0]


def boost(
    rows: np.ndarray, columns: list[int], target: np.ndarray, weight: np.ndarray | None, **settings: Any
) -> Forest:
    """Fit trees on some columns, which are exact in float32. The first tree is a constant."""
    # Binning here is far quicker than scikit-learn's own is with weights.
    sample = rows[:: len(rows) // 20_000 + 1, columns].astype(np.float32)
    cuts = np.quantile(sample, np.arange(1, _BINS) / _BINS, axis=0, method="lower").T
    binned = np.empty((len(rows), len(columns)), order="F")
    _bin_into(binned.T, rows, np.array(columns), np.ascontiguousarray(cuts))
    estimator = _Estimator(max_depth=DEPTH, early_stopping=False, **settings)  # pyright: ignore[reportArgumentType]
    with _thread_pools.limit(limits=1, user_api="openmp"):  # its sums depend on the number of threads
        estimator.fit(binned, target, weight)
        expected = estimator.raw_predict(binned[:500])
    feature, bins, leaf = _as_forest(estimator)
    threshold = cuts[feature, np.floor(bins).clip(0, _BINS - 2).astype(int)]
    forest = Forest(np.array(columns, np.uint8)[feature], threshold, leaf)
    if not np.allclose(forest_sums(forest, rows[:500]), expected, atol=1e-4):
        raise RuntimeError("This scikit-learn stores its trees in a new way. Install an earlier release.")
    return forest


@lean_kernel
def _bin_into(out: np.ndarray, rows: np.ndarray, columns: np.ndarray, cuts: np.ndarray) -> None:
    """Count the cuts below each value, by a bisection that has no branch to mispredict."""
    for row in range(len(rows)):
        for feature in range(len(columns)):
            below, step = 0, _BINS // 2
            while step:
                below += step * (cuts[feature, below + step - 1] < rows[row, columns[feature]])
                step //= 2
            out[feature, row] = below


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
    return Forest(feature, threshold, leaf.astype(np.float32))
