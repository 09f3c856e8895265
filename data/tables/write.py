"""Writing tables piece by piece, in the format that the file's ending names."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..errors import InputError, LimitError
from ..files import TABLE, StrPath, atomic_path, check_ending
from .table import BATCH_ROWS, as_exact_text, pc

Append = Callable[[pd.DataFrame], None]

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
# Where a spreadsheet splits rows at another mark than ours, a formula can also begin inside a cell.
_FORMULA_WITHIN = r"([;\t\r] *)([=@]|[-+][^;(|]*[(|])"
_NUMBERS = r"^\s*[-+]?[\d., ]*([eE][-+]?\d+)?$"


class TableWriter:
    """Writes CSV or TSV (either with .gz), Parquet or xlsx. The file appears only if the block succeeds.

    Every piece must have the columns of the first. The index is not written.
    """

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        self._open = _format_of(self._path)
        self._columns: list[str] | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._append = stack.enter_context(self._open(stack.enter_context(atomic_path(self._path))))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def write(self, frame: pd.DataFrame) -> None:
        columns = [str(column) for column in frame.columns]
        if self._columns not in (None, columns):
            raise InputError(
                f"Cannot write tables with different columns to {self._path}. Give one at a time."
            )
        self._columns = columns
        for start in range(0, max(len(frame), 1), BATCH_ROWS):
            self._append(frame.iloc[start : start + BATCH_ROWS])


def write_table(frame: pd.DataFrame, path: StrPath) -> None:
    with TableWriter(path) as writer:
        writer.write(frame)


def _format_of(path: Path) -> Callable[[Path], Any]:
    check_ending(path, TABLE)
    name = path.name.lower()
    if name.endswith((".parquet", ".pq")):
        return _parquet
    if name.endswith(".xlsx"):
        return _workbook
    is_tsv = name.endswith((".tsv", ".tsv.gz"))
    return partial(_delimited, delimiter="\t" if is_tsv else ",", packed=name.endswith(".gz"))


@contextmanager
def _delimited(path: Path, *, delimiter: str, packed: bool) -> Iterator[Append]:
    started = False

    def append(frame: pd.DataFrame) -> None:
        nonlocal started
        header = False if started else _cells(pd.Series(frame.columns.map(str))).to_pylist()
        cells = np.column_stack([_cells(values) for _, values in frame.items()])
        text = pd.DataFrame(cells, dtype=object).to_csv(
            sep=delimiter, header=header, index=False, lineterminator="\n"
        )
        stream.write(text.encode())
        started = True

    with ExitStack() as stack:
        stream = stack.enter_context(path.open("wb"))
        if packed:
            stream = stack.enter_context(gzip.GzipFile("", "wb", 3, stream, mtime=0))
        yield append


def _cells(values: pd.Series) -> pa.Array:
    """A column as text. An apostrophe keeps a spreadsheet from running it as a formula."""
    if values.dtype.kind in "iuf":
        return as_exact_text(pa.array(values))
    if values.dtype.kind == "M" and isinstance(times := pa.array(values), pa.TimestampArray):
        return _timestamps(times)
    from_arrow = isinstance(values.dtype, pd.ArrowDtype)
    text = as_exact_text(pa.array(values if from_arrow else values.astype("string")))
    formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBERS))
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    return pc.replace_substring_regex(text, _FORMULA_WITHIN, r"\1'\2")


def _timestamps(times: pa.Array) -> pa.Array:
    """Such as 2027-03-02 08:30:00+01:00, with fractions of a second on all or none, as parsers expect."""
    wall = pc.local_timestamp(times) if times.type.tz else times
    has_fractions = pc.any(pc.not_equal(pc.subsecond(wall), 0)).as_py()
    text = (wall if has_fractions else wall.cast(pa.timestamp("s"))).cast(pa.string())
    if times.type.tz:
        offsets = pc.minutes_between(times.cast(wall.type), wall).dictionary_encode()
        minutes = offsets.dictionary.to_pylist()
        names = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes]
        text = pc.binary_join_element_wise(text, pa.array(names, pa.string()).take(offsets.indices), "")
    return text.fill_null("")


@contextmanager
def _parquet(path: Path) -> Iterator[Append]:
    writer = None

    def append(frame: pd.DataFrame) -> None:
        nonlocal writer
        if frame.columns.has_duplicates:
            raise InputError("Parquet cannot hold two columns of one name. Rename one, or write CSV.")
        mixed = [name for name, values in frame.items() if _is_mixed(values)]
        frame = frame.astype(dict.fromkeys(mixed, "string"))
        table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        if writer is None:
            fields = [f.with_type(pa.string()) if pa.types.is_null(f.type) else f for f in table.schema]
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(path, pa.schema(fields)))
        writer.write_table(table.cast(writer.schema))

    with ExitStack() as stack:
        yield append
        if writer is None:
            append(pd.DataFrame())


def _is_mixed(values: pd.Series) -> bool:
    """A spreadsheet's column may hold numbers and text. Parquet's has one type."""
    return values.dtype == object and len(set(map(type, values.dropna()))) > 1


@contextmanager
def _workbook(path: Path) -> Iterator[Append]:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    from .xlsx import MAX_CELL_CHARS, MAX_SHEET_ROWS

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("roadclock")
    rows = 0

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
            return value
        if isinstance(value, date | time | timedelta) and getattr(value, "tzinfo", None) is None:
            return value
        if len(str(value)) > MAX_CELL_CHARS:
            raise LimitError(
                f"A cell of {len(str(value)):,} characters is too long for xlsx, which holds "
                f"{MAX_CELL_CHARS:,}. Write CSV or Parquet."
            )
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
        text.data_type = "s"  # never a formula; long ids and zoned times have no Excel type either
        return text

    def append(frame: pd.DataFrame) -> None:
        nonlocal rows
        if not rows:
            sheet.append([cell(str(name)) for name in frame.columns])
        rows = max(rows, 1) + len(frame)
        if rows > MAX_SHEET_ROWS:
            raise LimitError(f"A sheet holds at most {MAX_SHEET_ROWS:,} rows. Write CSV or Parquet.")
        for values in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
            sheet.append([cell(value) for value in values])

    try:
        yield append
    finally:
        sheet.close()
    workbook.save(path)
