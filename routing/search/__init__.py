"""Time-dependent A* on the turn graph, and the lower bounds that heuristic it."""
