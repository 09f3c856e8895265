"""Finding the tables in files, folders, archives and DataFrames."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from defusedxml import DefusedXmlException

from ..errors import LimitError, RoadclockError, TripsError
from ..files import StrPath
from .delimited import Opener, delimited_table
from .documents import json_table, layer_tables
from .frames import as_data_frame, frame_table, parquet_table
from .table import MAX_COLUMNS, Batch, KnownName, Table, check_unpacked_size
from .tracks import gpx_table, kml_tracks


class ArrowTable(Protocol):
    """A table of Polars, Arrow or any library that shares its rows that way."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source = StrPath | pd.DataFrame | ArrowTable
Sources = Source | Iterable[Source]

_ENDINGS = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".pq", ".xlsx", ".gpx", ".zip")
_DOCUMENT_ENDINGS = (".geojson", ".gpkg", ".kml", ".kmz", ".jsonl", ".ndjson", ".json")
_UNREAD_FORMATS = {  # by how they begin, less any zero bytes
    rb"\A\xd0\xcf\x11\xe0": "an old or locked Excel file",
    rb"\A'\n": "a shapefile",
    rb"(?s)\A.{1,8}\.FIT": "a Garmin FIT file",
    rb"<TrainingCenterDatabase": "a Garmin TCX file",
    rb"(?m)^\$G[A-Z]{4},": "an NMEA log",
    rb"\AGeolife trajectory": "a GeoLife PLT file, whose times are in UTC",
    rb'\A\S+\t.*\t\{.*"_type"': "an OwnTracks recording",
    rb'(?s)\A\{.*"(latitudeE7|timelineObjects|semanticSegments)"\s*:': "a Google location history",
}
_MAX_NESTING = 3  # a workbook in an archive in an archive
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, pa.ArrowException, ParseError)
_ODD_CONTENT = (ValueError, TypeError, LookupError, NotImplementedError)  # as openpyxl and zipfile report it


class _Hints(NamedTuple):
    known: KnownName
    encoding: str | None


def open_tables(sources: Sources, known: KnownName, encoding: str | None = None) -> Iterator[Table]:
    """Every table in `sources`, in a fixed order. `known` tells a header's names from a title's words.

    Read each table before asking for the next: an archive stays open only that long.
    """
    if (frame := as_data_frame(sources)) is not None:
        yield frame_table(frame)
    elif isinstance(sources, str | os.PathLike):
        for path in _files(Path(sources).expanduser()):
            yield from _tables_in(str(path), partial(path.open, "rb"), _Hints(known, encoding), depth=0)
    elif isinstance(sources, Iterable) and not isinstance(sources, bytes | dict | io.IOBase):
        for number, source in enumerate(sources, 1):
            if (frame := as_data_frame(source)) is not None:
                yield frame_table(frame, f"DataFrame {number}")
            else:
                yield from open_tables(source, known, encoding)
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
    files = [str(file.relative_to(path)) for file in sorted(path.rglob("*")) if file.is_file()]
    return [path / file for file in _data_among(files, f"The folder {path}")]


def _data_among(files: list[str], container: str) -> list[str]:
    """Leave out notes and a program's leavings. Beside tables, JSON and GIS files are settings and zones."""
    shown = [
        file
        for file in files
        if not any(part.startswith((".", "_", "~$")) for part in PurePath(file).parts)
        and not PurePath(file).name.lower().startswith(("readme", "license", "licence"))
    ]
    for endings in (_ENDINGS, _DOCUMENT_ENDINGS):
        if data := [file for file in shown if file.lower().removesuffix(".gz").endswith(endings)]:
            return data
    raise TripsError(f"{container} holds no file that ends in {', '.join(_ENDINGS + _DOCUMENT_ENDINGS)}.")


def _tables_in(name: str, open_bytes: Opener, hints: _Hints, depth: int) -> Iterator[Table]:
    """Go by a file's first bytes, since its ending may be wrong."""
    if depth > _MAX_NESTING:
        raise LimitError(f"{name} nests archives past the limit of {_MAX_NESTING} levels. Unpack it first.")
    with _explaining_damage(name):
        with open_bytes() as stream:
            start = stream.read(2048)
        if start.startswith(b"\x1f\x8b"):
            yield from _tables_in(name, partial(_open_gzip, name, open_bytes), hints, depth + 1)
        elif start.startswith(b"PK\x03\x04"):
            yield from _tables_in_zip(name, open_bytes, hints, depth)
        else:
            yield from map(_guarded, _unpacked_tables(name, open_bytes, hints, start.replace(b"\0", b"")))


def _unpacked_tables(name: str, open_bytes: Opener, hints: _Hints, start: bytes) -> Iterable[Table]:
    if start.startswith(b"PAR1"):
        return [parquet_table(name, open_bytes)]
    if b"<gpx" in start or name.lower().endswith((".gpx", ".gpx.gz")):
        return [gpx_table(name, open_bytes)]
    if b"<kml" in start and (tracks := kml_tracks(name, open_bytes)):
        return [tracks]
    for signature, kind in _UNREAD_FORMATS.items():
        if re.search(signature, start):
            raise TripsError(f"{name} is {kind}. That format is not read: convert it to CSV, xlsx or GPX.")
    is_json = re.match(rb'\W*\{\s*"[^"]*"\s*:', start)
    is_geojson = is_json and re.search(rb'"(Feature|FeatureCollection|features)"', start)
    if is_geojson or b"<kml" in start or start.startswith(b"SQLite format 3"):
        return layer_tables(name, open_bytes, hints.known)
    if is_json:
        return [json_table(name, open_bytes, hints.encoding)]
    return [delimited_table(name, open_bytes, *hints)]


def _tables_in_zip(name: str, open_bytes: Opener, hints: _Hints, depth: int) -> Iterator[Table]:
    with open_bytes() as stream, zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        if any(part.flag_bits & 1 for part in parts):
            raise TripsError(f"{name} is locked with a password. Unpack it first.")
        check_unpacked_size(name, sum(p.compress_size for p in parts), sum(p.file_size for p in parts))
        if "xl/workbook.xml" in archive.namelist():
            from .xlsx import workbook_tables  # openpyxl is slow to import

            yield from map(_guarded, workbook_tables(name, open_bytes, parts, hints.known))
            return
        for member in _data_among(sorted(archive.namelist()), f"The archive {name}"):
            yield from _tables_in(f"{name}/{member}", partial(archive.open, member), hints, depth + 1)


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
