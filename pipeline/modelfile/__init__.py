"""The model file: arrays and JSON, never a pickle."""
