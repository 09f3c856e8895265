"""One vehicle's round of stops: reading them, choosing their order, and timing them."""
