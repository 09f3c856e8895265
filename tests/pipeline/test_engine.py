"""The engine, however it is called: from other processes, without the compiler, on odd arrays."""

import os
import pickle
import subprocess
import sys
from functools import partial

import joblib
import numpy as np
import pytest
from numba.core import event
from support.costs import route_between, rush_hours
from support.random_maps import grid_town
from support.town import trained_town

from roadclock import evaluate, match
from roadclock.data.errors import InputError
from roadclock.pipeline.export.routes import routes_gpx
from roadclock.pipeline.model import Model
from roadclock.routing.router import Router
from roadclock.routing.search import heuristics


def test_costs_in_fortran_order_give_the_same_routes():
    model = rush_hours(grid_town())
    usual = model.router.costs.usual
    router = Router(model.router.graph, usual._replace(levels=np.asfortranarray(usual.levels)))
    other = Model(model.engine.on(router), model.sightings, model.facts)
    for prefer in ("shortest", "fastest"):
        found, expected = (
            route_between(each, "a", "W", depart="tue 08:00", prefer=prefer) for each in (other, model)
        )
        assert found.to_dict() == expected.to_dict()


def test_a_route_is_the_same_without_the_compiler(tmp_path):
    trained_town().save(tmp_path / "town")
    ask = "route((41.16, -8.62), (41.15, -8.61), depart='2027-03-02 08:00').eta_s"
    script = f"import sys, roadclock; print(roadclock.load(sys.argv[1]).{ask})"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "town"], env=environment)
    assert float(printed) == pytest.approx(eval(f"trained_town().{ask}"), rel=1e-5)


def test_a_pickled_route_is_small_and_whole():
    route = route_between(trained_town(), "a", "W", via=[(41.155, -8.61, 60)])
    copy = pickle.loads(pickle.dumps(route))
    assert len(pickle.dumps(route)) < 10_000
    assert (copy.to_dict(), copy.main_street) == (route.to_dict(), route.main_street)
    assert (routes_gpx([copy]), copy.within_s(0.9)) == (routes_gpx([route]), route.within_s(0.9))


def test_joblibs_read_only_arrays_need_no_new_kernels(tmp_path):
    joblib.dump(trained_town(), tmp_path / "town.joblib")
    expected = route_between(trained_town(), "a", "W").to_dict()
    with event.install_recorder("numba:compile") as compiling:
        copy = joblib.load(tmp_path / "town.joblib", mmap_mode="r")
        assert route_between(copy, "a", "W").to_dict() == expected
    assert not compiling.buffer and copy.router.costs.usual.levels.flags.writeable


def test_a_large_map_builds_its_bounds_as_more_routes_ask(monkeypatch):
    monkeypatch.setattr(heuristics, "LARGE_MAP_EDGES", 10)
    monkeypatch.setattr(heuristics, "_ALL_WEEK_ROUTES", 3)
    model, built = rush_hours(grid_town()), []
    for hour in (8, 3, 17, 12):
        asked = partial(route_between, model, "a", "W", depart=f"tue {hour}:00")
        assert asked().drive_s == asked(algorithm="ucs").drive_s
        built.append(model.router.heuristics["auto"].ready.sum())
    assert built == [0, 1, 1, 2]


@pytest.mark.parametrize("probability", [300, 0, -1, np.nan])
def test_within_takes_only_a_probability(probability):
    with pytest.raises(InputError, match="not a probability"):
        route_between(trained_town(), "a", "W").within_s(probability)


def test_one_way_or_area_does_as_well_as_a_list_of_one():
    model, corners = trained_town(), [(41.161, -8.615), (41.155, -8.615), (41.155, -8.61)]
    for one, listed in (({"ways": 12}, {"ways": [12]}), ({"areas": corners}, {"areas": [corners]})):
        assert (
            model.avoiding(**one).router.closed().tolist()
            == model.avoiding(**listed).router.closed().tolist()
        )
    with pytest.raises(InputError, match="Cannot read the ways"):
        model.avoiding(ways="Main Street")


def test_alternatives_are_only_for_the_fastest_route():
    with pytest.raises(InputError, match="not the shortest"):
        trained_town().alternatives(route_between(trained_town(), "a", "W", prefer="shortest"))


@pytest.mark.parametrize(
    ("outputs", "message"),
    [({"out": "a.csv", "rejects": "a.csv"}, "same name"), ({"rejects": "a.json"}, "End its name")],
)
def test_outputs_are_checked_before_any_input_is_read(outputs, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for work in (evaluate, match):
        with pytest.raises(InputError, match=message):
            work("missing", "missing.csv", **outputs)
