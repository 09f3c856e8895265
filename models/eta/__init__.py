"""From the cost of a route to what the trip is likely to take."""
