"""The columns that describe a trip without placing it: its heading, and the user's own features."""

import numpy as np
import pyarrow as pa

HEADING = "heading"


class Extras:
    """Keeps such columns as text, to be looked up by rows' keys. A log's trip goes by its first fix."""

    def __init__(self) -> None:
        self._keys: list[np.ndarray] = []
        self._cells: list[dict[str, pa.Array]] = []

    def add(self, keys: np.ndarray, cells: dict[str, pa.Array]) -> None:
        """Keys must rise from one call to the next."""
        if cells and len(keys):
            self._keys.append(keys)
            self._cells.append({name: text.dictionary_encode() for name, text in cells.items()})

    def at(self, keys: np.ndarray) -> dict[str, np.ndarray]:
        """Text by column, with "" for a row whose table lacks the column."""
        found = {name: np.full(len(keys), "", object) for cells in self._cells for name in cells}
        batch = np.searchsorted([each[0] for each in self._keys], keys, side="right") - 1
        for number in np.unique(batch[batch >= 0]).tolist():
            rows = np.flatnonzero((batch == number) & (keys <= self._keys[number][-1]))
            positions = np.searchsorted(self._keys[number], keys[rows])
            for name, text in self._cells[number].items():
                found[name][rows] = text.take(positions).to_numpy(zero_copy_only=False)
        return found
