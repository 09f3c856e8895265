from .loader import attach_costs
from .model import Model, Stop
from .modelfile.contents import load
from .route import Route
from .training.train import train

__all__ = ["Model", "Route", "Stop", "attach_costs", "load", "train"]
