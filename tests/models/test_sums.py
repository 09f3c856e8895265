import numpy as np
import pytest
from scipy.special import ndtri

from roadclock.models.eta.predict import PROBABILITIES
from roadclock.models.eta.sums import USUAL_CORRELATION, day_correlation, possible_durations_s

NORMAL = ndtri(PROBABILITIES.clip(0.002, 0.998))


def errors_of_days(correlation, days, trips):
    random = np.random.default_rng(0)
    shared, own = random.normal(size=(days, 1)), random.normal(size=(days, trips))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


@pytest.mark.parametrize("correlation", [0, 0.05, 0.5, 1])
@pytest.mark.parametrize("count", [1, 5, 20])
def test_sums_agree_with_plain_simulation(correlation, count):
    eta_s, spread = np.linspace(900, 200, count), np.linspace(0.25, 0.45, count)
    expected_s = (eta_s * np.exp(spread * errors_of_days(correlation, 50_000, count))).sum(axis=1)
    found_s = sum(possible_durations_s(NORMAL, eta_s[k], spread[k], k, correlation) for k in range(count))
    levels = 0.1, 0.5, 0.9
    assert np.quantile(found_s, levels) == pytest.approx(np.quantile(expected_s, levels), rel=0.01)


@pytest.mark.parametrize("correlation", [0, 0.05, 0.3])
def test_a_planted_correlation_is_learned_despite_heavy_tails(correlation):
    errors, day = np.exp(2 * errors_of_days(correlation, 1000, 60)), np.repeat(np.arange(1000), 60)
    assert day_correlation(errors.ravel(), day) - 0.01 == pytest.approx(correlation, rel=0.1, abs=0.003)


def test_days_of_one_trip_show_no_correlation():
    assert day_correlation(np.arange(9.0), np.arange(9)) == USUAL_CORRELATION
