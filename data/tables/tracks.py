"""The tracks of GPX and KML, as a table with one row for each point, numbered through the file."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring, iterparse

from ..errors import LimitError, TripsError
from .delimited import Opener
from .documents import read_whole
from .table import Batch, Row, Table, batch_rows

MAX_XML_DEPTH = 64
_COLUMNS = ["track", "lat", "lon", "time"]


def gpx_table(name: str, open_bytes: Opener) -> Table:
    def read(positions: Sequence[int]) -> Iterator[Batch]:
        return batch_rows(_track_points(name, open_bytes), positions)

    return Table(name, _COLUMNS, read, self_contained=True)


def kml_tracks(name: str, open_bytes: Opener) -> Table | None:
    """None if there is no gx:Track. GeoPandas would read one as a line, without the times of its points."""
    rows: list[Row] = []
    for number, track in enumerate(fromstring(read_whole(name, open_bytes)).iterfind(".//{*}Track"), 1):
        for when, place in zip(track.iterfind("{*}when"), track.iterfind("{*}coord"), strict=True):
            lon, lat, *_ = *(place.text or "").split(), "", ""
            rows.append(Row(len(rows) + 1, [f"{PurePath(name).stem}/{number}", lat, lon, when.text or ""]))
    return Table(name, _COLUMNS, partial(batch_rows, rows), self_contained=True) if rows else None


def _track_points(name: str, open_bytes: Opener) -> Iterator[Row]:
    parents: list[Element] = []
    track, track_name, time = 1, "", ""
    points, timed = 0, False
    with open_bytes() as stream:
        for event, element in iterparse(stream, events=("start", "end")):
            if event == "start":
                parents.append(element)
                if len(parents) > MAX_XML_DEPTH:
                    raise LimitError(f"{name} nests XML past the limit of {MAX_XML_DEPTH} levels. Is it GPX?")
                continue
            parents.pop()
            if not parents:
                break
            match _tag(parents[-1]), _tag(element):
                case "trk", "name":
                    track_name = (element.text or "").strip()
                case "trkpt", "time":
                    time, timed = _with_offset((element.text or "").strip()), True
                case _, "trkpt":
                    points += 1
                    label = f"{track_name or PurePath(name).stem}/{track}"
                    yield Row(points, [label, element.get("lat", ""), element.get("lon", ""), time])
                    time = ""
                case _, "trk":
                    track, track_name = track + 1, ""
            parents[-1].remove(element)
    if not timed:
        raise TripsError(
            f"{name} has no track points with times, as in a planned route. Give a recorded track."
        )


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _with_offset(time: str) -> str:
    """GPX defines its times as UTC, also where the writer left out the Z."""
    return time if not time or any(mark in time[10:] for mark in "Z+-") else time + "Z"
