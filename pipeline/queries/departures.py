"""One trip for each departure in a window of time."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from ...data.clock import HOUR_S, instant_of
from ...data.errors import InputError, LimitError
from ..engine.engine import Engine
from ..engine.request import Request
from ..engine.route import Route

MAX_DEPARTURES = 20_000
_DEFAULT_WINDOW_S = 3 * HOUR_S


def departures(engine: Engine, request: Request, last: datetime | None, every_min: float) -> pd.DataFrame:
    """`route` numbers the distinct routes as they appear; `best` marks the first of the shortest ETAs."""
    start_s = request.depart.utc_s
    end_s = start_s + _DEFAULT_WINDOW_S if last is None else last.timestamp()
    if end_s < start_s:
        raise InputError(f"The window ends at {last}, before it starts at {engine.clock.at(start_s)}.")
    if not 0 < every_min < np.inf:
        raise InputError("The minutes between departures must be above zero.")
    count = (end_s - start_s) // (60 * every_min) + 1
    if count > MAX_DEPARTURES:
        raise LimitError(
            f"That is {count:,.0f} departures; the limit is {MAX_DEPARTURES:,}. Space them more widely."
        )

    routes = [
        engine.route(request._replace(depart=instant_of(engine.clock.at(start_s + i * 60 * every_min))))
        for i in range(int(count))
    ]
    columns = ("depart", "arrive", "eta_s", "eta_low_s", "eta_high_s", "drive_s", "distance_m")
    table = pd.DataFrame({name: [getattr(route, name) for route in routes] for name in columns})
    numbers: dict[bytes, int] = {}
    table["route"] = [numbers.setdefault(_roads_of(route), len(numbers) + 1) for route in routes]
    table["main_street"] = [route.main_street for route in routes]
    table["route_changes"] = table["route"].diff().fillna(0) != 0
    table["best"] = table.index == table["eta_s"].idxmin()
    table["remarks"] = [" ".join(route.remarks) for route in routes]
    return table


def as_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The table's rows, ready for JSON."""
    return [
        row | {name: row[name].isoformat() for name in ("depart", "arrive")}
        for row in table.to_dict("records")
    ]  # pyright: ignore


def _roads_of(route: Route) -> bytes:
    return route.legs[0].edges.tobytes()
