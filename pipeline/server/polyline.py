"""Lines as OSRM sends them: thinned, and in the encoded polyline format."""

from itertools import accumulate

import numpy as np

from ...data.compiled import inlined, lean_kernel
from ..route import Point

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


def thin(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that Douglas and Peucker's method keeps for an overview."""
    keep = np.zeros(len(lat), bool)
    _mark_corners(keep, lat, lon)
    return lat[keep], lon[keep]


@lean_kernel
def _mark_corners(keep: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> None:
    squeeze, extent = np.cos(np.radians(lat[0])), 0.0
    for i in range(len(lat)):
        extent = max(extent, abs(lat[i] - lat[0]), abs(lon[i] - lon[0]) * squeeze)
    keep[0] = keep[-1] = True
    first, last = 0, len(lat) - 1
    while last < len(lat):
        farthest, squared = _farthest(lat[first : last + 1], lon[first : last + 1], squeeze)
        if squared > (extent / _PIXELS_ACROSS) ** 2:
            last = first + farthest
            keep[last] = True
        else:
            first, last = last, last + 1
            while last < len(lat) and not keep[last]:
                last += 1


@inlined
def _farthest(lat: np.ndarray, lon: np.ndarray, squeeze: float) -> tuple[int, float]:
    """The point that lies farthest from the chord between the first and last, and its squared distance."""
    first_lat, first_lon = lat[0], lon[0]
    east, north = (lon[-1] - first_lon) * squeeze, lat[-1] - first_lat
    length = np.sqrt(east * east + north * north)
    east, north = (east / length, north / length) if length else (1.0, 0.0)
    farthest, most = 0, 0.0
    for i in range(len(lat) - 1):
        x, y = (lon[i] - first_lon) * squeeze, lat[i] - first_lat
        aside, beyond = x * north - y * east, abs(x * east + y * north - length / 2) - length / 2
        squared = aside * aside + (beyond * beyond if beyond > 0 else 0.0)
        if squared > most:
            farthest, most = i, squared
    return farthest, most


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
