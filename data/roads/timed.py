"""Rules that hold at certain times, as tables of closed edges and banned turns with their schedules."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from opening_hours import OpeningHours, State

from ..arrays import offsets_of
from ..geometry import Point
from ..network import NO_EDGE, Edges, Junctions, TimedRules
from .conditions import When
from .tags import NodeRules

FIRST_YEAR, LAST_YEAR = 2005, 2049  # for which times that depend on the date are worked out

_MONDAY = datetime(2024, 1, 1)
_WEEKLY = re.compile(r"(?:Mo|Tu|We|Th|Fr|Sa|Su|SH|\d\d?:\d\d|24/7|off|closed|open|[\s,;-])+", re.IGNORECASE)


class Closure(NamedTuple):
    """An edge is closed at certain times; or only the turn onto it is, if `after` is an edge."""

    edge: int
    after: int
    when: When


def closed_gates(junctions: Junctions, edges: Edges, nodes: Mapping[int, NodeRules]) -> Iterator[Closure]:
    """While a gate is shut, no turn leads through it."""
    gates = [node for node, rules in nodes.items() if rules.closed]
    for edge in np.flatnonzero(np.isin(junctions.osm_id, gates)[edges.head]).tolist():
        gate = edges.head[edge]
        for onward in range(*edges.tail.searchsorted([gate, gate + 1])):
            if onward != edges.twin[edge]:
                yield from (Closure(onward, edge, when) for when in nodes[junctions.osm_id.item(gate)].closed)


def closed_edges(closed: Sequence[tuple[When, ...]], direction: np.ndarray) -> Iterator[Closure]:
    """Edge `e` is closed at the times `closed[direction[e]]`."""
    for edge in np.flatnonzero(np.array(list(map(bool, closed)))[direction]).tolist():
        yield from (Closure(edge, NO_EDGE, when) for when in closed[direction[edge]])


def timed_rules(closures: Iterable[Closure], zone: str, place: Point) -> TimedRules:
    """`place` decides the public holidays, and the times of sunrise and sunset."""
    changes_of = functools.cache(functools.partial(_changes, zone=ZoneInfo(zone), place=place))
    schedule_of = functools.cache(functools.partial(_schedule, changes_of=changes_of))
    found = [(each.edge, each.after, each.when.through_only, schedule_of(each.when)) for each in closures]
    schedules = sorted({schedule for *_, schedule in found if schedule[1]})
    number = {schedule: i for i, schedule in enumerate(schedules)}
    rows = sorted({(*rule, number[schedule]) for *rule, schedule in found if schedule[1]})
    edge, after, through_only, schedule = np.array(rows, np.int32).reshape(-1, 4).T.copy()
    change_min = [np.frombuffer(changes, np.int32) for _, changes in schedules]
    return TimedRules(
        edge,
        after,
        through_only.astype(bool),
        schedule,
        weekly=np.array([weekly for weekly, _ in schedules], bool),
        first=offsets_of(np.array(list(map(len, change_min)))).astype(np.int32),
        change_min=np.concatenate([np.zeros(0, np.int32), *change_min]),
    )


def _schedule(when: When, changes_of: Callable[[str, bool], np.ndarray]) -> tuple[bool, bytes]:
    """Whether the cases come round each week, and the minutes at which they begin and end in turn."""
    weekly = all(map(_WEEKLY.fullmatch, when.times))
    changes = [changes_of(time, weekly) for time in when.times]
    minutes = np.unique(np.concatenate([[0], *changes]))
    case = sum((each.searchsorted(minutes, side="right") % 2) << bit for bit, each in enumerate(changes))
    holds = np.isin(case, list(when.cases))
    return weekly, minutes[np.diff(holds, prepend=False)].astype(np.int32).tobytes()


def _changes(time: str, weekly: bool, zone: ZoneInfo, place: Point) -> np.ndarray:
    """The minutes at which a time begins and ends in turn: of the week, or since 1970 in UTC."""
    if weekly:
        hours, origin = OpeningHours(time), _MONDAY
        start, end = _MONDAY, _MONDAY + timedelta(weeks=1)
    else:
        hours, origin = OpeningHours(time, timezone=zone, coords=place), datetime.fromtimestamp(0, UTC)
        start, end = datetime(FIRST_YEAR, 1, 1), datetime(LAST_YEAR + 1, 1, 1)
    intervals = list(hours.intervals(start, end))
    minutes = np.array([(begin - origin) // timedelta(minutes=1) for begin, *_ in intervals], np.int64)
    holds = np.array([state != State.CLOSED for _, _, state, _ in intervals], bool)
    return np.maximum.accumulate(minutes)[np.diff(holds, prepend=False)]  # a skipped hour may disorder them
