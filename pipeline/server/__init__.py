"""The HTTP server: OSRM's services on a model, and a page to explore it."""
