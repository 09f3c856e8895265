import numpy as np
import pytest

from roadclock.data.calendars import Calendar
from roadclock.models.eta.days import DayLevels

AMERICAN = Calendar("US")


def days_of(*dates):
    return np.array(dates, "datetime64[D]").astype(int)


def fitted(level, calendar=AMERICAN):
    """Eighteen months of 40 trips a day, to the end of June 2021."""
    day = np.repeat(np.arange(*days_of("2020-01-01", "2021-07-01")), 40)
    residual = level(day) + np.random.default_rng(0).normal(0, 0.15, len(day))
    return DayLevels(calendar, day, residual), day, residual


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
    levels, day, residual = fitted(lambda day: 0.5 * (day == storm), calendar=Calendar())
    assert levels.realised(storm, day, residual) == pytest.approx(0.5, abs=0.06)
    assert abs(levels.expected(storm + 365)) < 0.03


def test_a_trend_is_not_carried_on_for_ever():
    levels, *_ = fitted(lambda day: 0.2 * (day - day.mean()) / 365)
    soon, far = levels.expected(days_of("2021-07-20", "2040-07-20"))
    assert soon == pytest.approx(0.16, abs=0.04) and abs(far) < 0.1
