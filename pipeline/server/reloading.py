"""Taking a retrained model into service without dropping a request.

The main process copies each sound version of the file to a private snapshot, which all the workers map and so
share. A snapshot is never written over, since Windows refuses that while it is mapped: each has a new name.
"""

import contextlib
import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ...data.errors import ModelFileError
from ..model import Model
from ..modelfile.contents import read_model
from .served import Served
from .services import warm_up

_POLL_S = 0.25
_SNAPSHOT, _INCOMING, _REJECTED = "in-service", "incoming", "rejected"
log = logging.getLogger("roadclock")


def _snapshots(folder: Path) -> list[Path]:
    """From the oldest to the newest."""
    return sorted(folder.glob(f"{_SNAPSHOT}*"))


class Watcher:
    """Notices when a file has changed and has then been left alone for one look."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._taken = self._seen = self._state()

    def has_changed(self) -> bool:
        before, self._seen = self._seen, self._state()
        if self._seen != before or self._seen in (self._taken, None):
            return False
        self._taken = self._seen
        return True

    def _state(self) -> tuple[int, ...] | None:
        try:
            stat = self.path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


class Publisher:
    """Keeps a folder's newest snapshot equal to the last sound version of the user's file."""

    def __init__(self, source: Path, folder: Path) -> None:
        self._watcher, self._folder = Watcher(source), folder
        self._publish()

    def refresh(self) -> None:
        self._folder.mkdir(0o700, exist_ok=True)  # in case temporary files were cleared
        if self._watcher.has_changed():
            self._take_in()
        for outdated in _snapshots(self._folder)[:-1]:
            with contextlib.suppress(OSError):  # on Windows, until the last worker has let go of it
                outdated.unlink()

    def _take_in(self) -> None:
        try:
            self._publish()
        except (ModelFileError, OSError) as error:
            log.warning("The old model stays in service. %s", error)
            (self._folder / _REJECTED).touch()
        else:
            log.warning("Taking the new %s into service.", self._watcher.path)
            (self._folder / _REJECTED).unlink(missing_ok=True)

    def _publish(self) -> None:
        source, incoming = self._watcher.path, self._folder / _INCOMING
        try:
            shutil.copyfile(source, incoming)
            read_model(incoming)
            incoming.rename(self._folder / f"{_SNAPSHOT}{time.time_ns():x}")
        except ModelFileError as error:
            raise ModelFileError(str(error).replace(str(incoming), str(source))) from None
        finally:
            incoming.unlink(missing_ok=True)


class LiveModel:
    """A worker's view of the snapshot. A request reads `served` once, and keeps that model to its end."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.served = self._open(_snapshots(folder)[-1])

    @property
    def is_outdated(self) -> bool:
        """Whether the user's file is one that could not be taken into service."""
        return (self._folder / _REJECTED).exists()

    def refresh(self) -> None:
        for newest in _snapshots(self._folder)[-1:]:
            if newest != self._snapshot:
                self.served = self._open(newest)

    def _open(self, snapshot: Path) -> Served:
        self._snapshot = snapshot
        served = Served(Model(*read_model(snapshot, mapped=True)), snapshot.name.removeprefix(_SNAPSHOT))
        warm_up(served)
        return served


@contextlib.contextmanager
def keep_calling(check: Callable[[], None]) -> Iterator[None]:
    """Call a function several times a second, on a thread of its own."""
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(_POLL_S):
            try:
                check()
            except Exception:
                log.exception("The server goes on as it was.")

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_POLL_S)  # a model that is being prepared is not waited for
