"""Classical multidimensional scaling from landmarks (de Silva and Tenenbaum, 2004)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas
from scipy.sparse.linalg import LinearOperator, eigsh

from bitfold.hashers.stages.linear_map import LinearMap
from bitfold.hashers.stages.pca import leading_eigenpairs

# Path lengths are not Euclidean, and they are rounded, so smaller eigenvalues mean nothing.
_NOISE = 1e-6
_MAX_DENSE_SIZE = 256


def fit_mds(squares: NDArray[Any], n_components: int, rng: np.random.Generator) -> LinearMap:
    """Given the landmarks' squared distances, map any row's squared distances to its coordinates.

    There are at most `n_components` of those: one for each positive eigenvalue.
    """
    means = squares.mean(axis=1, dtype=np.float64)
    if not means.any():
        raise ValueError("the landmarks are all copies of one row; raise n_landmarks")
    if len(squares) <= max(_MAX_DENSE_SIZE, 8 * n_components):
        products = (means[:, None] + means - means.mean() - squares) / 2
        values, vectors = leading_eigenpairs(products, n_components, _NOISE)
    else:
        values, vectors = _lanczos(squares, n_components, rng)
    # Any part that rounding left along the constant vector would be magnified by far rows.
    vectors = vectors - vectors.mean(axis=0, dtype=np.float64)
    return LinearMap(means, vectors / (-2 * np.sqrt(values)))


def _lanczos(
    squares: NDArray[Any], count: int, rng: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The leading eigenpairs of the doubly centred matrix, which is never formed."""
    # The symmetric product reads half of the matrix, and memory is what bounds it.
    symmetric_product = blas.get_blas_funcs("symv", (squares,))
    by_columns = squares.T if squares.flags.c_contiguous else squares

    def times(vector: NDArray[Any]) -> NDArray[Any]:
        product = symmetric_product(-0.5, by_columns, vector - vector.mean())
        return product - product.mean()

    operator = LinearOperator(squares.shape, times, dtype=squares.dtype)
    start = rng.standard_normal(len(squares), dtype=squares.dtype)
    values, vectors = eigsh(operator, count, which="LA", v0=start, tol=1e-5)
    kept = np.flatnonzero(values > _NOISE * values[-1])[::-1]
    return values[kept], vectors[:, kept]
