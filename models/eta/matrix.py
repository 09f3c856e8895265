"""ETAs from each of many origins to each of many targets, for one departure.

It gives what `estimate` gives, for calibrations that read no path. Each end is described once, the clock's
questions are settled beforehand, and the trees take a block of trips at a time.
"""

from typing import NamedTuple

import numpy as np

from ...data.clock import Instant
from ...data.compiled import lean_kernel
from ...data.threads import map_threads, thread_count
from ...routing.matrix import Cells
from .blocks import BLOCK, Block, Questions, block_sums, new_block, questions_of
from .features import (
    DAY_LEVEL,
    FIRST_OF_PATH,
    ORIGIN,
    PLACE_EFFECT,
    ROAD_VARIANCE,
    ROW_SIZE,
    STRAIGHT_M,
    TARGET,
    Ends,
    Viewpoint,
    describe_end,
    describe_pair,
    new_ends,
)
from .predict import Adjustment, Calibration, eta_of, set_clock, spread_of, thin_data_variance, weigh_places
from .trees import Forest

_TRIP = np.dtype([(name, "f8") for name in ("start_s", "end_s", "log_pace", "road_variance", "straight_m")])


class Pairs(NamedTuple):
    """The trips from some rows of a matrix, which share a calibration."""

    calibration: Calibration
    view: Viewpoint
    adjustment: Adjustment
    rows: np.ndarray
    origins: np.ndarray  # POSITION, for each of those rows
    targets: np.ndarray  # POSITION


class _Trees(NamedTuple):
    """For the log pace or for the log spread, at one departure."""

    is_spread: bool
    questions: Questions
    level: float  # what the date adds to a log pace, or the hour to a variance


def reads_paths(calibration: Calibration) -> bool:
    forests = calibration.steady_pace, calibration.clock_pace, calibration.log_spread
    return any((forest.feature >= FIRST_OF_PATH).any() for forest in forests)


def estimate_pairs(
    found: np.ndarray, cells: Cells, pairs: Pairs, depart: Instant, *, is_spread: bool, jobs: int
) -> None:
    """Write the trips' ETAs to `found`; or else replace the ETAs that it holds by their spreads."""
    calibration, view, adjustment, rows, origins, targets = pairs
    trees, ends = _trees_at(calibration, view, depart, is_spread), _described(view, targets, TARGET)
    shared = ends, calibration, view, trees, Adjustment._make(map(float, adjustment))

    def work(own: np.ndarray) -> None:
        scratch = new_block(trees.questions), np.zeros(ROW_SIZE), np.empty(BLOCK, _TRIP), np.empty(BLOCK)
        _fill(found, cells, rows[own], _described(view, origins[own], ORIGIN), *shared, *scratch)

    tasks = min(thread_count(jobs), 1 + len(rows) * len(targets) // (4 * BLOCK))
    map_threads(work, np.array_split(np.arange(len(rows)), tasks), jobs)


def _trees_at(calibration: Calibration, view: Viewpoint, depart: Instant, is_spread: bool) -> _Trees:
    """One forest, in which a question about the clock has an infinite threshold, and so one answer."""
    feature, threshold, leaf = calibration.log_spread if is_spread else calibration.clock_pace
    row, level, weights, thresholds = np.zeros(ROW_SIZE), 0.0, np.empty((2, len(leaf))), []
    for knot in range(2):
        weight, hour = set_clock(row, calibration, depart, knot)
        weights[knot] = weight
        level += weight * (view.survey.hour_variance[hour] if is_spread else row[DAY_LEVEL])
        settled = np.where(row[feature] > threshold, -np.inf, np.inf).astype(np.float32)
        thresholds.append(np.where(feature < PLACE_EFFECT, settled, threshold))
    weights[:, (thresholds[0] == thresholds[1]).all(axis=1)] = [
        [1.0],
        [0.0],
    ]  # most trees are the same at both

    forests = [] if is_spread else [calibration.steady_pace]
    for weight, own in zip(weights, thresholds, strict=True):
        forests.append(Forest._make(field[weight > 0] for field in (feature, own, leaf * weight[:, None])))
    forest = Forest._make(map(np.concatenate, zip(*forests, strict=True)))
    return _Trees(is_spread, questions_of(forest, FIRST_OF_PATH), float(level))


def _described(view: Viewpoint, positions: np.ndarray, side: int) -> Ends:
    ends = new_ends(view.survey, len(positions))
    _describe_into(ends, view, positions, side)
    return ends


@lean_kernel
def _describe_into(ends: Ends, view: Viewpoint, positions: np.ndarray, side: int) -> None:
    for index in range(len(positions)):
        describe_end(ends, index, view, positions[index], side)


@lean_kernel
def _fill(
    found: np.ndarray,
    cells: Cells,
    rows: np.ndarray,
    origins: Ends,
    targets: Ends,
    calibration: Calibration,
    view: Viewpoint,
    trees: _Trees,
    adjustment: Adjustment,
    block: Block,
    row: np.ndarray,
    trips: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A block holds as many rows as fit, of as many columns as fit."""
    terms, factor = calibration.terms[0], np.exp(adjustment.log_factor)
    for left in range(0, found.shape[1], BLOCK):
        width = min(BLOCK, found.shape[1] - left)
        for top in range(0, len(rows), BLOCK // width):
            height = min(BLOCK // width, len(rows) - top)
            for i in range(height):
                for j in range(width):
                    at = np.uint32(i * width + j)
                    describe_pair(row, view, origins, np.uint32(top + i), targets, np.uint32(left + j))
                    trip = trips[at]
                    trip["log_pace"] = weigh_places(trip, calibration, row, factor) + adjustment.log_factor
                    trip["road_variance"], trip["straight_m"] = row[ROAD_VARIANCE], row[STRAIGHT_M]
                    for feature in range(PLACE_EFFECT, FIRST_OF_PATH):
                        block.columns[feature, at] = row[feature]
            block_sums(sums[: height * width], trees.questions, block)
            for i in range(height):
                for j in range(width):
                    trip, total, cell = trips[i * width + j], sums[i * width + j], (rows[top + i], left + j)
                    if not trees.is_spread:
                        costs = cells.drive_s[cell], cells.closed_s[cell], cells.reopened_s[cell]
                        found[cell] = eta_of(trip, trip["log_pace"] + trees.level + total, *costs)
                    elif not np.isnan(found[cell]):
                        variance = trees.level + thin_data_variance(
                            terms, trip["road_variance"], trip["straight_m"]
                        )
                        found[cell] = spread_of(
                            terms, total, variance, adjustment, found[cell], cells.closed_s[cell]
                        )
