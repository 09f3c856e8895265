"""Groups of flat arrays: runs picked out of them, and their NamedTuples taken apart for a file."""

from collections.abc import Mapping
from typing import Any, get_type_hints

import numpy as np


def gather_runs(begins: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of an array laid end to end: where each then starts, and the index of every entry."""
    first = offsets_of(counts)
    return first, np.repeat(begins - first[:-1], counts) + np.arange(first[-1])


def flatten(group: Any, prefix: str = "") -> dict[str, Any]:
    """Each array under its dotted path, such as "edges.tail"."""
    arrays = {}
    for name, value in group._asdict().items():
        arrays |= (
            {prefix + name: value} if isinstance(value, np.ndarray) else flatten(value, f"{prefix}{name}.")
        )
    return arrays


def assemble(group_type: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """The inverse of `flatten`. A missing array is a KeyError."""
    return group_type._make(
        arrays[prefix + name] if kind is np.ndarray else assemble(kind, arrays, f"{prefix}{name}.")
        for name, kind in get_type_hints(group_type).items()
    )


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """Where each of some runs starts, and lastly where all end."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def count_in_runs(flags: np.ndarray, first: np.ndarray) -> np.ndarray:
    """How many flags are set in each run `first[i]:first[i + 1]`."""
    return np.diff(offsets_of(flags)[first])


def owners(first: np.ndarray) -> np.ndarray:
    """For each item of the runs `first[i]:first[i + 1]`, the number of its run."""
    return np.repeat(np.arange(len(first) - 1), np.diff(first))
