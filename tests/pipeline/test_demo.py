import shlex

import pytest
from support.command import roadclock

from roadclock.data.errors import InputError
from roadclock.pipeline import load
from roadclock.pipeline.simulate import demo


@pytest.fixture
def instant_demo(monkeypatch):
    """Stands in for the long work, writing other content at each run."""
    runs = []

    def run(folder):
        runs.append(folder)
        for name in demo.FILES:
            (folder / name).write_text(f"{name} of run {len(runs)}")

    monkeypatch.setattr(demo, "_run", run)
    return runs


def test_demo_leaves_its_files_and_a_route_that_changes_at_rush_hour(finished_demo):
    folder, text = finished_demo
    assert {path.name for path in folder.glob("[!.]*")} == set(demo.FILES)
    assert (folder / demo.PICTURE_FILE).read_bytes().startswith(b"\x89PNG")
    model = load(folder / demo.MODEL)
    night, rush = (model.route(demo.ORIGIN, demo.DEST, depart=time) for time in (demo.NIGHT, demo.RUSH_HOUR))
    assert night.main_street != rush.main_street == "Ring Road"
    assert rush.eta_s > 1.2 * night.eta_s
    assert "simulated" in text
    assert "Ring Road" in text


def test_suggested_commands_run(finished_demo):
    commands = [
        shlex.split(line)[1:] for line in finished_demo[1].splitlines() if line.startswith("  roadclock ")
    ]
    assert [roadclock(*command).code for command in commands if command[0] != "serve"] == [0, 0, 0]


def test_demo_replaces_its_own_files_and_leaves_others(instant_demo, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(3):
        demo.run_demo(tmp_path)
    assert (tmp_path / demo.TRIPS).read_text() == "trips.csv of run 3"
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_demo_refuses_at_once_to_replace_a_users_file(instant_demo, tmp_path, earlier_runs):
    for _ in range(earlier_runs):
        demo.run_demo(tmp_path)
    (tmp_path / demo.TRIPS).write_text("my fleet's trips")
    with pytest.raises(InputError, match=r"trips\.csv"):
        demo.run_demo(tmp_path)
    assert (tmp_path / demo.TRIPS).read_text() == "my fleet's trips"
    assert len(instant_demo) == earlier_runs
