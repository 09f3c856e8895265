"""Readers that turn maps into a road network."""
