"""The hierarchy in blocks of neighbouring ranks, whose links lie together and are read in one sweep.

Finding a whole block's potentials takes more sums than finding only those that are asked for, but far fewer
branches and reads of scattered memory.
"""

from typing import NamedTuple

import numpy as np

from ...data.arrays import owners
from ...data.compiled import Index, inlined, kernel
from .hierarchy import CLIMB, FAR_MS, ROOT, Hierarchy

_WEIGHT_BITS, _BLOCK_BITS = FAR_MS.bit_length(), 5


class Blocks(NamedTuple):
    """Block `b` holds the ranks `begin[b]:begin[b + 1]`. Its links stay within it and its ancestors."""

    rank: np.ndarray  # int32, by junction
    junction: np.ndarray  # int32, by rank
    block: np.ndarray  # int32, by rank
    begin: np.ndarray  # uint32
    parent: np.ndarray  # int32, by block, or ROOT


def build_blocks(hierarchy: Hierarchy) -> Blocks:
    count = len(hierarchy.rank)
    junction = np.empty(count, np.int32)
    junction[hierarchy.rank] = np.arange(count)
    block = _number_from_the_top(hierarchy.parent)
    block = block[0] - block
    begin = np.searchsorted(block, np.arange(block[-1] + 2)).astype(np.uint32)
    above = hierarchy.parent[begin[1:] - 1]
    return Blocks(hierarchy.rank, junction, block, begin, np.where(above == ROOT, ROOT, block[above]))


@kernel
def _number_from_the_top(parent: np.ndarray) -> np.ndarray:
    """A rank joins the block above it if there is room, and its parent is there or in the block's parent."""
    block, number, size, outer = np.empty(len(parent), np.int32), 0, 0, ROOT
    for rank in range(len(parent) - 1, -1, -1):
        above = ROOT if parent[rank] == ROOT else block[parent[rank]]
        if size == 1 << _BLOCK_BITS or above not in (number, outer):
            number, size, outer = number + 1, 0, above
        block[rank], size = number, size + 1
    return block


def pack_links(
    blocks: Blocks, direction: int, first: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One direction of `customize`, as offsets by block and a number for each link, in the order of a sweep.

    DESCEND goes up by lower rank, and CLIMB down by higher rank, so that no step waits for the one before.
    """
    low, high = owners(first), links[:, 0].astype(np.int64)
    block = blocks.block[low].astype(np.int64)
    packed = (high << _BLOCK_BITS | low - blocks.begin[block]) << _WEIGHT_BITS | links[:, 1]
    return first[blocks.begin], packed[np.argsort((block << 32) - high)] if direction == CLIMB else packed


@inlined
def unpack_link(link: Index, begin: Index) -> tuple[Index, Index, Index]:
    """The lower rank, the higher rank and the weight of a link of the block that begins there."""
    ends = link >> _WEIGHT_BITS
    place = ends & ((1 << _BLOCK_BITS) - 1)
    return np.uint64(begin + place), np.uint64(ends >> _BLOCK_BITS), np.int32(link & FAR_MS)
