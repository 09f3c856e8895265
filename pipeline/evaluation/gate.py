"""Whether a new model may replace an old one."""

from ...data.errors import TripsError
from .result import Gate, ScoreTable
from .scores import MIN_TRIPS

MAX_LOST_SHARE = 0.01  # of the trips that the old model answers
MAX_RISE, MAX_POSSIBLE_RISE = 0.01, 0.03  # of the old MAE: as measured, and at the top of its interval
ROUNDING_S = 0.1  # a smaller difference in MAE is none
BETTER, NO_WORSE, WORSE = "better", "no worse", "worse"


def judge(planned: ScoreTable, answered_by_old: int) -> Gate:
    """A model passes only if the trips show it to be no worse. Too few to show anything do not pass it."""
    answered = planned["model"].trips
    verdict, cause = _verdict(planned, answered, answered_by_old)
    reason = f"The new model is {verdict}: {cause}." if verdict else f"Too few trips to tell: {cause}."
    return Gate(verdict in (BETTER, NO_WORSE), reason, answered, answered_by_old, verdict)


def _verdict(planned: ScoreTable, answered: int, answered_by_old: int) -> tuple[str | None, str]:
    if answered_by_old >= MIN_TRIPS and answered < (1 - MAX_LOST_SHARE) * answered_by_old:
        return WORSE, f"it answers {answered:,} trips, and the old one {answered_by_old:,}"
    old = planned.scores.get("against")
    if old is None or old.difference is None:
        raise TripsError("The old model answers none of the scored trips. Compare models of the same place.")
    rise_s, low_s, high_s = old.difference.mae_s, old.difference.low_s, old.difference.high_s
    if low_s is None or high_s is None:
        return None, f"both models answer {old.trips}, and a verdict needs at least {MIN_TRIPS}"
    if rise_s > ROUNDING_S and low_s > 0:
        return WORSE, f"its MAE is {rise_s:.1f} s above the old one's"
    if rise_s < -ROUNDING_S and high_s < 0:
        return BETTER, f"its MAE is {-rise_s:.1f} s below the old one's"
    if rise_s > ROUNDING_S + MAX_RISE * old.mae_s or high_s > ROUNDING_S + MAX_POSSIBLE_RISE * old.mae_s:
        return None, f"on these {old.trips:,}, the new model's MAE may be {high_s:.1f} s above the old one's"
    return NO_WORSE, f"the MAEs differ by {abs(rise_s):.1f} s, within chance"
