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

Avoid = Annotated[list[str] | None, option("--avoid", "KIND", "tolls, motorways or ferries. Repeatable.")]
CloseWays = Annotated[list[int] | None, option("--close-way", "ID", "Close an OSM way. Repeatable.")]
CloseAreas = Annotated[
    list[str] | None,
    option(
        "--close-area", "AREA", "Close the roads in a GeoJSON file or in 'LAT,LON;LAT,LON;...'. Repeatable."
    ),
]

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


def open_model(
    path: Path, avoid: list[str] | None = None, ways: list[int] | None = None, areas: list[str] | None = None
) -> Model:
    from ..model import load

    model = load(path)
    if not (avoid or ways or areas):
        return model
    kinds = [kind.strip() for text in avoid or () for kind in text.split(",")]
    return model.avoiding(*kinds, ways=ways or (), areas=[_read_area(text) for text in areas or ()])


def area_files(areas: list[str] | None) -> list[str]:
    return [text for text in areas or () if ";" not in text]


def _read_area(text: str) -> Any:
    import json

    if not area_files([text]):
        return [parse_point(corner) for corner in text.split(";") if corner.strip()]
    try:
        return json.loads(Path(text).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{text} is not GeoJSON: {error}.") from None
