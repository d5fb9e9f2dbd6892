"""Radius search, by a scan or by multi-index hashing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.checks import Codes


class RadiusSearch:
    """Lookup tables over a growing array of codes, built when they would have paid for themselves.

    Each search adds the time that fresh tables would have saved it to a debt, and they are built
    when that reaches their cost. So a few searches never pay for a build, and many lose at most the
    time of one. Threads may race here, at no worse cost than a second build.
    """

    __slots__ = ("_debt", "_tables")

    def __init__(self) -> None:
        self._tables: _core.multi_index.Tables | None = None
        self._debt = 0.0

    @property
    def nbytes(self) -> int:
        return 0 if self._tables is None else self._tables.nbytes

    def __call__(
        self,
        queries: Codes,
        codes: Codes,
        n_bits: int,
        max_distance: int,
        rows: NDArray[np.int64] | None,
        mask: NDArray[np.uint64] | None,
        max_hits: int,
        n_threads: int,
    ) -> tuple[Any, Any, Any]:
        tables = self._tables
        if rows is None:
            self._debt += len(queries) * _core.multi_index.rebuild_gain(
                tables, len(codes), n_bits, max_distance, len(queries)
            )
            if self._debt >= 1:
                self._debt = 0
                fresh = _core.multi_index.build_tables(codes, n_bits, max_distance, n_threads)
                if fresh is not None:
                    tables = self._tables = fresh
        if tables is None:
            return _core.hamming.radius(
                queries, codes, max_distance, rows, mask, max_hits, n_threads
            )
        return tables.radius(queries, codes, max_distance, rows, mask, max_hits, n_threads)
