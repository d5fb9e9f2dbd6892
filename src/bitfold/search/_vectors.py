"""The vectors that are searched: dense or sparse, in memory or on disk."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitfold._common.arrays import chunks
from bitfold._common.checks import (
    Features,
    as_matrix,
    check_features,
    check_integer,
    csr_parts,
    float_type,
)
from bitfold._common.column import Column, spans
from bitfold._common.state import Pieces, State, stored_array

Rows: TypeAlias = NDArray[np.int64]

STORED_TYPES = tuple(map(np.dtype, (np.uint8, np.int8, np.float16, np.float32, np.float64)))
_IS_STORED_TYPE = frozenset(STORED_TYPES)


def _is_mapped(array: Any) -> bool:
    """Whether `array` is part of a file that was mapped read-only."""
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return isinstance(array, np.memmap) and array.mode == "r"


def _stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype in _IS_STORED_TYPE else np.dtype(float_type(dtype))


def _holds(dtype: DTypeLike, values: NDArray[Any]) -> bool:
    if values.dtype == dtype:
        return True
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(values.astype(dtype), values)


def _widened(column: Column, values: NDArray[Any]) -> Column:
    """`column` in a type that holds `values` too, with no rounding."""
    dtype = column.values.dtype
    if dtype == np.float64 or _holds(dtype, values):
        return column
    own = _stored_type(values.dtype)
    for wanted in STORED_TYPES:
        keeps_earlier = not len(column.values) or np.can_cast(dtype, wanted)
        is_natural = wanted.kind != "f" or wanted.itemsize >= own.itemsize
        if keeps_earlier and is_natural and _holds(wanted, values):
            break
    return Column(column.values.astype(wanted))


def _converted(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """A float type rounds, and an integer type takes only what fits."""
    with np.errstate(invalid="ignore", over="ignore"):
        converted = values.astype(dtype, copy=False)
    wrong = ~np.isfinite(converted) if dtype.kind == "f" else converted != values
    if wrong.any():
        raise ValueError(f"X holds {values[wrong][0]}, which does not fit dtype={dtype.name!r}")
    return converted


def _appended(
    column: Column, values: NDArray[Any], dtype: np.dtype[Any] | None, n_coming: int = 0
) -> Column:
    if dtype is None:
        return _widened(column, values).extended(values, n_coming)
    return column.extended(_converted(values, dtype), n_coming)


class _Dense:
    def __init__(self, column: Column) -> None:
        self.column, self.values = column, column.values
        self.n_rows, self.width = column.values.shape
        self.nbytes = column.values.nbytes
        self.native: Any = self.values

    @classmethod
    def empty(cls, width: int, dtype: DTypeLike) -> "_Dense":
        return cls(Column(np.empty((0, width), dtype)))

    def extended(self, X: Features, dtype: np.dtype[Any] | None) -> "_Dense":
        column = self.column
        for rows in chunks(*X.shape):
            chunk = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
            column = _appended(column, chunk, dtype, X.shape[0] - rows.stop)
        return _Dense(column)

    def take(self, rows: Rows) -> Features:
        return self.values.take(rows, axis=0)


class _Sparse:
    def __init__(self, offsets: Column, columns: Column, values: Column, width: int) -> None:
        self.arrays = offsets, columns, values
        self.offsets, self.columns, self.values = offsets.values, columns.values, values.values
        self.n_rows, self.width = len(self.offsets) - 1, width
        self.nbytes = self.offsets.nbytes + self.columns.nbytes + self.values.nbytes
        self.native: Any = self.offsets, self.columns, self.values, width

    @classmethod
    def empty(cls, width: int, dtype: DTypeLike) -> "_Sparse":
        arrays = np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, dtype)
        return cls(Column(arrays[0]), Column(arrays[1]), Column(arrays[2]), width)

    def extended(self, X: Features, dtype: np.dtype[Any] | None) -> "_Sparse":
        new_offsets, new_columns, new_values = csr_parts(_as_sparse(X, "X"))
        offsets, columns, values = self.arrays
        return _Sparse(
            offsets.extended(new_offsets[1:] + len(self.values)),
            columns.extended(new_columns),
            _appended(values, new_values, dtype),
            self.width,
        )

    def take(self, rows: Rows) -> Features:
        from scipy import sparse

        # SciPy's own indexing trusts offsets and columns, and these may come from a file.
        offsets, positions = spans(self.offsets[rows], self.offsets[rows + 1], len(self.values))
        values = self.values[positions].astype(float_type(self.values.dtype), copy=False)
        parts = values, self.columns[positions], offsets
        return as_matrix(sparse.csr_array(parts, shape=(len(rows), self.width)), "vectors")


def _as_sparse(X: Features, name: str) -> Features:
    from scipy import sparse

    if isinstance(X, np.ndarray):
        X = sparse.csr_array(X.astype(float_type(X.dtype), copy=False))
    return check_features(X, name)


class Vectors:
    """Rows that never change: a piece that is mapped from a file, then a piece in memory.

    The first rows decide between dense and sparse. Without a `dtype` nothing is rounded, and dense
    rows of whole numbers from 0 to 255 are held as bytes, which makes a search read less.
    """

    __slots__ = ("_pieces", "dtype", "is_sparse", "n_mapped", "sets", "width")

    def __init__(self, *pieces: _Dense | _Sparse, dtype: np.dtype[Any] | None = None) -> None:
        self._pieces, self.dtype = pieces, dtype
        self.sets = tuple(piece.native for piece in pieces)  # as the kernels take them
        self.width = pieces[0].width if pieces else 0
        self.is_sparse = bool(pieces) and isinstance(pieces[0], _Sparse)
        self.n_mapped = pieces[0].n_rows if pieces and _is_mapped(pieces[0].values) else 0

    @classmethod
    def borrowing(cls, X: Features) -> "Vectors":
        """Checked rows, with no copy. They must not change while this is in use."""
        if isinstance(X, np.ndarray):
            return cls(_Dense(Column(np.require(X, requirements=["C", "A"]))))
        offsets, columns, values = csr_parts(X)
        return cls(_Sparse(Column(offsets), Column(columns), Column(values), X.shape[1]))

    def __len__(self) -> int:
        return sum(piece.n_rows for piece in self._pieces)

    @property
    def nbytes(self) -> int:
        return sum(piece.nbytes for piece in self._pieces)

    def extended(self, X: Features) -> "Vectors":
        """These rows followed by the finite rows `X`."""
        dtype, earlier = self.dtype, self._pieces[:-1]
        if len(self):
            last = self._pieces[-1]
            if self.n_mapped and not earlier:
                earlier, last = self._pieces, last.empty(last.width, last.values.dtype)
        elif not isinstance(X, np.ndarray):
            earlier, last = (), _Sparse.empty(X.shape[1], dtype or float_type(X.dtype))
        elif self._can_stay_on_disk(X):
            return Vectors(_Dense(Column(X)), dtype=dtype)
        else:
            earlier, last = (), _Dense.empty(X.shape[1], dtype or np.uint8)
        return Vectors(*earlier, last.extended(X, dtype), dtype=dtype)

    def _can_stay_on_disk(self, X: NDArray[Any]) -> bool:
        has_type = X.dtype in _IS_STORED_TYPE if self.dtype is None else X.dtype == self.dtype
        return _is_mapped(X) and has_type and X.flags.c_contiguous and X.flags.aligned

    def as_queries(self, Q: Features) -> Iterator[Any]:
        """Batches of `Q`, dense or sparse as these rows are, as the kernels take them."""
        if self.is_sparse:
            yield (*csr_parts(_as_sparse(Q, "Q")), Q.shape[1])
        elif not isinstance(Q, np.ndarray):
            Q = check_features(Q, "Q")
            yield from (Q[some].toarray() for some in chunks(*Q.shape) or [slice(0)])
        else:
            yield np.require(Q, _stored_type(Q.dtype), ["C", "A"])

    def take(self, rows: Rows, width: int = 1) -> Features:
        """A copy of some rows. `width` shapes the result when there never were any."""
        if len(self._pieces) < 2:
            return self._pieces[0].take(rows) if self._pieces else np.empty((0, width), np.float32)
        head, tail = self._pieces
        in_head = rows < head.n_rows
        halves = [head.take(rows[in_head]), tail.take(rows[~in_head] - head.n_rows)]
        order = np.argsort(np.argsort(~in_head, kind="stable"))
        if isinstance(head, _Dense):
            return np.concatenate(halves, dtype=self._common_type())[order]
        from scipy import sparse

        return sparse.vstack(halves, format="csr")[order]

    def select(self, rows: Rows) -> "Vectors":
        return Vectors(dtype=self.dtype).extended(self.take(rows))

    def _common_type(self) -> np.dtype[Any]:
        dtype = np.result_type(*(piece.values for piece in self._pieces))
        return dtype if dtype in _IS_STORED_TYPE else np.dtype(np.float16)

    def export(self, rows: Rows | None) -> State:
        """The given rows, or all."""
        if not self._pieces:
            return {}
        chosen = np.arange(len(self)) if rows is None else rows
        dtype = self._common_type()

        def taken(row_size: int) -> Iterator[Features]:
            return (self.take(chosen[some]) for some in chunks(len(chosen), row_size))

        sizes = [np.diff(piece.offsets) for piece in self._pieces if isinstance(piece, _Sparse)]
        if not sizes:
            return {"values": Pieces(dtype, (len(chosen), self.width), taken(self.width))}
        offsets = np.concatenate([[0], np.concatenate(sizes)[chosen].cumsum()])
        shape, row_size = (int(offsets[-1]),), int(offsets[-1]) // len(offsets)
        return {
            "width": self.width,
            "offsets": offsets,
            "columns": Pieces(np.dtype(np.int32), shape, (c.indices for c in taken(row_size))),
            "values": Pieces(dtype, shape, (c.data.astype(dtype) for c in taken(row_size))),
        }

    @classmethod
    def restore(cls, state: State, width: int | None, dtype: np.dtype[Any] | None) -> "Vectors":
        """From what `export` gave. With no `width`, any will do."""
        types = STORED_TYPES if dtype is None else (dtype,)
        if not state:
            return cls(dtype=dtype)
        if "offsets" not in state:
            values = stored_array(state, "values", (None, width), *types)
            return cls(_Dense(Column(values)), dtype=dtype)
        offsets = stored_array(state, "offsets", (None,), np.int64)
        width = check_integer(width or state["width"], "width", 1, 2**31 - 1)
        if not len(offsets) or offsets[0] != 0:
            raise ValueError("offsets must start at 0")
        columns = stored_array(state, "columns", (int(offsets[-1]),), np.int32)
        values = stored_array(state, "values", columns.shape, *types)
        return cls(_Sparse(Column(offsets), Column(columns), Column(values), width), dtype=dtype)
