"""Printing for people: durations, tables, summaries and progress."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datetime import datetime

_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")
_FIRST_LOG_S, _LOG_EVERY_S = 2, 30


def say(line: str = "") -> None:
    """Print one line. Names from users' files cannot move the cursor or colour the terminal."""
    print(line.translate(_CONTROLS))


def say_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def say_table(rows: Sequence[Sequence[str]], align: str) -> None:
    """Print rows in columns, aligned by one "<" or ">" for each."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(
            "  "
            + "  ".join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)
            ).rstrip()
        )


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def distance(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 995 else f"{metres / 1000:.1f} km"


def moment(time: datetime) -> str:
    return f"{time:%a %Y-%m-%d %H:%M:%S %Z}"


def say_reading(summary: dict[str, Any]) -> None:
    """How the trips were read, from a TripReader's summary. Files that were read alike are shown once."""
    alike: dict[str, list[dict[str, Any]]] = {}
    for source in summary["sources"]:
        choices = [source[key] for key in ("kind", "columns", "time_format", "timezone", "notes")]
        alike.setdefault(repr(choices), []).append(source)
    for source, *others in alike.values():
        say(f"{source['name']}{f' and {len(others)} more' if others else ''}: {source['kind']}")
        say("  columns  " + ", ".join(f"{role}={name}" for role, name in source["columns"].items()))
        say(f"  times    {source['time_format']}; {source['timezone']}")
        for note in source["notes"]:
            say(f"  note     {note}")
    say(
        f"{summary['rows_read']:,} rows read, {summary['trips_kept']:,} trips used"
        + ("; set aside:" if summary["set_aside"] else "")
    )
    say_counts(summary["set_aside"])


def say_counts(counts: dict[str, int]) -> None:
    say_table([(f"{count:,}", reason) for reason, count in counts.items()], "><")


def show_progress(steps: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    """A bar on a terminal. In a log, a plain line now and then."""
    if total == 1:
        yield from steps
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(steps, description, total, console=Console(stderr=True), transient=True)
    else:
        due = time.monotonic() + _FIRST_LOG_S
        for done, step in enumerate(steps, 1):
            yield step
            if time.monotonic() > due:
                due, of_total = time.monotonic() + _LOG_EVERY_S, f" of {total:,}" if total else ""
                print(f"{description}: part {done:,}{of_total}", file=sys.stderr, flush=True)
