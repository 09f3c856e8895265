"""Runs the examples of each page in order, in a copy of the demo's folder.

Python blocks are run whole. Of `sh` blocks, the lines that start with `roadclock` are run. Commands that
need the network, a cluster or the reader's own files stand in `console` blocks.
"""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.command import roadclock

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def demo_folder(finished_demo):
    return finished_demo[0]


def examples(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))
    names = {"__name__": "example"}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in re.findall(r"^roadclock (.*)", code.replace("\\\n", ""), re.MULTILINE):
            outcome = roadclock(*shlex.split(line, comments=True))
            assert outcome.code == 0, f"{line}\n{outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_script_goes_from_a_raw_log_to_a_picture(demo_folder, tmp_path, monkeypatch, capsys):
    fixes = pd.read_csv(demo_folder / "later-trips.csv").query("trip_id <= 400")
    fixes.assign(vehicle=fixes.trip_id % 40).drop(columns="trip_id").to_csv(tmp_path / "log.csv", index=False)
    files = tmp_path / "log.csv", demo_folder / "city.osm", tmp_path / "map.png"
    monkeypatch.setattr("sys.argv", ["logs_to_map.py", *map(str, files)])
    runpy.run_path(ROOT / "docs/logs_to_map.py")
    assert int(re.search(r"(\d+) trips", capsys.readouterr().out)[1]) == pytest.approx(400, rel=0.05)
    assert files[-1].read_bytes().startswith(b"\x89PNG")


def test_the_api_reference_is_up_to_date():
    script = runpy.run_path(ROOT / "docs/write_api.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run docs/write_api.py"
