"""The whole product on an invented city, with no network and no data of one's own."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.errors import InputError
from ...data.files import StrPath, atomic_path, scratch_folder, write_text
from ..engine.route import Route
from ..evaluation.evaluate import evaluate
from ..evaluation.result import Evaluation
from ..model import Model
from ..training.train import train
from .city import generate_city
from .demo_picture import draw_comparison
from .trips import simulate
from .world import World

MAP, TRIPS, LATER_TRIPS, MODEL, PICTURE_FILE = FILES = (
    "city.osm", "trips.csv", "later-trips.csv", "city.roadclock", "routes.png",
)  # fmt: skip
ORIGIN, DEST = (48.010, 2.980), (47.987, 3.016)  # across the river, from the north-west to the south-east
NIGHT, RUSH_HOUR = "2027-03-02 03:00", "2027-03-02 08:15"
TRIP_COUNT, LATER_TRIP_COUNT = 6000, 1500
_RECEIPT = ".roadclock-demo"  # the digest of each file that the demo wrote


class Demo(NamedTuple):
    model: Model
    evaluation: Evaluation
    night: Route
    rush_hour: Route
    night_route_at_rush_hour_s: float  # the ETA of keeping to the night's roads


def run_demo(folder: StrPath) -> Demo:
    """Generate a city, simulate trips, train, evaluate, and compare two routes, leaving FILES in `folder`.

    A file is replaced only if an earlier demo wrote it and it has not been changed since.
    """
    folder = Path(folder)
    _check_nothing_is_lost(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder() as scratch:
        demo = _run(scratch)
        # The receipt comes first and covers old files and new, so a run that is cut short can be repeated.
        kept = _check_nothing_is_lost(folder)
        write_text(folder / _RECEIPT, "\n".join(kept + [_digest(Path(scratch, name)) for name in FILES]))
        for name in FILES:
            with atomic_path(folder / name) as partial:
                partial.write_bytes(Path(scratch, name).read_bytes())
    return demo


def _run(folder: Path) -> Demo:
    city = generate_city()
    write_text(folder / MAP, city.osm)
    world = World(folder / MAP)
    simulate(world, trips=TRIP_COUNT, kind="traces", start="2027-02-01 00:00", days=28, out=folder / TRIPS)
    simulate(
        world,
        trips=LATER_TRIP_COUNT,
        kind="traces",
        start="2027-03-01 00:00",
        days=7,
        out=folder / LATER_TRIPS,
    )
    model = train(world.network, folder / TRIPS)
    model.save(folder / MODEL)

    night, rush_hour = (model.route(ORIGIN, DEST, depart=time) for time in (NIGHT, RUSH_HOUR))
    kept_s = _eta_on_roads_of(model, night, rush_hour)
    draw_comparison(model, city.river, night, rush_hour, kept_s, folder / PICTURE_FILE)
    return Demo(model, evaluate(model, folder / LATER_TRIPS), night, rush_hour, kept_s)


def _eta_on_roads_of(model: Model, other: Route, best: Route) -> float:
    """The ETA of leaving when `best` does, but on the roads of `other`."""
    summaries, _ = model.router.drive(
        other.legs[0].path(), model.clock.instants(np.array([best.depart.timestamp()]))
    )
    ends_s = best.start_s + best.end_s
    return ends_s + (best.eta_s - ends_s) * float(summaries[0]["drive_s"]) / best.drive_s


def _check_nothing_is_lost(folder: Path) -> list[str]:
    """Returns the digests of the earlier demo's files."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder for the demo.")
    receipt = folder / _RECEIPT
    written = receipt.read_text(encoding="utf-8", errors="replace").split() if receipt.is_file() else []
    digests = {name: _digest(folder / name) for name in FILES if (folder / name).exists()}
    for name, digest in digests.items():
        if digest not in written:
            raise InputError(
                f"The demo would replace {folder / name}, which is not as a demo left it.\n"
                "Move that file away, or choose another folder."
            )
    return list(digests.values())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
