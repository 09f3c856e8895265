"""Serve a model on loopback, and fetch the page, all that it links to, and a route."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

from roadclock.pipeline import load

with socket.create_server(("127.0.0.1", 0)) as spare:
    port = spare.getsockname()[1]
home = f"http://127.0.0.1:{port}/"


def fetch(address: str) -> bytes:
    with build_opener(ProxyHandler({})).open(urljoin(home, address), timeout=120) as reply:
        return reply.read()


server = subprocess.Popen(
    [Path(sys.executable).with_name("roadclock"), "serve", sys.argv[1], "--port", str(port)]
)
try:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                break
        time.sleep(0.5)
    assets = re.findall(r'(?:src|href)="([\w/.-]+\.(?:js|css))"', fetch("/").decode())
    assert assets and all(fetch(asset) for asset in assets)
    junctions = load(sys.argv[1]).network.junctions
    ends = ";".join(f"{junctions.lon[i]},{junctions.lat[i]}" for i in (0, -1))
    assert json.loads(fetch(f"/route/v1/tue-0830/{ends}"))["routes"][0]["duration"] > 0
finally:
    server.terminate()
    server.wait()
