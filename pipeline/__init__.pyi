from .evaluation.evaluate import evaluate
from .evaluation.result import Evaluation
from .export.osrm import export_osrm
from .export.roads import export_roads
from .loader import attach_costs
from .model import Model, Stop
from .modelfile.contents import load
from .route import Route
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
    "train",
]
