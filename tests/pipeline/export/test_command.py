import pytest
from support.maps import ascii_map
from typer.testing import CliRunner

from roadclock.pipeline.cli.app import app


@pytest.fixture
def export(model_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model_of(ascii_map("A-B-C", ["AB", "BC"])).save("city.roadclock")
    return lambda *arguments: CliRunner().invoke(app, ["export", "city.roadclock", *arguments])


def test_a_table_for_the_given_time(export, tmp_path):
    assert "Tue 2027-03-02 08:00" in export("--out", "roads.csv", "--depart", "2027-03-02 08:00").output
    assert len((tmp_path / "roads.csv").read_text().splitlines()) == 5


def test_what_is_printed_for_osrm_is_a_shell_script(export):
    lines = export("--osrm", "rush", "--map", "city.osm").output.splitlines()
    programs = [line.split()[0] for line in lines if not line.startswith("#")]
    assert programs == ["cp", "osrm-extract", "osrm-contract", "osrm-routed"]


def test_nothing_to_export_and_an_output_that_is_the_model(export):
    assert "--out" in str(export().exception)
    assert "also an input" in str(export("--out", "city.roadclock").exception)
