"""Answering requests from a graph, its costs and a calibration."""
