import numpy as np
import pytest

from roadclock.data.calendars import Calendar
from roadclock.models.eta.days import DayLevels, Residuals, by_date

AMERICAN = Calendar("US")


def days_of(*dates):
    return np.array(dates, "datetime64[D]").astype(int)


def fitted(level, calendar=AMERICAN):
    """Eighteen months of 40 trips a day, to the end of June 2021."""
    day = np.repeat(np.arange(*days_of("2020-01-01", "2021-07-01")), 40)
    residual = level(day) + np.random.default_rng(0).normal(0, 0.15, len(day))
    seen = Residuals(day, residual, np.ones(len(day)))
    return DayLevels(calendar, seen), seen


def test_next_years_season_is_foreseen():
    levels, *_ = fitted(lambda day: 0.1 * np.cos(2 * np.pi * day / 365.25))
    assert levels.expected(days_of("2022-01-12", "2022-07-12")) == pytest.approx([0.1, -0.1], abs=0.035)


def test_a_holiday_is_foreseen_though_its_date_moves():
    quiet = days_of(
        "2020-01-20", "2020-02-17", "2020-05-25", "2020-09-07", "2020-11-26", "2021-01-18", "2021-05-31"
    )
    levels, *_ = fitted(lambda day: -0.3 * np.isin(day, quiet))
    memorial_day, monday_before = levels.expected(days_of("2024-05-27", "2024-05-20"))
    assert memorial_day < -0.1 and abs(monday_before) < 0.03


def test_a_holiday_on_the_local_weekend_takes_less_away():
    quiet = days_of(*AMERICAN.holidays([2020, 2021]))
    friday, sunday = days_of("2026-12-25", "2033-12-25")
    levels, *_ = fitted(lambda day: -0.3 * np.isin(day, quiet), Calendar("US", weekend=(4, 5)))
    assert levels.expected(np.array([sunday])) < levels.expected(np.array([friday])) - 0.03


def test_a_storm_is_seen_but_not_expected_again():
    storm = days_of("2021-02-02")
    levels, seen = fitted(lambda day: 0.5 * (day == storm), calendar=Calendar())
    assert levels.realised(storm, seen) == pytest.approx(0.5, abs=0.06)
    assert abs(levels.expected(storm + 365)) < 0.03


def test_a_trend_is_not_carried_on_for_ever():
    levels, *_ = fitted(lambda day: 0.2 * (day - day.mean()) / 365)
    soon, far = levels.expected(days_of("2021-07-20", "2040-07-20"))
    assert soon == pytest.approx(0.16, abs=0.04) and abs(far) < 0.1


@pytest.mark.parametrize(("days", "slope", "expected"), [(200, 4, 4), (200, 0, 0), (1, 4, 0)])
def test_a_dates_level_shows_at_the_hours_in_which_dates_differ(days, slope, expected):
    random = np.random.default_rng(0)
    day, is_peak = np.repeat(np.arange(days), 100), np.tile([False, True], 50 * days)
    slowdown = np.where(is_peak, 0.15, -0.15)
    residual = random.normal(0, 0.05, days)[day] * (1 + slope * slowdown) + random.normal(0, 0.15, len(day))
    _, share = by_date(day, residual + 0.2 * slowdown, np.where(is_peak, 8, 3), slowdown)
    assert share[[3, 8]] == pytest.approx([1 - 0.15 * expected, 1 + 0.15 * expected], abs=0.1)
