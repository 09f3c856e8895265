"""The command that plans one vehicle's round."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...data.files import ANY_FILE, PICTURE, TABLE, check_outputs, write_text
from . import options as shared
from .conditions import Conditions
from .options import option, read_options
from .printing import distance, duration, moment, say, say_json, say_table
from .trip_options import FeatureValues, parse_features

if TYPE_CHECKING:
    from ..tours.tour import Tour

_TIMES = ("arrive", "arrive_low", "arrive_high", "leave")


def tour(
    model_file: shared.ModelFile,
    stops: Annotated[Path, typer.Argument(metavar="STOPS", help="A table of stops; the first is the start.")],
    depart: shared.Depart = None,
    order: Annotated[str, option("--order", "best|given", "Choose the order, or keep the table's.")] = "best",
    back: Annotated[bool, option("--back", None, "End at the start.")] = False,
    keep_last: Annotated[bool, option("--keep-last", None, "The last row stays the last stop.")] = False,
    features: FeatureValues = None,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    timezone: shared.Timezone = None,
    duration_unit: shared.DurationUnit = None,
    wall_clock: shared.WallClock = False,
    encoding: shared.Encoding = None,
    out: shared.TableOut = None,
    geojson: shared.GeoJson = None,
    gpx: Annotated[Path | None, option("--gpx", "FILE", "Write a GPX track.")] = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Order and time one vehicle's stops.

    Rows have lat and lon. They may have service_s, and a window from earliest to latest.
    """
    outputs = [(out, TABLE), (geojson, ANY_FILE), (gpx, ANY_FILE), (picture, PICTURE)]
    check_outputs(outputs, [model_file, stops, *conditions.files()])
    reading = read_options(
        columns, date_order, timezone, duration_unit, wall_clock=wall_clock, encoding=encoding
    )
    model = conditions.open(model_file, depart)
    planned = model.tour(
        stops,
        depart=depart,
        order=order,
        back=back,
        keep_last=keep_last,
        features=parse_features(features),
        read_options=reading,
    )
    _write_files(planned, out, geojson, gpx, picture)
    if as_json:
        say_json(planned.to_dict())
    else:
        _say_tour(planned)


def _write_files(
    tour: Tour, out: Path | None, geojson: Path | None, gpx: Path | None, picture: Path | None
) -> None:
    from ...data.tables.write import write_table
    from ..export.routes import routes_gpx

    if out:
        write_table(tour.stops, out)
    if geojson:
        write_text(geojson, json.dumps(tour.__geo_interface__))
    if gpx:
        write_text(gpx, routes_gpx([tour.route]))
    if picture:
        from ..export.pictures import draw_tour

        draw_tour(tour, picture)


def _say_tour(tour: Tour) -> None:
    low, high = duration(tour.eta_low_s), duration(tour.eta_high_s)
    say(f"ETA       {duration(tour.eta_s)} (80% of days: {low} to {high})")
    say(f"Depart    {moment(tour.depart)}")
    say(f"{'Back' if tour.back else 'Done':10}{moment(tour.end)}")
    say(f"Distance  {distance(tour.distance_m)}")
    say(f"Columns   {', '.join(f'{role}={name}' for role, name in tour.columns.items())}")
    say()
    rows = [("", "Stop", "Arrive", "80% of days", "Wait", "Leave", "On time", "Late by")]
    for number, (name, (_, stop)) in enumerate(zip(tour.names, tour.stops.iterrows(), strict=True)):
        arrive, low, high, leave = (f"{stop[time]:%H:%M}" for time in _TIMES)
        wait, late = (
            duration(max(stop.at[span], 1)) if stop.at[span] else "" for span in ("wait_s", "late_s")
        )
        arrive, interval = (arrive, f"{low} to {high}") if number else ("", "")
        rows.append((str(number), name[:40], arrive, interval, wait, leave, f"{stop['p_on_time']:.0%}", late))
    say_table(rows, "><>>>>>>")
    say()
    for remark in tour.remarks:
        say(remark)
    if late_stops := [f"{name} by {duration(max(late_s, 1))}" for name, late_s in tour.lateness_s()]:
        say(f"Late: {', '.join(late_stops)}.")
