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
from .snap import Position
from .trips.kinds import Records, Traces
from .trips.options import ReadOptions
from .trips.reader import TripReader

__all__ = [
    "CostError",
    "InputError",
    "LimitError",
    "MapError",
    "ModelFileError",
    "NoRoute",
    "OffMap",
    "Position",
    "ReadOptions",
    "Records",
    "RoadNetwork",
    "RoadclockError",
    "Traces",
    "TripReader",
    "TripsError",
    "download_place",
    "read_roads",
]
