from .engine.leg import RouteLeg
from .engine.request import Stop
from .engine.route import Route
from .engine.steps import Step
from .estimator import TripTimeRegressor
from .evaluation.evaluate import evaluate
from .evaluation.result import Evaluation, Gate, Replay, ScoreTable
from .evaluation.scores import Difference, Scores
from .export.osrm import export_osrm
from .export.roads import export_roads
from .export.routes import routes_geojson, routes_gpx
from .loader import attach_costs
from .model import Model, load
from .queries.isochrone import Isochrone
from .queries.match import match
from .queries.matrix import Matrix
from .streets.compare import compare
from .tours.tour import Tour
from .training.train import train

__all__ = [
    "Difference",
    "Evaluation",
    "Gate",
    "Isochrone",
    "Matrix",
    "Model",
    "Replay",
    "Route",
    "RouteLeg",
    "ScoreTable",
    "Scores",
    "Step",
    "Stop",
    "Tour",
    "TripTimeRegressor",
    "attach_costs",
    "compare",
    "evaluate",
    "export_osrm",
    "export_roads",
    "load",
    "match",
    "routes_geojson",
    "routes_gpx",
    "train",
]
