"""Learn road travel times from a fleet's trips, and plan exact time-dependent routes on them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
