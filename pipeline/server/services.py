"""The services: what each takes, and the way from a URL to a reply."""

import functools
import logging
import math
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

import numpy as np
import orjson

from ...data.clock import HOUR_S, instant_of
from ...data.errors import InputError, LimitError, NoRoute
from ...data.snap import MAX_OFFSET_M
from ...routing.costs.profiles import KNOTS
from ..model import Model
from ..queries.departures import as_records
from . import options
from .ends import place
from .matches import match
from .options import Option
from .queries import Query, check_lists, read_body, read_options, read_points
from .refusals import Refusal
from .routes import route
from .served import Served
from .street import street
from .tables import rows_and_columns, table
from .trips import trip
from .waypoints import nearest

_QUICK_SEARCHES = 9
_SLOWER_OPTIONS = ("exclude", "bearings", "approaches", "continue_straight")


class Service(NamedTuple):
    answer: Callable[[Model, Query], dict[str, Any]]
    options: dict[str, Option]
    fewest: int  # coordinates
    most: int
    purpose: str


def isochrone(model: Model, query: Query) -> dict[str, Any]:
    ((point, heading, _),) = place(model, query)
    times = {"depart": query.departure(model.clock), "arrive": query.options["arrive"]}
    trip = {"heading": heading, "features": query.options["features"]}
    return model.isochrone(point, query.options["minutes"], **times, **trip).to_geojson()


def departures(model: Model, query: Query) -> dict[str, Any]:
    if any(query.each("bearings")):
        raise Refusal("InvalidOptions", "The departures service takes no bearings. Leave them empty.")
    origin, dest = (end.point for end in place(model, query))
    window = {"start": query.departure(model.clock), "end": query.options["until"]}
    trips = model.departures(
        origin, dest, every_min=query.options["every_min"], features=query.options["features"], **window
    )
    return {"departures": as_records(trips)}


SERVICES = {
    "route": Service(route, options.ROUTE, 2, 500, "The best route through the coordinates, with its ETA."),
    "table": Service(table, options.TABLE, 2, 10_000, "ETAs and distances between many coordinates."),
    "nearest": Service(nearest, options.NEAREST, 1, 1, "The nearest places on the roads."),
    "match": Service(match, options.MATCH, 2, 5000, "The roads that a GPS trace drove, with their ETA."),
    "trip": Service(trip, options.TRIP, 2, 250, "The best order in which to visit the coordinates."),
    "isochrone": Service(isochrone, options.ISOCHRONE, 1, 1, "Where one gets in some minutes, as GeoJSON."),
    "departures": Service(departures, options.DEPARTURES, 2, 2, "One trip for each departure in a window."),
    "street": Service(street, options.STREET, 1, 1, "The speed of the nearest street, hour by hour."),
}


def read_request(path: str, query_string: str, body: bytes | None = None) -> tuple[str, Query]:
    """The name of the service, and what it is asked. `path` comes with its escapes undone."""
    if "(" in path and ")" not in path:  # a polyline may hold a "?", and not every client escapes it
        inside, bracket, query_string = query_string.partition(")")
        ending, _, query_string = query_string.partition("?")
        path = f"{path}?{unquote(inside)}{bracket}{ending}"
    parts = path.split("/") if body is None else [*path.removesuffix("/").split("/"), ""]
    if len(parts) != 5:
        coordinates = "/lon,lat;lon,lat" if body is None else ", with the coordinates in the body"
        raise Refusal("InvalidUrl", f"Write the URL as /route/v1/driving{coordinates}. See /docs.")
    _, name, version, profile, coordinates = parts
    if name not in SERVICES:
        raise Refusal("InvalidService", f"No service {name[:40]!r}. Choose among {', '.join(SERVICES)}.")
    if version != "v1":
        raise Refusal("InvalidVersion", "The only version is v1.")
    service = SERVICES[name]
    if body is None:
        query = Query(profile, read_points(coordinates), _options(name, query_string))
    else:
        coordinates, texts = read_body(body, service.options)
        texts += parse_qsl(query_string, keep_blank_values=True)
        query = Query(profile, read_points(coordinates), read_options(texts, service.options))
    if len(query.points) < service.fewest:
        raise Refusal("InvalidOptions", f"Too few coordinates: {name} needs {service.fewest}.")
    if len(query.points) > service.most:
        raise Refusal("TooBig", f"Too many coordinates: {name} takes {service.most:,}.")
    check_lists(query)
    return name, query


@functools.lru_cache(maxsize=128)
def _options(name: str, query_string: str) -> dict[str, Any]:
    return read_options(parse_qsl(query_string, keep_blank_values=True), SERVICES[name].options)


def is_quick(name: str, query: Query) -> bool:
    """Whether the answer takes so few searches that handing it to a thread would cost more."""
    given = query.options
    is_wide = given["radiuses"] and max(radius_m or 0 for radius_m in given["radiuses"]) > MAX_OFFSET_M
    if is_wide or any(map(given.get, _SLOWER_OPTIONS)):
        return False
    if name == "route":
        is_plain = given["arrive"] is None and given["prefer"] == "fastest" and not given["alternatives"]
        return is_plain and len(query.points) <= _QUICK_SEARCHES
    if name == "table":
        return max(math.prod(map(len, rows_and_columns(query))), len(query.points) - 1) <= _QUICK_SEARCHES
    return name == "nearest" and given["number"] <= _QUICK_SEARCHES


def respond(served: Served, name: str, query: Query) -> tuple[int, bytes]:
    """The HTTP status and the JSON."""
    try:
        reply = SERVICES[name].answer(served.avoiding(query.options.get("exclude", ())), query)
        return 200, orjson.dumps(
            {"code": "Ok", **reply}, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_OMIT_MICROSECONDS
        )
    except Refusal as refusal:
        return refusal.reply()
    except NoRoute:
        return Refusal("NoRoute", "No open road joins the coordinates.").reply()
    except InputError as error:
        return Refusal("TooBig" if isinstance(error, LimitError) else "InvalidValue", str(error)).reply()
    except Exception:
        logging.getLogger("roadclock").exception("The %s service failed.", name)
        return Refusal("InternalError", "The server failed, and has logged the cause.", 500).reply()


def warm_up(served: Served) -> None:
    """Build the search bounds and run each service once, so that no request waits for either."""
    served.model.router.heuristics.prepare_all()
    served.model.engine.chooser("speed-limits").heuristics.prepare_all()
    for name, service in SERVICES.items():
        respond(served, name, Query("driving", served.examples[: service.fewest], _options(name, "")))
    many = served.examples[:1] * 30  # enough for a search abreast
    respond(served, "table", Query("driving", many, _options("table", "")))


def warm_up_for_now(served: Served) -> None:
    """Traffic changes too often to build the whole week's bounds again. Others are built when asked for."""
    heuristics, clock = served.model.router.heuristics, served.model.clock
    weekly = served.model.router.bounds.regime
    hours = (int(instant_of(clock.resolve(None)).week_s // HOUR_S) + np.arange(2)) % KNOTS
    for regime in (
        *weekly[:, hours].ravel().tolist(),
        *range(weekly.max() + 1, len(heuristics["auto"].ready)),
    ):
        heuristics.prepare(regime)
