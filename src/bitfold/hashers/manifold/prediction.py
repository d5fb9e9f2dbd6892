"""Averaging a graph's embedding with what the linear coordinates predict of it.

A row's few neighbours can mislead the graph. A linear map is fitted to all the rows, and so errs
elsewhere. It cannot unroll a manifold, so it counts only in the directions that it predicts well.
"""

import numpy as np
from scipy import linalg

from bitfold._common.arrays import Floats
from bitfold.hashers.stages.pca import gram, leading_eigenpairs

# Each principal component of the prediction is divided by this power of its variance.
_WHITENING = 0.2
# A variance below this share of the largest is float32's rounding.
_NOISE = 1e-6


def fit_prediction_mixing(joined: Floats, n_embedded: int, n_threads: int | None) -> Floats:
    """The square matrix that mixes the prediction into the embedding, and keeps its variance.

    The centred rows of `joined` hold `n_embedded` columns of embedding, and then the coordinates.
    """
    scatter = gram(joined, np.float32, n_threads=n_threads)
    embedded, linear = slice(n_embedded), slice(n_embedded, None)
    mixing = np.eye(len(scatter))
    weights = linalg.pinvh(scatter[linear, linear], rtol=_NOISE) @ scatter[linear, embedded]
    explained = scatter[embedded, linear] @ weights
    if not explained.any():
        return mixing.astype(np.float32)
    # Its eigenvalues are the shares of variance that are predicted, each in its own direction.
    shares = linalg.pinvh(scatter[embedded, embedded], rtol=_NOISE) @ explained
    trust = shares @ shares

    variances, axes = leading_eigenpairs(trust.T @ explained @ trust, n_embedded)
    factors = variances**-_WHITENING
    factors *= np.sqrt(variances.sum() / (variances @ factors**2))
    mixing[embedded, embedded] -= trust
    mixing[linear, embedded] = weights @ trust @ (axes * factors) @ axes.T
    mixed = mixing[:, embedded]
    mixed *= np.sqrt(np.trace(scatter[embedded, embedded]) / np.vdot(mixed, scatter @ mixed))
    return mixing.astype(np.float32)
