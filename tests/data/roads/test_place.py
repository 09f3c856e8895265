import json
import threading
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
        self.reply(200, json.dumps(self.server.places))

    def do_POST(self):
        self.server.queries += parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["data"]
        self.reply(*self.server.replies.pop(0))

    def reply(self, status, text, missing_bytes=0):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text) + missing_bytes))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), MockServices) as server:
        server.places, server.replies, server.names, server.queries = [TOWN], [(200, MAP)], [], []
        for service in ("OVERPASS", "NOMINATIM"):
            monkeypatch.setenv(f"ROADCLOCK_{service}_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("ROADCLOCK_CACHE_DIR", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", lambda seconds: None)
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
    server.replies[:0] = [(429, "slow down"), (504, "busy")]
    assert read_roads(download_place("Town")).edge_count == 4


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
