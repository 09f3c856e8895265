import gc
import shutil
import weakref

import pytest
from support.costs import model_of
from support.maps import point
from support.serving import Local


@pytest.fixture
def server(village_roads, tmp_path):
    return Local(model_of(village_roads, lambda edges, hour: 10), tmp_path)


@pytest.fixture
def slower(village_roads, tmp_path):
    model_of(village_roads, lambda edges, hour: 20).save(tmp_path / "slower.roadclock")
    return tmp_path / "slower.roadclock"


def duration(server):
    return server.ask("route", [point(server.model.network, end) for end in "AB"])["routes"][0]["duration"]


@pytest.mark.parametrize("put", [shutil.copyfile, shutil.move])
def test_a_new_model_is_taken_into_service(server, slower, put):
    version, old = server.get("/health").json()["model"], weakref.ref(server.live.served.model)
    put(slower, server.path)
    assert duration(server) == 10
    server.poll()
    assert duration(server) == 20
    assert server.get("/health").json()["model"] != version
    gc.collect()
    assert old() is None and len(list(server.private.iterdir())) == 1


@pytest.mark.parametrize(
    "damage", [lambda sound: b"", lambda sound: sound[:999], lambda sound: sound[:-1] + b"x"]
)
def test_a_broken_file_leaves_the_old_model_until_a_sound_one_comes(server, slower, damage, caplog):
    server.path.write_bytes(damage(slower.read_bytes()))
    server.poll()
    server.poll()
    assert duration(server) == 10 and server.get("/health").json()["outdated"]
    (record,) = caplog.records
    assert str(server.path) in record.getMessage()

    shutil.copyfile(slower, server.path)
    server.poll()
    assert duration(server) == 20 and not server.get("/health").json()["outdated"]


def test_service_outlives_the_file_and_the_snapshot(server, slower):
    server.path.unlink()
    shutil.rmtree(server.private)
    server.poll()
    assert duration(server) == 10
    shutil.copyfile(slower, server.path)
    server.poll()
    assert duration(server) == 20
