import shlex

import pytest
from support.maps import ascii_map, letters, osmnx_graph

from roadclock.data.errors import InputError
from roadclock.pipeline.export.osrm import export_osrm

ART = """
        N
    A-a-B-c-C
        S
"""
WAYS = {"AaB": {}, "BcC": {}, "BN": {}, "BS": {"access": "private"}}


def rows(path, node_count):
    fields = [line.split(",") for line in path.read_text().splitlines()]
    return {
        letters(map(int, row[:node_count])): [float(value) for value in row[node_count:]] for row in fields
    }


def test_speeds_name_every_pair_of_consecutive_nodes(model_of, tmp_path):
    export_osrm(model_of(ascii_map(ART, WAYS)).avoiding(ways=[3]), tmp_path, "tue 08:00")
    speeds = rows(tmp_path / "speeds.csv", 2)
    assert set(speeds) == {"Aa", "aB", "Bc", "cC", "BN", "BS", "aA", "Ba", "cB", "Cc", "NB", "SB"}
    assert speeds["Aa"] == speeds["aB"] == [pytest.approx(30 / 1.35 / 2, abs=0.001)]
    assert speeds["Ba"] == [pytest.approx(30 / 1.1 / 2, abs=0.001)]
    assert speeds["BN"] == [0]


def test_turns_carry_the_delays_and_deter_from_private_roads(model_of, tmp_path):
    export_osrm(model_of(ascii_map(ART, WAYS)), tmp_path)
    turns = rows(tmp_path / "turns.csv", 3)
    assert [turns[name] for name in ("aBc", "aBN", "aBS", "SBc")] == [[1, 1], [3, 3], [2, 3000], [2, 2]]


def test_the_commands_name_the_files_and_keep_paths_as_text(model_of, tmp_path):
    folder, map_path = tmp_path / "Tuesday's $HOME; run", tmp_path / "my city.osm.bz2"
    commands = export_osrm(model_of(ascii_map(ART, WAYS)), folder, map_path=map_path)
    copy, extract, contract, _ = map(shlex.split, commands)
    assert copy == ["cp", str(map_path), str(folder / "roadclock.osm.bz2")]
    assert {str(path) for path in folder.iterdir()} == {extract[2], contract[3], contract[5]}


def test_only_a_simplified_graph_is_refused(model_of, tmp_path):
    with pytest.raises(InputError, match="simplified"):
        export_osrm(model_of(osmnx_graph(ART, WAYS)), tmp_path / "osrm")
    assert not (tmp_path / "osrm").exists()
    export_osrm(model_of(osmnx_graph(ART, WAYS, simplify=False)), tmp_path / "osrm")
    assert "Aa" in rows(tmp_path / "osrm" / "speeds.csv", 2)
