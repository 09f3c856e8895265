"""An evaluation's figures as text, the same in the terminal and in the report."""

from .result import LABELS, ScoreTable
from .scores import CONFIDENCE, Scores

HEADINGS = (
    "",
    "MAE",
    "MAPE",
    "RMSLE",
    "Bias",
    "Median ratio",
    f"Model less baseline ({CONFIDENCE:.0%} interval)",
)


def score_rows(table: ScoreTable) -> list[tuple[str, ...]]:
    """A row under HEADINGS for each method."""
    trips = table["model"].trips
    return [
        (LABELS[method] + (f" ({scores.trips:,} trips)" if scores.trips < trips else ""), *_figures(scores))
        for method, scores in table.scores.items()
    ]


def _figures(scores: Scores) -> tuple[str, ...]:
    gap = scores.difference
    return (
        f"{scores.mae_s:.1f} s",
        f"{scores.mape:.1%}",
        f"{scores.rmsle:.3f}",
        f"{scores.bias:+.1%}",
        f"{scores.median_ratio:.3f}",
        f"{gap.mae_s:+.1f} s ({gap.low_s:+.1f} to {gap.high_s:+.1f})" if gap else "",
    )


def period_text(period: tuple[str, str]) -> str:
    return " to ".join(time[:16].replace("T", " ") for time in period)
