"""What an evaluation finds."""

from dataclasses import asdict, dataclass
from typing import Any

from .scores import Scores

LABELS = {
    "model": "This model",
    "against": "Old model",
    "boosting": "Boosting",
    "hour_scaled": "Hour-scaled limits",
    "scaled": "Scaled limits",
    "speed_limits": "Speed limits",
}
REPLAY_LABELS = {"nowcast": "Nowcast", "one_factor": "One factor for the map", "usual": "Usual week"}


@dataclass(frozen=True)
class Gate:
    """The verdict on a new model against an old one."""

    passed: bool
    reason: str
    trips_answered: int
    trips_answered_by_old: int
    verdict: str | None  # "better", "no worse" or "worse"; None if the trips are too few to tell


@dataclass(frozen=True)
class Training:
    """What a model, or the baselines, learned from."""

    trips: int
    period: tuple[str, str]  # the first and last departure


@dataclass(frozen=True)
class ScoreTable:
    """The methods on one set of trips."""

    scores: dict[str, Scores]  # by the keys of LABELS, in their order
    coverage: float  # share of the trips that lasted from the model's `eta_low_s` to its `eta_high_s`

    def __getitem__(self, method: str) -> Scores:
        return self.scores[method]


@dataclass(frozen=True)
class Replay:
    """Nowcasts beside one factor for the whole map, and beside the usual week, on the same trips."""

    scores: dict[str, Scores]  # by the keys of REPLAY_LABELS
    mae_cut: float  # the share of the usual week's MAE that the nowcasts remove
    coverage: float  # of the nowcasts' 80% intervals
    feed_share: float  # of the trips, which the nowcasts were shown
    updates: int


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Predicted against realised. The plain figures, such as `mae_s`, are the model's on planned routes.

    Names that end in `_s` are seconds, and shares are fractions: see `Scores`.
    """

    mae_s: float
    mape: float
    rmsle: float
    bias: float
    median_ratio: float
    coverage: float
    trips_scored: int
    left_out: dict[str, int]  # by reason
    period: tuple[str, str]  # the first and last departure
    trips_in_training_period: int
    warnings: list[str]
    planned: ScoreTable  # from a trip's ends and departure alone
    driven: ScoreTable | None  # from the path too, for the traces that match from end to end
    overlap: float | None  # mean share of a driven path that the planned route drives too
    baseline_trips: int | None  # how many the baselines were fitted on
    training: dict[str, Training]  # of "model", "against" and "baselines", as far as they learned from trips
    gate: Gate | None
    reading: dict[str, Any]  # how each file was read
    live: Replay | None = None

    def __repr__(self) -> str:
        return (
            f"Evaluation({self.trips_scored:,} trips, mae_s={self.mae_s:.1f}, mape={self.mape:.3f}, "
            f"rmsle={self.rmsle:.3f}, bias={self.bias:+.3f})"
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything, ready for JSON."""
        return asdict(self)
