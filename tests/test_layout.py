import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.town import trained_town

ROOT = Path(__file__).parents[1]
LAYERS = ["data", "routing", "models", "pipeline"]
HEAVY = {
    "pandas",
    "pyarrow",
    "sklearn",
    "osmnx",
    "networkx",
    "matplotlib",
    "shapely",
    "osmium",
    "joblib",
    "fastapi",
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_below_it(layer):
    for path in (ROOT / layer).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                top = (node.module or "").split(".")[0]
                assert node.level or top not in (*LAYERS, "roadclock"), path
                assert node.level < depth or LAYERS.index(top) < LAYERS.index(layer), path


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    assert {".".join(["roadclock", *folder.parts]) for folder in folders} <= set(listed)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "roadclock.pipeline.cli", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {*HEAVY, "numpy", "numba", "scipy"}


def test_a_route_needs_only_numpy_and_numba(tmp_path):
    trained_town().save(tmp_path / "town")
    imported = imported_by("route", str(tmp_path / "town"), "--from", "41.16,-8.62", "--to", "41.15,-8.61")
    assert "numba" in imported and not imported & HEAVY
