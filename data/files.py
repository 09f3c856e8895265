"""Writing files so that nothing is ever lost."""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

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

_SCRATCH, _LOCK = ".roadclock-partial-", ".roadclock-lock"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder that is removed after the block or, if the process is killed, by the next one made beside it.

    Without a parent it is a private one among the system's temporary files.
    """
    mode, parent = (0o777, parent) if parent else (0o700, Path(tempfile.gettempdir()))
    for other in parent.glob(f"{_SCRATCH}*"):
        _remove_if_abandoned(other)
    folder = parent / f"{_SCRATCH}{secrets.token_hex(8)}"
    folder.mkdir(mode)
    try:
        with (folder / _LOCK).open("wb", buffering=0) as lock:
            with suppress(OSError):  # where files cannot be locked, no folder is taken for abandoned
                _hold(lock)
                lock.write(b"held")
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        with (folder / _LOCK).open("r+b") as lock:
            if not os.fstat(lock.fileno()).st_size:
                return
            _hold(lock)
        (folder / _LOCK).unlink()  # Windows refuses this while the owner has it open
        shutil.rmtree(folder)


def _hold(lock: BinaryIO) -> None:
    """Raises OSError if the lock is held already. The system lets go of it however its process ends."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same name, which replaces `path` once the block has succeeded."""
    _check_place(Path(path))
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a pipe or a device has no earlier content to keep
        yield Path(path)
        return
    with scratch_folder(target.parent) as folder:
        scratch = folder / target.name
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)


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
