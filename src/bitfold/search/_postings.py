"""Sparse rows as a list of the rows that use each column. csrc/search/postings.h has the layout."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import Floats
from bitfold._common.state import State, stored_array
from bitfold.search._vectors import Rows, Vectors


class Postings(NamedTuple):
    """Rows count from the first of their part."""

    columns: NDArray[np.int32]
    offsets: NDArray[np.int64]
    rows: NDArray[np.uint32]
    values: Floats
    lengths: NDArray[np.float64]

    @classmethod
    def build(cls, vectors: Vectors, first: int, n_rows: int, rows: Rows) -> "Postings":
        """The postings of `rows`, which are among the `n_rows` from `first` on."""
        X = vectors.take(rows)
        owners = np.repeat((rows - first).astype(np.uint32), np.diff(X.indptr))
        lengths = np.sqrt(np.bincount(owners, np.square(X.data, dtype=np.float64), n_rows))
        values = (X.data / np.maximum(lengths, 1e-300)[owners]).astype(np.float32)
        # One sort of integers is several times as quick as a stable sort by a key.
        keys = np.sort(X.indices.astype(np.int64) << 32 | np.arange(X.nnz))
        order, columns = keys & 0xFFFFFFFF, (keys >> 32).astype(np.int32)
        return cls._from_entries(columns, owners[order], values[order], lengths)

    @classmethod
    def _from_entries(
        cls,
        columns: NDArray[np.int32],
        rows: NDArray[np.uint32],
        values: Floats,
        lengths: NDArray[np.float64],
    ) -> "Postings":
        starts = np.flatnonzero(np.diff(columns, prepend=-1))
        return cls(columns[starts], np.append(starts, len(columns)), rows, values, lengths)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def select(self, rows: Rows) -> "Postings":
        """The postings of only these ascending rows."""
        renumbered = np.full(len(self.lengths), -1)
        renumbered[rows] = np.arange(len(rows))
        owners = renumbered[self.rows]
        kept = owners >= 0
        columns = np.repeat(self.columns, np.diff(self.offsets))[kept]
        owners = owners[kept].astype(np.uint32)
        return self._from_entries(columns, owners, self.values[kept], self.lengths[rows])

    def export(self) -> State:
        return self._asdict()

    @classmethod
    def restore(cls, state: State, n_rows: int) -> "Postings":
        columns = stored_array(state, "columns", (None,), np.int32)
        rows = stored_array(state, "rows", (None,), np.uint32)
        return cls(
            columns,
            stored_array(state, "offsets", (len(columns) + 1,), np.int64),
            rows,
            stored_array(state, "values", rows.shape, np.float32),
            stored_array(state, "lengths", (n_rows,), np.float64),
        )
