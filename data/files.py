"""Writing files so that nothing is ever lost."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` once the block has succeeded."""
    check_output(path)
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


def check_output(path: StrPath, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input.

    An input may be a list of inputs. Those that are not paths, such as DataFrames, are passed over.
    """
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    if not target.exists():
        return
    given = [each for one in inputs for each in (one if isinstance(one, list | tuple) else [one])]
    for source in (Path(each) for each in given if isinstance(each, str | os.PathLike)):
        if source.exists() and (target.samefile(source) or source.resolve() in target.resolve().parents):
            raise InputError(f"{target} is also an input. Write to another file.")
