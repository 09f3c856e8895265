"""The queries that are built on the engine, each with the type that it returns."""
