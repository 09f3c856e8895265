"""The real command, on a socket."""

import http.client
import json
import shutil
import signal
import socket
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
import routingpy
from support.command import roadclock
from support.costs import model_of
from support.maps import point
from support.serving import lon_first, running, wait_until


@pytest.fixture(scope="module")
def url(town):
    with running(town.path) as server:
        yield server.url


def test_routingpy_works_unchanged(url, town, places):
    client, points = routingpy.OSRM(url), [place[::-1] for place in places[:4]]
    expected = town.model.route(places[0], places[3], via=places[1:3], depart="tue 08:30")
    route = client.directions(points, "tue-0830", steps=True, annotations=True, overview="full")
    assert route.duration == pytest.approx(expected.eta_s, abs=1)
    assert np.allclose(np.fliplr(route.geometry), expected.coordinates, rtol=0, atol=1e-5)
    assert (
        len(client.directions(points[:2], alternatives=True, geometries="geojson", radiuses=[900, 900])) >= 1
    )

    table = client.matrix(points, "tue-0830", sources=[0, 1])
    expected = town.model.matrix(places[:2], places[:4], depart="tue 08:30")
    assert np.allclose(table.durations, expected.eta_s, rtol=0, atol=0.051)
    with pytest.raises(routingpy.exceptions.RouterApiError, match="NoSegment"):
        client.directions(places[:2])


def test_a_url_that_is_too_long_is_refused(url, places):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", f"/table/v1/car/{lon_first(places[:1] * 4000)}")
    assert connection.getresponse().status == 400
    connection.close()


def test_workers_reload_without_dropping_a_request_and_tidy_up(village_roads, tmp_path):
    path, slower, temporary = tmp_path / "model", tmp_path / "slower", tmp_path / "temporary"
    model_of(village_roads, lambda edges, hour: 10).save(path)
    model_of(village_roads, lambda edges, hour: 20).save(slower)
    temporary.mkdir()
    ends = lon_first([point(village_roads, end) for end in "AB"])
    log = tmp_path / "access.log"
    with running(path, "--workers", "2", "--access-log", log, temporary=temporary) as server:
        client = httpx.Client(base_url=server.url, headers={"connection": "close"}, trust_env=False)

        def durations():
            return {client.get(f"/route/v1/car/{ends}").json()["routes"][0]["duration"] for _ in range(30)}

        path.write_bytes(b"")
        wait_until(lambda: durations() == {10} and client.get("/health").json()["outdated"])
        shutil.copyfile(slower, path)
        wait_until(lambda: durations() == {20})
        metrics = client.get("/metrics").text
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 0
    assert not list(temporary.iterdir())
    routes = [entry for entry in map(json.loads, log.read_text().splitlines()) if entry["service"] == "route"]
    assert len(routes) % 30 == 0 and "-8.6" not in log.read_text()
    assert f'roadclock_requests_total{{service="route",status="200"}} {len(routes)}\n' in metrics
    with pytest.raises(httpx.ConnectError):
        client.get("/health")


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return lambda *arguments: roadclock("serve", *arguments)


def test_a_taken_port(serve, town):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            serve(town.path, "--port", port).err
            == f"Error: Port {port} is in use. Choose another with --port."
        )


def test_a_file_that_is_no_model(serve, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    assert "notes.txt is not a roadclock model" in serve(tmp_path / "notes.txt", "--port", 0).err
    assert "none.roadclock: No such file" in serve(tmp_path / "none.roadclock", "--port", 0).err


def test_a_missing_extra(serve, town, monkeypatch):
    monkeypatch.setattr("roadclock.pipeline.cli.serving.find_spec", lambda name: name != "uvicorn")
    assert "[serve]" in serve(town.path).err
