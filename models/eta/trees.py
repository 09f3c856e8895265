"""Sums of regression trees as plain arrays, quick to evaluate for one row."""

from typing import NamedTuple

import numpy as np

from ...data.compiled import inlined, lean_kernel

DEPTH = 5
LEAVES = 2**DEPTH


class Forest(NamedTuple):
    """Full binary trees, a row each. Node 1 is the root; node `n` has the children `2n` and `2n + 1`.

    Every walk is DEPTH steps with no branch to mispredict, so the processor overlaps several trees.
    """

    feature: np.ndarray  # uint8, tree by node
    threshold: np.ndarray  # float32, tree by node: greater values go to the second child
    leaf: np.ndarray  # float32, tree by leaf


def constant_forest(value: float) -> Forest:
    shape = (1, LEAVES)
    return Forest(np.zeros(shape, np.uint8), np.zeros(shape, np.float32), np.full(shape, value, np.float32))


def join_forests(forests: list[Forest], weight: float = 1.0) -> Forest:
    """A forest for the sum of these, times a weight."""
    feature, threshold, leaf = (np.concatenate(field) for field in zip(*forests, strict=True))
    return Forest(feature, threshold, leaf * np.float32(weight))


@inlined
def forest_sum(forest: Forest, features: np.ndarray) -> float:
    total = 0.0
    for tree in range(len(forest.leaf)):
        node = np.uint64(1)
        for _ in range(DEPTH):
            node += node + np.uint64(features[forest.feature[tree, node]] > forest.threshold[tree, node])
        total += forest.leaf[tree, node - np.uint64(LEAVES)]
    return total


@lean_kernel
def _sums_into(out: np.ndarray, forest: Forest, table: np.ndarray) -> None:
    for row in range(len(out)):
        out[row] = forest_sum(forest, table[row])


def forest_sums(forest: Forest, table: np.ndarray) -> np.ndarray:
    """`forest_sum` for each row of a table."""
    out = np.empty(len(table))
    _sums_into(out, forest, np.ascontiguousarray(table, np.float64))
    return out


def is_forest(forest: Forest, feature_count: int) -> bool:
    """Whether arrays from a file are safe for `forest_sum`."""
    return (
        [array.dtype for array in forest] == [np.uint8, np.float32, np.float32]
        and {array.shape for array in forest} == {(forest.leaf.size // LEAVES, LEAVES)}
        and bool((forest.feature < feature_count).all() and np.isfinite(forest.leaf).all())
    )
