"""Which real trips say something about a planned route. The rule never looks at a prediction."""

import numpy as np

from ...data.clock import HOUR_S
from ...data.geometry import haversine_m

MAX_END_OFFSET_M = 150.0
MIN_APART_M = 250.0
MIN_DURATION_S = 60.0
LONG_DURATION_S, MIN_LONG_KPH = 2 * HOUR_S, 10.0  # as the crow flies, so that true long hauls stay


def why_unplannable(origin: np.ndarray, target: np.ndarray, duration_s: np.ndarray) -> np.ndarray:
    """For trips between arrays of POSITION, the reason why no route stands for each; "" where one does.

    These are trips from unmapped ground, round trips, blips of the meter, and meters that were left on.
    """
    apart_m = haversine_m(origin["lat"], origin["lon"], target["lat"], target["lon"])
    faults = {
        f"an end is over {MAX_END_OFFSET_M:.0f} m from a road": (
            np.maximum(origin["offset_m"], target["offset_m"]) > MAX_END_OFFSET_M
        ),
        f"ends within {MIN_APART_M:.0f} m of its start": apart_m <= MIN_APART_M,
        "lasts under a minute": duration_s < MIN_DURATION_S,
        f"lasts over two hours at under {MIN_LONG_KPH:.0f} km/h": (duration_s > LONG_DURATION_S)
        & (apart_m < MIN_LONG_KPH / 3.6 * duration_s),
    }
    return np.array(["", *faults], object)[np.select(list(faults.values()), range(1, len(faults) + 1))]
