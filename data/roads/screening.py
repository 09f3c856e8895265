"""A first look at a map file: unpack it, tell its kind from its content, and hold it to the limits."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from ..errors import LimitError, MapError
from ..files import scratch_folder

MAX_XML_DEPTH = 32
MAX_GRAPHML_BYTES = 2 << 30
MAX_UNPACKED_BYTES = 16 << 30
MAX_UNPACKED_RATIO = 200  # real maps unpack to under 40 times their size
ANY_RATIO_BYTES = 32 << 20

_CHUNK_BYTES = 1 << 20
_OPENERS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_NOT_A_MAP = "This is not a map. Give an OpenStreetMap file (.osm.pbf or .osm), or GraphML saved by OSMnx."


class MapFile(NamedTuple):
    path: Path  # not compressed
    kind: str  # "pbf", "osm" or "graphml"
    deleted: frozenset[str] = frozenset()  # objects that an editor marked as deleted, such as "w12"
    located_ways: bool = False  # the XML gives coordinates inside its ways, as Overpass's `out geom` does


@contextmanager
def screened(path: Path) -> Iterator[MapFile]:
    """Yield a file that is safe to hand to its parser."""
    start = _first_bytes(path)
    with scratch_folder() as folder:
        if start.startswith(tuple(_OPENERS)):
            path = _unpack(path, start, folder / "map")
            start = _first_bytes(path)
        yield MapFile(path, "pbf") if b"OSMHeader" in start else _XmlScreen().check(path)


def _first_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise MapError(f"Cannot open the map: {error.strerror}. Check its path.") from None
    if not start:
        raise MapError("The file is empty. Fetch it again.")
    if start.startswith(b"PK\x03\x04"):
        raise MapError(
            "This is a zip archive. Unpack it, and give the .osm, .osm.pbf or .graphml file in it."
        )
    return start


def _unpack(path: Path, start: bytes, target: Path) -> Path:
    limit = min(max(MAX_UNPACKED_RATIO * path.stat().st_size, ANY_RATIO_BYTES), MAX_UNPACKED_BYTES)
    (opener,) = (opener for magic, opener in _OPENERS.items() if start.startswith(magic))
    try:
        with opener(path) as packed, target.open("wb") as unpacked:
            while chunk := packed.read(_CHUNK_BYTES):
                unpacked.write(chunk)
                if unpacked.tell() > limit:
                    raise LimitError(
                        f"The archive unpacks to more than {limit >> 20:,} MB, the limit for its size. "
                        "If it is a real map, unpack it yourself."
                    )
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not the archive's
            raise
        raise MapError("The archive is cut off or damaged. Fetch it again.") from None
    return target


class _XmlScreen:
    """One streaming pass, which also notes the deletions and warnings that osmium would pass over."""

    def __init__(self) -> None:
        self.root = ""
        self.depth = 0
        self.located_ways = False
        self.deleted: set[str] = set()
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.EntityDeclHandler = self._refuse_entity

    def check(self, path: Path) -> MapFile:
        try:
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    self.parser.Parse(chunk)
                    if self.root == "graphml" and path.stat().st_size > MAX_GRAPHML_BYTES:
                        raise LimitError(
                            f"GraphML is limited to {MAX_GRAPHML_BYTES >> 30} GB. Use an .osm.pbf."
                        )
            self.parser.Parse(b"", True)
        except (LimitError, MapError):
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: a strange encoding
            message = f"The XML is cut off or damaged ({error}). Fetch it again."
            raise MapError(message if self.root else _NOT_A_MAP) from None
        return MapFile(path, self.root, frozenset(self.deleted), self.located_ways)

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth == 1:
            self.root = name
            if name not in ("osm", "graphml"):
                raise MapError(_NOT_A_MAP)
        elif self.depth == 2:
            if attributes.get("action") == "delete" or attributes.get("visible") == "false":
                self.deleted.add(name[0] + attributes.get("id", ""))
            self.parser.CharacterDataHandler = self._refuse_partial if name == "remark" else None
        elif self.depth == 3:
            self.located_ways |= "lat" in attributes and name == "nd"
        elif self.depth > MAX_XML_DEPTH:
            raise LimitError(f"The XML is nested more than {MAX_XML_DEPTH} deep, which no real map is.")

    def _close(self, name: str) -> None:
        self.depth -= 1

    def _refuse_entity(self, *declaration: object) -> NoReturn:
        raise LimitError("The XML declares entities, which no map needs. Save it again without its DOCTYPE.")

    def _refuse_partial(self, remark: str) -> None:
        if "error" in remark:
            raise MapError(
                f"Overpass stopped before the map was complete: {remark.strip()[:200]!r}. "
                "Try again later, or use a smaller area or an .osm.pbf extract."
            )
