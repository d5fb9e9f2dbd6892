"""Linear hash functions: centre, multiply by a matrix, and take the signs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitfold import _core
from bitfold._common.arrays import Floats
from bitfold._common.checks import Features, Sparse, check_features, csr_parts
from bitfold._common.threads import resolve_threads
from bitfold.hashers.stages.streaming import map_rows

_KERNELS = {
    np.dtype(np.float32): _core.linear.project_float32,
    np.dtype(np.float64): _core.linear.project_float64,
    np.dtype(np.uint8): _core.linear.project_uint8,
}


@dataclass(eq=False)
class LinearMap:
    """The map from x to ``((x - mean) * scale) @ weights``.

    `scale` brings rows in any units into the range of float32. A row's image does not depend on
    the rows that come with it, even in its last bit. Given ascending `columns`, x is only those.
    """

    mean: NDArray[np.float64]
    weights: Floats
    scale: float = 1.0
    columns: NDArray[np.int64] | None = None

    def __post_init__(self) -> None:
        self.mean = np.ascontiguousarray(self.mean, dtype=np.float64)
        self.weights = np.ascontiguousarray(self.weights, dtype=np.float32)
        self.scale = float(self.scale)

    def then(self, matrix: ArrayLike) -> "LinearMap":
        """This map, followed by a product with `matrix`."""
        return replace(self, weights=self.weights @ np.asarray(matrix, np.float32))

    def __call__(
        self, X: Features, n_threads: int | None = None, packed: bool = False
    ) -> NDArray[Any]:
        """Map a 2-D array of any real type, or checked CSR, to float32, or to packed signs."""
        if self.columns is None:
            return self._map(X, n_threads, packed)
        if not isinstance(X, np.ndarray):
            return self._map(take_columns(X, self.columns), n_threads, packed)
        return self._map_chunks(X, self.columns, n_threads, packed)

    def _map(self, X: Features, n_threads: int | None, packed: bool) -> NDArray[Any]:
        # The kernels take 0 for all cores, and count them only if the work is large.
        threads = 0 if n_threads is None else resolve_threads(n_threads)
        if not isinstance(X, np.ndarray):
            result = _core.linear.project_sparse(
                *csr_parts(X), X.shape[1], self.scale, self._origin, self.weights, packed, threads
            )
        elif (
            (kernel := _KERNELS.get(X.dtype)) and (flags := X.flags).c_contiguous and flags.aligned
        ):
            result = kernel(X, self.mean, self.scale, self.weights, packed, threads)
        else:
            return self._map_chunks(X, slice(None), n_threads, packed)
        if result is None:
            # NaN and infinity reach the result, so the input is searched for them only now.
            check_features(X, "X")
            raise ValueError("X has values too large to encode, compared with the training rows")
        return result

    def _map_chunks(
        self, X: Features, columns: Any, n_threads: int | None, packed: bool
    ) -> NDArray[Any]:
        def convert(rows: Features, _: slice) -> NDArray[Any]:
            return self._map(np.ascontiguousarray(rows[:, columns]), n_threads, packed)

        empty = self._map(np.empty((0, len(self.mean)), np.float32), n_threads, packed)
        return map_rows(X, convert, empty.shape[1], empty.dtype.type)

    @cached_property
    def _origin(self) -> NDArray[np.float64]:
        """The image of a row of zeros, from which sparse rows start."""
        return -np.einsum("i,ij->j", self.mean * self.scale, self.weights)


def take_columns(X: Sparse, columns: NDArray[np.int64]) -> Sparse:
    """X[:, columns] for ascending `columns`, at a cost that ignores the width of X."""
    places = np.minimum(np.searchsorted(columns, X.indices), len(columns) - 1)
    kept = columns[places] == X.indices
    offsets = np.r_[0, kept.cumsum()][X.indptr]
    return type(X)((X.data[kept], places[kept], offsets), shape=(X.shape[0], len(columns)))


def product(rows: Floats, matrix: Floats, n_threads: int | None) -> Floats:
    """rows @ matrix, where, unlike with BLAS, a row's result does not depend on the others."""
    return LinearMap(np.zeros(len(matrix)), matrix)(rows, n_threads)
