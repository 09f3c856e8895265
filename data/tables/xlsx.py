"""Excel workbooks. Cells become the text that a clean CSV file would hold."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any
from zipfile import ZipInfo

import openpyxl

from ..errors import LimitError
from .delimited import Opener
from .table import (
    HEAD_ROWS,
    Batch,
    KnownName,
    Row,
    Table,
    batch_rows,
    find_header,
)

MAX_SHARED_BYTES = 256 << 20  # all but the sheets, such as their strings, is held in memory
MAX_SHEET_ROWS = 1_048_576


def workbook_tables(name: str, open_bytes: Opener, parts: list[ZipInfo], known: KnownName) -> list[Table]:
    """The visible sheets that look most like what is wanted, so notes and summaries are passed over."""
    if sum(part.file_size for part in parts if "worksheets/" not in part.filename) > MAX_SHARED_BYTES:
        raise LimitError(f"{name} holds over {MAX_SHARED_BYTES >> 20} MB beside its sheets. Save it as CSV.")
    with _workbook(open_bytes) as workbook:
        headers = {
            sheet.title: find_header([row.fields for row in islice(_rows(sheet), HEAD_ROWS)], known)
            for sheet in workbook.worksheets
            if sheet.sheet_state == "visible"
        }
    best = max((header.known_names, len(header.columns)) for header in headers.values())

    def read(title: str, positions: Sequence[int]) -> Iterator[Batch]:
        with _workbook(open_bytes) as workbook:
            rows = islice(_rows(workbook[title]), headers[title].rows_above_data, MAX_SHEET_ROWS)
            yield from batch_rows(rows, positions)

    return [
        Table(name if len(headers) == 1 else f"{name}[{title}]", header.columns, partial(read, title))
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


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly, and rows would be lost
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield Row(number, [_text(value) for value in values])


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else str(value)
