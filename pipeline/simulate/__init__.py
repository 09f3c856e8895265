"""Simulated cities, traffic and trips, in which the truth is known."""

from .regret import Regret, regret
from .traffic import TrueTraffic
from .trips import simulate
from .world import Incident, World

__all__ = ["Incident", "Regret", "TrueTraffic", "World", "regret", "simulate"]
