import json
import subprocess
import sys
import threading
import time

import pytest
from support import planted

from roadclock.data.errors import InputError
from roadclock.pipeline import train
from roadclock.pipeline.simulate.trips import simulate

pytest.importorskip("distributed")
from roadclock.pipeline.training import cluster


@pytest.fixture
def dask(tmp_path):
    """Starts real `dask` processes on loopback, each in a folder of its own, and ends them afterwards."""
    processes = []

    def start(*arguments):
        folder = tmp_path / str(len(processes))
        folder.mkdir()
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command.append("--dashboard-address=127.0.0.1:0")
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def scheduler(dask, tmp_path):
    announcement = tmp_path / "scheduler.json"
    process = dask("scheduler", "--port=0", f"--scheduler-file={announcement}")
    while not (announcement.exists() and announcement.read_text().endswith("}")):
        assert process.poll() is None
        time.sleep(0.1)
    return json.loads(announcement.read_text())["address"]


def test_a_cluster_gives_the_local_model_also_when_a_worker_is_killed_in_a_task(dask, scheduler, tmp_path):
    trips = [simulate(planted.town(), trips=600, kind="traces"), planted.records(6000)]
    local = planted.saved_bytes(train(planted.town(), trips, jobs=1), tmp_path)
    workers = [dask("worker", scheduler, "--nthreads=1", "--no-nanny", f"--name={name}") for name in "01"]

    with cluster.connect(scheduler) as client:
        client.wait_for_workers(2, timeout=120)
        names = {
            address: int(worker["name"]) for address, worker in client.scheduler_info()["workers"].items()
        }
        finished = threading.Event()

        def kill_a_busy_worker():
            while not finished.wait(0.005):
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    return workers[names[busy[0]]].kill()
            return None

        assert planted.saved_bytes(train(planted.town(), trips, scheduler=scheduler), tmp_path) == local
        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        try:
            assert planted.saved_bytes(train(planted.town(), trips, scheduler=scheduler), tmp_path) == local
        finally:
            finished.set()
            killer.join()
        assert [worker.poll() is None for worker in workers].count(True) == 1
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        assert not [name for name in plugins if name.startswith("roadclock")]


def test_a_scheduler_without_workers_is_an_error(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKERS_WAIT_S", 0.2)
    with pytest.raises(InputError, match="dask worker"):
        train(planted.town(), planted.records(5), scheduler=scheduler)
