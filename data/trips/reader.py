"""Streaming usable trips out of a fleet's files, with an account of every row that was left out."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..clock import Clock, Moment
from ..errors import TripsError
from ..files import StrPath
from ..network import RoadNetwork
from ..tables.containers import Sources
from .area import Area
from .chunks import Seen, rechunk, select
from .kinds import Records, Traces
from .ledger import Ledger
from .logs.fixlog import FixLog
from .options import ReadOptions
from .parse.layout import FIXES, trips_layout
from .parse.parser import TableParser, tables_of
from .reasons import OTHER_PERIOD, OUTSIDE, TANGLED
from .validation import Screener


class TripReader:
    """Iterates over chunks of `Records` and `Traces` in bounded memory.

    `sources` is a file, a folder, a DataFrame or a list of these. The same input gives the same chunks.
    Each iteration reads afresh and starts a new summary. Only trips that leave from `since` to just before
    `until` are given. `features` names columns of the user's own, which `extras` then looks up.
    """

    def __init__(
        self,
        sources: Sources,
        network: RoadNetwork,
        options: ReadOptions | None = None,
        *,
        since: Moment = None,
        until: Moment = None,
        features: Sequence[str] = (),
    ) -> None:
        self._period_s, self._features = Clock(network.zone).period_s(since, until), features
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
        rows = np.asarray(rows, np.int64)
        self._ledger.set_aside(rows, reason)
        self._ledger.count_trips(rows, -1)

    def extras(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The text of these trips' heading and features, by column, for the columns that were found."""
        return self._ledger.extras.at(rows)

    def write_rejects(self, path: StrPath) -> None:
        """Write a table with the `file`, `row` and `reason` of all that was set aside."""
        self._ledger.write_rejects(path)

    def __iter__(self) -> Iterator[Records | Traces]:
        self._ledger = Ledger()
        found = False
        for chunk in self._chunks():
            self._ledger.count_trips(chunk.row, +1)
            if len((chunk := self._in_period(chunk)).row):
                found = True
                yield chunk
        if not found:
            raise self._nothing_usable()

    def _in_period(self, chunk: Any) -> Records | Traces:
        depart_s = chunk.time_s[chunk.first[:-1]] if isinstance(chunk, Traces) else chunk.depart_s
        inside = (self._period_s[0] <= depart_s) & (depart_s < self._period_s[1])
        self.set_aside(chunk.row[~inside], OTHER_PERIOD)
        return chunk if inside.all() else select(chunk, inside)

    def _chunks(self) -> Iterator[Records | Traces]:
        shared_log, seen = FixLog(self._area, self._ledger), Seen()
        for table in tables_of(self._sources, self._options):
            parser = TableParser(table, self._network, self._options, trips_layout, features=self._features)
            screener = Screener(parser, self._area, self._ledger, seen)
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
        yield from shared_log.chunks()

    def _nothing_usable(self) -> TripsError:
        summary = self.summary
        names = [source["name"] for source in summary["sources"]] or ["The list of trips"]
        name = names[0] + (f" (and {len(names) - 1} more)" if len(names) > 1 else "")
        if not summary["rows_read"]:
            return TripsError(f"{name} has no rows. Give a table with trips in it.")
        if OTHER_PERIOD in summary["set_aside"]:
            return TripsError(
                f"No trip of {name} leaves in the period asked for. Change `since=` or `until=`."
            )
        if self._elsewhere and OUTSIDE in summary["set_aside"]:
            return self._elsewhere
        commonest = list(summary["set_aside"].items())[:3]
        counts = ", ".join(f"{reason} ({count:,})" for reason, count in commonest)
        cure = (
            f"The first has {self._first_row}. If those are the wrong columns, pass "
            f"ReadOptions(columns={{ROLE: NAME}})."
        )
        if TANGLED in summary["set_aside"]:
            cure = (
                "Name the column that tells the vehicles apart with "
                "ReadOptions(columns={'vehicle_id': NAME})."
            )
        return TripsError(f"{name} has no usable rows: {counts}.\n{cure}")
