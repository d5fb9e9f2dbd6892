"""Principal components of dense, sparse and memory-mapped rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg, sparse

from bitfold._common.arrays import Floats, chunks, in_parallel
from bitfold._common.checks import Features
from bitfold._common.progress import track
from bitfold.hashers.stages.centring import CentredRows, centre
from bitfold.hashers.stages.linear_map import LinearMap

_EXTRA_DIRECTIONS = 8
_POWER_STEPS = 2
# A product with fewer columns than this takes no less time, since memory bounds it.
_MIN_WIDTH = 32
# Up to this many operations, the exact answer in float64 is too quick to be worth avoiding.
_SMALL_WORK = 2e9
# A variance below this share of the largest is rounding error.
_NOISE = {np.float32: 1e-6, np.float64: 1e-12}


@dataclass(eq=False)
class Components:
    """A map to principal components, and their variances as shares of the total."""

    map: LinearMap
    variances: NDArray[np.float64]

    def leading(self, count: int, factors: ArrayLike = 1.0) -> LinearMap:
        """The map to at most `count` components, each multiplied by its factor."""
        weights = (self.map.weights * np.asarray(factors, np.float32))[:, :count]
        return replace(self.map, weights=weights)


def fit_pca(
    X: Features, n_components: int, rng: np.random.Generator, n_threads: int | None = None
) -> Components:
    """Find the leading components of X: `n_components` of them, or as many as its rank."""
    return principal_components(centre(X, rng, n_threads), n_components, rng)


def principal_components(
    rows: CentredRows, n_components: int, rng: np.random.Generator, n_steps: int = _POWER_STEPS
) -> Components:
    """The same for centred rows, by the covariance matrix or by sketching, whichever is quicker."""
    n, d = rows.shape
    width = min(n_components + _EXTRA_DIRECTIONS, n, d)
    exact_work = n * d**2 + 10 * d**3 if rows.mixing is None else np.inf
    product_work = 8 * rows.values.nnz if sparse.issparse(rows.values) else 2 * n * d
    sketch_work = (2 * n_steps + 2) * max(width, _MIN_WIDTH) * (product_work + 4 * d * width)
    if exact_work <= _SMALL_WORK:
        squares, axes = leading_eigenpairs(
            gram(rows.values, np.float64, rows.offset, rows.n_threads),
            n_components,
            _NOISE[np.float64],
        )
    elif exact_work <= 2 * sketch_work:
        squares, axes = leading_eigenpairs(
            gram(rows.values, np.float32, rows.offset, rows.n_threads), n_components
        )
    else:
        n_steps *= 2 if 4 * sketch_work <= _SMALL_WORK else 1
        basis = _sketch(rows, width, n_steps, rng)
        squares, axes = leading_eigenpairs(gram(rows.times(basis), np.float32), n_components)
        axes = basis @ axes
    peaks = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return Components(rows.map(axes * np.sign(peaks)), squares / n)


def leading_eigenpairs(
    matrix: NDArray[np.float64], count: int, noise: float = _NOISE[np.float32]
) -> tuple[NDArray[np.float64], Floats]:
    """At most `count` eigenpairs of a Gram matrix, largest first, without those that are noise."""
    size = len(matrix)
    # LAPACK finds a subset faster than the whole only if the subset is small.
    options = (
        {"subset_by_index": (size - count, size - 1)} if 5 * count < size else {"driver": "evd"}
    )
    values, vectors = linalg.eigh(matrix, check_finite=False, **options)
    kept = np.flatnonzero(values > noise * values[-1])[::-1][:count]
    return values[kept], vectors[:, kept].astype(np.float32)


def gram(
    matrix: Features,
    dtype: type[np.floating[Any]],
    offset: Floats | None = None,
    n_threads: int | None = 1,
) -> NDArray[np.float64]:
    """M' M for M = matrix - offset, with each chunk's product worked out in `dtype`."""

    def product(part: slice) -> NDArray[Any]:
        block = matrix[part].toarray() if sparse.issparse(matrix) else matrix[part]
        block = block.astype(dtype, copy=False) if offset is None else block - offset.astype(dtype)
        return block.T @ block

    total = np.zeros((matrix.shape[1], matrix.shape[1]))
    parts = chunks(matrix.shape[0], matrix.shape[1], 1 << 22)
    products = in_parallel(product, parts, n_threads)
    for _, term in zip(track(parts, "Covariance"), products, strict=True):
        total += term
    return total


def _sketch(rows: CentredRows, width: int, n_steps: int, rng: np.random.Generator) -> Floats:
    """An orthonormal basis that nearly holds the leading components (Halko et al., 2011)."""
    basis = rows.transposed_times(rng.random((rows.shape[0], width), np.float32) - np.float32(0.5))
    for _ in track(range(n_steps), "Principal components"):
        basis = rows.transposed_times(rows.times(_orthonormal(basis)))
    return _orthonormal(basis)


def _orthonormal(basis: Floats) -> Floats:
    squares, axes = leading_eigenpairs(gram(basis, np.float64), basis.shape[1], _NOISE[np.float64])
    return basis @ (axes / np.sqrt(squares)).astype(np.float32)
