"""Written dates, and the order of their day and month."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from ...errors import TripsError
from ...tables.table import matches, pc
from .numbers import or_zero

_MONTHS = pa.array(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"])
_TYPO_SHARE = 0.2  # when fewer dates than this show an order, they may be mistakes
_PASS_AN_ORDER = "Pass ReadOptions(date_order='dmy') or ReadOptions(date_order='mdy')"


class Dates:
    """The three parts of written dates. Where all are short numbers, their order is `open`."""

    def __init__(self, text: pa.Array, parts: dict[str, pa.Array]) -> None:
        self.text = text
        self._a, self._b, self._c = (_number_or_month(parts[name]) for name in "abc")
        self._year_first = matches(parts["a"], r"^\d{4}$")
        self._month_first = matches(parts["a"], "^[a-z]")
        self.open = matches(parts["a"], r"^\d\d?$") & matches(parts["b"], r"^\d")
        self._year_last = (self._c > 99) | matches(parts["a"], r"^\d$") | matches(parts["mark"], r"\.")

    def possible_orders(self) -> list[str]:
        return ["dmy", "mdy"] if self._year_last[self.open].any() else ["dmy", "mdy", "ymd"]

    def days(self, order: str) -> np.ndarray:
        """Days since 1970."""
        ymd = self._year_first | (self.open & (order == "ymd"))
        mdy = self._month_first | (self.open & (order == "mdy"))
        year = np.where(ymd, self._a, self._c)
        year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
        month = np.where(mdy, self._a, self._b)
        day = np.where(ymd, self._c, np.where(mdy, self._b, self._a))
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        start, end = (
            m.astype("datetime64[D]").astype(np.int64) for m in (months, months + np.timedelta64(1, "M"))
        )
        valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        return np.where(valid, start + day - 1, np.nan)

    def is_half_converted(self) -> bool:
        """A spreadsheet of the other order swaps the dates that it can read, and leaves the rest as text."""
        converted, left = self._c[self._year_first], np.maximum(self._a, self._b)[self.open]
        months = np.unique(self._b[self._year_first])
        return len(months) > 2 and len(left) > 0 and converted.max() <= 12 < left.min()


def find_date_order(label: str, batches: Iterable[Dates]) -> str:
    """The order that makes dates of more values than any other, if they are enough to be believed."""
    doubt, spans = None, {}
    for dates in batches:
        readings = {order: dates.days(order)[dates.open] for order in dates.possible_orders()}
        valid = {order: ~np.isnan(days) for order, days in readings.items()}
        best, *others = sorted(readings, key=lambda order: -valid[order].sum())
        if best != "ymd":
            _check_one_order(label, dates, valid["dmy"], valid["mdy"])
        for order, days in readings.items():  # of the dates that do not decide, as each order reads them
            undecided = days[np.logical_and.reduce([valid["dmy"], valid["mdy"], valid[order]])]
            spans[order] = np.union1d(spans.get(order, []), undecided)
        settled = True
        for other in others:
            against, differ = valid[best] & ~valid[other], np.abs(readings[other] - readings[best]) > 0
            if not against.any():
                settled = False
                if differ.any() and not doubt:
                    doubt = (
                        f"{_first(dates, differ)}, and none shows whether the day or the month comes first"
                    )
            elif against.mean() < _TYPO_SHARE and _length(spans[best]) > 2 * _length(spans[other]):
                settled = False
                doubt = (
                    f"{_first(dates, against)} in only {against.sum():,} of its rows, and their order would "
                    f"scatter {_length(spans[other]):,} days of rows over {_length(spans[best]):,} days"
                )
        if settled:
            return best
    if doubt is None:
        return "dmy"  # every order gives the same dates
    raise TripsError(f"{label} has dates such as {doubt}.\n{_PASS_AN_ORDER}, or ymd.")


def _check_one_order(label: str, dates: Dates, day_first: np.ndarray, month_first: np.ndarray) -> None:
    fewer, more = sorted([(day_first & ~month_first).sum(), (month_first & ~day_first).sum()])
    if fewer > more / 10:
        raise TripsError(
            f"{label} has the day first in some dates and the month first in others.\n"
            "Export it again in one format, or pass ReadOptions(date_order=ORDER) to set the others aside."
        )
    if dates.is_half_converted():
        raise TripsError(
            f"{label} has two forms of date, as when a spreadsheet swaps the day and the month wherever it "
            "can.\nUse the file as it was exported. If the dates are right, pass "
            "ReadOptions(date_order=ORDER)."
        )


def _first(dates: Dates, chosen: np.ndarray) -> str:
    return dates.text.filter(dates.open)[int(chosen.argmax())].as_py()


def _length(days: np.ndarray) -> int:
    return int(np.ptp(days)) + 1 if len(days) else 1


def _number_or_month(part: pa.Array) -> np.ndarray:
    """0 for anything else."""
    month = np.asarray(pc.index_in(pc.utf8_slice_codeunits(part, 0, 3), _MONTHS).fill_null(-1)) + 1
    return month + or_zero(pc.if_else(pc.ascii_is_decimal(part), part, "")).astype(np.int64)
