"""Downloading the roads of a named place.

OSMnx finds the place's outline. The roads come from a request of our own to Overpass, because OSMnx's would
leave out turn restrictions, barriers and tolls. The name goes only to the geocoder, never into that request.
"""

import hashlib
import logging
import os
import re
import time
from pathlib import Path

import platformdirs
import requests
import shapely

from ..errors import LimitError, MapError
from ..files import atomic_path
from ..progress import track
from .osm import read_osm
from .screening import screened
from .tags import FERRY_ROUTES, HIGHWAYS

OVERPASS_URL = "https://overpass-api.de/api/interpreter"
MARGIN_DEG = 0.005  # about 500 m: routes near the boundary use roads just outside it
MAX_REPLY_BYTES = 2 << 30
RETRY_PAUSES_S = (15, 30, 60)
SERVER_TIMEOUT_S = 600

_BUSY = (429, 502, 503, 504)
_CURE = "Try again later, or use an .osm.pbf extract."
_USER_AGENT = "roadclock"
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
            _fetch(url, query, scratch)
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
    import osmnx

    ours = {
        "use_cache": False,  # OSMnx would leave a folder of its own in the working directory
        "nominatim_url": os.environ.get("ROADCLOCK_NOMINATIM_URL") or osmnx.settings.nominatim_url,
    }
    users = {key: getattr(osmnx.settings, key) for key in ours}
    osmnx.settings.__dict__.update(ours)
    try:
        place = osmnx.geocode_to_gdf(name).iloc[0]
    except requests.RequestException as error:
        raise MapError(f"The geocoder does not answer ({type(error).__name__}). Check the network.") from None
    except (TypeError, ValueError, KeyError) as error:
        cure = "Check the spelling, or add the region and country."
        raise MapError(f"The geocoder gave no area of that name ({str(error)[:120]!r}). {cure}") from None
    finally:
        osmnx.settings.__dict__.update(users)
    _log.info("Downloading the roads of %s.", place.get("display_name", name))
    return place.geometry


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


def _fetch(url: str, query: str, target: Path) -> None:
    """Save the reply to a query, waiting a few times for a busy server."""
    try:
        for pause_s in (*RETRY_PAUSES_S, None):
            with requests.post(
                url,
                data={"data": query},
                headers={"User-Agent": _USER_AGENT},
                timeout=(30, SERVER_TIMEOUT_S + 30),
                stream=True,
            ) as reply:
                if reply.status_code == 200:
                    return _save(reply, target)
            if reply.status_code not in _BUSY or pause_s is None:
                problem = "is busy" if reply.status_code in _BUSY else "refused the request"
                raise MapError(f"Overpass {problem} (HTTP {reply.status_code}). {_CURE}")
            _log.warning("Overpass is busy. Trying again in %d s.", pause_s)
            time.sleep(pause_s)
    except requests.RequestException as error:
        raise MapError(
            f"The connection to Overpass failed ({type(error).__name__}). Try again later."
        ) from None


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
