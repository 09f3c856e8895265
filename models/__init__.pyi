from .adapter import SklearnRegressor
from .observations import Observations
from .regressor import RoadCostRegressor

__all__ = ["Observations", "RoadCostRegressor", "SklearnRegressor"]
