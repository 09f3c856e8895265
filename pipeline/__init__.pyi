from .evaluation.evaluate import evaluate
from .evaluation.result import Evaluation
from .loader import attach_costs
from .model import Model, Stop
from .modelfile.contents import load
from .route import Route
from .training.train import train

__all__ = ["Evaluation", "Model", "Route", "Stop", "attach_costs", "evaluate", "load", "train"]
