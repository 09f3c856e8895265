"""Large requests whose clients hang up, are too many, or outlast the server."""

import asyncio
import threading

import pytest
from support.costs import model_of
from support.maps import point
from support.serving import Local, lon_first

from roadclock.pipeline.model import Model
from roadclock.pipeline.server.jobs import MAX_JOBS, THREADS


@pytest.fixture
def server(village_roads, tmp_path, monkeypatch):
    """Each block of a table counts itself in `blocks`, and then waits for `release`."""
    server, matrix = Local(model_of(village_roads), tmp_path), Model.matrix
    server.blocks, server.release = [], threading.Event()
    server.table = f"/table/v1/car/{lon_first([point(village_roads, 'A')] * 100)}"

    def held_matrix(model, sources, *arguments, **options):
        server.blocks.append(len(sources))
        assert server.release.wait(60)
        return matrix(model, sources, *arguments, **options)

    monkeypatch.setattr(Model, "matrix", held_matrix)
    yield server
    server.release.set()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def status_of(server, hang_up):
    """Of a table whose client leaves once the event is set."""
    sent = asyncio.Queue()

    async def receive():
        await hang_up.wait()
        return {"type": "http.disconnect"}

    scope = {"method": "GET", "path": server.table, "query_string": b"", "headers": []}
    await server.app(scope, receive, sent.put)
    return sent.get_nowait()["status"]


def test_tables_that_nobody_waits_for_are_dropped(server):
    async def ask():
        hang_up = asyncio.Event()
        tables = asyncio.gather(*(status_of(server, hang_up) for _ in range(12)))
        await until(lambda: len(server.blocks) == THREADS)
        hang_up.set()
        assert await tables == [499] * 12
        server.release.set()
        assert (await server.client().get(server.table)).is_success

    asyncio.run(ask())
    assert sum(server.blocks) == THREADS * server.blocks[0] + 100
    metrics = server.get("/metrics").text
    assert 'requests_total{service="table",status="499"} 12\n' in metrics
    assert 'duration_seconds_bucket{service="table",le="+Inf"} 13\n' in metrics
    assert 'in_progress{service="table"} 0\n' in metrics


def test_a_full_queue_refuses_at_once_and_a_stop_answers_those_that_wait(server):
    async def ask():
        tables = [asyncio.create_task(status_of(server, asyncio.Event())) for _ in range(MAX_JOBS)]
        await until(lambda: server.blocks)
        refused = await server.client().get(server.table)
        assert (refused.status_code, refused.json()["code"]) == (503, "TooBusy")
        assert "retry-after" in refused.headers
        for table in tables:
            table.cancel()
        assert set(await asyncio.gather(*tables)) == {503}

    asyncio.run(ask())
