"""Exact search on the features themselves, which shows what a code gains or loses."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from bitfold._common.arrays import chunks
from bitfold._common.checks import Features
from bitfold.graph import knn

# Enough queries at once for a matrix product to pay, in 128 MB of float32.
_DISTANCES_AT_ONCE = 1 << 25
_CURVE_POINTS = 100
_CURVE_SAMPLE = 1 << 20


class ExactSearch:
    """Each query's ranking of the whole base by true distance. `nearest` has its first `depth`."""

    def __init__(
        self, queries: Features, base: Features, metric: str, depth: int, n_threads: int | None
    ) -> None:
        # Ties go by row, so the rows are shuffled: a base in order of class must not win by it.
        self._order = np.random.default_rng(0).permutation(base.shape[0])
        base, queries = base[self._order], queries.copy()
        # A power of two rounds nothing, and brings the squares within range.
        _, exponent = np.frexp(max(base.max(), -base.min()))
        for rows in (base, queries):
            values = rows.data if sparse.issparse(rows) else rows
            np.ldexp(values, -exponent, out=values)
        start = time.perf_counter()
        self._top = knn(base, depth, queries, metric=metric, n_threads=n_threads).rows
        self.seconds = time.perf_counter() - start
        self.nearest = self._order[self._top]
        self._metric = metric
        if metric == "cosine":
            queries, base = normalize(queries, copy=False), normalize(base, copy=False)
        elif not sparse.issparse(base):
            queries = queries.toarray() if sparse.issparse(queries) else queries
            centre = base.mean(axis=0, dtype=np.float64).astype(base.dtype)
            queries, base = queries - centre, np.subtract(base, centre, out=base)
        self._queries, self._base = queries, base

    def rankings(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """For each query, all rows, nearest first, and their number within growing distances."""
        columns = self._base.T.tocsr() if sparse.issparse(self._base) else self._base.T
        lengths = row_norms(self._base, squared=True)
        steps = None
        for some in chunks(self._queries.shape[0], len(lengths), _DISTANCES_AT_ONCE):
            queries = self._queries[some]
            squares = safe_sparse_dot(-2 * queries, columns, dense_output=True)
            if self._metric == "euclidean":  # For cosine, the lengths would add only a constant.
                squares += lengths
                squares += row_norms(queries, squared=True)[:, None]
            steps = _steps(squares) if steps is None else steps
            for row, top in zip(squares, self._top[some], strict=True):
                # A product rounds more than `knn` does, so it orders only the rows after those.
                ranking = np.argsort(row)
                n_within = np.searchsorted(row, steps, "right", sorter=ranking)
                rest = ranking[~np.isin(ranking, top, kind="table")]
                yield self._order[np.concatenate([top, rest])], n_within


def _steps(distances: NDArray[Any]) -> NDArray[Any]:
    """Distances within which lie from one row a query up to all rows, in equal ratios."""
    sample = np.sort(distances.ravel()[:_CURVE_SAMPLE])
    shares = np.geomspace(1 / distances.shape[1], 1, _CURVE_POINTS, endpoint=False)
    return np.append(sample[(shares * len(sample)).astype(int)], sample.dtype.type(np.inf))


def bits_per_row(X: Any) -> int:
    """What a row takes as it is stored."""
    n_bytes = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return round(8 * n_bytes / X.shape[0])
