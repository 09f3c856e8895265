"""A folder into which other programs write. The last sound version of each of its files is kept as a copy."""

import contextlib
import logging
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...data.errors import InputError, LimitError

TRIPS, SPEEDS = "trips", "speeds"
MAX_FILE_BYTES = 1 << 30
_RESTLESS_LOOKS = 10  # a file that changes at so many looks in a row is taken as it is
_LONGEST_LINE_BYTES = 1 << 20
_TEXT = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson")
_UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", "~")
_log = logging.getLogger("roadclock")


class Copy(NamedTuple):
    path: Path
    written_s: float
    kind: str


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified_s: float


class Inbox:
    """`check` names the kind of each new copy, or raises an error, which `explain` then words."""

    def __init__(
        self, source: Path, private: Path, check: Callable[[Path], str], explain: Callable[[str], str]
    ) -> None:
        self._source, self._private, self._check, self._explain = source, private, check, explain
        self._copies: dict[Path, Copy] = {}  # by the user's file
        self.refused: dict[Path, str] = {}  # the reasons
        self._examined: dict[Path, _Stamp] = {}
        self._seen = {path: (stamp, 0) for path, stamp in self._stamps(0).items()}  # and looks without rest

    def look(self, now_s: float, lasts_s: dict[str, float]) -> None:
        """Take in what has changed and come to rest. Forget what is gone, or older than its kind lasts."""
        keep_s = max(lasts_s.values())
        if self._source.is_dir():
            self.refused.pop(self._source, None)
            stamps = self._stamps(now_s - keep_s)
        else:
            self._refuse(self._source, "The folder is gone.")
            stamps = {
                path: stamp for path, stamp in self._examined.items() if stamp.modified_s > now_s - keep_s
            }
        for path in self._examined.keys() - stamps.keys():
            del self._examined[path]
            self.refused.pop(path, None)
            self._discard(path)
        before, self._seen = self._seen, {}
        for path, stamp in stamps.items():
            last, looks = before.get(path, (None, 0))
            is_due = stamp == last or looks >= _RESTLESS_LOOKS
            self._seen[path] = stamp, 0 if is_due else looks + 1
            if is_due and stamp != self._examined.get(path):
                self._take_in(path, stamp, now_s)
        for path, copy in list(self._copies.items()):
            if copy.written_s <= now_s - lasts_s[copy.kind]:
                self._discard(path)

    def copies(self, kind: str) -> list[Copy]:
        """From the oldest to the newest."""
        chosen = (copy for _, copy in sorted(self._copies.items()) if copy.kind == kind)
        return sorted(chosen, key=lambda copy: copy.written_s)

    def retry_refused(self) -> None:
        for path in self.refused.keys() & self._examined.keys():
            self._examined[path] = self._examined[path]._replace(inode=-1)

    def report(self, reason: str) -> None:
        for original, copy in self._copies.items():
            reason = reason.replace(str(copy.path), str(original))
        _log.warning("The last sound traffic stays in service. %s", self._explain(reason))

    def _refuse(self, path: Path, reason: str) -> None:
        if self.refused.get(path) != reason:
            self.report(f"Cannot use {path}. {reason}")
        self.refused[path] = reason

    def _stamps(self, since_s: float) -> dict[Path, _Stamp]:
        stamps = {}
        for folder, folders, names in os.walk(self._source):
            folders[:] = filter(_is_shown, folders)
            for path in (Path(folder, name) for name in names if _is_shown(name)):
                with contextlib.suppress(OSError):  # removed meanwhile
                    found = path.stat()
                    if stat.S_ISREG(found.st_mode) and found.st_mtime > since_s:
                        stamps[path] = _Stamp(found.st_ino, found.st_size, found.st_mtime)
        return stamps

    def _take_in(self, path: Path, stamp: _Stamp, now_s: float) -> None:
        """A log of trips that has grown counts up to its last whole line."""
        earlier, self._examined[path] = self._examined.get(path), stamp
        has_grown = earlier is not None and earlier.inode == stamp.inode and earlier.size < stamp.size
        self._private.mkdir(exist_ok=True)
        copy = Path(tempfile.mkdtemp(dir=self._private), path.name)
        try:
            if stamp.size > MAX_FILE_BYTES:
                raise LimitError(f"It is over {MAX_FILE_BYTES >> 30} GB. Start a new file more often.")
            shutil.copyfile(path, copy)
            was_cut = _drop_unfinished_line(copy)
            if not copy.stat().st_size or (was_cut and not has_grown):
                raise _half_written()
            kind = self._check(copy)
            if was_cut and kind != TRIPS:
                raise _half_written()
        except Exception as error:  # whatever a file holds, the others must go on being read
            self._refuse(path, str(error).replace(str(copy), str(path)))
            shutil.rmtree(copy.parent, ignore_errors=True)
        else:
            self.refused.pop(path, None)
            self._discard(path)
            self._copies[path] = Copy(copy, min(stamp.modified_s, now_s), kind)

    def _discard(self, path: Path) -> None:
        if copy := self._copies.pop(path, None):
            shutil.rmtree(copy.path.parent, ignore_errors=True)


def _is_shown(name: str) -> bool:
    return not (name.lower().startswith((".", "_", "~$", "readme")) or name.lower().endswith(_UNFINISHED))


def _drop_unfinished_line(path: Path) -> bool:
    """Whether a text file had one. A number that is cut short would still be read, as another."""
    if not path.name.lower().endswith(_TEXT):
        return False
    with path.open("r+b") as file:
        start = file.seek(max(path.stat().st_size - _LONGEST_LINE_BYTES, 0))
        tail = file.read()
        if tail.rstrip(b"\0").endswith((b"\n", b"\r")):  # UTF-16 has a zero after it
            return False
        file.truncate(start + tail.rfind(b"\n") + 1)
    return True


def _half_written() -> InputError:
    return InputError("It seems half written. If it is whole, end its last line with a line break.")
