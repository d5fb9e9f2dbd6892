"""Training rows with their mean removed and their units divided out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitfold._common.arrays import Floats, chunks, multiply, outlier_limit, row_size, sample_rows
from bitfold._common.checks import Features, Sparse, float_type
from bitfold.hashers.stages.linear_map import LinearMap, take_columns

# Statistics come from a sample of about this many stored values, within these numbers of rows.
_SAMPLE_VALUES = 1 << 25
_MIN_SAMPLE_ROWS = 10_000
_MAX_DENSE_ROWS = 1 << 15
_MAX_SPARSE_ROWS = 1 << 18
_MEDIAN_ROWS = 101
_CACHED_VALUES = 1 << 15


@dataclass(eq=False)
class CentredRows:
    """The matrix ``(X[rows] - mean) * scale``, whose columns' variances sum to 1.

    It is held as ``values - offset``, so sparse rows stay sparse. `offset` is no larger than the
    spread of the values, so float32 loses nothing when it cancels. Given `columns`, it has only
    those of X.
    """

    rows: NDArray[np.int64]
    mean: NDArray[np.float64]
    scale: float
    values: Features
    offset: Floats
    n_threads: int | None
    columns: NDArray[np.int64] | None
    mixing: Sparse | None = None  # a square matrix by which the products multiply it from the left

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def times(self, matrix: Floats) -> Floats:
        product = multiply(self.values, matrix, self.n_threads)
        product -= self.offset @ matrix
        return product if self.mixing is None else multiply(self.mixing, product, self.n_threads)

    def transposed_times(self, matrix: Floats) -> Floats:
        if self.mixing is not None:
            matrix = multiply(self.mixing.T.tocsr(), matrix, self.n_threads)
        product = multiply(self._transposed, matrix, self.n_threads)
        totals = np.ones(len(matrix), np.float32) @ matrix
        for part in chunks(len(product), product.shape[1], _CACHED_VALUES):
            product[part] -= self.offset[part, None] * totals
        return product

    def map(self, weights: ArrayLike) -> LinearMap:
        """The map that centres any row as these were, and multiplies it by `weights`."""
        return LinearMap(self.mean, np.asarray(weights), self.scale, self.columns)

    @cached_property
    def _transposed(self) -> Features:
        return self.values.T.tocsr() if sparse.issparse(self.values) else self.values.T


def centre(
    X: Features,
    rng: np.random.Generator,
    n_threads: int | None = None,
    among: NDArray[np.int64] | None = None,
    all_columns: bool = False,
) -> CentredRows:
    """Centre a sample of the rows of X, or of those in `among`. Extreme outliers are left out.

    So are the empty columns of sparse rows, if they are most of them, unless `all_columns` is set.
    """
    most = _MAX_SPARSE_ROWS if sparse.issparse(X) else _MAX_DENSE_ROWS
    limit = min(max(_SAMPLE_VALUES // row_size(X), _MIN_SAMPLE_ROWS), most)
    rows = sample_rows(X.shape[0] if among is None else len(among), limit, rng)
    rows = rows if among is None else among[rows]
    columns, read = None, rows
    if sparse.issparse(X):
        X, read = X[rows], np.arange(len(rows))
        columns = None if all_columns else _columns_in_use(X)
        X = X if columns is None else take_columns(X, columns)
    pivot = _median_row(X[read[sample_rows(len(read), _MEDIAN_ROWS, rng)]])
    if sparse.issparse(X):
        values, kept, unit = _sparse_differences(X, pivot)
    else:
        values, kept, unit = _dense_differences(X, read, pivot)

    offset = np.asarray(values.sum(axis=0, dtype=np.float64)) / values.shape[0]
    stored = values.data if sparse.issparse(values) else values.ravel()
    squares = sum(float(stored[part] @ stored[part]) for part in chunks(len(stored), 1, 1 << 16))
    deviation = np.sqrt(squares / values.shape[0] - offset @ offset)
    stored /= np.float32(deviation)
    return CentredRows(
        rows=rows[kept],
        mean=pivot + offset * unit,
        scale=1 / (unit * deviation),
        values=values,
        offset=(offset / deviation).astype(np.float32),
        n_threads=n_threads,
        columns=columns,
    )


def _columns_in_use(X: Features) -> NDArray[np.int64] | None:
    """The columns that hold values, or None if those are at least half of them."""
    used = np.unique(X.indices) if X.nnz < X.shape[1] else np.flatnonzero(np.bincount(X.indices))
    return used.astype(np.int64) if 0 < 2 * len(used) < X.shape[1] else None


def _median_row(X: Features) -> NDArray[np.float64]:
    """Medians that are values of their columns, so that a constant column cancels exactly."""
    median = np.zeros(X.shape[1])
    columns: Any = slice(None)
    if sparse.issparse(X):
        columns = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) >= X.shape[0])
        X = X[:, columns].toarray()
    median[columns] = np.sort(X, axis=0)[len(X) // 2]
    return median


def _inliers(sizes: NDArray[np.float64]) -> tuple[NDArray[np.bool_], float]:
    """Which rows to keep, given each one's largest difference, and the largest among those."""
    kept = sizes <= outlier_limit(sizes)
    unit = float(sizes[kept].max())
    if unit == 0:
        raise ValueError("X has nothing to learn from: its training rows are all equal")
    if not 1e-300 < unit < 1e300:
        raise ValueError(f"X varies by {unit:.3g}, too near the limits of its type; rescale it")
    return kept, unit


def _dense_differences(
    X: Features, rows: NDArray[np.int64], pivot: NDArray[np.float64]
) -> tuple[Features, NDArray[np.bool_], float]:
    """(X[rows][kept] - pivot) / unit in float32, `kept` and `unit`."""
    values = np.empty((len(rows), X.shape[1]), float_type(X.dtype))
    sizes, pivot = np.empty(len(rows)), pivot.astype(values.dtype)
    with np.errstate(over="ignore"):
        for part in chunks(len(rows), X.shape[1], _CACHED_VALUES):
            sizes[part] = np.abs(np.subtract(X[rows[part]], pivot, out=values[part])).max(axis=1)
    kept, unit = _inliers(sizes)
    values = values if kept.all() else values[kept]
    values /= unit
    return values.astype(np.float32, copy=False), kept, unit


def _sparse_differences(
    X: Features, pivot: NDArray[np.float64]
) -> tuple[Features, NDArray[np.bool_], float]:
    """The same for CSR, which it may change. A column whose median is not 0 is half full."""
    values = X.astype(np.float64, copy=False)
    if pivot.any():
        values = values - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(pivot[None])
    sizes = np.zeros(X.shape[0])
    filled = np.diff(values.indptr) > 0
    sizes[filled] = np.maximum.reduceat(np.abs(values.data), values.indptr[:-1][filled])
    kept, unit = _inliers(sizes)
    values = values if kept.all() else values[kept]
    values.data = (values.data / unit).astype(np.float32)
    return values, kept, unit
