"""Finding the tables in files, folders, archives and DataFrames."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from defusedxml import DefusedXmlException

from ..errors import LimitError, RoadclockError, TripsError
from ..files import StrPath
from .delimited import Opener, delimited_table
from .frames import frame_table, parquet_table
from .gpx import gpx_table
from .table import MAX_COLUMNS, Batch, KnownName, Table, check_unpacked_size

Source = StrPath | pd.DataFrame
Sources = Source | Iterable[Source]

_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".xlsx", ".gpx", ".zip")
_MAX_NESTING = 3  # a workbook in an archive in an archive
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pa.ArrowException, ParseError)
_ODD_CONTENT = (ValueError, TypeError, LookupError, NotImplementedError)  # as openpyxl and zipfile report it


def open_tables(sources: Sources, known: KnownName) -> Iterator[Table]:
    """Every table in `sources`, in a fixed order. `known` tells a header's names from a title's words.

    Read each table before asking for the next: an archive stays open only that long.
    """
    if isinstance(sources, pd.DataFrame):
        yield frame_table(sources)
    elif isinstance(sources, str | os.PathLike):
        for path in _files(Path(sources).expanduser()):
            yield from _tables_in(str(path), partial(path.open, "rb"), known, depth=0)
    elif isinstance(sources, Iterable) and not isinstance(sources, bytes | dict | io.IOBase):
        for number, source in enumerate(sources, 1):
            if isinstance(source, pd.DataFrame):
                yield frame_table(source, f"DataFrame {number}")
            else:
                yield from open_tables(source, known)
    else:
        raise TripsError(f"Cannot read a table from a {type(sources).__name__}. Pass a path or a DataFrame.")


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        fault = (
            "is a pipe or a device. Save it to a file" if path.exists() else "does not exist. Check the path"
        )
        raise TripsError(f"{path} {fault}.")
    files = sorted(file for file in path.rglob("*") if _is_table(file.relative_to(path)) and file.is_file())
    if not files:
        raise TripsError(f"The folder {path} holds no file that ends in {', '.join(_ENDINGS)} or .gz.")
    return files


def _is_table(path: PurePath) -> bool:
    """Whether a file in a folder or an archive is data, rather than notes or a program's leavings."""
    name = path.name.lower()
    hidden = any(part.startswith((".", "_", "~$")) for part in path.parts)
    notes = name.startswith(("readme", "license", "licence"))
    return name.removesuffix(".gz").endswith(_ENDINGS) and not hidden and not notes


def _tables_in(name: str, open_bytes: Opener, known: KnownName, depth: int) -> Iterator[Table]:
    """Go by a file's first bytes, since its ending may be wrong."""
    if depth > _MAX_NESTING:
        raise LimitError(f"{name} nests archives past the limit of {_MAX_NESTING} levels. Unpack it first.")
    with _explaining_damage(name):
        with open_bytes() as stream:
            start = stream.read(1024)
        if start.startswith(b"\x1f\x8b"):
            yield from _tables_in(name, partial(_open_gzip, name, open_bytes), known, depth + 1)
        elif start.startswith(b"PK\x03\x04"):
            yield from _tables_in_zip(name, open_bytes, known, depth)
        elif start.startswith(b"\xd0\xcf\x11\xe0"):
            raise TripsError(f"{name} is an old or locked Excel file. Save it as xlsx or CSV.")
        elif start.startswith(b"PAR1"):
            yield _guarded(parquet_table(name, open_bytes))
        elif b"<gpx" in start or name.lower().endswith((".gpx", ".gpx.gz")):
            yield _guarded(gpx_table(name, open_bytes))
        else:
            yield _guarded(delimited_table(name, open_bytes, known))


def _tables_in_zip(name: str, open_bytes: Opener, known: KnownName, depth: int) -> Iterator[Table]:
    with open_bytes() as stream, zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        if any(part.flag_bits & 1 for part in parts):
            raise TripsError(f"{name} is locked with a password. Unpack it first.")
        check_unpacked_size(name, sum(p.compress_size for p in parts), sum(p.file_size for p in parts))
        if "xl/workbook.xml" in archive.namelist():
            from .xlsx import workbook_tables  # openpyxl is slow to import

            yield from map(_guarded, workbook_tables(name, open_bytes, parts, known))
            return
        members = sorted(member for member in archive.namelist() if _is_table(PurePath(member)))
        if not members:
            raise TripsError(f"The archive {name} holds no file that ends in {', '.join(_ENDINGS)} or .gz.")
        for member in members:
            yield from _tables_in(f"{name}/{member}", partial(archive.open, member), known, depth + 1)


@contextmanager
def _open_gzip(name: str, open_bytes: Opener) -> Iterator[Any]:
    class Checked(gzip.GzipFile):  # gzip does not state its size in advance
        def read(self, size: int | None = -1) -> bytes:
            check_unpacked_size(name, packed.tell(), self.tell())
            return super().read(size)

        read1 = read

    with open_bytes() as packed, Checked(fileobj=packed, mode="rb") as unpacked:
        yield unpacked


def _guarded(table: Table) -> Table:
    if len(table.columns) > MAX_COLUMNS:
        raise LimitError(f"{table.name} is past the limit of {MAX_COLUMNS:,} columns. Is it a table?")

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        with _explaining_damage(table.name):
            yield from table.read(positions)

    return table._replace(read=read)


@contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except RoadclockError:
        raise
    except PermissionError:
        raise TripsError(f"Cannot read {name}: permission denied.") from None
    except (*_DAMAGE, OSError, *_ODD_CONTENT) as error:
        if isinstance(error, DefusedXmlException) or isinstance(error.__cause__, DefusedXmlException):
            raise LimitError(
                f"{name} declares XML entities, which are not allowed. Export it again."
            ) from None
        detail = str(error).partition("\n")[0][:100].rstrip(". ")
        raise TripsError(f"{name} is cut off or damaged ({detail}). Copy or export it again.") from error
