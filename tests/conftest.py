import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Several processes run the tests. OpenMP's idle threads would spin, and starve the others.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ROADCLOCK_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("ROADCLOCK_DATA does not name a folder of real roads and trips")
    return Path(folder)
