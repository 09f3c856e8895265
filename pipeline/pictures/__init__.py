"""Pictures of routes, isochrones and departures."""
