"""All that is not a service: the page and its data, the API's description, and the health check."""

import math
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import fastapi
import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from xstatic.pkg import leaflet

from ...data.errors import InputError
from . import drawing
from .monitoring import Monitor
from .openapi import service_paths
from .refusals import Refusal
from .reloading import LiveModel
from .served import Served

_STATIC = Path(__file__).parent / "static"
_DESCRIPTION = (
    "Routes and travel times for a time of the week, learned from trips. "
    "Route, table, nearest, match and trip speak OSRM's protocol. Coordinates are longitude first."
)


def build_site(live: LiveModel, monitor: Monitor) -> FastAPI:
    # FastAPI's own docs page would load its scripts from the internet.
    site = FastAPI(
        title="roadclock", version=version("roadclock"), description=_DESCRIPTION, openapi_url=None
    )
    site.mount("/static", StaticFiles(directory=_STATIC))
    site.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    for error in (HTTPException, RequestValidationError, InputError):
        site.add_exception_handler(error, _not_found)
    hidden = fastapi.APIRouter(include_in_schema=False)

    @site.head("/health", include_in_schema=False)
    @site.get("/health", summary="Whether the server is up, and which model it holds.")
    async def health() -> Response:
        """`model` changes at each reload. `outdated` is true while the model file is one that was refused.
        `live` tells how fresh today's traffic is."""
        served = live.served
        state = {"code": "Ok", "status": "ok", "model": served.model_version, "outdated": live.is_outdated}
        return _of_model(served, state | ({"live": traffic} if (traffic := live.traffic(served)) else {}))

    @site.get("/metrics", summary="Requests and their durations, in Prometheus's text format.")
    async def metrics() -> Response:
        gauges = {
            "model_outdated": ("1 while the model file is one that was refused.", float(live.is_outdated))
        }
        if traffic := live.traffic(live.served):
            age_s = math.inf if traffic["age_s"] is None else traffic["age_s"]
            gauges["live_age_seconds"] = "Since the latest trip or speeds that are in service.", age_s
            gauges["live_refused_files"] = (
                "Files of the live folder that are unsound.",
                len(traffic["refused"]),
            )
        return Response(monitor.exposition(gauges), media_type="text/plain; version=0.0.4")

    @hidden.api_route("/", methods=["GET", "HEAD"])
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @hidden.get("/docs")
    async def docs() -> Response:
        return FileResponse(_STATIC / "docs.html")

    @hidden.get("/openapi.json")
    async def openapi() -> dict[str, Any]:
        described = site.openapi()
        return described | {"paths": service_paths(live.served) | described["paths"]}

    @hidden.get("/page/map")
    def map_facts() -> Response:
        served = live.served
        return _of_model(served, drawing.facts(served))

    @hidden.get("/page/roads")
    def roads() -> Response:
        served = live.served
        return _of_model(served, drawing.roads(served.model))

    @hidden.get("/page/speeds/{time}")
    def speeds(time: datetime, usual: bool = False) -> Response:
        served = live.served
        return _of_model(served, drawing.speeds(served.usual if usual else served.model, time))

    @hidden.get("/page/week/{monday}")
    def week(monday: datetime) -> Response:
        served = live.served
        return _of_model(served, drawing.week_kph(served.model, monday))

    site.include_router(hidden)
    return site


def _of_model(served: Served, content: Any) -> Response:
    """The header lets the page make sure that all it shows comes from one model."""
    headers = {"x-model": served.version}
    if isinstance(content, bytes):
        return Response(content, media_type="application/octet-stream", headers=headers)
    return Response(orjson.dumps(content), media_type="application/json", headers=headers)


async def _not_found(request: Request, error: Exception) -> Response:
    status, body = Refusal("InvalidUrl", "There is nothing at this URL. See /docs.", 404).reply()
    return Response(body, status, media_type="application/json")
