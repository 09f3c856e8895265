"""Summing up the table of scored trips, a piece at a time."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from .result import LABELS, Evaluation, Gate, ScoreTable, Training
from .scores import Tally
from .table import DRIVEN, Methods, column_of

_LEARNERS = {"model": "the model's", "against": "the old model's", "baselines": "the baselines'"}


class Metrics:
    def __init__(self, methods: Methods) -> None:
        self._methods = methods
        self._planned, self._driven = _Section(""), _Section(DRIVEN)
        self._overlap = 0.0
        self._period_s = np.inf, -np.inf
        self._inside_period: Counter[str] = Counter()

    @property
    def trips(self) -> int:
        return self._planned.trips

    def add(self, rows: pd.DataFrame) -> None:
        self._planned.add(rows)
        self._driven.add(rows)
        self._overlap += float(np.nansum(rows[f"{DRIVEN}overlap"]))
        depart_s = rows["depart_s"].to_numpy()
        self._period_s = depart_s.min(initial=self._period_s[0]), depart_s.max(initial=self._period_s[1])
        for learner, (_, (first_s, last_s)) in self._training().items():
            self._inside_period[learner] += int(
                np.count_nonzero((first_s <= depart_s) & (depart_s <= last_s))
            )

    def planned(self) -> ScoreTable:
        return self._planned.table()

    def evaluation(self, reading: dict[str, Any], gate: Gate | None) -> Evaluation:
        baselines = self._methods.baselines
        planned, traces = self.planned(), self._driven.trips
        return Evaluation(
            **{
                name: getattr(planned["model"], name)
                for name in ("mae_s", "mape", "rmsle", "bias", "median_ratio")
            },
            coverage=planned.coverage,
            trips_scored=self.trips,
            left_out=reading["set_aside"],
            period=self._local(self._period_s),
            trips_in_training_period=self._inside_period["model"],
            warnings=[
                f"{count:,} of {self.trips:,} trips fall inside {_LEARNERS[learner]} training period, which "
                "flatters the scores. Evaluate on later trips."
                for learner, count in self._inside_period.items()
                if count
            ],
            planned=planned,
            driven=self._driven.table() if traces else None,
            overlap=self._overlap / traces if traces else None,
            baseline_trips=baselines.trips if baselines else None,
            training={
                learner: Training(trips, self._local(period_s))
                for learner, (trips, period_s) in self._training().items()
            },
            gate=gate,
            reading=reading,
        )

    def _training(self) -> dict[str, tuple[int, tuple[float, float]]]:
        """For each learner, the number of its trips and their period."""
        model, baselines, against = self._methods
        found = {
            learner: (each.facts["trips_used"], each.facts["period_s"])
            for learner, each in (("model", model), ("against", against))
            if each and each.facts.get("period_s")
        }
        return found | ({"baselines": (baselines.trips, baselines.period_s)} if baselines else {})

    def _local(self, period_s: tuple[float, float]) -> tuple[str, str]:
        first, last = (self._methods.model.clock.at(s).isoformat(timespec="seconds") for s in period_s)
        return first, last


class _Section:
    """The tallies of the columns with one prefix."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._covered = prefix, 0
        self._tallies: dict[str, Tally] = defaultdict(Tally)

    @property
    def trips(self) -> int:
        return self._tallies["model"].trips

    def add(self, rows: pd.DataFrame) -> None:
        realised_s, trip_hash = rows["duration_s"].to_numpy(), rows["trip_hash"].to_numpy()
        eta_s, low_s, high_s = (
            rows[self._prefix + name].to_numpy() for name in ("eta_s", "eta_low_s", "eta_high_s")
        )
        self._covered += int(np.count_nonzero((low_s <= realised_s) & (realised_s <= high_s)))
        for method in LABELS:
            if (column := self._prefix + column_of(method)) in rows:
                self._tallies[method].add(rows[column].to_numpy(), eta_s, realised_s, trip_hash)

    def table(self) -> ScoreTable:
        tallies = {method: tally for method, tally in self._tallies.items() if tally.trips}
        scores = {method: tally.scores(is_baseline=method != "model") for method, tally in tallies.items()}
        return ScoreTable(scores, self._covered / self.trips)
