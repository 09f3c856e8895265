"""A seeded sample of a stream of trips, in bounded memory."""

import numpy as np
import pandas as pd

from ...data.trips.kinds import Records
from ..training.placing import row_hashes


def trip_hashes(ends: Records) -> np.ndarray:
    """A random number in [0, 1) for each trip, whatever the file or row that holds it."""
    return row_hashes(*(np.round(column, 5) for column in ends[2:]))


class Sample:
    """Keeps the rows of lowest `trip_hash`: all of them, until there are more than `size`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._parts: list[pd.DataFrame] = []
        self.highest_hash = 1.0  # no row above this can still get in

    def add(self, rows: pd.DataFrame) -> None:
        self._parts.append(rows.loc[rows["trip_hash"] <= self.highest_hash])
        if sum(map(len, self._parts)) > 1.25 * self._size:
            self.highest_hash = self.rows()["trip_hash"].iloc[-1]

    def rows(self) -> pd.DataFrame:
        """In the order of their trip_hashes, so that the first few are a sample too."""
        rows = pd.concat(self._parts, ignore_index=True).sort_values("trip_hash", kind="stable")
        self._parts = [rows.head(self._size).reset_index(drop=True)]
        return self._parts[0]
