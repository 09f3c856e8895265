from .generic import NoRoute, Plan, SearchEvent, a_star_search, bellman_ford_search, uniform_cost_search
from .turns import TURN_CLASSES

__all__ = [
    "TURN_CLASSES",
    "NoRoute",
    "Plan",
    "SearchEvent",
    "a_star_search",
    "bellman_ford_search",
    "uniform_cost_search",
]
