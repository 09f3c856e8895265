"""Simulated cities, traffic and trips, in which the truth is known."""
