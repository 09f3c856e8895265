"""Today's traffic in service: from the files of a folder to one overlay, which every worker then applies."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from ...data.errors import InputError, NoTrips, TripsError
from ...data.trips import reasons
from ...data.trips.options import ReadOptions
from ...data.trips.reader import TripReader
from ...models.costs.nowcast import LOOK_BACK_S
from ...routing.costs.overlay import Overlay, during, no_overlay, stack
from ..live.feed import feed_overlay
from ..live.recent import recent_overlay
from ..model import Model
from .inbox import SPEEDS, TRIPS, Copy, Inbox

_LOOK_EVERY_S = 0.5
_RENEW_S = 300.0  # a nowcast is made again so often without new files, for the trips that have ended since
_REST = 2.0  # after a nowcast, the next waits so many times as long as that one took
_TOO_LITTLE = {reasons.FEW_FIXES, reasons.PARKED, reasons.FROZEN, reasons.DUPLICATE, reasons.NOT_OCCUPIED}


class LiveOptions(NamedTuple):
    folder: Path
    feed_s: float = 1800.0  # how long a file of speeds holds
    reading: ReadOptions | None = None
    explain: Callable[[str], str] = str  # puts a message in the user's terms
    now_s: Callable[[], float] = time.time


class _Part(NamedTuple):
    """An overlay from one kind of file."""

    files: list[Copy]
    made_s: float
    overlay: Overlay | None = None
    facts: Mapping[str, Any] = MappingProxyType({})
    failed: bool = False  # the overlay is that of earlier files


class Traffic:
    """A nowcast, and the feeds on top. They replace the costs of their segments, so no jam counts twice."""

    _model: Model

    def __init__(self, options: LiveOptions, private: Path) -> None:
        self._options = options
        self._inbox = Inbox(options.folder, private, self._kind_of, options.explain)
        self._trips = self._speeds = _Part([], 0.0)
        self._looked_s = self._rested_s = -float("inf")

    @property
    def refused(self) -> list[str]:
        """The names of the files that are unsound now; "." for the folder as a whole."""
        paths = {
            *self._inbox.refused,
            *([self._options.folder] * (self._trips.failed or self._speeds.failed)),
        }
        names = (path.relative_to(self._options.folder).as_posix() for path in paths)
        return sorted(name.encode(errors="replace").decode() for name in names)

    def update(self, model: Model) -> tuple[Overlay, dict[str, Any]] | None:
        """The overlay and what it rests on, if the model, the files or the time call for a new one."""
        now_s, is_new_model = self._options.now_s(), model is not getattr(self, "_model", None)
        if abs(now_s - self._looked_s) < _LOOK_EVERY_S and not is_new_model:
            return None
        before, self._looked_s, self._model = (self._trips, self._speeds), now_s, model
        if is_new_model:
            self._trips = self._speeds = _Part([], now_s)
            self._rested_s = now_s
            self._inbox.retry_refused()
        self._inbox.look(now_s, {TRIPS: LOOK_BACK_S, SPEEDS: self._options.feed_s})

        trips, speeds = self._inbox.copies(TRIPS), self._inbox.copies(SPEEDS)
        is_due = trips != self._trips.files or (trips and now_s >= self._trips.made_s + _RENEW_S)
        if is_due and now_s >= self._rested_s:
            self._trips = self._made(self._nowcast, self._trips, trips, now_s)
            self._rested_s = now_s + (1 + _REST) * (self._options.now_s() - now_s)
        if speeds != self._speeds.files:
            self._speeds = self._made(self._feed, self._speeds, speeds, now_s)
        if self._trips is before[0] and self._speeds is before[1]:
            return None
        overlays = [part.overlay for part in (self._trips, self._speeds) if part.overlay]
        nothing = {"trips": 0, "latest_trip": None, "speed_rows": 0, "latest_speeds": None}
        facts = {"updated": self._local(now_s), **nothing, **self._trips.facts, **self._speeds.facts}
        return stack([no_overlay(model.network.edge_count), *overlays]), facts

    def _made(self, make: Callable[[_Part], _Part], last: _Part, files: list[Copy], now_s: float) -> _Part:
        """Files that are sound one by one may still fail together. The last overlay then stays, and fades."""
        try:
            return make(_Part(files, now_s)) if files else _Part(files, now_s)
        except Exception as error:
            if not last.failed:
                self._inbox.report(str(error))
            return last._replace(files=files, made_s=now_s, failed=True)

    def _nowcast(self, part: _Part) -> _Part:
        paths = [copy.path for copy in part.files]
        overlay, told = recent_overlay(self._model.engine, paths, part.made_s, self._options.reading, jobs=1)
        return part._replace(overlay=overlay, facts={"trips": told["trips"], "latest_trip": told["latest"]})

    def _feed(self, part: _Part) -> _Part:
        newest_s, lasts_s = part.files[-1].written_s, self._options.feed_s
        paths, period = [copy.path for copy in part.files], during(newest_s - lasts_s, newest_s + lasts_s)
        overlay, told = feed_overlay(self._model.network, paths, period)
        facts = {"speed_rows": told["rows"] - told["rows_unmatched"], "latest_speeds": self._local(newest_s)}
        return part._replace(overlay=overlay, facts=facts)

    def _kind_of(self, path: Path) -> str:
        try:
            if feed_overlay(self._model.network, path, during())[1]["rows"]:
                return SPEEDS
            as_speeds = "It has no rows."
        except InputError as error:
            as_speeds = str(error)
        try:
            _check_trips(TripReader(path, self._model.network, self._options.reading))
        except InputError as as_trips:
            raise InputError(f"As trips: {as_trips} As speeds: {as_speeds}") from None
        return TRIPS

    def _local(self, utc_s: float) -> str:
        return self._model.clock.at(utc_s).isoformat(timespec="seconds")


def _check_trips(reader: TripReader) -> None:
    """A piece of a log is sound though it holds no whole trip."""
    try:
        for _ in reader:
            pass
    except TripsError as error:
        set_aside = reader.summary["set_aside"]
        if not (isinstance(error, NoTrips) or (set_aside and set_aside.keys() <= _TOO_LITTLE)):
            raise
    else:
        reader.check_remnant()
