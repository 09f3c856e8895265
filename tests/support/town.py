"""A small model that was really trained, so that its ETAs differ from its costs."""

import functools

from support.random_maps import grid_town

from roadclock.pipeline import train
from roadclock.pipeline.simulate import simulate


@functools.cache
def trained_town():
    roads = grid_town()
    return train(roads, simulate(roads, trips=3000, seed=1), jobs=1)
