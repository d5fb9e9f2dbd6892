"""The rows and queries of a neighbour search, in one float type and one layout."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bitfold._common.arrays import chunks
from bitfold._common.checks import (
    Features,
    as_matrix,
    as_rows,
    check_features,
    csr_parts,
    float_type,
)

# Sparse queries meet dense rows this many values at a time.
_DENSE_VALUES = 1 << 24
# The sparse kernel has a table with an entry for each column, used or not.
_MAX_SPARE_COLUMNS = 1 << 16


@dataclass(slots=True)
class Operands:
    """Dense values are checked by the kernel as it reads them, which saves a pass over the rows."""

    base: Features
    queries: Features | None

    @classmethod
    def check(cls, X: Any, queries: Any) -> "Operands":
        """Check shapes and types. The float type is the one that holds both inputs."""
        X = as_matrix(X, "X")
        if queries is None:
            return cls(_as_floats(X, "X", X.shape[1], float_type(X.dtype)), None)
        queries = as_rows(queries, "queries")
        dtype = _common_float(X.dtype, queries.dtype)
        X = _as_floats(X, "X", X.shape[1], dtype)
        queries = _as_floats(queries, "queries", X.shape[1], dtype)
        if isinstance(queries, np.ndarray) and not isinstance(X, np.ndarray):
            queries = type(X)(check_features(queries, "queries"))
        return cls(X, queries)

    @property
    def n_queries(self) -> int:
        return int((self.base if self.queries is None else self.queries).shape[0])

    @property
    def n_candidates(self) -> int:
        """How many rows each query can choose from."""
        return int(max(self.base.shape[0] - (self.queries is None), 0))

    @property
    def are_dense(self) -> bool:
        return isinstance(self.base, np.ndarray) and isinstance(self.queries, np.ndarray | None)

    def check_values(self) -> None:
        """Refuse NaN and infinity, naming the argument that holds them."""
        check_features(self.base, "X")
        if self.queries is not None:
            check_features(self.queries, "queries")

    def sample(self, rows: Any) -> "Operands":
        """Keep only these queries."""
        return Operands(self.base, (self.base if self.queries is None else self.queries)[rows])

    def batches(self) -> Iterator[tuple[Any, Any]]:
        """Give the kernel's first two arguments, for one batch of queries after another."""
        base, queries = self.base, self.queries
        if not isinstance(base, np.ndarray):
            yield _sparse_parts(base, queries)
        elif queries is None or isinstance(queries, np.ndarray):
            yield base, queries
        else:
            for some in chunks(self.n_queries, base.shape[1], _DENSE_VALUES) or [slice(0)]:
                yield base, queries[some].toarray()


@functools.cache
def _common_float(a: np.dtype[Any], b: np.dtype[Any]) -> Any:
    return float_type(np.promote_types(a, b))


def _as_floats(matrix: Features, name: str, n_features: int, dtype: Any) -> Features:
    if isinstance(matrix, np.ndarray) and matrix.shape[1] == n_features > 0:
        matrix = np.ascontiguousarray(matrix, dtype)
        return matrix if matrix.flags.aligned else matrix.copy()
    return check_features(matrix, name, n_features, dtype)


def _sparse_parts(base: Features, queries: Features | None) -> tuple[Any, Any]:
    parts = [csr_parts(matrix) for matrix in (base, queries) if matrix is not None]
    n_columns = base.shape[1]
    if n_columns > base.nnz + _MAX_SPARE_COLUMNS:
        all_columns = np.concatenate([columns for _, columns, _ in parts])
        used, renumbered = np.unique(all_columns, return_inverse=True)
        n_columns = len(used) + 1
        pieces = np.split(renumbered.astype(np.int32), [len(parts[0][1])])
        parts = [(part[0], piece, part[2]) for part, piece in zip(parts, pieces, strict=False)]
    return (*parts[0], n_columns), None if queries is None else (*parts[1], n_columns)
