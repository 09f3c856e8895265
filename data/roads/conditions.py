"""Conditional tags, such as `motor_vehicle:conditional=no @ (Mo-Fr 07:00-09:00)`.

While its condition holds, a conditional tag replaces the plain tag of the same key. So an object's tags come
to a few cases of plain tags, one for each combination of its times, and each case is read like any other.
"""

import re
from collections.abc import Iterable, Mapping
from operator import eq, ge, gt, le, lt
from typing import NamedTuple

from opening_hours import validate

from ..vehicle import Vehicle
from .quantities import parse_height_m, parse_weight_t

Tags = Mapping[str, str]

CONDITIONAL = ":conditional"
_MAX_TIMES = 6  # of one object; each doubles its cases
_BETWEEN_CLAUSES = re.compile(r";(?=[^;@()]*@)")  # times have semicolons of their own
_COMPARISON = re.compile(r"([a-z]+)\s*([<>]=?|=)\s*(\d.*)")
_OPERATORS = {"<": lt, "<=": le, "=": eq, ">=": ge, ">": gt}
_SECONDS = re.compile(r"(?<=\d:\d\d):00\b")


class When(NamedTuple):
    """The moments of some cases. In case `c`, `times[i]` holds if bit `i` of `c` is set."""

    times: tuple[str, ...]  # in the syntax of OSM's opening hours
    cases: frozenset[int]
    through_only: bool = False  # a closure at these moments spares the trips that start or end there


class Cases(NamedTuple):
    """An object's plain tags in each case, numbered as in `When`."""

    times: tuple[str, ...]
    tags: list[Tags]
    has_unread: bool = False  # some condition was not understood, and is taken never to hold

    def when(self, chosen: Iterable[bool], *, through_only: bool = False) -> tuple[When, ...]:
        """The moments of the chosen cases, or nothing if there are none."""
        cases = frozenset(case for case, is_chosen in enumerate(chosen) if is_chosen)
        return (When(self.times, cases, through_only),) if cases else ()


def cases_of(tags: Tags, vehicle: Vehicle) -> Cases:
    """Of the clauses of one tag that hold, the last decides."""
    clauses, times, has_unread = [], [], False
    for key in filter(lambda key: _is_conditional_for(key, vehicle), tags):
        for clause in _BETWEEN_CLAUSES.split(tags[key]):
            value, _, condition = clause.partition("@")
            parts = re.split(r"\s+and\s+", re.sub(r"[()]", " ", condition), flags=re.IGNORECASE)
            verdicts = {part: _holds_for(part.strip().lower(), vehicle) for part in parts}
            if False in verdicts.values():
                continue
            own = [_SECONDS.sub("", part.strip("; ")) for part, holds in verdicts.items() if holds is None]
            if all(map(_is_time, own)) and len({*times, *own}) <= _MAX_TIMES:
                times = list(dict.fromkeys([*times, *own]))
                needed = sum({1 << times.index(time) for time in own})
                clauses.append((key.removesuffix(CONDITIONAL), value.strip(), needed))
            else:
                has_unread = True
    plain = [
        {**tags, **{key: value for key, value, needed in clauses if case & needed == needed}}
        for case in range(1 << len(times))
    ]
    return Cases(tuple(times), list(plain) if clauses else [tags], has_unread)


def _is_conditional_for(key: str, vehicle: Vehicle) -> bool:
    """A tag for other vehicles, or of a size that was not given, changes nothing."""
    if not key.endswith(CONDITIONAL):
        return False
    subject, *details = key.removesuffix(CONDITIONAL).split(":")
    subjects = {"access", "oneway", "restriction", *vehicle.modes}
    subjects |= {"maxheight"} if vehicle.height_m else set()
    subjects |= {"maxweight", "maxweightrating"} if vehicle.weight_t else set()
    return subject in subjects and {*details} <= {"forward", "backward", *vehicle.modes}


def _holds_for(condition: str, vehicle: Vehicle) -> bool | None:
    """Of a comparison such as `weight>7.5`; otherwise None. The vehicle is small and its driver alone."""
    found = _COMPARISON.fullmatch(condition)
    if not found:
        return None
    measure, operator, text = found.groups()
    if measure in ("weight", "weightrating"):
        own, limit = vehicle.weight_t or 0.0, parse_weight_t(text)
    elif measure in ("height", "width", "length"):
        own, limit = (measure == "height" and vehicle.height_m) or 0.0, parse_height_m(text)
    elif measure == "occupants" and text.isdecimal():
        own, limit = 1, float(text)
    else:
        return None
    return None if limit is None else _OPERATORS[operator](own, limit)


def _is_time(text: str) -> bool:
    """Not one with a comment for people to read, or with the school holidays, whose dates we lack."""
    return '"' not in text and "SH" not in text.replace("SH off", "") and validate(text)
