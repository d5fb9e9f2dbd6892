"""Vectors kept beside the codes, dense or sparse, in memory or on disk."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import chunks
from bitfold._common.checks import Features, as_matrix, check_features, csr_parts, float_type
from bitfold._common.state import Pieces, State, stored_array
from bitfold.index._column import Column, spans
from bitfold.index._ids import Rows

_FLOAT_TYPES = (np.float32, np.float64)
_DENSE_TYPES = (np.uint8, *_FLOAT_TYPES)


def _is_mapped(array: Any) -> bool:
    """Whether `array` is part of a file that was mapped read-only."""
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return isinstance(array, np.memmap) and array.mode == "r"


def _holds(dtype: Any, values: NDArray[Any]) -> bool:
    if values.dtype == dtype:
        return True
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(values.astype(dtype), values)


def _widened(column: Column, values: NDArray[Any]) -> Column:
    """`column` in a type that holds `values` too, with no rounding."""
    dtype = column.values.dtype
    if dtype == np.uint8:
        wanted = np.uint8 if _holds(np.uint8, values) else float_type(values.dtype)
    elif dtype == np.float32 and float_type(values.dtype) != dtype:
        wanted = np.float32 if _holds(np.float32, values) else np.float64
    else:
        return column
    return column if wanted == dtype else Column(column.values.astype(wanted))


class _Dense:
    def __init__(self, column: Column) -> None:
        self.column, self.values = column, column.values
        self.n_rows, self.width = column.values.shape
        self.nbytes = column.values.nbytes
        self.native = _core.index.Rows(self.values)

    def emptied(self) -> "_Dense":
        return _Dense(Column(np.empty((0, self.width), self.values.dtype)))

    def extended(self, X: Features) -> "_Dense":
        column = self.column
        for rows in chunks(*X.shape):
            chunk = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
            column = _widened(column, chunk).extended(chunk)
        return _Dense(column)

    def take(self, rows: Rows) -> Features:
        return self.values.take(rows, axis=0)


class _Sparse:
    def __init__(self, offsets: Column, columns: Column, values: Column, width: int) -> None:
        self.arrays = offsets, columns, values
        self.offsets, self.columns, self.values = offsets.values, columns.values, values.values
        self.n_rows, self.width = len(self.offsets) - 1, width
        self.nbytes = self.offsets.nbytes + self.columns.nbytes + self.values.nbytes
        self.native = _core.index.Rows(self.offsets, self.columns, self.values, width)

    @classmethod
    def empty(cls, width: int, dtype: Any) -> "_Sparse":
        arrays = np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, dtype)
        return cls(Column(arrays[0]), Column(arrays[1]), Column(arrays[2]), width)

    def emptied(self) -> "_Sparse":
        return _Sparse.empty(self.width, self.values.dtype)

    def extended(self, X: Features) -> "_Sparse":
        from scipy import sparse

        if isinstance(X, np.ndarray):
            X = sparse.csr_array(X.astype(float_type(X.dtype), copy=False))
        new_offsets, new_columns, new_values = csr_parts(check_features(X, "X"))
        offsets, columns, values = self.arrays
        return _Sparse(
            offsets.extended(new_offsets[1:] + len(self.values)),
            columns.extended(new_columns),
            _widened(values, new_values).extended(new_values),
            self.width,
        )

    def take(self, rows: Rows) -> Features:
        from scipy import sparse

        # SciPy's own indexing trusts offsets and columns, and these may come from a file.
        offsets, positions = spans(self.offsets[rows], self.offsets[rows + 1], len(self.values))
        parts = self.values[positions], self.columns[positions], offsets
        return as_matrix(sparse.csr_array(parts, shape=(len(rows), self.width)), "vectors")


_Part: TypeAlias = _Dense | _Sparse


def as_native(X: Features) -> _core.index.Rows:
    """Queries that a hasher has checked, as the rerank takes them."""
    if isinstance(X, np.ndarray):
        return _core.index.Rows(X if X.dtype in _FLOAT_TYPES else X.astype(float_type(X.dtype)))
    return _core.index.Rows(*csr_parts(check_features(X, "Q")), X.shape[1])


class Vectors:
    """Rows that never change: a part that is mapped from a file, then a part in memory.

    The first rows decide between dense and sparse. Dense rows of whole numbers from 0 to 255 are
    held as bytes, whatever their type, which makes the rerank read less.
    """

    def __init__(self, *parts: _Part) -> None:
        self._parts = parts
        self.native = [part.native for part in parts]
        self.n_mapped = parts[0].n_rows if parts and _is_mapped(parts[0].values) else 0

    def __len__(self) -> int:
        return sum(part.n_rows for part in self._parts)

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self._parts)

    @cached_property
    def as_sizes(self) -> _core.index.Sizes:
        """Rows of a length and a radius, prepared for the dot product's scan."""
        return _core.index.Sizes(self.native)

    def extended(self, X: Features) -> "Vectors":
        """These rows followed by the finite rows `X`."""
        if len(self):
            *earlier, last = self._parts
            if self.n_mapped and not earlier:
                earlier, last = [last], last.emptied()
            return Vectors(*earlier, last.extended(X))
        if not isinstance(X, np.ndarray):
            return Vectors(_Sparse.empty(X.shape[1], float_type(X.dtype)).extended(X))
        if _is_mapped(X) and X.dtype in _DENSE_TYPES and X.flags.c_contiguous and X.flags.aligned:
            return Vectors(_Dense(Column(X)))
        return Vectors(_Dense(Column(np.empty((0, X.shape[1]), np.uint8))).extended(X))

    def take(self, rows: Rows, width: int = 1) -> Features:
        """A copy of some rows. `width` shapes the result when there never were any."""
        if len(self._parts) < 2:
            return self._parts[0].take(rows) if self._parts else np.empty((0, width), np.float32)
        head, tail = self._parts
        in_head = rows < head.n_rows
        halves = [head.take(rows[in_head]), tail.take(rows[~in_head] - head.n_rows)]
        order = np.argsort(np.argsort(~in_head, kind="stable"))
        if isinstance(head, _Dense):
            return np.concatenate(halves)[order]
        from scipy import sparse

        return sparse.vstack(halves, format="csr")[order]

    def select(self, rows: Rows) -> "Vectors":
        return Vectors().extended(self.take(rows))

    def export(self, rows: Rows | None) -> State:
        """The given rows, or all."""
        if not self._parts:
            return {}
        chosen = np.arange(len(self)) if rows is None else rows
        width = self._parts[0].width
        dtype = np.result_type(*(part.values for part in self._parts))

        def taken(row_size: int) -> Iterator[Features]:
            return (self.take(chosen[some]) for some in chunks(len(chosen), row_size))

        sizes = [np.diff(part.offsets) for part in self._parts if isinstance(part, _Sparse)]
        if not sizes:
            return {"values": Pieces(dtype, (len(chosen), width), taken(width))}
        offsets = np.concatenate([[0], np.concatenate(sizes)[chosen].cumsum()])
        shape, row_size = (int(offsets[-1]),), int(offsets[-1]) // len(offsets)
        return {
            "offsets": offsets,
            "columns": Pieces(np.dtype(np.int32), shape, (c.indices for c in taken(row_size))),
            "values": Pieces(dtype, shape, (c.data for c in taken(row_size))),
        }

    @classmethod
    def restore(cls, state: State, width: int, may_be_sparse: bool) -> "Vectors":
        if not state:
            return cls()
        if not (may_be_sparse and "offsets" in state):
            return cls(_Dense(Column(stored_array(state, "values", (None, width), *_DENSE_TYPES))))
        offsets = stored_array(state, "offsets", (None,), np.int64)
        if not len(offsets) or offsets[0] != 0:
            raise ValueError("offsets must start at 0")
        columns = stored_array(state, "columns", (int(offsets[-1]),), np.int32)
        values = stored_array(state, "values", columns.shape, *_FLOAT_TYPES)
        return cls(_Sparse(Column(offsets), Column(columns), Column(values), width))
