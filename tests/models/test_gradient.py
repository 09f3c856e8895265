import numpy as np
import pytest
from support import planted

from roadclock.models.costs import gradient
from roadclock.models.costs.curves import CURVES, curves_at
from roadclock.models.costs.gradient import Noise, Slice, Terms, add_slopes
from roadclock.routing.costs.profiles import KNOTS


def test_the_slopes_are_those_of_the_loss():
    """The noise's size is held fixed in the gradient, so here it is held at the starting point too."""
    legs, rng = planted.legs(40), np.random.default_rng(0)
    legs = legs._replace(day=legs.day % 3, matched=rng.random(40) < 0.5, weight=rng.random(40, np.float32))
    paths, least_s = legs.paths, rng.uniform(0, 20, 40)
    terms = Terms(
        rng.normal(1, 0.3, (planted.town().edge_count, CURVES)).astype(np.float32),
        rng.normal(0.4, 0.1, (KNOTS, CURVES)).astype(np.float32),
        rng.uniform(0, 10, 9),
        rng.normal(0, 0.1, 3),
    )

    def expected_s(terms):
        curves = curves_at(terms.curves, legs.week_s + legs.duration_s / 2)[paths.owners()]
        edges_s = np.exp((terms.loadings[paths.edges] * curves).sum(axis=1)) * paths.shares()
        usual_s = least_s + np.bincount(paths.owners(), edges_s) + legs.turns @ terms.turn_s
        return usual_s * np.exp(terms.day_level[legs.day])

    scatter_s = 0.2 * np.sqrt((expected_s(terms) + 5) * (expected_s(terms) + gradient._PACE_RULES_S))
    knee = np.take(gradient._KNEE, legs.matched.astype(int))

    def loss(terms):
        residual = (expected_s(terms) - legs.duration_s) / scatter_s
        return legs.weight @ np.sqrt((knee**2 + 1) * (knee**2 + residual**2))

    slope, noise = Terms(*map(np.zeros_like, terms)), Noise(np.full(2, 0.2), np.zeros(2), np.zeros(2))
    add_slopes(slope, terms, noise, Slice(legs, least_s, 0, 40), 1.0)
    for name, value in terms._asdict().items():
        for _ in range(3):
            step = rng.normal(0, 1e-6, value.shape)
            up, down = (loss(terms._replace(**{name: value + sign * step})) for sign in (1, -1))
            assert (getattr(slope, name) * step).sum() == pytest.approx((up - down) / 2, rel=1e-3), name
