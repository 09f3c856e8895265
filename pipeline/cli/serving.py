"""The `serve` command."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from ...data.errors import InputError
from ...data.files import ANY_FILE, check_outputs
from . import options as shared
from .conditions import RecentAs, in_recent_options, recent_options
from .options import option
from .printing import say

_WEEK_MIN = 7 * 24 * 60
_EXTRA = ("fastapi", "uvicorn", "httptools", "orjson", "xstatic", "xstatic.pkg.leaflet")


def serve(
    model_file: shared.ModelFile,
    port: Annotated[int, option("--port", "N", "The port; 0 for any that is free.")] = 5000,
    host: Annotated[str, option("--host", "ADDRESS", "0.0.0.0 lets other machines in.")] = "127.0.0.1",
    workers: Annotated[int, option("--workers", "N", "Processes that answer; they share the model.")] = 1,
    allow_hosts: Annotated[
        list[str] | None, option("--allow-host", "NAME", "A host name that clients may use. Repeatable.")
    ] = None,
    allow_origins: Annotated[
        list[str] | None, option("--allow-origin", "URL", "A site whose pages may call the API. Repeatable.")
    ] = None,
    access_log: Annotated[
        Path | None, option("--access-log", "FILE", "Add a line for each request, without its coordinates.")
    ] = None,
    live: Annotated[
        Path | None, option("--live", "DIR", "Watch a folder for recent trips and files of speeds.")
    ] = None,
    feed_minutes: Annotated[float, option("--feed-minutes", "N", "How long a file of speeds holds.")] = 30,
    recent_as: RecentAs = None,
) -> None:
    """Serve OSRM's services, isochrones, departures, and a map page."""
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            "The server's packages are missing. In a clone of roadclock, run: pip install '.[serve]'"
        )
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Choose one from 0 to 65535.")
    if workers < 1:
        raise InputError(f"The number of workers is {workers}. Give 1 or more.")
    if not host:
        raise InputError("The host is empty. Give an address, such as 127.0.0.1.")
    if live and not live.is_dir():
        raise InputError(f"{live} is not a folder. Give --live the folder in which trips and speeds arrive.")
    if not 0 < feed_minutes <= _WEEK_MIN:
        raise InputError(f"--feed-minutes is {feed_minutes:g}. Give a number above 0, and up to a week's.")
    if recent_as and not live:
        raise InputError("--recent-as tells how to read recent trips. Give their folder with --live.")
    check_outputs([(access_log, ANY_FILE)], [model_file, live])
    from ..server import running
    from ..server.traffic import LiveOptions

    def announce(url: str) -> None:
        say(f"Serving {model_file} at {url} (API: {url}docs). Ctrl+C stops.")
        sys.stdout.flush()

    running.serve(
        model_file,
        host=host,
        port=port,
        workers=workers,
        allow_hosts=allow_hosts or (),
        allow_origins=allow_origins or (),
        access_log=access_log,
        live=live and LiveOptions(live, 60 * feed_minutes, recent_options(recent_as), in_recent_options),
        announce=announce,
    )
