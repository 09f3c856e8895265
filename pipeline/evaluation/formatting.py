"""An evaluation's figures as text, the same in the terminal and in the report."""

from .result import LABELS, REPLAY_LABELS, Replay, ScoreTable
from .scores import CONFIDENCE, Difference, Scores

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


def replay_rows(replay: Replay) -> list[tuple[str, ...]]:
    return [(REPLAY_LABELS[method], *_figures(scores)) for method, scores in replay.scores.items()]


def replay_finding(replay: Replay) -> str:
    change = "cut" if replay.mae_cut >= 0 else "raise"
    return (
        f"Nowcasts {change} the MAE by {abs(replay.mae_cut):.1%}, and their 80% interval covers "
        f"{replay.coverage:.1%} of the trips."
    )


def _figures(scores: Scores) -> tuple[str, ...]:
    return (
        f"{scores.mae_s:.1f} s",
        f"{scores.mape:.1%}",
        f"{scores.rmsle:.3f}",
        f"{scores.bias:+.1%}",
        f"{scores.median_ratio:.3f}",
        _difference_text(scores.difference) if scores.difference else "",
    )


def _difference_text(gap: Difference) -> str:
    interval = "too few trips" if gap.low_s is None else f"{gap.low_s:+.1f} to {gap.high_s:+.1f}"
    return f"{gap.mae_s:+.1f} s ({interval})"


def best_baseline(table: ScoreTable) -> tuple[str, Difference]:
    """The baseline that the model leads by least, and by how much. An older model is no baseline."""
    gaps = {method: each.difference for method, each in table.scores.items() if each.difference}
    best = max(gaps.keys() - {"against"}, key=lambda method: (gaps[method].mae_s, method))
    return best, gaps[best]


def finding(table: ScoreTable) -> str:
    """The result against the best baseline, in one sentence."""
    best, gap = best_baseline(table)
    which = "the best baseline" if "scaled" in table.scores else "the only baseline"
    side = "less" if gap.mae_s < 0 else "more"
    if gap.low_s is None or gap.high_s is None:
        certainty = "but the trips are too few to tell which is better"
    else:
        certainty = f"a gap that is {'within' if gap.low_s <= 0 <= gap.high_s else 'beyond'} chance"
    return (
        f"This model errs by {table['model'].mae_s:.1f} s on average, {abs(gap.mae_s):.1f} s {side} than "
        f"{which} ({LABELS[best].lower()}), {certainty}."
    )


def period_text(period: tuple[str, str]) -> str:
    return " to ".join(time[:16].replace("T", " ") for time in period)
