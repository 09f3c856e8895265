"""Streaming usable trips out of a fleet's files, with an account of every row that was left out."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import gather_runs
from ..clock import Clock, Moment
from ..errors import TripsError
from ..files import StrPath
from ..network import RoadNetwork
from ..tables.containers import Sources
from .area import Area
from .chunks import Seen, rechunk, select
from .clocks import NightCheck
from .kinds import Records, Traces, ends_of
from .ledger import Ledger
from .logs.fixlog import FixLog
from .losses import check_remnant, name_of_sources, nothing_usable
from .options import ReadOptions
from .parse.layout import FIXES, trips_layout
from .parse.parser import TableParser, tables_of
from .reasons import OTHER_PERIOD
from .validation import Screener

_log = logging.getLogger(__name__)


class TripReader:
    """Iterates over chunks of `Records` and `Traces` in bounded memory.

    `sources` is a file, a folder, a DataFrame or a list of these. The same input gives the same chunks.
    Each iteration reads afresh and starts a new summary. Only trips that leave from `since` to just before
    `until` are given. Nothing later than `as_of` is read, so traces end there. `features` names columns of
    the user's own, which `extras` then looks up.
    """

    def __init__(
        self,
        sources: Sources,
        network: RoadNetwork,
        options: ReadOptions | None = None,
        *,
        since: Moment = None,
        until: Moment = None,
        as_of: Moment = None,
        features: Sequence[str] = (),
    ) -> None:
        self._period_s, self._features = Clock(network.zone).period_s(since, until), features
        self._as_of_s = Clock(network.zone).period_s(None, as_of)[1]
        self._sources = list(sources) if isinstance(sources, Iterator) else sources
        self._network, self._options = network, options or ReadOptions()
        self._area = Area(network)
        self._ledger = Ledger()
        self._first_row = ""  # these two explain a source of which nothing is usable
        self._elsewhere: TripsError | None = None

    @property
    def summary(self) -> dict[str, Any]:
        """What was chosen for each source, and the counts so far. Ready for JSON."""
        return self._ledger.summary()

    def set_aside(self, rows: np.ndarray, reason: str) -> None:
        """Record that a later step could not use these trips, given by their `row` keys."""
        self._ledger.set_trips_aside(np.asarray(rows, np.int64), reason)

    def extras(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The text of these trips' heading and features, by column, for the columns that were found."""
        return self._ledger.extras.at(rows)

    def write_rejects(self, path: StrPath) -> None:
        """Write a table with the `file`, `row` and `reason` of all that was set aside."""
        self._ledger.write_rejects(path)

    def divide(self, traces: Traces, first: np.ndarray, last: np.ndarray, reason: str) -> Traces:
        """Make a trip of each stretch `first[i]` to `last[i]`. Traces that have none are set aside."""
        trace = np.searchsorted(traces.first, first, side="right") - 1
        self._ledger.count_trips(traces.row[trace[1:][np.diff(trace) == 0]], +1)
        self.set_aside(np.delete(traces.row, trace), reason)
        trip_id, part = traces.trip_id[trace], np.arange(len(trace)) - np.searchsorted(trace, trace)
        trip_id[part > 0] += [f"#{number + 1}" for number in part[part > 0].tolist()]
        offsets, fixes = gather_runs(first, last - first + 1)
        return type(traces)(trip_id, traces.row[trace], offsets, *(column[fixes] for column in traces[3:]))

    def check_remnant(self) -> None:
        """Refuse, once all is read, if most rows seem misread. Warn of any other large loss."""
        if warning := check_remnant(self.summary, allowed=self._options.allow_remnant):
            _log.warning("Warning: %s", warning)

    def check_clock(self, nights: NightCheck) -> None:
        """Refuse times whose traffic fits another clock, unless the user has said which they keep."""
        if not (self._options.timezone or self._options.wall_clock):
            largest = max(self.summary["sources"], key=lambda source: source["trips_kept"])
            nights.check(
                name_of_sources(self.summary), read_as_local=self._network.zone in largest["timezone"]
            )

    def __iter__(self) -> Iterator[Records | Traces]:
        self._ledger = Ledger()
        found = False
        for chunk in self._chunks():
            self._ledger.count_trips(chunk.row, +1)
            if len((chunk := self._in_period(chunk)).row):
                found = True
                yield chunk
        if not found:
            raise nothing_usable(self.summary, self._first_row, self._elsewhere)
        self._ledger.rollover.check(name_of_sources(self.summary))

    def _in_period(self, chunk: Any) -> Records | Traces:
        depart_s = ends_of(chunk).depart_s
        inside = (self._period_s[0] <= depart_s) & (depart_s < self._period_s[1])
        self.set_aside(chunk.row[~inside], OTHER_PERIOD)
        behind = np.flatnonzero(inside)[self._ledger.rollover.is_behind(depart_s[inside])]
        self.set_aside(chunk.row[behind], "clock is 1,024 weeks behind")
        inside[behind] = False
        return chunk if inside.all() else select(chunk, inside)

    def _chunks(self) -> Iterator[Records | Traces]:
        shared_log, seen, warned = FixLog(self._area, self._ledger), Seen(), None
        for table in tables_of(self._sources, self._options):
            parser = TableParser(table, self._network, self._options, trips_layout, features=self._features)
            screener = Screener(parser, self._area, self._ledger, seen, self._as_of_s)
            if parser.kind != FIXES:
                yield from rechunk(map(screener.trips, parser.batches))  # pyright: ignore[reportArgumentType]
            else:
                alone = table.self_contained or not {"trip_id", "vehicle_id"} & parser.columns.keys()
                log = FixLog(self._area, self._ledger) if alone else shared_log
                for batch in parser.batches:
                    screener.add_fixes(batch, log)
                yield from log.chunks() if alone else ()
            self._first_row = self._first_row or screener.first_row
            self._elsewhere = self._elsewhere or screener.elsewhere
            if not warned and (warned := parser.unused_timezone()):
                _log.warning("Warning: %s", warned)
        yield from shared_log.chunks()
