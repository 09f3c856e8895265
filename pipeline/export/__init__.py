"""Handing a model's costs to other tools."""
