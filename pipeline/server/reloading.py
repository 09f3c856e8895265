"""Taking a retrained model, or new traffic, into service without dropping a request.

The main process copies each sound version of the file to a private snapshot, which all the workers map and so
share. A snapshot is never written over, since Windows refuses that while it is mapped: each has a new name.
Today's traffic is worked out once too, and handed over as a file that names the snapshot to which it belongs.
"""

import contextlib
import json
import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ...data.arrays import assemble, flatten
from ...data.errors import ModelFileError
from ...data.files import atomic_path, write_text
from ...routing.costs.overlay import Overlay
from ..model import Model
from ..modelfile.contents import read_model
from .served import Served
from .services import warm_up, warm_up_for_now
from .traffic import LiveOptions, Traffic

_POLL_S = 0.25
_SNAPSHOT, _INCOMING, _REJECTED = "in-service", "incoming", "rejected"
_TRAFFIC, _REFUSED = "traffic", "refused"
log = logging.getLogger("roadclock")


def _versions(folder: Path, kind: str) -> list[Path]:
    """From the oldest to the newest."""
    return sorted(folder.glob(f"{kind}*"))


def _new_version(folder: Path, kind: str) -> Path:
    return folder / f"{kind}{time.time_ns():x}"


def _open(snapshot: Path) -> Model:
    return Model(*read_model(snapshot, mapped=True))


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

    def __init__(self, source: Path, folder: Path, live: LiveOptions | None = None) -> None:
        self._watcher, self._folder = Watcher(source), folder
        self._traffic, self._refused = live and Traffic(live, folder / "copies"), []
        self._publish()
        self._publish_traffic()

    def refresh(self) -> None:
        self._folder.mkdir(0o700, exist_ok=True)  # in case temporary files were cleared
        if self._watcher.has_changed():
            self._take_in()
        self._publish_traffic()
        for outdated in (*_versions(self._folder, _SNAPSHOT)[:-1], *_versions(self._folder, _TRAFFIC)[:-1]):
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
            snapshot = incoming.rename(_new_version(self._folder, _SNAPSHOT))
            self._usual = (snapshot, _open(snapshot)) if self._traffic else None
        except ModelFileError as error:
            raise ModelFileError(str(error).replace(str(incoming), str(source))) from None
        finally:
            incoming.unlink(missing_ok=True)

    def _publish_traffic(self) -> None:
        if not (self._traffic and self._usual):
            return
        snapshot, model = self._usual
        if found := self._traffic.update(model):
            overlay, facts = found
            with atomic_path(_new_version(self._folder, _TRAFFIC)) as path, path.open("wb") as file:
                np.savez(file, snapshot=snapshot.name, facts=json.dumps(facts), **flatten(overlay))
        if self._traffic.refused != self._refused:
            self._refused = self._traffic.refused
            write_text(self._folder / _REFUSED, json.dumps(self._refused))


class LiveModel:
    """A worker's view of the folder. A request reads `served` once, and keeps that model to its end."""

    served: Served

    def __init__(self, folder: Path) -> None:
        self._folder, self._taken, self._snapshot = folder, None, None
        self._kind = _TRAFFIC if _versions(folder, _TRAFFIC) else _SNAPSHOT
        self._take(_versions(folder, self._kind)[-1])

    @property
    def is_outdated(self) -> bool:
        """Whether the user's file is one that could not be taken into service."""
        return (self._folder / _REJECTED).exists()

    def traffic(self, served: Served) -> dict[str, Any] | None:
        """What today's traffic rests on, how old the latest of that is, and which files are unsound."""
        if served.traffic is None:
            return None
        times = filter(None, (served.traffic["latest_trip"], served.traffic["latest_speeds"]))
        ages_s = [max(round(time.time() - datetime.fromisoformat(each).timestamp()), 0) for each in times]
        refused = self._folder / _REFUSED
        names = json.loads(refused.read_text("utf-8")) if refused.exists() else []
        return served.traffic | {"age_s": min(ages_s, default=None), "refused": names}

    def refresh(self) -> None:
        for newest in _versions(self._folder, self._kind)[-1:]:
            if newest != self._taken:
                with contextlib.suppress(FileNotFoundError):  # a newer one has just replaced it
                    self._take(newest)

    def _take(self, newest: Path) -> None:
        self._taken = newest
        if self._kind == _SNAPSHOT:
            self.served = self._usual_of(newest)
            return
        with np.load(newest) as arrays:
            usual = self._usual_of(self._folder / arrays["snapshot"].item())
            served = usual.under(assemble(Overlay, arrays), json.loads(arrays["facts"].item()), newest.name)
        warm_up_for_now(served)
        self.served = served

    def _usual_of(self, snapshot: Path) -> Served:
        if snapshot != self._snapshot:
            usual = Served(_open(snapshot), snapshot.name.removeprefix(_SNAPSHOT))
            warm_up(usual)
            self._usual, self._snapshot = usual, snapshot
        return self._usual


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
