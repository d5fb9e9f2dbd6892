"""Several files' rows as one matrix, with no more than a file in memory at a time."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold._common.arrays import chunks
from bitfold.io._dataset import Array


class _Tape:
    """Values on their way to a temporary file, which has no name and lasts as long as its maps."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._dtype: np.dtype[Any] | None = None
        self.size = 0

    def append(self, values: Array) -> None:
        if not values.size:
            return
        dtype = np.result_type(values.dtype, values.dtype if self._dtype is None else self._dtype)
        if self.size and dtype != self._dtype:
            narrower = self.mapped()
            self.close()
            self._file, self._dtype, self.size = tempfile.TemporaryFile(), dtype, 0  # noqa: SIM115
            self.append(narrower)
        self._dtype = dtype
        for rows in chunks(len(values), values[0].size):
            self._file.write(np.ascontiguousarray(values[rows], dtype).data)
        self.size += values.size

    def mapped(self) -> Array:
        if self._dtype is None:
            return np.empty(0, np.int32)
        self._file.flush()
        return np.memmap(self._file, self._dtype, "r", shape=(self.size,))

    def close(self) -> None:
        self._file.close()


class Spool:
    """Gathers matrices, dense or CSR. A single one is handed back as it came."""

    def __init__(self, same_width: bool) -> None:
        self._same_width = same_width
        self._first: Any = None
        self._lengths: list[Array] = []
        self.tapes: list[_Tape] = []
        self.n_rows = self._width = 0

    def append(self, X: Any) -> None:
        if self._first is not None:
            self.tapes = [_Tape() for _ in range(2 if sp.issparse(self._first) else 1)]
            self._write(self._first)
            self._first = None
        if not self.tapes:
            self._first = X
        elif self._same_width and X.shape[1] != self._width:
            raise ValueError(f"the rows have {X.shape[1]} values, and earlier files' {self._width}")
        else:
            self._write(X)
        self.n_rows, self._width = self.n_rows + X.shape[0], max(self._width, X.shape[1])

    def matrix(self) -> Any:
        if not self.tapes:
            return self._first
        shape, parts = (self.n_rows, self._width), [tape.mapped() for tape in self.tapes]
        if len(parts) == 1:
            return parts[0].reshape(shape)
        offsets = np.concatenate([[0], *self._lengths]).cumsum()
        # SciPy would copy the columns to match wider offsets.
        narrow = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets
        return sp.csr_array((*parts, narrow), shape=shape)

    def _write(self, X: Any) -> None:
        if len(self.tapes) == 1:
            self.tapes[0].append(X.toarray() if sp.issparse(X) else X)
            return
        X = sp.csr_array(X)
        self.tapes[0].append(X.data)
        self.tapes[1].append(X.indices.astype(np.int32, copy=False))
        self._lengths.append(np.diff(X.indptr))


@contextmanager
def spooling(same_width: bool = True) -> Iterator[Spool]:
    """Yield a `Spool`, whose matrix stays valid afterwards."""
    spool = Spool(same_width)
    try:
        yield spool
    finally:
        for tape in spool.tapes:
            tape.close()
