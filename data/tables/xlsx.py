"""Excel workbooks. Cells become the text that a clean CSV file would hold."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta
from functools import partial
from itertools import islice
from typing import Any
from zipfile import ZipInfo

import openpyxl
import pandas as pd
from openpyxl.styles.numbers import is_datetime

from ..errors import LimitError
from .delimited import Opener
from .table import (
    HEAD_ROWS,
    Batch,
    KnownName,
    Row,
    Table,
    batch_rows,
    filled_width,
    find_header,
)

MAX_SHARED_BYTES = 256 << 20  # all but the sheets, such as their strings, is held in memory
MAX_SHEET_ROWS, MAX_CELL_CHARS = 1_048_576, 32_767


def workbook_tables(name: str, open_bytes: Opener, parts: list[ZipInfo], known: KnownName) -> list[Table]:
    """The visible sheets that look most like what is wanted, so notes and summaries are passed over."""
    if sum(part.file_size for part in parts if "worksheets/" not in part.filename) > MAX_SHARED_BYTES:
        raise LimitError(f"{name} holds over {MAX_SHARED_BYTES >> 20} MB beside its sheets. Save it as CSV.")
    with _workbook(open_bytes) as workbook:
        headers = {
            sheet.title: find_header([_as_text(row) for row in islice(_rows(sheet), HEAD_ROWS)], known)
            for sheet in workbook.worksheets
            if sheet.sheet_state == "visible"
        }
    best = max((header.known_names, len(header.columns)) for header in headers.values())

    def body(title: str) -> Iterator[tuple[int, list[Any]]]:
        with _workbook(open_bytes) as workbook:
            rows = enumerate(_rows(workbook[title]), 1)
            yield from islice(rows, headers[title].rows_above_data, MAX_SHEET_ROWS)

    def read(title: str, positions: Sequence[int]) -> Iterator[Batch]:
        return batch_rows((Row(number, _as_text(row)) for number, row in body(title)), positions)

    def frame(title: str) -> pd.DataFrame:
        columns = headers[title].columns
        cells = pd.DataFrame([row for _, row in body(title) if filled_width(_as_text(row))], dtype=object)
        return cells.reindex(columns=range(len(columns))).convert_dtypes().set_axis(columns, axis=1)

    return [
        Table(
            name if len(headers) == 1 else f"{name}[{title}]",
            header.columns,
            partial(read, title),
            frame=partial(frame, title),
        )
        for title, header in headers.items()
        if header.known_names >= 4 or (header.known_names, len(header.columns)) == best
    ]


@contextmanager
def _workbook(open_bytes: Opener) -> Iterator[Any]:
    with open_bytes() as stream:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            yield workbook


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs state them wrongly, and rows would be lost
    return ([_value(cell) for cell in row] for row in sheet.iter_rows())


def _value(cell: Any) -> Any:
    """As the sheet shows it, where that means something else: a date has no time, and 01234 is a code."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time() and is_datetime(cell.number_format) == "date":
        return value.date()
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return f"{value:0{len(cell.number_format)}}"
    return value


def _as_text(row: list[Any]) -> list[str]:
    return [_text(value) for value in row]


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else str(value)
