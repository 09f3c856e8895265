"""CSV and its relatives. Every cell stays text, and every row keeps its line number."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice, pairwise
from typing import IO, NamedTuple

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import LimitError, TripsError
from .table import (
    HEAD_ROWS,
    Batch,
    Header,
    KnownName,
    Row,
    Table,
    batch_rows,
    filled_width,
    find_header,
    matches,
    pc,
    usual_width,
)

MAX_LINE_CHARS = 16 << 20
_BLOCK_CHARS = 4 << 20
_SAMPLE_BYTES = 1 << 20
_MAX_LINES_IN_ROW = 50  # a quote that stays open for longer is a stray one
_DELIMITERS = "\t;|, "  # commas and spaces also occur inside values, so they come last
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BINARY = re.compile(r"[\x01-\x08]|\0.\0")
_WORD = re.compile(r"[^\W\d_]{2}")

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARS))


class _Dialect(NamedTuple):
    delimiter: str
    header: Header
    usual_fields: int  # in a row of data, empty trailing ones included


def delimited_table(name: str, open_bytes: Opener, known: KnownName, stated_encoding: str | None) -> Table:
    encoding = stated_encoding or find_encoding(open_bytes)
    with open_bytes() as stream:
        head = stream.read(_SAMPLE_BYTES).decode(encoding, "replace").removeprefix("\ufeff")
    if len(_BINARY.findall(head[:2000])) > 5:
        raise TripsError(f"{name} is not a table. Give CSV, Parquet, xlsx, JSON Lines, GPX or a GIS file.")
    lines = list(islice(io.StringIO(head, newline=None), HEAD_ROWS))
    dialect = _find_dialect(lines, known)

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        with open_bytes() as stream:
            text = io.TextIOWrapper(stream, encoding, errors="backslashreplace")
            line = dialect.header.rows_above_data + 1
            for _ in range(line - 1):
                _read_line(name, text)
            while block := _read_block(name, text):
                batches = list(_parse_block(block.removeprefix("\ufeff"), line, dialect, positions))
                if batches and not block.endswith("\n"):
                    batches[-1].broken[-1] |= _ends_too_soon(batches[-1].cells.get(dialect.usual_fields - 1))
                yield from batches
                line += block.count("\n")

    unsure = not stated_encoding and encoding == "cp1252"  # nearly any bytes are valid in it
    return Table(name, dialect.header.columns, read, unsure_of_letters=unsure)


def find_encoding(open_bytes: Opener) -> str:
    """Judge by the first megabyte that is not plain ASCII, which every candidate reads alike."""
    with open_bytes() as stream:
        while (sample := stream.read(_SAMPLE_BYTES)) and sample.isascii():
            pass
    if len(sample) == _SAMPLE_BYTES:  # end on a whole character, in UTF-16 too
        sample = sample[: (sample.rfind(b"\n") + 1) // 2 * 2]
    # A table has too little prose to be scored as language, so all that counts is what decodes it.
    best = charset_normalizer.from_bytes(sample, steps=1, chunk_size=1, cp_isolation=_ENCODINGS).best()
    return best.encoding if best else "cp1252"


def _find_dialect(lines: list[str], known: KnownName) -> _Dialect:
    """The delimiter that reveals the most known names, or else the first that splits most lines."""
    candidates = []
    for delimiter in _DELIMITERS:
        head = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines]
        header = find_header(head, known)
        data = [fields for fields in head[header.rows_above_data :] if filled_width(fields)]
        candidates.append(_Dialect(delimiter, header, usual_width(map(len, data)) or len(header.columns)))
    splitting = [dialect for dialect in candidates if dialect.usual_fields > 1]
    unspaced = [dialect for dialect in splitting if dialect.delimiter != " "]
    return max(unspaced or splitting or candidates, key=lambda dialect: dialect.header.known_names)


def _read_line(name: str, text: IO[str]) -> str:
    line = text.readline(MAX_LINE_CHARS)
    if len(line) == MAX_LINE_CHARS:
        raise LimitError(f"{name} has a line past the limit of {MAX_LINE_CHARS:,} characters. Is it a table?")
    return line


def _read_block(name: str, text: IO[str]) -> str:
    """Some megabytes of whole lines, not ending inside a quoted field."""
    parts = [text.read(_BLOCK_CHARS), _read_line(name, text)]
    quotes = sum(part.count('"') for part in parts)
    while quotes % 2 and len(parts) < _MAX_LINES_IN_ROW and sum(map(len, parts)) < 2 * MAX_LINE_CHARS:
        parts.append(_read_line(name, text))
        quotes += parts[-1].count('"')
    return "".join(parts)


def _parse_block(block: str, line: int, dialect: _Dialect, positions: Sequence[int]) -> Iterator[Batch]:
    cells = _parse_regular(block, dialect, positions)
    if cells is None:
        yield from batch_rows(_parse_irregular(block, line, dialect), positions)
        return
    blank = np.logical_and.reduce([np.asarray(pc.binary_length(cell)) == 0 for cell in cells.values()])
    if blank.any():  # the columns that were not asked for may hold something
        lines = block.split("\n")
        blank[blank] = [not lines[i].strip(dialect.delimiter + ' "') for i in np.flatnonzero(blank).tolist()]
        cells = {position: column.filter(~blank) for position, column in cells.items()}
    rows = line + np.flatnonzero(~blank)
    if len(rows):
        yield Batch(cells, rows, np.zeros(len(rows), bool))


def _ends_too_soon(last_column: pa.Array | None) -> bool:
    """Whether a file with no final line end stops within a number: it is shorter than the many above it."""
    if last_column is None or len(last_column) < 20:
        return False
    lengths = np.asarray(pc.binary_length(last_column))
    return bool(lengths[-1] < lengths[:-1].min() and matches(last_column[-1:], r"^-?\d")[0])


def _parse_regular(block: str, dialect: _Dialect, positions: Sequence[int]) -> dict[int, pa.Array] | None:
    """The fast way, for a block in which each line is one row of the usual width. Otherwise None."""
    if dialect.delimiter == " " or dialect.delimiter + ' "' in block or block.count('"') % 2:
        return None
    line_count = block.count("\n") + (not block.endswith("\n"))
    if line_count * dialect.usual_fields > 2 * len(block):  # blank lines, each of which would become a row
        return None
    data = block.encode()
    names = [str(position) for position in range(dialect.usual_fields)]
    surplus = names[len(dialect.header.columns) :]
    wanted = [str(position) for position in positions]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(delimiter=dialect.delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=wanted + surplus
            ),
        )
    except pa.ArrowException:
        return None
    overflows = any(pc.max(pc.binary_length(table[name])).as_py() for name in surplus)
    if overflows or len(table) != line_count:
        return None
    return {position: table[str(position)].combine_chunks() for position in positions}


def _parse_irregular(block: str, first_line: int, dialect: _Dialect) -> Iterator[Row]:
    """The careful way: a stray quote spoils only its own line, and rows may be of any width."""
    lines = io.StringIO(block).readlines()
    width, named = len(dialect.header.columns), filled_width(dialect.header.columns)
    taken = 0
    for at, line in enumerate(lines):
        if at < taken or line == "\n":
            continue
        fields, line_count = _next_row(lines[at : at + _MAX_LINES_IN_ROW], dialect)
        cut_off = len(fields) < min(width, dialect.usual_fields) and not line.endswith("\n")
        if line_count == 1 and dialect.delimiter == "," and filled_width(fields) > named:
            fields = _rejoined(line, named) or fields
        if too_wide := filled_width(fields) > width:  # the last column keeps what is left over
            fields[width - 1 :] = [dialect.delimiter.join(fields[width - 1 :])]
        yield Row(first_line + at, fields, not line_count or cut_off or too_wide)
        taken = at + line_count


def _rejoined(line: str, width: int) -> list[str] | None:
    """A row's fields, if commas in unquoted text such as an address are just what makes it too wide."""
    fields = next(csv.reader([line]))
    spaced = [field.startswith(" ") for field in fields]
    worded = [False, *(bool(_WORD.search(a) and _WORD.search(b)) for a, b in pairwise(fields))]
    for continues in (spaced, worded):
        if sum(continues[1:]) == len(fields) - width:
            starts = [at for at in range(len(fields)) if not (at and continues[at])]
            return [",".join(fields[start:end]) for start, end in pairwise([*starts, len(fields)])]
    return None


def _next_row(lines: list[str], dialect: _Dialect) -> tuple[list[str], int]:
    """The fields of the row that starts `lines`, and how many lines it takes: 0 if its quote is stray."""
    delimiter = dialect.delimiter
    fields = next(csv.reader(lines[:1], delimiter=delimiter, skipinitialspace=True))
    if not (lines[0].count('"') % 2 and fields[-1].endswith("\n")):
        return fields, 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        whole = next(reader)
    except csv.Error:
        whole = []
    if len(whole) in (dialect.usual_fields, len(dialect.header.columns)):
        return whole, reader.line_num
    return lines[0].rstrip("\n").split(delimiter), 0
