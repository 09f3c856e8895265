"""Choosing and joining the rows of a NamedTuple whose fields are arrays or `Paths` of one length."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ..routing.paths import Paths, join_paths

Table = TypeVar("Table", bound=tuple[Any, ...])


def take_rows(table: Table, chosen: np.ndarray) -> Table:
    """The rows at these indices, or under this mask."""
    return type(table)(
        *(field.take(chosen) if isinstance(field, Paths) else field[chosen] for field in table)
    )


def join_rows(tables: Sequence[Table]) -> Table:
    columns = zip(*tables, strict=True)
    return type(tables[0])(
        *(join_paths(c) if isinstance(c[0], Paths) else np.concatenate(c) for c in columns)
    )
