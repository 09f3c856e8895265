import subprocess
import sys

import pytest

from roadclock.data import InputError
from roadclock.data.files import ANY_FILE, TABLE, atomic_path, check_outputs, scratch_folder, write_text


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file(tmp_path, failure):
    path = tmp_path / "table.csv"
    path.write_text("earlier")
    with pytest.raises((KeyboardInterrupt, OSError)), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise failure
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


def test_a_link_and_a_private_mode_survive_replacement(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_an_input_is_never_an_output(tmp_path):
    trips, alias = tmp_path / "trips.csv", tmp_path / "alias.csv"
    trips.touch()
    alias.symlink_to(trips)
    for output, source in ((trips, trips), (alias, trips), (trips, tmp_path)):
        with pytest.raises(InputError, match="also an input"):
            check_outputs([(output, TABLE)], [source])


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        check_outputs([(tmp_path / "nowhere" / "model", ANY_FILE)])


def test_the_next_write_removes_what_a_killed_one_left_but_not_a_live_one(tmp_path):
    writer = "with atomic_path(argv[1]) as file: file.write_text('half'); print(flush=True); input()"
    imports = "from sys import argv; from roadclock.data.files import atomic_path"
    command = [sys.executable, "-c", f"{imports}\n{writer}", tmp_path / "killed.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        write_text(tmp_path / "other.csv", "first")
        assert len(list(tmp_path.rglob("killed.csv"))) == 1
        process.kill()
        process.wait()
    with atomic_path(tmp_path / "other.csv") as scratch:
        scratch.write_text("second")
        write_text(tmp_path / "other.csv", "meanwhile")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["second"]


def test_a_temporary_folder_is_private():
    with scratch_folder() as folder:
        assert folder.stat().st_mode & 0o077 == 0
    assert not folder.exists()
