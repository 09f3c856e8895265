import os
from pathlib import Path

import pytest
from filelock import FileLock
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


@pytest.fixture(scope="session")
def finished_demo(tmp_path_factory, worker_id):
    """The demo's folder and what it printed. The first process that needs it runs it for all."""
    from support.command import roadclock

    base = tmp_path_factory.getbasetemp()
    base = base if worker_id == "master" else base.parent
    folder, printed = base / "my demo", base / "demo.txt"
    with FileLock(base / "demo.lock"):
        if not printed.exists():
            outcome = roadclock("demo", "--out", folder)
            assert outcome.code == 0, outcome.err
            printed.write_text(outcome.out, encoding="utf-8")
    return folder, printed.read_text(encoding="utf-8")
