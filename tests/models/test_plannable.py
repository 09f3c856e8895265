import numpy as np
import pytest

from roadclock.data.geometry import DEGREE_M
from roadclock.data.snap import POSITION
from roadclock.models.eta.plannable import why_unplannable


@pytest.mark.parametrize(
    ("apart_m", "offset_m", "duration_s", "reason"),
    [
        (260, 150, 60, ""),
        (260, 0, 7200, ""),
        (300_000, 0, 5 * 3600, ""),
        (5000, 0, 5 * 3600, "lasts over two hours at under 10 km/h"),
        (260, 0, 59, "lasts under a minute"),
        (240, 0, 600, "ends within 250 m of its start"),
        (5000, 151, 600, "an end is over 150 m from a road"),
        (5000, np.inf, 600, "an end is over 150 m from a road"),
    ],
)
def test_the_rule_at_its_edges(apart_m, offset_m, duration_s, reason):
    origin, target = np.zeros((2, 1), POSITION)
    target["lat"], target["offset_m"] = apart_m / DEGREE_M, offset_m
    assert why_unplannable(origin, target, np.array([duration_s])).tolist() == [reason]
