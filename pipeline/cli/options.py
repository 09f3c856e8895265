"""Arguments and options that several commands share, and how their text is read."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...data.errors import InputError

if TYPE_CHECKING:
    from ...data.trips.options import ReadOptions
    from ..model import Model


def option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=metavar is not None)


_TIMES = "2027-03-02 08:30, with or without an offset; 08:30; 'tue 17:45'; now"

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, from `roadclock train`.")]
TripFiles = Annotated[list[Path], typer.Argument(metavar="TRIPS...", help="Files or folders of trips.")]
MapFile = Annotated[Path, option("--map", "FILE", "Roads, as .osm.pbf, .osm or GraphML.")]
Vehicle = Annotated[str, option("--vehicle", "car|van|taxi", "Decides which roads are open.")]
Zone = Annotated[str | None, option("--zone", "ZONE", "The time zone that the map keeps, if it spans two.")]
Out = Annotated[Path, option("--out", "FILE", "The .csv, .parquet or .xlsx table to write.")]
From = Annotated[str, option("--from", "LAT,LON", "Where to start.")]
To = Annotated[str, option("--to", "LAT,LON", "Where to go.")]
Depart = Annotated[str | None, option("--depart", "TIME", f"When to leave: {_TIMES} (the default).")]
Arrive = Annotated[str | None, option("--arrive", "TIME", "When to be there.")]
AsJson = Annotated[bool, option("--json", None, "Print JSON.")]
Jobs = Annotated[int, option("--jobs", "N", "Cores to use; -1 for all.")]
Picture = Annotated[Path | None, option("--picture", "FILE", "Draw into a .png, .svg or .pdf file.")]
TableOut = Annotated[Path | None, option("--out", "FILE", "Write a .csv, .parquet or .xlsx table.")]
GeoJson = Annotated[Path | None, option("--geojson", "FILE", "Write GeoJSON.")]

Columns = Annotated[
    list[str] | None, option("--column", "ROLE=NAME", "Choose a column by name or position. Repeatable.")
]
DateOrder = Annotated[str | None, option("--date-order", "dmy|mdy|ymd", "For dates such as 03/04/2016.")]
Timezone = Annotated[str | None, option("--timezone", "ZONE", "Of times with no offset, if not the map's.")]
DurationUnit = Annotated[
    str | None, option("--duration-unit", "ms|s|min|h", "Of durations, if it is unclear.")
]
FixInterval = Annotated[float, option("--fix-interval", "SECONDS", "Between the points of a polyline.")]
WallClock = Annotated[bool, option("--wall-clock", None, "Epochs and times marked UTC show the local clock.")]
Encoding = Annotated[str | None, option("--encoding", "NAME", "Of text files, such as cp1251 or shift-jis.")]
AllowRemnant = Annotated[bool, option("--allow-remnant", None, "Go on although most rows are faulty.")]
Rejects = Annotated[Path | None, option("--rejects", "FILE", "List each row that was set aside, and why.")]


def read_options(
    columns: list[str] | None,
    date_order: str | None,
    timezone: str | None,
    duration_unit: str | None = None,
    fix_interval_s: float = 15.0,
    **others: Any,
) -> ReadOptions:
    from ...data.trips.options import ReadOptions

    chosen = {}
    for text in columns or ():
        role, equals, name = text.partition("=")
        if not equals:
            raise InputError(f"Cannot read --column {text}. Write it as ROLE=NAME, such as depart=Start.")
        chosen[role.strip()] = name
    return ReadOptions(
        columns=chosen,
        date_order=date_order,
        timezone=timezone,
        duration_unit=duration_unit,
        fix_interval_s=fix_interval_s,
        **others,
    )


def parse_point(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, re.split(r"\s*,\s*|\s+", text.strip("()[] ").replace("−", "-")))
    except ValueError:
        raise InputError(
            f"Cannot read the point {text!r}. Write it as LAT,LON, such as 41.1496,-8.6109."
        ) from None
    return lat, lon


def parse_number(text: str, of_option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"Cannot read {text!r} in {of_option}. Write a number, such as 1.5.") from None


def parse_parts(
    text: str, names: tuple[str, ...], of_option: str, example: str
) -> tuple[str, dict[str, list[str]]]:
    """Split VALUE,NAME=VALUE,NAME=VALUE. The values may hold commas."""
    first, *parts = re.split(r",(?=\s*[a-z]+=)", text)
    return first.strip(), by_name(parts, names, of_option, example)


def by_name(parts: list[str], names: tuple[str, ...], of_option: str, example: str) -> dict[str, list[str]]:
    """For each of the names, its values among parts of the form NAME=VALUE."""
    given: dict[str, list[str]] = {name: [] for name in names}
    for part in parts:
        name, _, value = part.strip().partition("=")
        if name not in given:
            raise InputError(f"{of_option} has no part {name!r}. Use {', '.join(names)}, {example}.")
        given[name].append(value)
    return given


def open_model(path: Path) -> Model:
    from ..model import load

    return load(path)
