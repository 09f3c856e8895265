"""The user's own features, such as a vehicle's type or the rain: factors on the ETA and on its spread."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...data.errors import InputError, LimitError, TripsError
from .predict import Adjustment

MAX_CATEGORIES = 5000
_BLANKS = ("", "nan", "na", "n/a", "null", "<na>")
_NUMERIC_SHARE = 0.9  # of a column's filled cells, for the rest to count as blank
_KNOTS, _LISTED = 7, 12


class Covariate(NamedTuple):
    """Effects by category, or linear between numbers. They average zero over the training trips."""

    name: str
    levels: list[Any]  # all text, or all numbers in rising order
    log_factor: list[float]  # by level
    log_spread: list[float]
    variance: float = 0.0  # of the log factor, over the training trips

    @property
    def is_numeric(self) -> bool:
        return not isinstance(self.levels[0], str)

    def place(self, text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value as a fractional index into the levels, or NaN; and which of those are not just blank."""
        if self.is_numeric:
            numbers, unreadable = read_numbers(text)
            places = np.interp(numbers, self.levels, np.arange(len(self.levels)))
            return np.where(np.isnan(numbers), np.nan, places), unreadable
        (words, index), known = _words(text), {level: number for number, level in enumerate(self.levels)}
        places = np.array([known.get(word, np.nan) for word in words], float)
        return places[index], (np.isnan(places) & ~np.isin(words, _BLANKS))[index]

    def refusal(self) -> str:
        if self.is_numeric:
            return f"{self.name} is not a number"
        listed = ", ".join(self.levels[:_LISTED]) + (", ..." if len(self.levels) > _LISTED else "")
        return f"{self.name} is not one of the known categories: {listed}"


def new_covariate(name: str, text: np.ndarray) -> Covariate:
    """With no effect yet, and with the levels that these training values call for."""
    numbers, unreadable = read_numbers(text)
    numbers = numbers[~np.isnan(numbers)]
    if not (len(numbers) or unreadable.any()):
        raise TripsError(f"No usable trip has a value for the feature {name!r}. Check the column's name.")
    is_numeric = len(numbers) >= _NUMERIC_SHARE * (len(numbers) + unreadable.sum())
    levels = _knots(numbers) if is_numeric else sorted(set(_words(text)[0]).difference(_BLANKS))
    if len(levels) > MAX_CATEGORIES:
        raise LimitError(
            f"The feature {name!r} has {len(levels):,} categories; the limit is {MAX_CATEGORIES:,}."
        )
    return Covariate(name, levels, [0.0] * len(levels), [0.0] * len(levels))


def _knots(values: np.ndarray) -> list[float]:
    """Quantiles of all but the commonest value, which may be nearly all of them, as a dry hour is."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2 * _KNOTS:
        return distinct.tolist()
    commonest = distinct[counts.argmax()]
    others = np.quantile(values[values != commonest], np.linspace(0.01, 0.99, _KNOTS), method="nearest")
    return np.unique(np.r_[others, commonest]).tolist()


def read_numbers(text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers with either decimal mark, or NaN; and which of the NaN are not just blank."""
    words, index = _words(text)
    numbers = np.array(list(map(_number, words)), float)
    return numbers[index], (np.isnan(numbers) & ~np.isin(words, _BLANKS))[index]


def _words(text: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct values in lower case, and each row's index among them."""
    numbers: dict[str, int] = {}
    index = np.array([numbers.setdefault(each, len(numbers)) for each in text.tolist()], int)
    return [each.strip().casefold() for each in numbers], index


def _number(word: str) -> float:
    try:
        number = float(word.replace(",", "."))
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan


def adjust(
    covariates: Sequence[Covariate], columns: Mapping[str, np.ndarray], count: int
) -> tuple[Adjustment, np.ndarray]:
    """What their features do to so many trips; and for each, "" or why one of its values is of no use."""
    (log_factor, log_spread, variance), problem = np.zeros((3, count)), np.full(count, "", object)
    for covariate in covariates:
        places, unknown = covariate.place(columns.get(covariate.name, np.full(count, "")))
        levels, is_blank = np.arange(len(covariate.levels)), np.isnan(places)
        log_factor += np.where(is_blank, 0, np.interp(places, levels, covariate.log_factor))
        log_spread += np.where(is_blank, 0, np.interp(places, levels, covariate.log_spread))
        variance += is_blank * covariate.variance
        problem[unknown] = covariate.refusal()
    return Adjustment(log_factor, log_spread, variance), problem


def adjust_one(covariates: Sequence[Covariate], features: Mapping[str, object] | None) -> Adjustment:
    """The same for one trip, or for many that share their features. A value of no use is an error."""
    if not (covariates or features):
        return _USUAL
    names = [covariate.name for covariate in covariates]
    if not isinstance(features, Mapping | None):
        raise InputError(f"{features!r} is not a mapping from features' names to their values.")
    for name in (features or {}).keys() - set(names):
        known = f"It has: {', '.join(names)}." if names else "Name it in `features=` when you train."
        raise InputError(f"The model has no feature {name!r}. {known}")
    columns = {
        name: np.array(["" if value is None else str(value)]) for name, value in (features or {}).items()
    }
    adjustment, (problem,) = adjust(covariates, columns, 1)
    if problem:
        raise InputError(f"The value of {problem}.")
    return Adjustment._make(field.item() for field in adjustment)


_USUAL = Adjustment()
