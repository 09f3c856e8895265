"""The options that close roads and add today's traffic, which all commands that ask a model share."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ...data.errors import InputError, TripsError
from .messages import in_options
from .options import by_name, open_model, option, parse_number, parse_parts, parse_point, read_options

if TYPE_CHECKING:
    from ...data.trips.options import ReadOptions
    from ..model import Model

_SLOW_EXAMPLE = (
    "such as 1.5, or 1.5,way=123,until=18:00, or closed,area=works.geojson,start=22:00,until=05:00"
)
_READING = ("column", "date-order", "timezone", "duration-unit", "fix-interval", "encoding", "wall-clock")
RecentAs = Annotated[
    list[str] | None,
    option("--recent-as", "OPTION=VALUE", "How to read recent trips, such as timezone=UTC. Repeatable."),
]


@dataclass(frozen=True)
class Conditions:
    avoid: Annotated[
        list[str] | None, option("--avoid", "KIND", "tolls, motorways or ferries. Repeatable.")
    ] = None
    close_ways: Annotated[list[int] | None, option("--close-way", "ID", "Close an OSM way. Repeatable.")] = (
        None
    )
    close_areas: Annotated[
        list[str] | None,
        option(
            "--close-area",
            "AREA",
            "Close the roads in a GeoJSON file or in 'LAT,LON;LAT,LON;...'. Repeatable.",
        ),
    ] = None
    slow: Annotated[
        list[str] | None,
        option("--slow", "FACTOR[,...]", f"Slow or close roads, {_SLOW_EXAMPLE}. Repeatable."),
    ] = None
    speeds: Annotated[
        list[Path] | None, option("--speeds", "FILE", "A feed of OSRM segment speeds. Repeatable.")
    ] = None
    recent: Annotated[
        list[Path] | None, option("--recent", "TRIPS", "Nowcast from these trips. Repeatable.")
    ] = None
    now: Annotated[
        str | None, option("--now", "TIME", "Read --recent up to this time; the departure by default.")
    ] = None
    recent_as: RecentAs = None

    def files(self) -> list[Path | str]:
        """The inputs that these options name."""
        areas = [
            *(self.close_areas or ()),
            *(area for text in self.slow or () for area in _parse_slow(text)[1]["area"]),
        ]
        return [*filter(_is_file_name, areas), *(self.speeds or ()), *(self.recent or ())]

    def open(self, path: Path, depart: str | None = None) -> Model:
        """The model under these conditions. A nowcast learns what the feed does not already explain."""
        if (self.now or self.recent_as) and not self.recent:
            raise InputError("--now and --recent-as tell how to read recent trips. Give those with --recent.")
        model = open_model(path)
        if self.speeds:
            model = model.with_speeds(self.speeds)
        if self.recent:
            try:
                model = model.nowcast(
                    self.recent, now=self.now or depart, read_options=recent_options(self.recent_as)
                )
            except TripsError as error:
                raise TripsError(in_recent_options(str(error))) from None
        for text in self.slow or ():
            model = _slowed(model, text)
        kinds = [kind.strip() for text in self.avoid or () for kind in text.split(",")]
        if kinds or self.close_ways or self.close_areas:
            areas = [_read_area(text) for text in self.close_areas or ()]
            model = model.avoiding(*kinds, ways=self.close_ways or (), areas=areas)
        return model


def recent_options(texts: list[str] | None) -> ReadOptions:
    given = by_name(texts or [], _READING, "--recent-as", "such as timezone=UTC")
    one = {name: values[-1] for name, values in given.items() if values}
    return read_options(
        given["column"],
        one.get("date-order"),
        one.get("timezone"),
        one.get("duration-unit"),
        parse_number(one.get("fix-interval", "15"), "--recent-as fix-interval"),
        encoding=one.get("encoding"),
        wall_clock="wall-clock" in one,
    )


def in_recent_options(message: str) -> str:
    """A library's message about recent trips, with its cure as --recent-as."""
    return re.sub(rf"--({'|'.join(_READING)})\b( ?)", _as_recent_option, in_options(message))


def with_conditions(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `conditions` parameter to Typer as the options that make it up."""
    signature = inspect.signature(command, eval_str=True)
    if "conditions" not in signature.parameters:
        return command
    options = inspect.signature(Conditions).parameters
    types = inspect.get_annotations(Conditions, eval_str=True)

    @wraps(command)
    def gathered(**given: Any) -> None:
        conditions = Conditions(**{name: given.pop(name) for name in options})
        command(**given, conditions=conditions)

    shown = [each for each in signature.parameters.values() if each.name != "conditions"]
    shown += [each.replace(annotation=types[name], kind=each.KEYWORD_ONLY) for name, each in options.items()]
    vars(gathered)["__signature__"] = signature.replace(parameters=shown)
    gathered.__annotations__ = {each.name: each.annotation for each in shown}
    return gathered


def _as_recent_option(found: re.Match[str]) -> str:
    return f"--recent-as {found[1]}{found[2] if found[1] == 'wall-clock' else '='}"


def _slowed(model: Model, text: str) -> Model:
    factor, given = _parse_slow(text)
    period: dict[str, Any] = {name: given[name][-1] for name in ("start", "until") if given[name]}
    ways: Any = given["way"]
    areas = [_read_area(area) for area in given["area"]]
    if factor != "closed":
        where = {"ways": ways, "areas": areas} if ways or areas else {}
        return model.slowed(parse_number(factor, "--slow"), **where, **period)
    if not (ways or areas):
        raise InputError(f"--slow {text} does not say which roads. Add way=ID or area=AREA.")
    return model.avoiding(ways=ways, areas=areas, **period)


def _parse_slow(text: str) -> tuple[str, dict[str, list[str]]]:
    return parse_parts(text, ("way", "area", "start", "until"), "--slow", _SLOW_EXAMPLE)


def _is_file_name(area: str) -> bool:
    return ";" not in area


def _read_area(text: str) -> Any:
    if not _is_file_name(text):
        return [parse_point(corner) for corner in text.split(";") if corner.strip()]
    try:
        return json.loads(Path(text).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{text} is not GeoJSON: {error}.") from None
