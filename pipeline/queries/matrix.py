"""Times and distances between many points."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.clock import Instant, instant_of
from ...data.errors import InputError, LimitError
from ...data.threads import map_threads
from ..engine.batches import FIGURES, Planned, time_planned
from ..engine.engine import Engine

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


def matrix(engine: Engine, sources: Any, targets: Any, depart: datetime, jobs: int) -> Matrix:
    sources, targets = _as_points(sources, "sources"), _as_points(targets, "targets")
    if len(sources) * len(targets) > MAX_CELLS:
        raise LimitError(
            f"{len(sources):,} × {len(targets):,} is past the limit of {MAX_CELLS:,} cells. Ask in blocks."
        )
    origins, ends = engine.place(sources, "source"), engine.place(targets, "target")
    router, cells = engine.router, np.empty((len(FIGURES), len(origins), len(ends)))
    when = instant_of(depart)
    for_all = Instant(*(np.full(len(ends), value) for value in when))

    def fill(rows: range) -> None:
        for row in rows:
            origin = np.repeat(origins[row : row + 1], len(ends))
            few = len(ends) <= _FEW_TARGETS
            paths = router.plan(origin, ends, for_all) if few else router.plan_from(origin[0], ends, when)
            cells[:, row] = time_planned(engine, Planned(origin, ends, for_all, paths))

    rows, step = range(len(origins)), _CELLS_A_TASK // max(len(ends), 1) + 1
    map_threads(fill, [rows[start : start + step] for start in rows[::step]], jobs)
    return Matrix(*cells, depart=depart)


def _as_points(points: Any, role: str) -> np.ndarray:
    try:
        array = np.array(points, np.float64).reshape(len(points), 2)
    except (TypeError, ValueError):
        raise InputError(f"The {role} must be a list of (lat, lon) pairs.") from None
    return array
