"""Distances on the globe."""

from typing import Any

import numpy as np

from .compiled import inlined

EARTH_RADIUS_M = 6_371_009.0
DEGREE_M = EARTH_RADIUS_M * np.pi / 180  # one degree of latitude


@inlined
def haversine_m(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    """Great-circle distance: between numbers in a kernel, and between numbers or arrays outside."""
    north, east = np.radians(lat2 - lat1), np.radians(lon2 - lon1)
    chord = (
        np.sin(north / 2) ** 2 + np.cos(np.radians(lat1)) * np.cos(np.radians(lat2)) * np.sin(east / 2) ** 2
    )
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(chord, 1.0)))
