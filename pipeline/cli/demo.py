"""The command that shows everything once."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from .evaluating import say_evaluation
from .options import option
from .printing import distance, duration, say, say_table

if TYPE_CHECKING:
    from ..engine.route import Route
    from ..model import Model

_NOTABLE_SHARE = 0.1  # of a route's length, for a street to be named


def demo(
    out: Annotated[Path, option("--out", "DIR", "The folder to write into.")] = Path("roadclock-demo"),
) -> None:
    """Invent a city, simulate trips, train, evaluate, and compare night with rush hour, all offline."""
    from ..simulate.demo import DEST, LATER_TRIPS, MAP, MODEL, ORIGIN, PICTURE_FILE, TRIPS, run_demo

    result = run_demo(out)
    network, origin, dest = result.model.network, *(f"{lat:.3f},{lon:.3f}" for lat, lon in (ORIGIN, DEST))
    say(
        f"Learned an invented city of {network.junction_count:,} junctions from "
        f"{result.model.facts['trips_used']:,} simulated GPS traces, and tested it on a later week."
    )
    say()
    say_evaluation(result.evaluation)
    say()
    say(f"The best route from {origin} to {dest} on a {result.night.depart:%A}:")
    say_table([_route_row("Night", result.night), _route_row("Rush hour", result.rush_hour)], "<<>><")
    kept = duration(result.night_route_at_rush_hour_s)
    say(f"  Keeping to the night's route at rush hour would take {kept}.")
    _say_more(result.model, result.rush_hour)
    say()
    say("Files:")
    files = {
        PICTURE_FILE: "both routes, on the learned speeds",
        MAP: "the map",
        TRIPS: "the trips that the model learned from",
        LATER_TRIPS: "the trips that it was tested on",
        MODEL: "the model",
    }
    say_table([(str(out / name), content) for name, content in files.items()], "<<")
    say()
    say("Try:")
    model = shlex.quote((out / MODEL).as_posix())
    say(f'  roadclock route {model} --from {origin} --to {dest} --depart "tue 08:15"')
    say(f'  roadclock departures {model} --from {origin} --to {dest} --start "tue 06:00"')
    say(f'  roadclock streets {model} --at "tue 08:15"')
    say(f"  roadclock serve {model}")


def _say_more(model: Model, route: Route) -> None:
    origin, dest = route.coordinates[0], route.coordinates[-1]
    edges = model.network.edge_table()
    jammed = model.slowed(3, ways=edges["way_id"][edges["name"] == route.main_street])
    detour = jammed.route(origin, dest, depart=route.depart)
    say(f"  With {route.main_street} three times as slow: {duration(detour.eta_s)}, by {detour.main_street}.")
    minutes = round(route.eta_high_s / 60)
    say(
        f"  On a usual day it takes at most {minutes} min, with a probability of "
        f"{route.probability_within(60 * minutes):.0%}."
    )
    worst = model.streets(route.depart).iloc[0]
    say(
        f"  The fleet then loses the most time on {worst['name']}, towards the {worst['towards']}: "
        f"{worst['speed_kph']:.0f} km/h, against {worst['best_kph']:.0f} at best."
    )


def _route_row(name: str, route: Route) -> tuple[str, ...]:
    streets = [step.street for step in route.steps if step.distance_m > _NOTABLE_SHARE * route.distance_m]
    by = "by " + ", ".join(dict.fromkeys(streets or [route.main_street]))
    return name, f"{route.depart:%H:%M}", duration(route.eta_s), distance(route.distance_m), by
