import numpy as np
import pytest

from roadclock.data.clock import HOUR_S
from roadclock.pipeline.loader import attach_costs


class MorningJam:
    """Costs that differ by way and by direction, and double at 08:00 each day."""

    turn_delays_s_ = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8.0])

    def predict(self, edges, week_s):
        uphill = edges["from_node"] < edges["to_node"]
        return (
            edges["free_flow_s"]
            * (1 + edges["way_id"] / 10 + uphill / 4)
            * (1 + (week_s // HOUR_S % 24 == 8))
        )


@pytest.fixture
def model_of():
    return lambda roads: attach_costs(roads, MorningJam())
