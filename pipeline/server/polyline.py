"""Lines as OSRM sends them: thinned, and in the encoded polyline format."""

from itertools import accumulate

import numpy as np

from ...data.compiled import inlined, kernel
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


@kernel
def thin(lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that Douglas and Peucker's method keeps for an overview."""
    x, keep = lon * np.cos(np.radians(lat[0])), np.zeros(len(lat), np.bool_)
    tolerance = max(lat.max() - lat.min(), x.max() - x.min()) / _PIXELS_ACROSS
    keep[0] = keep[-1] = True
    first, last = 0, len(lat) - 1
    while first < len(lat) - 1:
        farthest, squared = _farthest(x, lat, first, last)
        if squared > tolerance**2:
            keep[farthest], last = True, farthest
        else:
            first, last = last, last + 1
            while last < len(lat) and not keep[last]:
                last += 1
    return lat[keep], lon[keep]


@inlined
def _farthest(x: np.ndarray, y: np.ndarray, first: int, last: int) -> tuple[int, float]:
    """The point between two others that lies farthest from their chord, and its squared distance."""
    east, north = x[last] - x[first], y[last] - y[first]
    farthest, most, scale = first, 0.0, 1.0 / (east * east + north * north + 1e-30)
    for i in range(first + 1, last):
        dx, dy = x[i] - x[first], y[i] - y[first]
        along = min(max((dx * east + dy * north) * scale, 0.0), 1.0)
        squared = (dx - along * east) ** 2 + (dy - along * north) ** 2
        if squared > most:
            farthest, most = i, squared
    return farthest, most


@kernel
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
