from .evaluation.evaluate import evaluate
from .evaluation.result import Evaluation
from .export.osrm import export_osrm
from .export.roads import export_roads
from .loader import attach_costs
from .matches import match
from .model import Model, Stop
from .modelfile.contents import load
from .route import Route
from .route_files import routes_geojson, routes_gpx
from .training.train import train

__all__ = [
    "Evaluation",
    "Model",
    "Route",
    "Stop",
    "attach_costs",
    "evaluate",
    "export_osrm",
    "export_roads",
    "load",
    "match",
    "routes_geojson",
    "routes_gpx",
    "train",
]
