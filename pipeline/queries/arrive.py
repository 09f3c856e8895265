"""When to leave in order to arrive in time."""

import functools
import math
from collections.abc import Callable

from ...models.eta.predict import check_probability
from ..engine.route import Route

_LOOK_AHEAD_MIN = 15


def latest_departure(
    route_at: Callable[[float], Route], deadline_s: float, confidence: float | None
) -> Route:
    """The route for a whole second that is on time, when no whole minute of the next 15 is.

    ETAs come from trees, so a later departure can be on time when an earlier one is not. Minutes are tried
    both as counted from the departure and as the clock shows them.
    """
    if confidence is not None:
        check_probability(confidence)
    route_at = functools.cache(route_at)

    def spare_s(depart_s: int) -> float:
        route = route_at(depart_s)
        return deadline_s - depart_s - (route.eta_s if confidence is None else route.within_s(confidence))

    depart_s, back_s = math.floor(deadline_s), 0
    while spare_s(depart_s) < 0:
        # A route that waits for a closure gains nothing by leaving a little sooner.
        back_s = max(math.ceil(-spare_s(depart_s)), 2 * back_s if route_at(depart_s).closed_s else 0)
        depart_s -= back_s
    while True:
        ahead_s = range(60, 60 * _LOOK_AHEAD_MIN + 1, 60)
        offsets_s = {
            1,
            2,
            4,
            8,
            16,
            32,
            int(spare_s(depart_s)),
            *ahead_s,
            *(s - depart_s % 60 for s in ahead_s),
        }
        later = (depart_s + s for s in sorted(offsets_s, reverse=True) if 0 < s <= deadline_s - depart_s)
        on_time = next((moment for moment in later if spare_s(moment) >= 0), None)
        if on_time is None:
            return route_at(depart_s)
        depart_s = on_time
