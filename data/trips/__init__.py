"""Readers that turn the files of a fleet into trips."""
