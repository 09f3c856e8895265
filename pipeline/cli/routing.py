"""Commands that plan one route."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...data.errors import InputError
from ...data.files import ANY_FILE, PICTURE, check_outputs, write_text
from . import options as shared
from .conditions import Conditions
from .options import option, parse_point, read_options
from .printing import distance, duration, moment, say, say_json, say_table
from .trip_options import FeatureValues, Heading, parse_features

if TYPE_CHECKING:
    from ..engine.route import Route

_SEARCHES = {"ucs": "uniform cost", "astar": "A*, haversine", "auto": "A*, hierarchy (default)"}


def route(
    model_file: shared.ModelFile,
    origin: shared.From,
    dest: shared.To,
    depart: shared.Depart = None,
    arrive: shared.Arrive = None,
    confidence: Annotated[
        float | None, option("--confidence", "P", "Probability of arriving in time.")
    ] = None,
    heading: Heading = None,
    features: FeatureValues = None,
    via: Annotated[
        list[str] | None, option("--via", "LAT,LON[,MINUTES]", "Stop here, and wait so long. Repeatable.")
    ] = None,
    shortest: Annotated[bool, option("--shortest", None, "Minimise distance, not time.")] = False,
    alternatives: Annotated[int, option("--alternatives", "N", "Also find up to three other routes.")] = 0,
    algorithm: Annotated[str, option("--algorithm", "auto|astar|ucs", "All three are exact.")] = "auto",
    explain: Annotated[
        bool, option("--explain", None, "Compare the states that each search settles.")
    ] = False,
    geojson: shared.GeoJson = None,
    gpx: Annotated[Path | None, option("--gpx", "FILE", "Write a GPX track.")] = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Plan the best route for a departure or an arrival time."""
    check_outputs(
        [(geojson, ANY_FILE), (gpx, ANY_FILE), (picture, PICTURE)], [model_file, *conditions.files()]
    )
    ends, stops = (parse_point(origin), parse_point(dest)), [_parse_stop(text) for text in via or ()]
    model = conditions.open(model_file, depart)
    trip = {
        "heading": heading,
        "features": parse_features(features),
        "via": stops,
        "prefer": "shortest" if shortest else "fastest",
    }
    best = model.route(
        *ends, depart=depart, arrive=arrive, confidence=confidence, algorithm=algorithm, **trip
    )
    others = model.alternatives(best, count=alternatives) if alternatives else []
    searches = {
        name: model.route(*ends, depart=best.depart, algorithm=name, **trip) for name in _SEARCHES if explain
    }
    settled = {name: sum(leg.settled for leg in each.legs) for name, each in searches.items()}
    _write_files([best, *others], geojson, gpx, picture)

    if as_json:
        extras = {"alternatives": [each.to_dict() for each in others]} if alternatives else {}
        say_json(best.to_dict() | extras | ({"settled": settled} if explain else {}))
        return
    _say_route(best, confidence)
    for number, other in enumerate(others, 1):
        by = f", by {other.main_street}" if other.main_street else ""
        say(f"Alternative {number}: {duration(other.eta_s)}, {distance(other.distance_m)}{by}")
    if explain:
        say()
        rows = [
            (_SEARCHES[name], f"{settled[name]:,}", f"{each.drive_s:.3f}") for name, each in searches.items()
        ]
        say_table([("Search", "States settled", "drive_s"), *rows], "<>>")


def remaining(
    model_file: shared.ModelFile,
    fixes: Annotated[Path, typer.Argument(metavar="FIXES", help="A table of one vehicle's last GPS fixes.")],
    dest: shared.To,
    features: FeatureValues = None,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    timezone: shared.Timezone = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Plan the rest of a trip, from a vehicle's last fixes."""
    model, reading = (
        conditions.open(model_file),
        read_options(columns, date_order, timezone),
    )
    rest = model.remaining(fixes, parse_point(dest), features=parse_features(features), read_options=reading)
    if as_json:
        say_json(rest.to_dict())
    else:
        _say_route(rest, None)


def _parse_stop(text: str) -> tuple[float, float, float]:
    point, _, minutes = text.rpartition(",") if text.count(",") == 2 else (text, "", "0")
    try:
        wait_s = 60 * float(minutes)
    except ValueError:
        raise InputError(f"Cannot read the wait in --via {text}. Write it as LAT,LON,MINUTES.") from None
    return *parse_point(point), wait_s


def _write_files(routes: list[Route], geojson: Path | None, gpx: Path | None, picture: Path | None) -> None:
    if geojson or gpx:
        from ..export.routes import routes_geojson, routes_gpx

        if geojson:
            write_text(geojson, json.dumps(routes_geojson(routes)))
        if gpx:
            write_text(gpx, routes_gpx(routes))
    if picture:
        from ..export.pictures import draw_routes

        draw_routes(routes, picture)


def _say_route(route: Route, confidence: float | None) -> None:
    low, high = duration(route.eta_low_s), duration(route.eta_high_s)
    say(f"ETA       {duration(route.eta_s)} (80% of trips: {low} to {high})")
    if round(route.start_s) or round(route.end_s):
        say(
            f"          of which {duration(route.start_s)} at the start and {duration(route.end_s)} "
            "at the end"
        )
    say(f"Depart    {moment(route.depart)}")
    say(f"Arrive    {moment(route.arrive)}")
    if confidence:
        say(f"          {confidence:.0%} of trips take at most {duration(route.within_s(confidence))}")
    say(f"Distance  {distance(route.distance_m)}")
    say(f"Road cost {duration(route.drive_s)}")
    for remark in route.remarks:
        say(f"Note      {remark}")
    say()
    rows = []
    for number, (leg, steps) in enumerate(zip(route.legs, route.leg_steps, strict=True), 1):
        for step in steps:
            rows.append(
                (
                    step.instruction,
                    step.street or "(unnamed road)",
                    distance(step.distance_m),
                    duration(step.eta_s),
                )
            )
        if number < len(route.legs):
            rows.append(("stop", f"via point {number}", "", duration(leg.wait_s)))
    say_table(rows, "<<>>")
    say()
