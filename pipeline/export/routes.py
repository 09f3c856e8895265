"""Routes in the formats of other tools."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..engine.route import Route

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def routes_geojson(routes: Sequence[Route]) -> dict[str, Any]:
    """A FeatureCollection with one LineString for each route.

    Args:
        routes: Such as a route and its alternatives.
    """
    return {"type": "FeatureCollection", "features": [route.__geo_interface__ for route in routes]}


def routes_gpx(routes: Sequence[Route]) -> str:
    """GPX 1.1 with one track for each route, whose points carry the expected time of passing.

    Args:
        routes: Such as a route and its alternatives.
    """
    gpx = Element("gpx", version="1.1", creator="roadclock", xmlns="http://www.topografix.com/GPX/1/1")
    for route in routes:
        track, now_s = SubElement(gpx, "trk"), route.depart.timestamp()
        SubElement(track, "name").text = _NOT_IN_XML.sub("", route.main_street) or "Route"
        if route.remarks:
            SubElement(track, "desc").text = " ".join(route.remarks)
        for leg, (lat, lon, _), passing_s in zip(route.legs, route.leg_lines, route.passing_s, strict=True):
            segment, times_s = SubElement(track, "trkseg"), now_s + passing_s * leg.eta_s / (leg.drive_s or 1)
            for y, x, utc_s in zip(lat, lon, times_s, strict=True):
                point = SubElement(segment, "trkpt", lat=f"{y:.7f}", lon=f"{x:.7f}")
                SubElement(
                    point, "time"
                ).text = f"{datetime.fromtimestamp(round(utc_s), UTC):%Y-%m-%dT%H:%M:%SZ}"
            now_s += leg.eta_s + leg.wait_s
    indent(gpx)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(gpx, encoding="unicode") + "\n"
