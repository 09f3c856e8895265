"""Figures street by street: speeds with intervals, time lost, and what has changed."""
