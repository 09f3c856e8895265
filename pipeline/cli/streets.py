"""Commands that give figures street by street."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...data.files import PICTURE, ROADS, TABLE, FileKind, check_outputs
from . import options as shared
from .conditions import Conditions
from .options import open_model, option
from .printing import distance, moment, say, say_json, say_table

if TYPE_CHECKING:
    import pandas as pd

LAYER = FileKind("streets", tuple(ending for ending in ROADS.endings if "graphml" not in ending))

At = Annotated[str | None, option("--at", "TIME", "The moment, such as 'tue 08:30'; now by default.")]
Top = Annotated[int, typer.Option("--top", metavar="N", min=0, help="How many streets to print.")]
LayerOut = Annotated[Path | None, option("--out", "FILE", "Write all as .gpkg, .parquet, .geojson or .csv.")]

_STREET = "Street", "Towards", "Length"


def streets(
    model_file: shared.ModelFile,
    at: At = None,
    top: Top = 15,
    out: LayerOut = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """List the streets on which the fleet loses the most time."""
    check_outputs([(out, LAYER), (picture, PICTURE)], [model_file, *conditions.files()])
    model = conditions.open(model_file, at)
    table = model.streets(time := model.clock.resolve(at))
    if not _hand_over(table, out, picture, as_json):
        say(f"{moment(time)}: {min(top, len(table))} of {len(table):,} streets and directions")
        rows = [
            (
                *_street(row),
                _speed(row),
                f"{row.best_kph:.0f}",
                *map(_amount, (row.trips_an_hour, 60 * row.lost_vehicle_h, row.weekly_lost_vehicle_h)),
            )
            for row in _rows(table[:top])
        ]
        headings = "km/h (80% interval)", "Best", "Trips an hour", "Lost, min an hour", "Lost, h a week"
        _say(table, [(*_STREET, *headings), *rows], "<<>>>>>>")


def profile(
    model_file: shared.ModelFile,
    street: Annotated[
        str, typer.Argument(metavar="STREET", help="Its name, or #N for a number from `streets`.")
    ],
    at: Annotated[str | None, option("--at", "TIME", "Any moment of the week; now by default.")] = None,
    out: shared.TableOut = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Show one street's speed through the week."""
    check_outputs([(out, TABLE), (picture, PICTURE)], [model_file, *conditions.files()])
    is_number = street.startswith("#") and street[1:].isdecimal()
    table = conditions.open(model_file, at).profile(int(street[1:]) if is_number else street, at)
    if _hand_over(table, out, picture, as_json):
        return
    hours = range(0, 24, 2)
    for number, part in table.groupby("street", sort=False):
        name, towards, length = _street(_rows(part)[0])
        say(f"{name}, towards {towards}, {length} (#{number}): km/h")
        speeds = part["speed_kph"].to_numpy().reshape(7, 24)
        rows = [
            (f"{day:%a}", *(f"{kph[hour]:.0f}" for hour in hours))
            for day, kph in zip(part["time"][::24], speeds, strict=True)
        ]
        say_table([("", *(f"{hour:02}h" for hour in hours)), *rows], "<" + ">" * len(hours))
        slowest = _rows(part)[speeds.argmin()]
        say(f"  Slowest on {slowest.time:%a %H:%M}: {_speed(slowest)} km/h, with its 80% interval.")
        say()
    _say(table, [], "")


def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The earlier model.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The later one.")],
    at: At = None,
    top: Top = 15,
    out: LayerOut = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
) -> None:
    """List the streets that have changed from one model to another."""
    check_outputs([(out, LAYER), (picture, PICTURE)], [before, after])
    from ..streets.compare import compare

    model = open_model(after)
    table = compare(before, model, time := model.clock.resolve(at))
    if _hand_over(table, out, picture, as_json):
        return
    changed = table[table["changed"]]
    say(
        f"{moment(time)}: {len(changed):,} of {(table['trips'] > 0).sum():,} driven streets and "
        "directions changed."
    )
    say("By chance alone, about one busy street in twenty would.")
    rows = [
        (
            *_street(row),
            f"{row.before_kph:.1f}",
            f"{row.speed_kph:.1f}",
            f"{row.time_change:+.0%}",
            f"{row.week_time_change:+.0%}",
            f"{row.trips:,}",
        )
        for row in _rows(changed[:top])
    ]
    headings = "km/h before", "After", "Time", "Time, all week", "Trips"
    _say(table, [(*_STREET, *headings), *rows] if rows else [], "<<>>>>>>")


def _hand_over(table: Any, out: Path | None, picture: Path | None, as_json: bool) -> bool:
    """Write the files and the JSON. Returns whether that is all."""
    plain = table.reset_index(drop=table.index.name is None)
    if out:
        from ...data.tables.write import write_table
        from ..export.roads import write_layer

        if "geometry" in plain:
            write_layer(plain, out, "streets")
        else:
            write_table(plain, out)
    if picture:
        from ..streets.pictures import draw_table

        draw_table(table, picture)
    if as_json:
        plain = (
            plain.drop(columns="geometry")
            if "geometry" in plain
            else plain.assign(time=[time.isoformat() for time in plain["time"]])
        )
        say_json(json.loads(plain.to_json(orient="records")))
    return as_json


def _rows(table: Any) -> list[Any]:
    return list(table.itertuples())


def _say(table: pd.DataFrame, rows: list[tuple[str, ...]], align: str) -> None:
    from ..streets.week import INFERRED

    say_table(rows, align)
    if table["inferred"].iloc[0]:
        say(INFERRED)


def _street(row: Any) -> tuple[str, str, str]:
    return row.name or f"Way {row.way_id}", row.towards, distance(row.length_m)


def _speed(row: Any) -> str:
    interval = f" ({row.speed_low_kph:.1f} to {row.speed_high_kph:.1f})"
    return f"{row.speed_kph:.1f}{'' if 'nan' in interval else interval}"


def _amount(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 0}f}".replace("nan", "-")
