"""Route requests a second, and their latency, of `roadclock serve` and `osrm-routed` on loopback.

    python benchmarks/http_load.py MODEL MAP.osm.pbf

Needs `osrm-bindings` beside roadclock, and `wrk` on the path. The servers take turns, with as many workers or
threads each and no access log. Both get the same pairs of random points with the default options; roadclock
also gets a random time of the week. Fails if roadclock makes an error, or serves fewer than 1,500 requests a
second and less than half of OSRM's rate. OSRM closes a connection after some 500 requests, which wrk counts
as a socket error.
"""

import argparse
import contextlib
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import osrm

from roadclock.data.clock import WEEKDAYS
from roadclock.pipeline.model import load

LEAST_RATE = 1500
OSRM = Path(osrm.__file__).parent
WARM_UP_REQUESTS = 2000
START_S = 300

# wrk knows only durations, so the script says when the count is reached, and is then interrupted.
WRK_SCRIPT = """
local requests, sent, answered = {}, 0, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function response()
  answered = answered + 1
  if answered == #requests then io.write("counted\\n"); io.flush() end
end
function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"requests": %d, "seconds": %f, "p50_ms": %f, "p99_ms": %f, "refused": %d, "lost": %d}\\n',
    summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
"""


def random_trips(model_path: Path, count: int) -> list[tuple[str, str]]:
    """A time and two coordinates for each trip, each end within some 30 m of a junction."""
    model, rng = load(model_path), np.random.default_rng(0)
    junctions = model.network.junctions
    ends = rng.choice(model.network.edges.tail[model.engine.usable], (count, 2))
    points = np.stack([junctions.lon[ends], junctions.lat[ends]], -1) + rng.uniform(
        -2e-4, 2e-4, (count, 2, 2)
    )
    times = rng.integers([7, 24, 60], size=(count, 3))
    return [
        (f"{WEEKDAYS[day][:3]}-{hour:02}{minute:02}", ";".join(f"{lon:.6f},{lat:.6f}" for lon, lat in pair))
        for (day, hour, minute), pair in zip(times.tolist(), points.tolist(), strict=True)
    ]


def prepare_osrm(map_path: Path, folder: Path) -> Path:
    copy = shutil.copyfile(map_path, folder / "map.osm.pbf")
    extract = [OSRM / "bin/osrm-extract", "-p", OSRM / "share/profiles/car.lua", copy]
    for command in (extract, [OSRM / "bin/osrm-contract", folder / "map.osrm"]):
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder / "map.osrm"


@contextlib.contextmanager
def running(command: list[str | Path], probe: str) -> Iterator[str]:
    """Start a server on a free port, and give its URL once it answers."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + START_S
            while True:
                with contextlib.suppress(OSError), direct.open(url + probe, timeout=START_S):
                    break
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start.")
                time.sleep(0.2)
            yield url
        finally:
            server.terminate()


def load_with(url: str, paths: list[str], folder: Path, options: argparse.Namespace) -> dict[str, float]:
    script, listing = folder / "load.lua", folder / "paths.txt"
    script.write_text(WRK_SCRIPT)
    listing.write_text("\n".join(paths))
    command = ["wrk", "-t1", f"-c{options.connections}", f"-d{options.seconds}s", "-s", script, url, listing]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        for line in wrk.stdout or ():
            if line.startswith("counted"):
                wrk.send_signal(signal.SIGINT)
            elif line.startswith("{"):
                figures = json.loads(line)
                return figures | {"rate": figures["requests"] / figures["seconds"]}
    sys.exit("wrk gave no figures.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("map", type=Path)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=120, help="the most for each server")
    parser.add_argument("--connections", type=int, default=8)
    parser.add_argument("--workers", default="1", help="roadclock's workers, and OSRM's threads")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("Install wrk, which makes the load.")

    trips, results = random_trips(options.model, options.requests), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours = [sys.executable, "-m", "roadclock.pipeline.cli", "serve", options.model, "--workers"]
        theirs = [OSRM / "bin/osrm-routed", prepare_osrm(options.map, folder), "--ip", "127.0.0.1"]
        for name, command, paths in (
            ("roadclock", ours, [f"/route/v1/{when}/{ends}" for when, ends in trips]),
            ("osrm-routed", [*theirs, "-l", "ERROR", "-t"], [f"/route/v1/car/{ends}" for _, ends in trips]),
        ):
            with running([*command, options.workers], paths[0]) as url:
                load_with(url, paths[-WARM_UP_REQUESTS:], folder, options)
                results[name] = load_with(url, paths, folder, options)

    print(f"{options.connections} connections, {options.workers} worker(s)")
    print("| Server | Requests | Not 200 | Socket errors | A second | Median, ms | 99th percentile, ms |")
    print("|---" * 7 + "|")
    for name, each in results.items():
        counts = f"{each['requests']:,} | {each['refused']:,} | {each['lost']:,} | {each['rate']:,.0f}"
        print(f"| {name} | {counts} | {each['p50_ms']:.2f} | {each['p99_ms']:.2f} |")
    served, bar = results["roadclock"], min(LEAST_RATE, results["osrm-routed"]["rate"] / 2)
    sys.exit(int(served["refused"] + served["lost"] > 0 or served["rate"] < bar))


if __name__ == "__main__":
    main()
