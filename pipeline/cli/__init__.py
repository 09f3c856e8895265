"""The command line. Commands only parse and print, and import what they need when they run."""

from .app import main

__all__ = ["main"]
