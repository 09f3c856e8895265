from .costs.adapter import SklearnRegressor
from .costs.regressor import RoadCostRegressor
from .observations import Legs, Observations

__all__ = [
    "Legs",
    "Observations",
    "RoadCostRegressor",
    "SklearnRegressor",
]
