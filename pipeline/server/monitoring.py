"""Prometheus metrics and the access log. Neither sees a URL, so neither can hold a coordinate."""

import logging
import multiprocessing
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime
from logging.handlers import WatchedFileHandler
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from starlette.types import Scope

from .services import SERVICES

OTHER = "other"  # the page, its data, and URLs that name no service
_NAMES = (*SERVICES, OTHER)
_BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, np.inf)

# The counts of one service: by HTTP status, then by duration, then these two.
_STATUSES = 600
_SECONDS = _STATUSES + len(_BOUNDS_S)
_IN_PROGRESS = _SECONDS + 1
_WIDTH = _IN_PROGRESS + 1


def shared_counts(workers: int) -> Any:
    """Memory in which each worker writes its own counts, and any can add them all up."""
    return multiprocessing.RawArray("d", workers * len(_NAMES) * _WIDTH)


class Monitor:
    def __init__(self, counts: Any, worker: int = 0, access_log: Path | None = None) -> None:
        self._counts = np.frombuffer(counts).reshape(-1, len(_NAMES), _WIDTH)
        self._counts[worker, :, _IN_PROGRESS] = 0  # those of a worker that this one replaces
        self._own: dict[str, Any] = dict(zip(_NAMES, map(memoryview, self._counts[worker]), strict=True))
        self._log = access_log and WatchedFileHandler(access_log, encoding="utf-8")

    def begin(self, service: str) -> None:
        self._own[service][_IN_PROGRESS] += 1

    def end(self, service: str, scope: Scope, status: int, seconds: float) -> None:
        counts = self._own[service]
        counts[_IN_PROGRESS] -= 1
        counts[status] += 1
        counts[_STATUSES + bisect_left(_BOUNDS_S, seconds)] += 1
        counts[_SECONDS] += seconds
        if self._log:
            entry = {
                "time": datetime.now(UTC),
                "client": scope["client"] and scope["client"][0],
                "method": scope["method"],
                "service": service,
                "status": status,
                "seconds": round(seconds, 4),
            }
            self._log.handle(logging.makeLogRecord({"msg": orjson.dumps(entry).decode()}))

    def exposition(self, gauges: dict[str, tuple[str, float]]) -> str:
        """Prometheus's text format. `gauges` adds a description and a value by name."""
        return "".join(f"{line}\n" for line in self._lines(gauges))

    def _lines(self, gauges: dict[str, tuple[str, float]]) -> Iterator[str]:
        services = dict(zip((f'service="{name}"' for name in _NAMES), self._counts.sum(axis=0), strict=True))
        yield _heading("requests_total", "counter", "Requests that have ended.")
        for label, counts in services.items():
            for status in sorted({200, *np.flatnonzero(counts[:_STATUSES])}):
                yield f'roadclock_requests_total{{{label},status="{status}"}} {counts[status]:.0f}'
        yield _heading("request_duration_seconds", "histogram", "From arrival to reply, waiting included.")
        for label, counts in services.items():
            within = counts[_STATUSES:_SECONDS].cumsum()
            for bound_s, count in zip(_BOUNDS_S, within, strict=True):
                bound = "+Inf" if bound_s == np.inf else bound_s
                yield f'roadclock_request_duration_seconds_bucket{{{label},le="{bound}"}} {count:.0f}'
            yield f"roadclock_request_duration_seconds_sum{{{label}}} {counts[_SECONDS]}"
            yield f"roadclock_request_duration_seconds_count{{{label}}} {within[-1]:.0f}"
        yield _heading("requests_in_progress", "gauge", "Requests that wait or are being answered.")
        for label, counts in services.items():
            yield f"roadclock_requests_in_progress{{{label}}} {counts[_IN_PROGRESS]:.0f}"
        for name, (description, value) in gauges.items():
            yield _heading(name, "gauge", description)
            yield f"roadclock_{name} {'+Inf' if value == np.inf else float(value)}"


def _heading(name: str, kind: str, description: str) -> str:
    return f"# HELP roadclock_{name} {description}\n# TYPE roadclock_{name} {kind}"
