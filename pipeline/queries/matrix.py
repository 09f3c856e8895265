"""Times and distances between many points."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.clock import Instant, instant_of
from ...data.errors import InputError, LimitError
from ...data.threads import map_threads
from ...models.eta.predict import Adjustment, check_probability, check_seconds, probability_within, quantile_s
from ..engine.batches import FIGURES, TIMED, Planned, time_planned
from ..engine.engine import Engine
from ..engine.request import Request, as_heading

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 25_000_000
_FEW_TARGETS = 12  # up to here, one guided search for each target beats one blind search for all
_CELLS_A_TASK = 500


@dataclass(frozen=True, eq=False)
class Matrix:
    """Arrays with a row for each source and a column for each target; NaN where there is no route."""

    drive_s: np.ndarray
    eta_s: np.ndarray
    eta_low_s: np.ndarray
    eta_high_s: np.ndarray
    distance_m: np.ndarray
    depart: datetime
    spread: np.ndarray = field(repr=False)
    quantiles: list[np.ndarray] = field(repr=False)  # of each row's calibration

    def probability_within(self, seconds: float) -> np.ndarray:
        """For each cell, the probability that its trip ends within so many seconds."""
        check_seconds(seconds)
        rows = zip(self.quantiles, self.eta_s, self.spread, strict=True)
        return np.reshape([probability_within(*row, seconds) for row in rows], self.eta_s.shape)

    def within_s(self, probability: float) -> np.ndarray:
        """For each cell, the time within which its trip ends with this probability, from 0.01 to 0.99."""
        check_probability(probability)
        rows = zip(self.quantiles, self.eta_s, self.spread, strict=True)
        return np.reshape([quantile_s(*row, probability) for row in rows], self.eta_s.shape)

    def to_dict(self) -> dict[str, Any]:
        """Nested lists with None for NaN, ready for JSON."""
        arrays = {name: getattr(self, name) for name in FIGURES}
        lists = {name: np.where(np.isnan(array), None, array).tolist() for name, array in arrays.items()}  # pyright: ignore
        return {"depart": self.depart.isoformat()} | lists

    def to_frame(self) -> pd.DataFrame:
        """One row for each cell. `source` and `target` count from zero."""
        import pandas as pd

        source, target = np.indices(self.drive_s.shape).reshape(2, -1)
        return pd.DataFrame(
            {"source": source, "target": target} | {name: getattr(self, name).ravel() for name in FIGURES}
        )


def matrix(
    engine: Engine,
    sources: Any,
    targets: Any,
    depart: datetime,
    headings: Any,
    adjustment: Adjustment,
    jobs: int,
) -> Matrix:
    sources, targets = _as_points(sources, "sources"), _as_points(targets, "targets")
    if len(sources) * len(targets) > MAX_CELLS:
        raise LimitError(
            f"{len(sources):,} × {len(targets):,} is past the limit of {MAX_CELLS:,} cells. Ask in blocks."
        )
    heading = np.array(
        [as_heading(each) for each in ([None] * len(sources) if headings is None else headings)]
    )
    if len(heading) != len(sources):
        raise InputError(f"There are {len(heading)} headings for {len(sources)} sources. Give one for each.")
    origins, ends = engine.place(sources, "source", heading), engine.place(targets, "target")
    router, cells, when = engine.router, np.empty((len(origins), len(ends)), TIMED), instant_of(depart)
    for_all = Instant(*(np.full(len(ends), value) for value in when))

    def fill(rows: range) -> None:
        for row in rows:
            origin, source = (
                np.repeat(origins[row : row + 1], len(ends)),
                np.tile(sources[row], (len(ends), 1)),
            )
            few = len(ends) <= _FEW_TARGETS
            paths = router.plan(origin, ends, for_all) if few else router.plan_from(origin[0], ends, when)
            request = Request(
                *source.T, *targets.T, depart=for_all, heading=heading[row], adjustment=adjustment
            )
            cells[row] = time_planned(engine, Planned(request, origin, ends, paths))

    rows, step = range(len(origins)), _CELLS_A_TASK // max(len(ends), 1) + 1
    map_threads(fill, [rows[start : start + step] for start in rows[::step]], jobs)
    quantiles = [engine.calibrations.of(moving).quantiles for moving in origins["moving"]]
    return Matrix(
        **{name: cells[name].copy() for name in (*FIGURES, "spread")}, depart=depart, quantiles=quantiles
    )


def _as_points(points: Any, role: str) -> np.ndarray:
    try:
        array = np.array(points, np.float64).reshape(len(points), 2)
    except (TypeError, ValueError):
        raise InputError(f"The {role} must be a list of (lat, lon) pairs.") from None
    return array
