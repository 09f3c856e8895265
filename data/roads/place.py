"""Downloading the roads of a named place.

Nominatim finds the place's outline, and Overpass its roads. The requests are our own, because OSMnx's would
leave out turn restrictions, barriers and tolls, and retry for ever. The name goes only to the geocoder.
"""

import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.utils import mktime_tz, parsedate_tz
from importlib.metadata import version
from pathlib import Path
from typing import Any

import platformdirs
import requests
import shapely
from shapely.geometry import shape

from ..errors import LimitError, MapError
from ..files import atomic_path
from ..progress import track
from .osm import read_osm
from .screening import screened
from .tags import FERRY_ROUTES, HIGHWAYS

OVERPASS_URL = "https://overpass-api.de/api/interpreter"
MARGIN_DEG = 0.005  # about 500 m: routes near the boundary use roads just outside it
MAX_REPLY_BYTES = 2 << 30
RETRY_PAUSES_S = (30, 60, 120)  # Overpass asks for 30 at least
MAX_PAUSE_S = 600
SERVER_TIMEOUT_S = 600

_BUSY = (429, 502, 503, 504)
_CURE = "Try again later, or use an .osm.pbf extract."
_log = logging.getLogger("roadclock")


def download_place(name: str) -> Path:
    """The path of an OSM file with the roads of a place, such as "Porto, Portugal", downloaded only once.

    The environment may name other servers, in ROADCLOCK_OVERPASS_URL and ROADCLOCK_NOMINATIM_URL, and another
    folder for the files, in ROADCLOCK_CACHE_DIR.
    """
    name = " ".join(name.split())
    if not name:
        raise MapError("The place has no name. Give one such as 'Porto, Portugal'.")
    url = os.environ.get("ROADCLOCK_OVERPASS_URL") or OVERPASS_URL
    path = _cache_path(name, url)
    if path.exists():
        _log.info("Using the map in %s. Delete it to download a newer one.", path)
        return path
    try:
        query = _roads_query(_outline(name))
        with atomic_path(path) as scratch:
            with _ask("Overpass", "POST", url, SERVER_TIMEOUT_S + 30, data={"data": query}) as reply:
                _save(reply, scratch)
            _check_reply(scratch)
    except (MapError, LimitError) as error:
        raise type(error)(f"Cannot download {name!r}. {error}") from None
    return path


def _cache_path(name: str, url: str) -> Path:
    folder = Path(
        os.environ.get("ROADCLOCK_CACHE_DIR") or platformdirs.user_cache_path("roadclock"), "places"
    )
    folder.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(f"{name.casefold()!a} {url}".encode()).hexdigest()[:12]
    words = re.findall(r"[a-z0-9]{1,20}", name.casefold())[:4]
    return folder / f"{'-'.join([*words, digest])}.osm"


def _outline(name: str) -> shapely.Geometry:
    """Of the most important area that has this name."""
    import osmnx

    server = os.environ.get("ROADCLOCK_NOMINATIM_URL") or osmnx.settings.nominatim_url
    asked = {
        "q": name,
        "format": "json",
        "polygon_geojson": 1,
        "limit": 40,
        "key": osmnx.settings.nominatim_key,
    }
    time.sleep(1)  # Nominatim allows one request a second
    with _ask("The geocoder", "GET", f"{server.rstrip('/')}/search", 180, params=asked) as reply:
        text = reply.content
    try:
        areas = [each for each in json.loads(text) if each["geojson"]["type"] in ("Polygon", "MultiPolygon")]
    except (ValueError, TypeError, KeyError):
        raise MapError(f"The geocoder sent no list of places. {_CURE}") from None
    if not areas:
        raise MapError("The geocoder knows no such area. Check the spelling, or add the region and country.")
    place = max(areas, key=lambda each: each.get("importance") or 0)
    _log.info("Downloading the roads of %s.", place.get("display_name", name))
    return shape(place["geojson"])


def _roads_query(outline: shapely.Geometry) -> str:
    """Ask for the roads in each part of the outline, their nodes, and the turn restrictions on them."""
    area = shapely.buffer(outline, MARGIN_DEG, quad_segs=2).simplify(MARGIN_DEG / 4)
    rings = [shapely.get_coordinates(part.exterior) for part in shapely.get_parts(area)]
    polygons = [" ".join(f"{lat:.5f} {lon:.5f}" for lon, lat in ring) for ring in rings]
    kinds = (f'["highway"~"^({"|".join(HIGHWAYS)})$"]', f'["route"~"^({"|".join(FERRY_ROUTES)})$"]')
    roads = "".join(f'way{kind}(poly:"{polygon}");' for polygon in polygons for kind in kinds)
    return (
        f"[out:xml][timeout:{SERVER_TIMEOUT_S}];({roads})->.roads;"
        '(node(w.roads);.roads;rel(bw.roads)["type"~"^restriction"];);out body;'
    )


@contextmanager
def _ask(service: str, method: str, url: str, timeout_s: float, **asked: Any) -> Iterator[requests.Response]:
    """A successful reply, whose body is still to be read. A busy server is asked a few times more."""
    headers = {"User-Agent": f"roadclock/{version('roadclock')} (road travel times; one map download)"}
    try:
        for pause_s in (*RETRY_PAUSES_S, None):
            with requests.request(
                method, url, headers=headers, timeout=(30, timeout_s), stream=True, **asked
            ) as reply:
                if reply.status_code == 200:
                    yield reply
                    return
            if reply.status_code not in _BUSY or pause_s is None:
                problem = "is busy" if reply.status_code in _BUSY else "refused the request"
                raise MapError(f"{service} {problem} (HTTP {reply.status_code}). {_CURE}")
            pause_s = max(pause_s, _retry_after_s(reply))
            if pause_s > MAX_PAUSE_S:
                raise MapError(f"{service} is busy, and asks to wait {pause_s / 60:,.0f} minutes. {_CURE}")
            _log.warning("%s is busy. Trying again in %d s.", service, pause_s)
            time.sleep(pause_s)
    except requests.RequestException as error:
        cause = type(error).__name__
        raise MapError(f"{service} does not answer, or the connection broke ({cause}). {_CURE}") from None


def _retry_after_s(reply: requests.Response) -> float:
    """The header holds seconds or a date."""
    text = reply.headers.get("Retry-After", "").strip()
    if date := parsedate_tz(text):
        return mktime_tz(date) - time.time()
    return float(text) if text.isdecimal() else 0


def _save(reply: requests.Response, target: Path) -> None:
    with target.open("wb") as file:
        for chunk in track(reply.iter_content(1 << 20), "Downloading the map"):
            file.write(chunk)
            if file.tell() > MAX_REPLY_BYTES:
                raise LimitError(
                    f"Its roads take more than {MAX_REPLY_BYTES >> 30} GB. Use an .osm.pbf extract."
                )


def _check_reply(path: Path) -> None:
    """Read the reply in full, so that nothing partial or empty enters the cache."""
    with path.open("rb") as file:
        if b"<osm" not in file.read(1024):  # an overloaded server sends a web page, with status 200
            raise MapError(f"Overpass sent no map. {_CURE}")
    with screened(path) as file:
        read_osm(file)
