"""Writing files so that nothing is ever lost."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .errors import InputError

StrPath = str | os.PathLike[str]


class FileKind(NamedTuple):
    """What an output holds, and the endings that choose its format."""

    name: str
    endings: tuple[str, ...] = ()


ANY_FILE = FileKind("a file")
TABLE = FileKind(
    "a table", (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", ".pq", ".xlsx")
)
PICTURE = FileKind("a picture", (".png", ".svg", ".pdf", ".jpg", ".jpeg"))
REPORT = FileKind("a report", (".html", ".htm"))
ROADS = FileKind(
    "roads", (".gpkg", ".parquet", ".geojson", ".json", ".csv", ".csv.gz", ".graphml", ".graphml.gz")
)

Output = tuple[StrPath | None, FileKind]  # None where the user did not ask for it


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` once the block has succeeded."""
    _check_place(Path(path))
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a pipe or a device has no earlier content to keep
        yield Path(path)
        return
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def check_outputs(outputs: Iterable[Output], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, outputs that cannot be written or would replace an input or each other.

    An input may be a list of inputs. Those that are not paths, such as DataFrames, are passed over.
    """
    given = [each for one in inputs for each in (one if isinstance(one, list | tuple) else [one])]
    sources = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    targets: set[Path] = set()
    for path, kind in outputs:
        if path is None:
            continue
        target = Path(path)
        _check_place(target)
        for source in sources if target.exists() else ():
            if source.exists() and (target.samefile(source) or source.resolve() in target.resolve().parents):
                raise InputError(f"{target} is also an input. Write to another file.")
        check_ending(target, kind)
        if target.resolve() in targets:
            raise InputError(f"Two outputs have the same name, {target}. Give each its own file.")
        targets.add(target.resolve())


def check_ending(path: StrPath, kind: FileKind) -> None:
    name = Path(path).name.lower()
    is_bare = kind is TABLE and "." not in name.removesuffix(".gz")  # such as /dev/stdout, which gets CSV
    if kind.endings and not (name.endswith(kind.endings) or is_bare):
        raise InputError(
            f"Cannot write {kind.name} to {path}. End its name in {', '.join(kind.endings[:-1])} or "
            f"{kind.endings[-1]}."
        )


def _check_place(target: Path) -> None:
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    written = target if target.exists() and not target.is_file() else target.resolve().parent
    if not os.access(written, os.W_OK):
        raise InputError(f"Cannot write {target}: permission denied.")
