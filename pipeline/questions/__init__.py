"""The questions that a model answers beyond one route. Each reuses the one search."""
