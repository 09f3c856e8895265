"""Servers for tests: inside the test process, or the real command on a free loopback port."""

import asyncio
import contextlib
import os
import re
import subprocess
import sys
import time
from typing import NamedTuple

import httpx

from roadclock.pipeline.server.access import AccessPolicy
from roadclock.pipeline.server.app import App
from roadclock.pipeline.server.monitoring import Monitor, shared_counts
from roadclock.pipeline.server.reloading import LiveModel, Publisher


class Local:
    """The application around a model, called without a socket."""

    def __init__(self, model, folder, access=None, live=None):
        self.model, self.path, self.private = model, folder / "served.roadclock", folder / "private"
        model.save(self.path)
        self.private.mkdir()
        self.publisher, self.live = Publisher(self.path, self.private, live), LiveModel(self.private)
        self.app = App(self.live, access or AccessPolicy(), Monitor(shared_counts(1)))

    def client(self):
        return httpx.AsyncClient(transport=httpx.ASGITransport(self.app), base_url="http://localhost:5000")

    def get(self, url, *, method="GET", **sent):
        return asyncio.run(self.client().request(method, url, **sent))

    def ask(self, service, points, options="", *, profile="2027-03-02T08:30"):
        """The JSON reply, whose code must agree with the HTTP status."""
        response = self.get(f"/{service}/v1/{profile}/{lon_first(points)}?{options}")
        assert response.status_code == (200 if response.json()["code"] == "Ok" else 400)
        return response.json()

    def poll(self):
        """What the server's threads do in about a second."""
        for check in (self.publisher.refresh, self.live.refresh):
            check()
            check()


class Running(NamedTuple):
    url: str
    process: subprocess.Popen


@contextlib.contextmanager
def running(model_path, *options, temporary=None):
    command = [sys.executable, "-m", "roadclock.pipeline.cli", "serve", model_path, "--port", "0", *options]
    environment = os.environ | ({"TMPDIR": str(temporary)} if temporary else {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Running(re.search(r"http://[\d.:]+", process.stdout.readline())[0], process)
        finally:
            process.terminate()


def lon_first(points):
    return ";".join(f"{lon},{lat}" for lat, lon in points)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
