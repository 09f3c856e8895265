"""Lower bounds on the costs, from which A* gets its potentials.

Most of a rush hour is common to the whole map. That part is a *tempo*, a weekly curve that is 1 when the map
is fastest, and *progress* is time weighted by the tempo. An edge takes nearly the same progress at any time.

What remains is bounded by windows of whole hours. Windows in which the same roads are slow form a *regime*,
whose *floor* is the least progress that each edge takes in any of them. Distances under a floor bound every
trip that starts and ends within one of its windows.
"""

from typing import NamedTuple

import numpy as np

from ...data.clock import HOUR_S, Clock, Instant
from ...data.compiled import inlined
from ...data.network import RoadNetwork
from ..costs.overlay import ALL_TIME, ANY_TURN, Overlay, latest_onset_s, least_under
from ..costs.profiles import KNOTS, Profiles, split_time, usual_at
from ..costs.travel import Costs
from ..turns import Turns
from .hierarchy import FAR_MS

WINDOW_HOURS = (1, 2, 3, 6, KNOTS)
# Minutes from the onset of a dated overlay, such as a nowcast. Shorter windows come first.
_DATED_WINDOWS = ((0, 25), (10, 40), (0, 50), (25, 75), (0, 120), (60, 180), (0, 360))
LONGEST_LEAVING_S = 5.0
SAFETY = 1 - 1e-6  # covers rounding


class Bounds(NamedTuple):
    tempo: np.ndarray  # float64, by knot; linear in between
    regime: np.ndarray  # int64, by window length and first hour


class LeastDelays(NamedTuple):
    """By edge. No turn is quicker than `leaving_s` of the edge before it, plus `onto_s` of the one after."""

    onto_s: np.ndarray
    leaving_s: np.ndarray  # as where a side street ends at a main road, and so has no way straight on


def least_delays(turns: Turns, usual: Profiles) -> LeastDelays:
    onto_s, leaving_s = quickest_turns_s(turns, usual), np.full(len(usual.low_s), LONGEST_LEAVING_S)
    rest_s = usual.turn_s[turns.turn_class] - onto_s[turns.edge[turns.next_state]]
    np.minimum.at(leaving_s, turns.edge.repeat(np.diff(turns.first)), rest_s)
    return LeastDelays(onto_s, leaving_s)


def least_turn_scale(costs: Costs, period_s: tuple[float, float]) -> float:
    """The least factor that the overlay gives any turn, or 1."""
    ones = np.ones(len(costs.usual.low_s))
    return least_under(costs.overlay, ones, after=ANY_TURN, period_s=period_s).min(initial=1)


def straight_line_bound(network: RoadNetwork, least_s: np.ndarray) -> tuple[float, float]:
    """The fewest seconds a metre on any edge with a cost, and the metres that are free."""
    length_m, free = network.edges.length_m, least_s == 0
    pace = (least_s / length_m)[~free].min(initial=1e6)
    return float(pace * SAFETY), float(length_m[free].sum() + 1.0)  # a metre more covers snapping


def dated_windows(overlay: Overlay) -> np.ndarray:
    """Rows of a first and a last instant. Each is a regime of its own, numbered after the weekly ones."""
    onset_s = latest_onset_s(overlay)
    return onset_s + 60.0 * np.array(_DATED_WINDOWS)[: None if np.isfinite(onset_s) else 0]


def weekly_knots(bounds: Bounds, regime: int) -> np.ndarray:
    """A mask of the knots that a regime's windows span."""
    covered = np.zeros(KNOTS, bool)
    for length, hour in np.argwhere(bounds.regime == regime):
        covered[np.arange(hour, hour + WINDOW_HOURS[length] + 1) % KNOTS] = True
    return covered


def dated_knots(clock: Clock, period_s: np.ndarray) -> np.ndarray:
    """The same for a dated window. A trip keeps its departure's offset, also when the clocks change."""
    covered, length_s = np.zeros(KNOTS, bool), period_s[1] - period_s[0]
    for first_s in (clock.week_s(period_s) - [0, length_s]).tolist():
        covered[np.arange(int(first_s // HOUR_S), int(-(-(first_s + length_s) // HOUR_S)) + 1) % KNOTS] = True
    return covered


def floor_ms(
    delays: LeastDelays,
    costs: Costs,
    bounds: Bounds,
    covered: np.ndarray,
    period_s: tuple[float, float] = ALL_TIME,
) -> np.ndarray:
    """The least progress that each edge takes between some knots, with its part of the turns on and off."""
    floor_s, slowest = edge_floors_s(costs, bounds, covered, np.flatnonzero(covered), period_s)
    delay_s = least_under(costs.overlay, delays.onto_s, after=ANY_TURN, period_s=period_s)
    delay_s = delay_s + delays.leaving_s * least_turn_scale(costs, period_s)
    return np.minimum((floor_s + slowest * delay_s) * 1000 * SAFETY, FAR_MS).astype(np.int32)


def edge_floors_s(
    costs: Costs, bounds: Bounds, covered: np.ndarray, hours: np.ndarray, period_s: tuple[float, float]
) -> tuple[np.ndarray, float]:
    """The same for the edges alone, and the slowest tempo. `hours` are the windows' ends and their knots."""
    # Cost times tempo is a product of two positive linear pieces, so its least value lies on an end of one.
    usual = costs.usual
    floor_s = np.full(len(usual.low_s), np.inf, np.float32)
    for hour in hours.tolist():
        knot, share = int(hour) % KNOTS, hour % 1
        seconds = usual_at(usual, hour * HOUR_S) if share else usual.low_s + usual.step_s * usual.levels[knot]
        tempo = (1 - share) * bounds.tempo[knot] + share * bounds.tempo[(knot + 1) % KNOTS]
        np.minimum(floor_s, seconds * np.float32(tempo), out=floor_s)

    slowest = bounds.tempo[covered].min()
    floor_s = np.minimum(
        least_under(costs.overlay, floor_s, a_second=slowest, period_s=period_s), FAR_MS // 2000
    )

    # A cost is fixed on entering an edge, but the tempo may fall while the edge is driven.
    fall = (bounds.tempo - np.roll(bounds.tempo, -1))[covered & np.roll(covered, -1)].max(initial=0) / HOUR_S
    return floor_s * np.maximum(1 - fall * floor_s / (2 * slowest**2), slowest), float(slowest)


def quickest_turns_s(turns: Turns, usual: Profiles) -> np.ndarray:
    """For each edge, the least delay of a turn onto it."""
    delay_s = np.full(len(usual.low_s), usual.turn_s.max())
    np.minimum.at(delay_s, turns.edge[turns.next_state], usual.turn_s[turns.turn_class])
    return delay_s


def progress_table(tempo: np.ndarray) -> np.ndarray:
    """Progress as a quadratic in the share of an hour: a row for each hour, and one for the week's end."""
    tempo = np.r_[tempo, tempo[0]] * HOUR_S
    return np.c_[np.r_[0, np.cumsum(tempo[:-1] + tempo[1:]) / 2], tempo, np.r_[np.diff(tempo) / 2, 0]]


@inlined
def progress_s(table: np.ndarray, week_s: float) -> float:
    """The integral of the tempo up to a finite moment, which may lie in a later week."""
    weeks, hour, share = split_time(week_s)
    return weeks * table[KNOTS, 0] + table[hour, 0] + share * (table[hour, 1] + share * table[hour, 2])


@inlined
def regime_for(
    table: np.ndarray, weekly: np.ndarray, dated: np.ndarray, start: Instant, trip_progress_s: float
) -> int:
    """The regime of the shortest window that holds a trip."""
    week_s, utc_s = start
    hour, reached_s = week_s // HOUR_S, progress_s(table, week_s) + trip_progress_s
    for window in range(len(dated)):
        first_s, last_s = dated[window, 0], dated[window, 1]
        if first_s <= utc_s < last_s and reached_s <= progress_s(table, week_s + last_s - utc_s):
            return weekly[-1, 0] + 1 + window
    for length in range(len(WINDOW_HOURS) - 1):
        if reached_s <= progress_s(table, (hour + WINDOW_HOURS[length]) * HOUR_S):
            return weekly[length, int(hour) % KNOTS]
    return weekly[-1, 0]
