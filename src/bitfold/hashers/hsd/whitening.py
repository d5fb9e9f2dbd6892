"""How far HSD whitens the principal components, and how many directions it takes from them."""

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import effective_rank
from bitfold.hashers.hsd.solve import beta_keeping

_NEARLY = 0.85
# The weights of directions fall to 0 at the last one, so half as many again are taken.
_ROOM = 1.5
# The median direction agrees at most 0.31 as well as the best under any public links or labels.
_BROAD = 0.4
_MIN_LOWERED_RIDGE = 0.25
_SHARE_OF_COUNT = 1 / 3
_SHARE_OF_FEATURES = 0.7


def whiten(
    agreement: NDArray[np.float64], variances: NDArray[np.float64], ridge: float, count: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the factors 1 / sqrt(v + ridge * mean(v)), and L = I - agreement after them.

    A ridge favours directions of high variance, and so does the objective. On a steep spectrum
    the two together leave only a few of the `count` with any weight, so the ridge is halved.
    """
    needed = min(_SHARE_OF_COUNT * count, _SHARE_OF_FEATURES * effective_rank(variances))
    while True:
        factors = 1 / np.sqrt(variances + ridge * variances.mean())
        L = np.eye(len(factors)) - agreement * np.outer(factors, factors)
        ridge /= 2
        if ridge < _MIN_LOWERED_RIDGE:
            return factors, L
        values, vectors = np.linalg.eigh(L)
        lengths = np.sqrt(np.maximum(2 * beta_keeping(values, count) - values, 0))
        optimum = (vectors * lengths)[:, :count]
        covariance = optimum.T * (variances * factors**2) @ optimum
        if effective_rank(np.linalg.eigvalsh(covariance)) >= needed:
            return factors, L


def count_even_directions(
    agreement: NDArray[np.float64], variances: NDArray[np.float64], has_structure: bool
) -> int:
    """Room for the directions on which joined rows agree nearly as well as on the best.

    Thousands of small classes or communities agree in most directions. The best are then so by
    chance, and leaving any out only loses detail.
    """
    correlations = np.linalg.eigvalsh(agreement / np.sqrt(np.outer(variances, variances)))
    if has_structure and np.median(correlations) > _BROAD * correlations[-1]:
        return len(variances)
    return min(int(_ROOM * np.sum(correlations > _NEARLY * correlations[-1])), len(variances))
