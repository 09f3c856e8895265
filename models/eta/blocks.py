"""A forest's sums for a block of rows at once, with a bit for each row.

Every node asks whether a feature is over a threshold. The answers for the whole block are one row of bits,
so a few logical operations on those lead all the rows down a tree together. Only reading the leaves is left
to do row by row.
"""

from typing import NamedTuple

import numpy as np

from ...data.compiled import inlined, lean_kernel
from ...data.lanes import WIDTH, load, new_table, store
from .trees import DEPTH, LEAVES, Forest

BLOCK = 64 * WIDTH
_TOGETHER = 8  # trees whose leaves are added in one pass
_LOW_BITS = np.uint64(0x0101010101010101)
_ALL_BITS = np.uint64(2**64 - 1)


class Questions(NamedTuple):
    """A forest by the distinct questions that it asks. Feature `f` has those of `first[f]:first[f + 1]`."""

    first: np.ndarray  # int64
    threshold: np.ndarray  # float32, by question; rising for each feature
    asked: np.ndarray  # uint32, tree by node: the question
    leaf: np.ndarray  # float64: LEAVES for each tree


class Block(NamedTuple):
    """One thread's memory for a forest."""

    columns: np.ndarray  # float32, feature by row: the caller fills them in
    answered: np.ndarray  # float32, likewise: the columns to which the answers belong
    answers: np.ndarray  # uint64, a row of lanes for each question
    rank: np.ndarray  # uint32, by row: the last question of a feature to which it may say yes
    reach: np.ndarray  # uint64, a row of lanes for each node, and then for each level: who goes to the right
    leaves: np.ndarray  # uint64: rows of lanes that hold a byte for each row, for some trees
    leaf_bytes: np.ndarray  # uint8: the same memory


def questions_of(forest: Forest, feature_count: int) -> Questions:
    spare = ((0, -len(forest.leaf) % _TOGETHER), (0, 0))
    feature, threshold, leaf = (np.pad(field, spare) for field in forest)
    signed = threshold.view(np.int32).astype(np.int64)
    rising = np.where(signed < 0, signed ^ 0x7FFFFFFF, signed) + 2**31  # sorts as the floats do
    _, chosen, asked = np.unique(
        feature.astype(np.int64) << 32 | rising, return_index=True, return_inverse=True
    )
    first = np.searchsorted(feature.flat[chosen], np.arange(feature_count + 1))
    return Questions(
        first, threshold.flat[chosen], asked.reshape(leaf.shape).astype(np.uint32), leaf.astype(float).ravel()
    )


def new_block(questions: Questions) -> Block:
    shape = len(questions.first) - 1, BLOCK + WIDTH  # or all the columns would compete for one line of cache
    return Block(
        np.zeros(shape, np.float32),
        np.full(shape, np.nan, np.float32),
        new_table(len(questions.threshold), np.uint64),
        np.empty(BLOCK, np.uint32),
        new_table(LEAVES + DEPTH, np.uint64),
        leaves := new_table(8 * _TOGETHER, np.uint64),
        leaves.view(np.uint8).ravel(),
    )


@lean_kernel
def block_sums(sums: np.ndarray, questions: Questions, block: Block) -> None:
    """`forest_sum` for the block's first `len(sums)` rows."""
    for feature in range(len(block.columns)):
        if questions.first[feature] < questions.first[feature + 1] and _has_changed(block, feature):
            _answer(questions, block, feature)
    sums[:] = 0.0
    for first in range(0, len(questions.asked), _TOGETHER):
        for tree in range(_TOGETHER):
            _descend(questions.asked[first + tree], block, tree)
        leaf = questions.leaf[first * LEAVES :]
        for row in range(len(sums)):
            total = 0.0
            for tree in range(_TOGETHER):
                total += leaf[np.uint64(tree * LEAVES + block.leaf_bytes[np.uint64(tree * BLOCK + row)])]
            sums[row] += total


@inlined
def _has_changed(block: Block, feature: int) -> bool:
    """A matrix's blocks share their targets, so many columns are as they were."""
    column, answered, changes = block.columns[feature], block.answered[feature], 0
    for row in range(BLOCK):
        changes += column[row] != answered[row]
        answered[row] = column[row]
    return changes > 0


@inlined
def _answer(questions: Questions, block: Block, feature: int) -> None:
    """Rank each row among a feature's thresholds by bisection, and set its bit for all those below it."""
    column, rank, answers = block.columns[feature], block.rank, block.answers
    first, last, others = questions.first[feature], questions.first[feature + 1], 0
    for row in range(BLOCK):
        others += column[row] != column[0]
    if not others:
        for question in range(first, last):
            store(answers, question, _ALL_BITS * np.uint64(column[0] > questions.threshold[question]))
        return

    rank[:], span = first, last - first
    while span > 1:  # all the rows take each step together, so that none waits for its own last one
        half = np.uint32(span >> 1)
        for row in range(BLOCK):
            rank[row] += half * np.uint32(column[row] > questions.threshold[rank[row] + half])
        span -= span >> 1
    for question in range(first, last):
        store(answers, question, 0)
    for row in range(BLOCK):
        # The bit's place is such that `_descend` writes the rows' bytes in their order.
        lane, bit = np.uint64(row // 8 % WIDTH), np.uint64(row % 8 * 8 + row // (8 * WIDTH))
        answers[rank[row], lane] |= np.uint64(column[row] > questions.threshold[rank[row]]) << bit
    for question in range(last - 2, first - 1, -1):
        store(answers, question, load(answers, question) | load(answers, question + 1))


@inlined
def _descend(asked: np.ndarray, block: Block, tree: int) -> None:
    """Write the leaf that each row reaches, whose number's bits are the turns that it takes."""
    reach = block.reach
    store(reach, 1, _ALL_BITS)
    for level in range(DEPTH):
        rights = load(reach, 1) & 0
        for node in range(1 << level, 2 << level):
            here = load(reach, node)
            right = here & load(block.answers, asked[node])
            rights = rights | right
            if level < DEPTH - 1:
                store(reach, 2 * node, here ^ right)
                store(reach, 2 * node + 1, right)
        store(reach, LEAVES + level, rights)
    for bit in range(8):
        number = load(reach, 1) & 0
        for level in range(DEPTH):
            number = number << 1 | load(reach, LEAVES + level) >> bit & _LOW_BITS
        store(block.leaves, 8 * tree + bit, number)
