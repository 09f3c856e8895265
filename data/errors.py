"""The errors that roadclock raises.

Each message names the cause and, where there is one, the cure. It speaks of Python's arguments, written as
`name=value` or `ReadOptions(name=value)`, which the command line rewrites as its own options.
"""


class RoadclockError(Exception):
    """Base of every error that a user can cause and mend."""


class InputError(RoadclockError, ValueError):
    """An argument or a file cannot be used as given."""


class MapError(InputError):
    """A map cannot be read or downloaded, or holds no roads."""


class TripsError(InputError):
    """A table of trips or queries cannot be read without guessing."""


class ModelFileError(InputError):
    """A model file is damaged, foreign, or from a newer release."""


class CostError(InputError):
    """A cost is negative or not finite."""


class LimitError(InputError):
    """Input is past a documented limit."""


class OffMap(InputError):
    """A point lies too far from every road."""


class NoRoute(RoadclockError):
    """No path leads from the start to a goal."""


class NoTrips(TripsError):
    """The tables can be read, but hold no trip of the period asked for."""
