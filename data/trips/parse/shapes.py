"""Points and lines that are written in a single cell."""

import numpy as np
import pyarrow as pa

from ...arrays import offsets_of
from ...errors import LimitError
from ...geometry import Lines
from ...tables.table import matches, pc
from .numbers import NUMBER, extract, parse_numbers, plain_text

MAX_TRACE_FIXES = 500_000

_PAIR = rf"[\[(] *{NUMBER} *, *{NUMBER} *[\])]"
_POLYLINE = rf"^\[ *({_PAIR}( *, *{_PAIR})*)? *\]$"
_VERTEX = rf"{NUMBER}( +{NUMBER}){{1,3}}"
_LINESTRING = rf"(?i)^(SRID=4326;)?LINESTRING *(Z|M|ZM)? *\( *{_VERTEX}( *, *{_VERTEX})* *\)$"
_POINT = (
    r"(?i)^(?:SRID=4326;)?(?P<wkt>POINT *Z?)? *[(\[]? *"
    rf"(?P<a>{NUMBER})[ ,;]+(?P<b>{NUMBER})(?: +{NUMBER})? *[)\]]?$"
)


def parse_points(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes from `POINT (lon lat)` or `lat,lon`."""
    parts = extract(plain_text(column), _POINT)
    a, b = parse_numbers(parts["a"]), parse_numbers(parts["b"])
    wkt = matches(parts["wkt"], ".")
    return np.where(wkt, b, a), np.where(wkt, a, b)


def parse_lines(column: pa.Array) -> tuple[Lines, np.ndarray]:
    """Lines from `[[lon, lat], ...]` or `LINESTRING (lon lat, ...)`, and which cells were readable."""
    text = plain_text(column)
    listed, wkt = matches(text, _POLYLINE), matches(text, _LINESTRING)
    is_wkt = wkt.sum() > listed.sum()
    filled = wkt if is_wkt else listed & matches(text, ",")
    counts = np.zeros(len(text), np.int64)
    counts[filled] = np.asarray(pc.count_substring(text.filter(filled), ",")) + 1
    counts //= 1 if is_wkt else 2
    check_trace_size(counts)
    lon, lat = (_split_wkt if is_wkt else _split_lists)(text.filter(filled))
    return Lines(offsets_of(counts), lat, lon), wkt if is_wkt else listed


def _split_lists(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    numbers = parse_numbers(pc.ascii_trim(pc.split_pattern(text, ",").flatten(), "[]() "))
    return numbers[::2], numbers[1::2]


def _split_wkt(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    inside = pc.list_element(pc.split_pattern(text, "("), 1)
    points = pc.ascii_split_whitespace(pc.ascii_trim(pc.split_pattern(inside, ",").flatten(), ") "))
    return parse_numbers(pc.list_element(points, 0)), parse_numbers(pc.list_element(points, 1))


def check_trace_size(counts: np.ndarray) -> None:
    if counts.max(initial=0) > MAX_TRACE_FIXES:
        raise LimitError(
            f"A trace has {counts.max():,} points, and the limit is {MAX_TRACE_FIXES:,}. Split it into trips."
        )
