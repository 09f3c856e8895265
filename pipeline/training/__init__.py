"""From a map and trips to a model."""
