"""From the cost of a route to what the trip is likely to take.

    eta = delay at the start + pace * cost + delay at the end

The pace and the delays depend on the trip's ends and on the clock, but never on its cost or its route. So a
higher cost always gives a higher ETA. What depends on the clock is worked out at whole hours, and is linear
in between, so the ETA moves as smoothly as the cost does.
"""

from typing import Any, NamedTuple

import numpy as np

from ...data.clock import HOUR_S, Instant
from ...data.compiled import Record, inlined, lean_kernel
from ...data.errors import InputError
from ...routing.costs.profiles import KNOTS
from .features import (
    DAY_LEVEL,
    FEATURES,
    FIRST_KEY,
    HOUR,
    IS_MOVING,
    PLACE_EFFECT,
    ROAD_VARIANCE,
    STRAIGHT_M,
    WEEKDAY,
    Survey,
    clock_features,
    day_of,
)
from .places import END_FAMILIES, place_effect
from .trees import Forest, constant_forest, forest_sum, is_forest

PROBABILITIES = np.linspace(0, 1, 101)
FULL_DELAY_M = 250.0  # ends nearer than this get a share of the delays, so that going nowhere takes no time
_LENGTH_SD = 0.2  # of a log error, for each factor of e by which a trip is longer or shorter than any seen

TERMS = np.dtype(
    [
        ("start_s", "f8"),  # the usual delays
        ("end_s", "f8"),
        ("place_weight", "f8"),  # 1, where the place effect is part of the log pace as well as a feature
        ("knot_s", "f8"),  # an hour; 0 reads the clock as it is
        ("shortest_m", "f8"),  # the range of the trips seen, as the crow flies
        ("longest_m", "f8"),
        ("seen_variance", "f8"),  # what thin data added to the held-out errors, and so to the spread
    ]
)
ESTIMATE = np.dtype([(name, "f8") for name in ("eta_s", "start_s", "end_s", "spread")])


class Calibration(NamedTuple):
    """Arrays only, or NamedTuples of arrays: the model file stores them field by field."""

    terms: np.ndarray  # TERMS, one
    frame: np.ndarray  # float64, as in Viewpoint
    first_day: np.ndarray  # int64, one: the date of the first level, in days since 1970
    day_level: np.ndarray  # float32, a log pace; dates outside the table have a level of zero
    hour_share: np.ndarray  # float32, by hour of the week: how much of its date's level shows then
    place_effects: np.ndarray  # float32, log paces: see `places`
    place_delays_s: np.ndarray  # float32, likewise
    steady_pace: Forest  # log paces, from features that do not change with the clock
    clock_pace: Forest  # and from any
    log_spread: Forest
    quantiles: np.ndarray  # float64: of log(realised / eta) / spread, at PROBABILITIES


class Adjustment(NamedTuple):
    """What the user's features do to a trip, or to each of many."""

    log_factor: Any = 0.0
    log_spread: Any = 0.0
    variance: Any = 0.0  # of the effects of those that were left out


def no_calibration() -> Calibration:
    """Every ETA, and both ends of its interval, equal the route's cost."""
    terms, nothing = np.zeros(1, TERMS), constant_forest(0.0)
    terms["longest_m"] = np.inf
    levels = np.zeros(1, np.int64), np.zeros(1, np.float32), np.ones(KNOTS, np.float32)
    tables = np.zeros(5), *levels, *np.zeros((2, 1), np.float32)
    return Calibration._make((terms, *tables, nothing, nothing, nothing, np.zeros(len(PROBABILITIES))))


@lean_kernel
def estimate(
    out: Record,
    calibration: Calibration,
    hour_variance: np.ndarray,
    row: np.ndarray,
    summary: Record,
    depart: Instant,
    adjustment: Adjustment,
) -> None:
    """Fill in an ESTIMATE from a trip's described row and its SUMMARY."""
    log_pace = weigh_places(out, calibration, row, np.exp(adjustment.log_factor))
    log_pace += adjustment.log_factor + forest_sum(calibration.steady_pace, row)
    log_spread = variance = 0.0
    for knot in range(2):
        weight, hour = set_clock(row, calibration, depart, knot)
        if weight:
            log_pace += weight * (row[DAY_LEVEL] + forest_sum(calibration.clock_pace, row))
            log_spread += weight * forest_sum(calibration.log_spread, row)
            variance += weight * hour_variance[hour]
    out["eta_s"] = eta_of(out, log_pace, summary["drive_s"], summary["closed_s"], summary["reopened_s"])
    terms = calibration.terms[0]
    variance += thin_data_variance(terms, row[ROAD_VARIANCE], row[STRAIGHT_M])
    out["spread"] = spread_of(terms, log_spread, variance, adjustment, out["eta_s"], summary["closed_s"])


@inlined
def weigh_places(out: Record, calibration: Calibration, row: np.ndarray, factor: float) -> float:
    """Fill in an ESTIMATE's two delays and a row's place effect. Returns the places' part of the log pace."""
    terms, keys = calibration.terms[0], row[FIRST_KEY:]
    share = factor * min((row[STRAIGHT_M] - 1.0) / FULL_DELAY_M, 1.0)
    start_s = terms["start_s"] + place_effect(calibration.place_delays_s, keys[:END_FAMILIES])
    end_s = terms["end_s"] + place_effect(calibration.place_delays_s, keys[END_FAMILIES : 2 * END_FAMILIES])
    out["start_s"] = 0.0 if row[IS_MOVING] else share * max(start_s, 0.0)
    out["end_s"] = share * max(end_s, 0.0)
    row[PLACE_EFFECT] = np.float32(place_effect(calibration.place_effects, keys))
    return terms["place_weight"] * row[PLACE_EFFECT]


@inlined
def set_clock(row: np.ndarray, calibration: Calibration, depart: Instant, knot: int) -> tuple[float, int]:
    """Fill in the clock at the knot before a departure (0) or after it (1). Returns its weight and hour."""
    knot_s = calibration.terms[0]["knot_s"]
    past = depart.week_s % knot_s / knot_s if knot_s else 0.0
    shift_s = (knot - past) * knot_s + min(knot_s, 1.0)
    week_s = depart.week_s + shift_s  # a second past the knot, so that rounding cannot change the day
    row[HOUR], row[WEEKDAY] = clock_features(week_s)
    day = day_of(week_s, depart.utc_s + shift_s) - calibration.first_day[0]
    hour = int(week_s / HOUR_S) % KNOTS
    is_known = 0 <= day < len(calibration.day_level)
    row[DAY_LEVEL] = calibration.day_level[int(day)] * calibration.hour_share[hour] if is_known else 0.0
    return past if knot else 1.0 - past, hour


@inlined
def eta_of(delays: Record, log_pace: float, drive_s: float, closed_s: float, reopened_s: float) -> float:
    pace = np.exp(log_pace)
    # A closure ends when it ends, however quick the driver was in getting there.
    until_reopened_s = max(delays["start_s"] + pace * (reopened_s - closed_s), reopened_s)
    return until_reopened_s + pace * (drive_s - reopened_s) + delays["end_s"]


@inlined
def spread_of(
    terms: Record, log_spread: float, variance: float, adjustment: Adjustment, eta_s: float, closed_s: float
) -> float:
    """From what the trees give, and the variance that thin data adds."""
    usual = np.exp(2 * (log_spread + adjustment.log_spread))
    spread = np.sqrt(max(usual - terms["seen_variance"], usual / 2) + variance + adjustment.variance)
    return spread * (eta_s - closed_s) / eta_s if closed_s else spread  # waiting is certain


@inlined
def thin_data_variance(terms: Any, road_variance: Any, straight_m: Any) -> Any:
    """What a trip's roads and length leave unknown. Takes arrays of trips outside kernels."""
    beyond = np.maximum(np.maximum(terms["shortest_m"] / straight_m, straight_m / terms["longest_m"]), 1.0)
    return road_variance + (_LENGTH_SD * np.minimum(np.log(beyond), 2.0)) ** 2


def estimate_all(
    calibration: Calibration,
    survey: Survey,
    rows: np.ndarray,
    summaries: np.ndarray,
    depart: Instant,
    adjustment: Adjustment,
) -> np.ndarray:
    """An ESTIMATE for each of many trips. Those with no path get NaN."""
    out = np.full(len(rows), np.nan, ESTIMATE)
    adjustment = Adjustment._make(np.full(len(rows), field, np.float64) for field in adjustment)
    _estimate_into(out, calibration, survey.hour_variance, rows, summaries, depart, adjustment)
    return out


@lean_kernel
def _estimate_into(
    out: np.ndarray,
    calibration: Calibration,
    hour_variance: np.ndarray,
    rows: np.ndarray,
    summaries: np.ndarray,
    depart: Instant,
    adjustment: Adjustment,
) -> None:
    for i in range(len(out)):
        if not np.isnan(summaries[i]["drive_s"]):
            own = Adjustment(adjustment.log_factor[i], adjustment.log_spread[i], adjustment.variance[i])
            when = Instant(depart.week_s[i], depart.utc_s[i])
            estimate(out[i], calibration, hour_variance, rows[i], summaries[i], when, own)


@inlined
def quantile_s(quantiles: np.ndarray, eta_s: Any, spread: Any, probability: float) -> Any:
    """The duration that a trip stays within with this probability. Takes arrays of trips outside kernels."""
    place = probability * (len(quantiles) - 1)
    below = min(int(place), len(quantiles) - 2)
    low, high = quantiles[below], quantiles[below + 1]
    return eta_s * np.exp(spread * (low + (place - below) * (high - low)))


def probability_within(quantiles: np.ndarray, eta_s: Any, spread: Any, seconds: float) -> Any:
    """The inverse of `quantile_s`, for one trip or many."""
    with np.errstate(divide="ignore", invalid="ignore"):
        probability = np.interp(np.log(seconds / eta_s) / spread, quantiles, PROBABILITIES)
    is_certain = (eta_s == 0) | (quantiles[0] == quantiles[-1])
    return np.where(np.isnan(eta_s), np.nan, np.where(is_certain, eta_s <= seconds, probability))


def check_seconds(seconds: float) -> None:
    if not seconds >= 0:
        raise InputError(f"Cannot arrive within {seconds:g} s. Give a number of seconds, from 0.")


def check_probability(probability: float) -> None:
    if not 0.01 <= probability <= 0.99:
        raise InputError(f"{probability:g} is not a probability from 0.01 to 0.99. For 90%, give 0.9.")


def is_sound(calibration: Calibration) -> bool:
    """Whether arrays from a file are safe for `estimate` and `quantile_s`."""
    blank: Any = no_calibration()
    if (calibration.terms.dtype, calibration.terms.shape) != (TERMS, (1,)):
        return False
    for found, expected in list(zip(calibration, blank, strict=True))[1:]:
        if isinstance(found, Forest):
            fits = is_forest(found, len(FEATURES))
        else:
            is_table = found.dtype == expected.dtype and found.ndim == 1 and np.isfinite(found).all()
            fits = is_table and (found.size == expected.size or found.size > expected.size == 1)
        if not fits:
            return False
    return calibration.terms["knot_s"].item() in (0, HOUR_S)
