"""The `roadclock` program: its commands, and how it fails."""

import atexit
import gc
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from ...data.errors import RoadclockError
from ...data.progress import shown_by
from . import asking, demo, evaluating, exporting, routing, serving, streets, touring, training, trips
from .conditions import with_conditions
from .messages import in_options
from .printing import show_progress

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

for command in (
    demo.demo,
    training.train,
    training.info,
    routing.route,
    routing.remaining,
    asking.predict,
    evaluating.evaluate,
    trips.match,
    trips.simulate,
    asking.departures,
    asking.matrix,
    touring.tour,
    asking.isochrone,
    streets.streets,
    streets.profile,
    streets.compare,
    exporting.export,
    serving.serve,
):
    app.command(no_args_is_help=command.__name__ != "demo")(with_conditions(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"roadclock {version('roadclock')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn road travel times from a fleet's trips, and plan exact routes for a departure time.

    Points are LAT,LON. A time with no offset is local time on the map. Start with: roadclock demo
    """


def main() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinding removes partial files
    gc.set_threshold(100_000)  # collecting garbage while Numba loads is a tenth of a one-shot command
    atexit.register(gc.freeze)  # and collecting it at the exit is a third
    logging.basicConfig(format="%(message)s")
    sys.stdout.reconfigure(errors="replace")  # pyright: ignore[reportAttributeAccessIssue]
    try:
        with shown_by(show_progress):
            app(prog_name="roadclock")
    except RoadclockError as error:
        sys.exit(f"Error: {in_options(str(error))}")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}.")
    except MemoryError:
        sys.exit("Error: Out of memory. Use a smaller map, or a machine with more memory.")
