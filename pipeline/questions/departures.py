"""One trip for each departure in a window of time."""

from typing import Any

import numpy as np
import pandas as pd

from ...data.clock import HOUR_S, Moment
from ...data.errors import InputError, LimitError
from ..model import Model
from ..route import Point, Route

MAX_DEPARTURES = 20_000
_DEFAULT_WINDOW_S = 3 * HOUR_S


def departures(
    model: Model, origin: Point, dest: Point, start: Moment, end: Moment, every_min: float
) -> pd.DataFrame:
    """`route` numbers the distinct routes as they appear; `best` marks the first of the shortest ETAs."""
    first = model.clock.resolve(start)
    start_s = first.timestamp()
    end_s = start_s + _DEFAULT_WINDOW_S if end is None else model.clock.resolve(end, after=first).timestamp()
    if end_s < start_s:
        raise InputError(f"The window ends at {model.clock.at(end_s)}, before it starts at {first}.")
    if not 0 < every_min < np.inf:
        raise InputError("The minutes between departures must be above zero.")
    count = (end_s - start_s) // (60 * every_min) + 1
    if count > MAX_DEPARTURES:
        raise LimitError(
            f"That is {count:,.0f} departures; the limit is {MAX_DEPARTURES:,}. Space them more widely."
        )

    routes = [
        model.route(origin, dest, depart=model.clock.at(start_s + i * 60 * every_min))
        for i in range(int(count))
    ]
    columns = ("depart", "arrive", "eta_s", "eta_low_s", "eta_high_s", "drive_s", "distance_m")
    table = pd.DataFrame({name: [getattr(route, name) for route in routes] for name in columns})
    numbers: dict[bytes, int] = {}
    table["route"] = [numbers.setdefault(_roads_of(route), len(numbers) + 1) for route in routes]
    table["main_street"] = [route.main_street for route in routes]
    table["route_changes"] = table["route"].diff().fillna(0) != 0
    table["best"] = table.index == table["eta_s"].idxmin()
    return table


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The table's rows, ready for JSON."""
    return [
        row | {name: row[name].isoformat() for name in ("depart", "arrive")}
        for row in table.to_dict("records")
    ]  # pyright: ignore


def _roads_of(route: Route) -> bytes:
    return route.legs[0].edges.tobytes()
