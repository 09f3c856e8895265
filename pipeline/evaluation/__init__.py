"""Scoring a model on real trips: predicted against realised, beside its baselines."""
