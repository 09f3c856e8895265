"""Lines as OSRM sends them: thinned, and in the encoded polyline format."""

from itertools import accumulate

import numpy as np

from ...data.compiled import inlined, kernel, lean_kernel
from ...data.geometry import Plane, Point, nearest_on_segment, plane_at

_FIRST_CHARACTER, _MORE, _FIVE_BITS = 63, 32, 31
_MOST_CHARACTERS = 7  # for one number
_PIXELS_ACROSS = 1000  # a thinned line is right to a pixel when it fills a window of this size


def encode(lat: np.ndarray, lon: np.ndarray, decimals: int) -> str:
    text = np.empty(2 * _MOST_CHARACTERS * len(lat), np.uint8)
    return text[: _encode_into(text, lat, lon, 10.0**decimals)].tobytes().decode()


def decode(text: str, decimals: int) -> list[Point]:
    """Raises ValueError if the text is not a whole polyline."""
    steps, bits, shift = [], 0, 0
    for character in text:
        chunk = ord(character) - _FIRST_CHARACTER
        if not 0 <= chunk < 2 * _MORE or shift >= 5 * _MOST_CHARACTERS:
            raise ValueError(text)
        bits, shift = bits | (chunk & _FIVE_BITS) << shift, shift + 5
        if chunk < _MORE:
            steps.append(~(bits >> 1) if bits & 1 else bits >> 1)
            bits = shift = 0
    if shift:
        raise ValueError(text)
    pairs = zip(accumulate(steps[::2]), accumulate(steps[1::2]), strict=True)
    return [(lat / 10**decimals, lon / 10**decimals) for lat, lon in pairs]


@kernel
def thin(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that Douglas and Peucker's method keeps for an overview."""
    squeeze, extent_deg = plane_at(lat[0], lon[0]).squeeze, 0.0
    for i in range(len(lat)):
        extent_deg = max(extent_deg, abs(lat[i] - lat[0]), squeeze * abs(lon[i] - lon[0]))
    kept, first = np.zeros(len(lat), np.bool_), 0
    kept[0] = kept[-1] = True
    while first < len(lat) - 1:
        last = first + 1
        while not kept[last]:
            last += 1
        farthest = _farthest(lat, lon, squeeze, first, last, extent_deg / _PIXELS_ACROSS)
        kept[farthest] = True
        first = last if farthest == last else first
    return lat[kept], lon[kept]


@inlined
def _farthest(
    lat: np.ndarray, lon: np.ndarray, squeeze: float, first: int, last: int, least_deg: float
) -> int:
    """The point that lies farthest from the segment between two others; `last` if none is so far off."""
    farthest, most = last, least_deg**2
    for i in range(first + 1, last):
        _, squared = nearest_on_segment(
            Plane(lat[i], lon[i], squeeze), lat[first], lon[first], lat[last], lon[last]
        )
        if squared > most:
            farthest, most = i, squared
    return farthest


@lean_kernel
def _encode_into(text: np.ndarray, lat: np.ndarray, lon: np.ndarray, scale: float) -> int:
    size = last_y = last_x = 0
    for i in range(len(lat)):
        y, x = int(np.rint(lat[i] * scale)), int(np.rint(lon[i] * scale))
        for step in (y - last_y, x - last_x):
            bits = ~(step << 1) if step < 0 else step << 1
            while bits >= _MORE:
                text[size] = (bits & _FIVE_BITS | _MORE) + _FIRST_CHARACTER
                size, bits = size + 1, bits >> 5
            text[size], size = bits + _FIRST_CHARACTER, size + 1
        last_y, last_x = y, x
    return size
