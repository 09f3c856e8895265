import contextlib
import json
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.costs import TUESDAY, route_between
from support.town import trained_town

from roadclock.data import ModelFileError, RoadclockError
from roadclock.pipeline import load
from roadclock.pipeline.engine.batches import FIGURES
from roadclock.pipeline.modelfile.container import FORMAT_VERSION, read_container, write_container

KEPT = Path(__file__).parent / "models"


@pytest.fixture
def saved(tmp_path):
    trained_town().save(tmp_path / "town.roadclock")
    return tmp_path / "town.roadclock"


def test_a_loaded_model_is_the_saved_one(saved, tmp_path):
    model = load(saved)
    assert route_between(model, "a", "W").to_dict() == route_between(trained_town(), "a", "W").to_dict()
    assert model.info() == trained_town().info()
    model.save(tmp_path / "again.roadclock")
    assert (tmp_path / "again.roadclock").read_bytes() == saved.read_bytes()


def test_a_loaded_model_outlives_the_replacement_of_its_file(saved):
    model = load(saved)
    model.frozen("sun 03:00").save(saved)
    assert route_between(model, "a", "W").drive_s == route_between(trained_town(), "a", "W").drive_s


def test_a_loaded_model_outlives_a_copy_over_its_file(saved):
    model = load(saved)
    with saved.open("rb+") as file:
        file.write(bytes(saved.stat().st_size))
    assert route_between(model, "a", "W").to_dict() == route_between(trained_town(), "a", "W").to_dict()


def test_a_format_1_file_with_trees_and_closures_gives_its_answers_also_once_saved_again(saved):
    expected = pd.read_csv(KEPT / "format-1-closed.csv")
    load(KEPT / "format-1-closed.roadclock").save(saved)
    for model in map(load, (KEPT / "format-1-closed.roadclock", saved)):
        for rows in (expected[expected.path.isna()].drop(columns="path"), expected[expected.path.notna()]):
            found = model.predict(rows.drop(columns=list(FIGURES)))
            assert found[list(FIGURES)].to_numpy() == pytest.approx(rows[list(FIGURES)].to_numpy(), rel=1e-6)


def test_features_are_found_by_name_whatever_their_order_in_the_file(saved):
    _, header, arrays = read_container(saved)
    last = len(header["features"]) - 1
    flipped = {
        name: (last - array).astype(np.uint8) for name, array in arrays.items() if name.endswith(".feature")
    }
    write_container(saved, header | {"features": header["features"][::-1]}, arrays | flipped)
    assert route_between(load(saved), "a", "W").eta_s == route_between(trained_town(), "a", "W").eta_s


def test_closures_are_saved(saved):
    closed = trained_town().avoiding(ways=[1, 2])
    closed.save(saved)
    assert route_between(load(saved), "a", "g").drive_s == route_between(closed, "a", "g").drive_s


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_format_version_still_gives_its_answers(version):
    route = route_between(load(KEPT / f"format-{version}.roadclock"), "a", "i", depart=f"{TUESDAY} 08:30")
    for name, expected in json.loads((KEPT / f"format-{version}.json").read_text()).items():
        assert getattr(route, name) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda data: b"", "not a roadclock model"),
        (lambda data: b"lat,lon\n" * 20, "not a roadclock model"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: data + b"\0", "damaged"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "checksum"),
        (lambda data: data[:12] + struct.pack("<I", FORMAT_VERSION + 1) + data[16:], "Upgrade roadclock"),
    ],
)
def test_a_damaged_file_is_refused(saved, alter, cause):
    saved.write_bytes(alter(saved.read_bytes()))
    with pytest.raises(ModelFileError, match=cause):
        load(saved)


def test_every_change_to_the_prelude_is_refused(saved):
    data = saved.read_bytes()
    for position in range(48):
        saved.write_bytes(data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :])
        with pytest.raises(ModelFileError):
            load(saved)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelFileError, match=r"nowhere\.roadclock: No such file"):
        load(tmp_path / "nowhere.roadclock")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_altered_arrays_with_a_fresh_checksum_are_refused_or_harmless(saved, tmp_path):
    _, header, arrays = read_container(saved)
    rng, refused = np.random.default_rng(0), 0
    for name, array in arrays.items():
        altered = array.copy()
        if array.size and not array.dtype.names:
            wild = [np.nan, -1e30, 1e30] if array.dtype.kind == "f" else [-2, 2**31 - 1, 200]
            altered.flat[rng.integers(array.size)] = np.array(rng.choice(wild)).astype(array.dtype)
        for variant in (altered, array[:-1], np.zeros(array.shape, np.float16)):
            write_container(tmp_path / "altered", header, arrays | {name: variant})
            try:
                model = load(tmp_path / "altered")
            except ModelFileError:
                refused += 1
                continue
            assert variant.dtype == array.dtype
            with contextlib.suppress(RoadclockError):
                route_between(model, "a", "W")
    assert refused > 2 * len(arrays)


@pytest.mark.parametrize(
    "change", [{"zone": "Mars/Olympus"}, {"names": [1]}, {"facts": []}, {"facts": {}}, {"zone": None}]
)
def test_an_altered_header_is_refused(saved, change):
    _, header, arrays = read_container(saved)
    write_container(saved, header | change, arrays)
    with pytest.raises(ModelFileError):
        load(saved)
