"""Choosing and joining the rows of a NamedTuple whose fields are arrays or `Paths` of one length.

A field whose name begins with `entry_` has a value for each entry of the `edges` of the paths before it.
"""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ..routing.paths import Paths, join_paths

Table = TypeVar("Table", bound=tuple[Any, ...])


def take_rows(table: Table, chosen: np.ndarray) -> Table:
    """The rows at these indices, or under this mask."""
    taken, entries = [], None
    for name, field in cast(Any, table)._asdict().items():
        if isinstance(field, Paths):
            paths, entries = field.take_with_entries(chosen)
            taken.append(paths)
        else:
            taken.append(field[entries if name.startswith("entry_") else chosen])
    return type(table)(*taken)


def join_rows(tables: Sequence[Table]) -> Table:
    columns = zip(*tables, strict=True)
    return type(tables[0])(
        *(join_paths(c) if isinstance(c[0], Paths) else np.concatenate(c) for c in columns)
    )
