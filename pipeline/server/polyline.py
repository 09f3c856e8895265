"""Lines as OSRM sends them: thinned, and in the encoded polyline format."""

from itertools import accumulate

import numpy as np
import shapely

from ...data.compiled import lean_kernel
from ...data.geometry import Point, plane_at, to_metres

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
    points = np.empty((len(lat), 3))
    points[:, 0], points[:, 1] = to_metres(plane_at(lat.item(0), lon.item(0)), lat, lon)
    points[:, 2], pixel_m = np.arange(len(lat)), abs(points[:, :2]).max() / _PIXELS_ACROSS
    line = shapely.simplify(shapely.linestrings(points), pixel_m, preserve_topology=False)
    kept = shapely.get_coordinates(line, include_z=True)[:, 2].astype(int)  # the height is the point's index
    return lat[kept], lon[kept]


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
