"""Robust linear fits to log errors, which have long tails."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import lsqr

from .covariates import Covariate

_CATEGORY_SD, _SLOPE_SD = (
    0.15,
    0.08,
)  # of a category's log factor, and of its change from one knot to the next


def tamed(residual: np.ndarray, width: float) -> np.ndarray:
    """Residuals cut off at so many robust standard deviations: least squares on them finds about a median."""
    limit = width * 1.48 * np.median(np.abs(residual))
    return residual.clip(-limit, limit)


def ridge(design: Any, residual: np.ndarray, rounds: int = 1, iterations: int = 20) -> np.ndarray:
    """Coefficients with a standard normal prior. Each further round lets large effects past the taming."""
    fitted = np.zeros(design.shape[1])
    for _ in range(rounds):
        left = residual - design @ fitted
        left = tamed(left - np.median(left), 1.5)
        left -= left.mean()
        fitted = lsqr(design, design @ fitted + left, damp=max(left.std(), 0.02), iter_lim=iterations)[0]
    return fitted


def hashed(keys: np.ndarray, size: int, values: np.ndarray) -> Any:
    """A design in which each trip has its value in the column of each of its keys."""
    starts = np.arange(0, keys.size + 1, keys.shape[1])
    return csr_array((np.repeat(values, keys.shape[1]), keys.ravel() % size, starts), (len(keys), size))


def fit_covariates(
    covariates: Sequence[Covariate], columns: Mapping[str, np.ndarray], residual: np.ndarray
) -> list[Covariate]:
    """Their effects on a log error, all at once; and then on the log of its size."""
    if not covariates or len(residual) < 2:
        return list(covariates)
    weights = [_level_weights(each, columns[each.name]) for each in covariates]
    priors = [_prior(each) for each in covariates]
    # The last columns are a constant for each covariate, over the trips that have a value for it.
    filled = np.column_stack([each.sum(axis=1) for each in weights])
    design = hstack(
        [*(w @ prior for w, prior in zip(weights, priors, strict=True)), csr_array(filled)]
    ).tocsr()

    def effects(target: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        fitted = ridge(design, target, rounds=5, iterations=100)
        parts = np.split(fitted, np.cumsum([prior.shape[1] for prior in priors]))
        by_level = [prior @ part for prior, part in zip(priors, parts, strict=False)]
        centred = [
            each - np.average(each, weights=w.sum(axis=0) + 1e-9)
            for each, w in zip(by_level, weights, strict=True)
        ]
        return centred, target - design @ fitted

    factors, left = effects(residual)
    size = abs(left - np.median(left)) + 1e-4
    spreads, _ = effects(np.log(size + 0.01 * size.mean()))
    return [
        each._replace(
            log_factor=factor.tolist(),
            log_spread=spread.tolist(),
            variance=float(np.average(factor**2, weights=w.sum(axis=0) + 1e-9)),
        )
        for each, w, factor, spread in zip(covariates, weights, factors, spreads, strict=True)
    ]


def _level_weights(covariate: Covariate, text: np.ndarray) -> Any:
    """Trip by level. A number is shared between the knots on either side, and a blank has no weight."""
    places, _ = covariate.place(text)
    trip = np.flatnonzero(~np.isnan(places))
    past, below = np.modf(places[trip])
    level = np.r_[below, np.minimum(below + 1, len(covariate.levels) - 1)].astype(int)
    return csr_array((np.r_[1 - past, past], (np.r_[trip, trip], level)), (len(text), len(covariate.levels)))


def _prior(covariate: Covariate) -> Any:
    """Effects by level from standard normals: each on its own, or as a random walk along the knots."""
    count = len(covariate.levels)
    return (
        csr_array(_SLOPE_SD * np.tri(count))
        if covariate.is_numeric
        else diags_array(np.full(count, _CATEGORY_SD))
    )
