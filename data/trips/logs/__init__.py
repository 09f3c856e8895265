"""Sorting GPS fixes, and cutting them into trips."""
