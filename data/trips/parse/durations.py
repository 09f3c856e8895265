"""Durations out of a column, and the signs that they are not what they seem."""

import numpy as np
import pyarrow as pa

from ...errors import TripsError
from ...tables.table import as_text
from ..options import DURATION_UNITS_S
from .columns import unit_in_name
from .numbers import extract, parse_numbers, parse_spelled_durations

_USUAL_SPEED_MPS = (0.8, 40.0)  # as the crow flies; narrower than the step from one unit to the next
_TELLING_ROWS = 20  # fewer odd durations are bad rows, rather than a bad column
_MOVED_M = 250.0
_TWO_PARTS = r"^(?P<whole>\d+):(?P<sixtieths>[0-5]\d(?:[.,]\d+)?)$"


class DurationParser:
    """Reads a column of durations, with one unit for those that state none."""

    def __init__(self, table_name: str, name: str, unit: str | None) -> None:
        self._label, self._named_unit = f"{table_name}: {name!r}", unit_in_name(name)
        self.unit = unit

    def parse(self, column: pa.Array, distance_m: np.ndarray, *, grouping: str, strict: bool) -> np.ndarray:
        """Seconds. `distance_m` is NaN off the map. Only if `strict` is a unit in doubt an error."""
        amounts = parse_numbers(column, grouping=grouping)
        seconds, units = np.full(len(column), np.nan), list(DURATION_UNITS_S)
        if np.isnan(amounts).any():
            seconds, parts = parse_spelled_durations(column), extract(as_text(column), _TWO_PARTS)
            split = parse_numbers(parts["whole"]) + parse_numbers(parts["sixtieths"]) / 60
            if np.isnan(split).sum() < np.isnan(amounts).sum():  # 12:30 is twelve and a half of something
                amounts, units = split, ["min", "h"]
        if self.unit not in units and (amounts > 0).any():
            self.unit = self._choose_unit(units, _median_speed(distance_m, amounts), len(amounts), strict)
        length_s = DURATION_UNITS_S.get(self.unit or "", np.nan)
        return np.where(np.isnan(amounts), seconds, np.where(amounts > 0, amounts * length_s, 0))

    def _choose_unit(self, units: list[str], speed: float, count: int, strict: bool) -> str | None:
        """The one in the name, unless the speeds belie it; or else the only one that they bear out."""
        low, high = _USUAL_SPEED_MPS
        fitting = next((unit for unit in units if low <= speed / DURATION_UNITS_S[unit] <= high), None)
        named = self._named_unit if self._named_unit in units else None
        if named and (fitting in (None, named) or count < _TELLING_ROWS):
            return named
        if not strict and (named or not fitting):
            return None
        if named and fitting:
            named_kph, fitting_kph = (3.6 * speed / DURATION_UNITS_S[unit] for unit in (named, fitting))
            raise TripsError(
                f"{self._label} is named as if in {named}, which gives a median speed of {named_kph:,.1f} "
                f"km/h. In {fitting} that is {fitting_kph:.1f} km/h.\nPass "
                f"ReadOptions(duration_unit='{fitting}'), or {named} if the name is right."
            )
        if not fitting and not np.isnan(speed):
            raise TripsError(
                f"{self._label} shows its unit neither in its name nor in the speeds.\n"
                f"Pass ReadOptions(duration_unit=UNIT) with one of {', '.join(units)}."
            )
        return fitting


def rounding_s(seconds: np.ndarray) -> float:
    """To what durations were rounded. A column that is mostly empty counts as the coarsest."""
    read = np.round(seconds[~np.isnan(seconds)])
    if len(read) <= len(seconds) / 2:
        return np.inf
    return next((step for step in (3600, 1800, 900, 600, 300, 60, 6) if (read % step == 0).mean() > 0.95), 1)


def check_rounding(name: str, duration_s: np.ndarray, distance_m: np.ndarray) -> None:
    """Refuse times so coarse that real trips last no time. The trips that are left would all be too long."""
    duration_s = duration_s[(distance_m > _MOVED_M) & (duration_s >= 0)]
    if len(duration_s) < _TELLING_ROWS or not duration_s.any():
        return
    step_s, vanished = rounding_s(duration_s[duration_s > 0]), (duration_s == 0).mean()
    if step_s >= 300 and vanished > 0.05:
        raise TripsError(
            f"{name} has times rounded to {step_s / 60:.0f} minutes, so {vanished:.0%} of its trips last no "
            "time and the rest seem too long.\nName a column of exact durations with "
            "ReadOptions(columns={'duration': NAME}), or export the times unrounded."
        )


def _median_speed(distance_m: np.ndarray, amounts: np.ndarray) -> float:
    usable = (distance_m > 0) & (amounts > 0)
    return float(np.median(distance_m[usable] / amounts[usable])) if usable.any() else np.nan
