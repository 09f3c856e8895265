"""Planning a tour: from a table of stops to their order and times."""

from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np

from ...data.errors import InputError, NoRoute
from ...data.network import NO_EDGE
from ...data.trips.options import ReadOptions
from ...data.trips.queries import local_times, with_answers
from ...models.eta.predict import Adjustment
from ..engine.engine import Engine
from ..engine.leg import INTERVAL
from .ordering import best_order
from .stops import Stops, read_stops
from .timing import Call, Job
from .tour import Tour

ORDERS = ("best", "given")


def plan_tour(
    engine: Engine,
    stops: Any,
    depart: datetime,
    order: str,
    back: bool,
    keep_last: bool,
    adjustment: Adjustment,
    read_options: ReadOptions | None,
) -> Tour:
    if not isinstance(order, str) or order not in ORDERS:
        raise InputError(f"Unknown order {order!r}. Choose `order='best'` or `order='given'`.")
    job = Job(engine, read_stops(stops, engine.network, depart, read_options), depart, bool(back), adjustment)
    _check_on_map(engine, job.stops)
    visits = best_order(job, job.finish - 1 - bool(keep_last) if order == "best" else 0).tolist()
    calls = [job.set_out()]
    for here, there in pairwise(visits):
        try:
            calls.append(job.go_on(calls[-1].left, here, there))
        except NoRoute as error:
            one, other = job.stops.rows[[here, there % job.finish]]
            raise NoRoute(f"The stop in row {other} cannot follow that in row {one}. {error}") from None
    return _as_tour(job, visits, calls)


def _check_on_map(engine: Engine, stops: Stops) -> None:
    for at in np.flatnonzero(engine.snap(*stops.points.T.copy())["edge"] == NO_EDGE):
        engine.place(stops.points[[at]], f"stop in row {stops.rows[at]} at")


def _as_tour(job: Job, visits: list[int], calls: list[Call]) -> Tour:
    engine, whole, order = job.engine, calls[-1].left, visits[:-1]
    low_s, high_s = np.quantile(whole.possible_s, INTERVAL).tolist()
    start_s = calls[0].left.median_s
    request = job.request(0, visits[-1 if job.back else -2], start_s)
    route = engine.route_of(list(whole.legs), request, "fastest", whole.possible_s - start_s)
    return Tour(
        eta_s=whole.median_s,
        eta_low_s=low_s,
        eta_high_s=high_s,
        distance_m=route.distance_m,
        depart=job.depart,
        end=engine.clock.at(job.depart.timestamp() + whole.median_s),
        stops=with_answers(job.stops.table.iloc[order], _answers(job, visits, calls)),
        order=order,
        back=job.back,
        route=route,
        rows=job.stops.rows[order].tolist(),
        columns=job.stops.columns,
    )


def _answers(job: Job, visits: list[int], calls: list[Call]) -> dict[str, Any]:
    """For each stop in visiting order. The start of a tour that comes back is on time if the return is."""

    def times(after_s: Any) -> Any:
        return local_times(job.depart.timestamp() + np.asarray(after_s), job.depart.tzinfo)

    order, at_stops = visits[:-1], calls[:-1]
    judged = [calls[-1] if job.back else calls[0], *at_stops[1:]]
    arrive_s = np.array([call.arrived.median_s for call in at_stops])
    low_s, high_s = np.transpose([np.quantile(call.arrived.possible_s, INTERVAL) for call in at_stops])
    legs = calls[-1].left.legs[: len(order) - 1]
    deadlines = zip(judged, job.stops.latest_s[order], strict=True)
    return {
        "arrive": times(arrive_s),
        "arrive_low": times(low_s),
        "arrive_high": times(high_s),
        "wait_s": np.maximum(job.stops.earliest_s[order] - arrive_s, 0.0),
        "leave": times([call.left.median_s for call in at_stops]),
        "late_s": [call.late_s for call in judged],
        "p_on_time": [np.mean(call.arrived.possible_s <= latest_s) for call, latest_s in deadlines],
        "distance_m": [0.0, *(leg.distance_m for leg in legs)],
        "offset_m": [legs[0].origin.offset_m, *(leg.target.offset_m for leg in legs)],
    }
