"""The account of every row: kept, or set aside for a reason."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..files import StrPath
from ..spool import Spool, add_rows, read_rows
from ..tables.write import TableWriter
from .clocks import Rollover
from .extras import Extras

ROW_BITS = 40  # a row's key is its table's number above these bits, and its own number in them
_PAGE_BITS = 20
_REJECT = np.dtype([("key", "i8"), ("reason", "i2")])


@dataclass
class _Account:
    name: str
    choices: dict[str, object] = field(default_factory=dict)
    rows_read: int = 0
    trips_kept: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    trips_set_aside: Counter[str] = field(default_factory=Counter)  # of those, as whole trips


class Ledger:
    def __init__(self) -> None:
        self.accounts: list[_Account] = []
        self.extras = Extras()
        self.rollover = Rollover()
        self._reasons: dict[str, int] = {}
        self._rejects: Spool[bytes] = Spool(memory_share=0.25)

    def open_account(self, name: str) -> None:
        self.accounts.append(_Account(name))

    def enter(self, rows: np.ndarray) -> np.ndarray:
        """Count rows of the newest table as read, and return their keys."""
        self.accounts[-1].rows_read += len(rows)
        return rows.astype(np.int64) + ((len(self.accounts) - 1) << ROW_BITS)

    def screen(self, keys: np.ndarray, faults: Mapping[str, np.ndarray]) -> np.ndarray:
        """Set each faulty row aside for its first fault, and return which rows are left."""
        sound = np.ones(len(keys), bool)
        for reason, faulty in faults.items():
            self.set_aside(keys[sound & faulty], reason)
            sound &= ~faulty
        return sound

    def set_aside(self, keys: np.ndarray, reason: str) -> None:
        if not len(keys):
            return
        rejects = np.empty(len(keys), _REJECT)
        rejects["key"], rejects["reason"] = keys, self._reasons.setdefault(reason, len(self._reasons))
        add_rows(self._rejects, keys >> _PAGE_BITS, rejects)
        for account, count in self._by_account(keys):
            account.set_aside[reason] += count

    def count_trips(self, keys: np.ndarray, change: int) -> None:
        for account, count in self._by_account(keys):
            account.trips_kept += change * count

    def set_trips_aside(self, keys: np.ndarray, reason: str) -> None:
        """For trips that were counted as kept."""
        self.set_aside(keys, reason)
        for account, count in self._by_account(keys):
            account.trips_kept -= count
            account.trips_set_aside[reason] += count

    def summary(self) -> dict[str, Any]:
        return {
            "sources": [{"name": a.name, **a.choices, **_totals([a])} for a in self.accounts],
            **_totals(self.accounts),
        }

    def write_rejects(self, path: StrPath) -> None:
        reasons = np.array(list(self._reasons), object)
        with TableWriter(path) as writer:
            writer.write(
                pd.DataFrame({"file": reasons[:0], "row": np.zeros(0, np.int64), "reason": reasons[:0]})
            )
            for page in self._rejects.sizes():
                rejects = read_rows(self._rejects, [page], _REJECT)
                rejects = rejects[np.argsort(rejects["key"], kind="stable")]
                name = self.accounts[page >> (ROW_BITS - _PAGE_BITS)].name
                rows = rejects["key"] % (1 << ROW_BITS)
                writer.write(pd.DataFrame({"file": name, "row": rows, "reason": reasons[rejects["reason"]]}))

    def _by_account(self, keys: np.ndarray) -> list[tuple[_Account, int]]:
        tables, counts = np.unique(keys >> ROW_BITS, return_counts=True)
        return [(self.accounts[t], count) for t, count in zip(tables.tolist(), counts.tolist(), strict=True)]


def _totals(accounts: list[_Account]) -> dict[str, Any]:
    set_aside = sum((account.set_aside for account in accounts), Counter())
    return {
        "rows_read": sum(account.rows_read for account in accounts),
        "trips_kept": sum(account.trips_kept for account in accounts),
        "set_aside": dict(set_aside.most_common()),
        "trips_set_aside": dict(sum((account.trips_set_aside for account in accounts), Counter())),
    }
