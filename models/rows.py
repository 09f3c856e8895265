"""Choosing and joining the rows of a NamedTuple whose fields are arrays or `Paths` of one length.

A field whose name begins with `entry_` has a value for each entry of the table's `paths.edges`.
"""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ..routing.paths import Paths, join_paths

Table = TypeVar("Table", bound=tuple[Any, ...])


def take_rows(table: Table, chosen: np.ndarray) -> Table:
    """The rows at these indices, or under this mask."""
    fields: dict[str, Any] = cast(Any, table)._asdict()

    def take(name: str, field: Any) -> Any:
        if name.startswith("entry_"):
            return field[fields["paths"].entries(chosen)[1]]
        return field.take(chosen) if isinstance(field, Paths) else field[chosen]

    return type(table)(*(take(name, field) for name, field in fields.items()))


def join_rows(tables: Sequence[Table]) -> Table:
    columns = zip(*tables, strict=True)
    return type(tables[0])(
        *(join_paths(c) if isinstance(c[0], Paths) else np.concatenate(c) for c in columns)
    )
