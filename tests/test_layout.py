import ast
import graphlib
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import pytest
from support.town import trained_town

import roadclock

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


def imports_of(path):
    """The project's files that one imports: at its top, inside functions, and for type checking."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            targets = [base.with_suffix(".py"), *(base / f"{alias.name}.py" for alias in node.names)]
            yield from (target for target in targets if target.is_file())


def test_no_files_import_each_other_in_a_ring():
    graph = {path: set(imports_of(path)) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    assert ROOT / "pipeline/queries/matrix.py" in graph[ROOT / "pipeline/model.py"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_library_never_names_an_option_of_the_command_line():
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        if not {"cli", "server", "osrm.py"} & set(path.relative_to(ROOT).parts):
            assert not re.search(r"\s--[a-z]", path.read_text(encoding="utf-8")), path


def public_functions():
    exported = [getattr(roadclock, name) for name in roadclock.__all__]
    methods = [each for name, each in vars(roadclock.Model).items() if not name.startswith("_")]
    return list(filter(inspect.isfunction, exported + methods))


@pytest.mark.parametrize("function", public_functions(), ids=lambda function: function.__name__)
def test_a_public_function_types_and_describes_each_parameter(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if name != "self":
            assert parameter.annotation not in (parameter.empty, "Any", Any)
            assert f"{name}: " in function.__doc__
