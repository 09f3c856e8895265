from .errors import (
    CostError,
    InputError,
    LimitError,
    MapError,
    ModelFileError,
    NoRoute,
    OffMap,
    RoadclockError,
    TripsError,
)
from .network import RoadNetwork
from .roads.place import download_place
from .roads.read import read_roads
from .trips.options import ReadOptions

__all__ = [
    "CostError",
    "InputError",
    "LimitError",
    "MapError",
    "ModelFileError",
    "NoRoute",
    "OffMap",
    "ReadOptions",
    "RoadNetwork",
    "RoadclockError",
    "TripsError",
    "download_place",
    "read_roads",
]
