"""What every container becomes: named columns, read in batches that remember their row numbers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from ..errors import LimitError

BATCH_ROWS = 50_000
HEAD_ROWS = 100  # the header lies among these
MAX_COLUMNS = 2_000
MAX_UNPACK_RATIO = 500
_SMALL_BYTES = 32 << 20  # no ratio is suspect below this

pc: Any = pyarrow.compute  # its functions are generated on import, so type checkers cannot see them

KnownName = Callable[[str], bool]

_PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_VALUE = re.compile(r"\s*[-+]?\d+($|[-.,/:]\d)")


class Batch(NamedTuple):
    cells: dict[int, pa.Array]  # by the position of the column
    rows: np.ndarray  # int64: the numbers under which the user finds these rows
    broken: np.ndarray  # bool: the fields do not line up with the header


class Table(NamedTuple):
    name: str
    columns: list[str]  # "1", "2" and so on if there is no header
    read: Callable[[Sequence[int]], Iterator[Batch]]  # reads the columns at these positions, from the top
    self_contained: bool = False  # its ids mean nothing in other files
    frame: Callable[[], pd.DataFrame] | None = None  # its rows with their own types, if it is not streamed
    unsure_of_letters: bool = False  # its bytes do not show their encoding


class Row(NamedTuple):
    number: int
    fields: list[str]
    broken: bool = False


class Header(NamedTuple):
    columns: list[str]
    rows_above_data: int
    known_names: int


def find_header(head: Sequence[list[str]], known: KnownName) -> Header:
    """Look past title rows for the row with the most known names, or else for the first full row."""
    scores = [_likeness_to_header(fields[:MAX_COLUMNS], known) for fields in head]
    widths = [filled_width(fields) for fields in head]
    if not any(widths):
        return Header([], len(head), 0)
    if max(scores) >= 2:
        top = scores.index(max(scores))
    else:
        usual = usual_width(widths)
        top = next(i for i, width in enumerate(widths) if width >= usual)
        if any(_VALUE.match(cell) for cell in head[top]):
            return Header([str(i + 1) for i in range(max(widths))], top, 0)
    width = max(widths[top], usual_width(widths[top + 1 :]))
    names = [cell.strip() for cell in head[top][:width]]
    return Header(names + [""] * (width - len(names)), top + 1, scores[top])


def _likeness_to_header(fields: list[str], known: KnownName) -> int:
    return len(set(filter(known, fields))) - sum(1 for cell in fields if _VALUE.match(cell))


def filled_width(fields: list[str]) -> int:
    """The number of fields up to the last that holds anything."""
    return next((i for i in range(len(fields), 0, -1) if fields[i - 1].strip()), 0)


def usual_width(widths: Iterable[int]) -> int:
    counts = Counter(width for width in widths if width)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def batch_rows(rows: Iterable[Row], positions: Sequence[int]) -> Iterator[Batch]:
    """Turn rows of text into batches, leaving out blank rows and padding short ones."""
    filled = (
        Row(row.number, [row.fields[p] if p < len(row.fields) else "" for p in positions], row.broken)
        for row in rows
        if any(map(str.strip, row.fields))
    )
    while some := list(islice(filled, BATCH_ROWS)):
        numbers, fields, broken = zip(*some, strict=True)
        columns = (pa.array(column, pa.string()) for column in zip(*fields, strict=True))
        yield Batch(dict(zip(positions, columns, strict=True)), np.array(numbers), np.array(broken))


def check_unpacked_size(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_SMALL_BYTES, MAX_UNPACK_RATIO * packed_bytes):
        raise LimitError(
            f"{name} unpacks to over {MAX_UNPACK_RATIO} times its size, which is the limit. "
            "If it really holds a table, give that as plain CSV."
        )


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as trimmed text, with "" for what is missing."""
    return pc.utf8_trim(as_exact_text(column), _PADDING)


def as_exact_text(column: pa.Array) -> pa.Array:
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:  # lists, and bytes that are not text
        return pa.array(["" if value is None else str(value) for value in column.to_pylist()], pa.string())


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)
