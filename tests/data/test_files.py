import pytest

from roadclock.data import InputError
from roadclock.data.files import ANY_FILE, TABLE, atomic_path, check_outputs, write_text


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
