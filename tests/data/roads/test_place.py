import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from support.maps import ascii_osm

from roadclock.data.errors import LimitError, MapError
from roadclock.data.roads import place
from roadclock.data.roads.place import download_place
from roadclock.data.roads.read import read_roads

MAP = ascii_osm("A-B-C", ["AB", "BC"], banned=["ABC"])
SQUARE = [[-8.63, 41.15], [-8.61, 41.15], [-8.61, 41.17], [-8.63, 41.17], [-8.63, 41.15]]
TOWN = {
    "boundingbox": ["41.15", "41.17", "-8.63", "-8.61"],
    "geojson": {"type": "Polygon", "coordinates": [SQUARE]},
    "display_name": "Town",
    "importance": 0.5,
    "lat": "41.16",
    "lon": "-8.62",
}


class MockServices(BaseHTTPRequestHandler):
    """A geocoder on GET, and Overpass on POST."""

    def do_GET(self):
        self.server.names += parse_qs(urlsplit(self.path).query)["q"]
        self.reply(
            *self.server.failures.pop(0) if self.server.failures else (200, json.dumps(self.server.places))
        )

    def do_POST(self):
        self.server.queries += parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["data"]
        self.reply(*self.server.replies.pop(0))

    def reply(self, status, text, missing_bytes=0, retry_after=None):
        self.server.agents.add(self.headers["User-Agent"].partition("/")[0])
        self.send_response(status)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.send_header("Content-Length", str(len(text) + missing_bytes))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), MockServices) as server:
        server.places, server.replies, server.names, server.queries = [TOWN], [(200, MAP)], [], []
        server.failures, server.agents, server.pauses = [], set(), []
        for service in ("OVERPASS", "NOMINATIM"):
            monkeypatch.setenv(f"ROADCLOCK_{service}_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("ROADCLOCK_CACHE_DIR", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", server.pauses.append)
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_a_place_is_downloaded_once_with_its_restrictions(server, tmp_path):
    path = download_place("Porto, Portugal")
    assert len(read_roads(path).bans.edges) == 2
    assert download_place(" porto,  Portugal") == path
    assert (len(server.names), len(server.queries), files_in(tmp_path)) == (1, 1, [path])
    assert "41.14500 -8.63000" in server.queries[0]


def test_the_name_stays_text(server, tmp_path):
    name = '../São "Tomé"];out;&limit=1'
    assert download_place(name).parent == tmp_path / "places"
    assert server.names == [name]
    assert "Tom" not in server.queries[0]


def test_a_busy_server_is_asked_again(server):
    in_five_minutes = formatdate(time.time() + 300, usegmt=True)
    server.failures = [(429, "", 0, "2"), (503, "", 0, in_five_minutes)]
    server.replies[:0] = [(429, "slow down"), (429, "", 0, "95"), (504, "busy", 0, "soon")]
    assert read_roads(download_place("Town")).edge_count == 4
    assert server.pauses == [1, 30, pytest.approx(270, abs=30), 30, 95, 120]
    assert server.agents == {"roadclock"}


@pytest.mark.parametrize(
    ("failures", "message"),
    [
        ([(429, "")] * 4, "is busy .HTTP 429"),
        ([(503, "")] * 4, "is busy .HTTP 503"),
        ([(429, "", 0, "7200")], "is busy, and asks to wait 120 minutes"),
        ([(403, "blocked")], "refused the request .HTTP 403"),
        ([(200, "<html>Log in</html>")], "sent no list"),
        ([(200, '{"error": "down"}')], "sent no list"),
    ],
)
def test_a_failing_geocoder_is_not_blamed_on_the_name(server, failures, message):
    server.failures = list(failures)
    with pytest.raises(MapError, match=f"The geocoder {message}"):
        download_place("Town")
    assert len(server.names) == len(failures) and not server.queries


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(429, "")] * 4, "busy"),
        ([(400, "")], "refused"),
        ([(200, "")], "no map"),
        ([(200, "<html>Error: the server is too busy</html>")], "no map"),
        ([(200, '<osm version="0.6"><note>ODbL</note><meta/></osm>')], "no roads"),
        ([(200, MAP.replace("</osm>", "<remark> runtime error: out of memory </remark></osm>"))], "memory"),
        ([(200, MAP[:-20])], "cut off"),
        ([(200, MAP[:-20], 20)], "connection"),
    ],
)
def test_a_bad_reply_is_explained_and_never_cached(server, tmp_path, replies, message):
    server.replies[:0] = replies
    with pytest.raises(MapError, match=f"Cannot download 'Town'.*{message}"):
        download_place("Town")
    assert not files_in(tmp_path)
    assert download_place("Town").exists()


def test_an_oversized_reply_is_refused(server, monkeypatch):
    monkeypatch.setattr(place, "MAX_REPLY_BYTES", 10)
    with pytest.raises(LimitError, match="extract"):
        download_place("Town")


@pytest.mark.parametrize("places", [[], [TOWN | {"geojson": {"type": "Point", "coordinates": SQUARE[0]}}]])
def test_a_name_that_is_no_area(server, places):
    server.places = places
    with pytest.raises(MapError, match="spelling"):
        download_place("Nowhere")
    assert not server.queries
