"""Whether a new model may replace an old one."""

from ...data.errors import TripsError
from .result import Gate, ScoreTable

MAX_LOST_SHARE = 0.01  # of the trips that the old model answers
MAX_RISE = 0.01  # of the MAE: beyond this, too few trips to be sure are no excuse
ROUNDING_S = 0.1  # a smaller difference in MAE is none


def judge(planned: ScoreTable, answered_by_old: int) -> Gate:
    """A model is worse if it answers clearly fewer trips, or errs clearly more on those that both answer."""
    answered = planned["model"].trips
    passed, reason = _verdict(planned, answered, answered_by_old)
    return Gate(passed, reason, answered, answered_by_old)


def _verdict(planned: ScoreTable, answered: int, answered_by_old: int) -> tuple[bool, str]:
    if answered < (1 - MAX_LOST_SHARE) * answered_by_old:
        return (
            False,
            f"The new model is worse: it answers {answered:,} trips, and the old one {answered_by_old:,}.",
        )
    old = planned.scores.get("against")
    if old is None or old.difference is None:
        raise TripsError("The old model answers none of the scored trips. Compare models of the same place.")
    rise_s = old.difference.mae_s
    if rise_s > ROUNDING_S and (old.difference.low_s > 0 or rise_s > MAX_RISE * old.mae_s):
        return False, f"The new model is worse: its MAE is {rise_s:.1f} s above the old one's."
    if rise_s < -ROUNDING_S and old.difference.high_s < 0:
        return True, f"The new model is better: its MAE is {-rise_s:.1f} s below the old one's."
    return (
        True,
        f"The new model is no worse: the MAEs differ by {abs(rise_s):.1f} s, within chance.",
    )
