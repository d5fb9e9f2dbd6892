"""Codes grouped around centres, so that a rerank of a large index scans only a part of them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import sample_rows
from bitfold._common.checks import Codes
from bitfold._common.state import State, stored_array
from bitfold.index._ids import Rows

_MIN_ROWS = 16_384
_MAX_CELLS = 4096
_SAMPLE_PER_CELL = 48
_N_ITERATIONS = 5

# Cells are kept only if a trial of their own codes finds nearly all that a scan does, for a small
# share of its work. Images pass, and vectors that fill hundreds of dimensions do not.
_TRIAL_QUERIES, _TRIAL_HITS = 200, 25
_LEAST_RECALL, _MOST_SCANNED = 0.97, 0.15


class Cells(NamedTuple):
    """Cell i holds ``rows[offsets[i]:offsets[i + 1]]``. `codes` are those rows' own, in that order.

    Together the cells hold the first ``len(rows)`` rows of an index.
    """

    centres: Codes
    offsets: NDArray[np.int64]
    rows: Rows
    codes: Codes

    def select(self, rows: Rows) -> "Cells":
        """The same cells for an index of only these ascending rows."""
        covered = rows[rows < len(self.rows)]
        renumbered = np.full(len(self.rows), -1)
        renumbered[covered] = np.arange(len(covered))
        kept = np.flatnonzero(renumbered[self.rows] >= 0)
        offsets = np.searchsorted(kept, self.offsets)
        return Cells(self.centres, offsets, renumbered[self.rows[kept]], self.codes[kept])

    @classmethod
    def restore(cls, state: State, codes: Codes) -> "Cells":
        centres = stored_array(state, "centres", (None, codes.shape[1]), np.uint8)
        offsets = stored_array(state, "offsets", (len(centres) + 1,), np.int64)
        rows = stored_array(state, "rows", (None,), np.int64)
        if len(rows) > len(codes) or len(centres) > _MAX_CELLS:
            raise ValueError("the cells are larger than the index")
        return cls(
            centres,
            offsets,
            rows,
            stored_array(state, "codes", (len(rows), codes.shape[1]), np.uint8),
        )


class Partition(NamedTuple):
    """An index's cells, if it has any, and the number of rows at which they are made afresh.

    They are made as rows are added, and never by a search, so that no search changes another's
    answer.
    """

    cells: Cells | None = None
    due: int = _MIN_ROWS

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.cells or ())

    def extended(self, codes: Codes, n_threads: int) -> "Partition":
        """The partition for `codes`, which begin with the earlier ones."""
        if len(codes) < self.due:
            return self
        cells = _build(codes, n_threads)
        if _passes_trial(cells, codes, n_threads):
            return Partition(cells, len(codes) + len(codes) // 8)
        return Partition(None, 2 * len(codes))

    def select(self, rows: Rows) -> "Partition":
        if self.cells is None:
            return Partition(None, max(_MIN_ROWS, min(self.due, 2 * len(rows))))
        cells = self.cells.select(rows)
        return Partition(cells, max(_MIN_ROWS, len(cells.rows) + len(cells.rows) // 8))

    def export(self) -> State:
        return {"due": self.due, **(self.cells._asdict() if self.cells else {})}

    @classmethod
    def restore(cls, state: State, codes: Codes) -> "Partition":
        return cls(Cells.restore(state, codes) if "rows" in state else None, int(state["due"]))


def _homes(codes: Codes, centres: Codes, n_threads: int) -> Rows:
    return _core.hamming.topk(codes, centres, 1, None, None, n_threads)[1].ravel()


def _build(codes: Codes, n_threads: int) -> Cells:
    """k-means in Hamming space, where a centre has the majority's bits."""
    rng = np.random.default_rng(0)
    n_cells = min(2 * math.isqrt(len(codes)), _MAX_CELLS)
    sample = codes[sample_rows(len(codes), _SAMPLE_PER_CELL * n_cells, rng)]
    centres = sample[sample_rows(len(sample), n_cells, rng)]
    for _ in range(_N_ITERATIONS):
        _core.index.move_centres(sample, _homes(sample, centres, n_threads), centres)
    homes = _homes(codes, centres, n_threads).astype(np.uint16)
    rows = np.argsort(homes, kind="stable")
    offsets = np.concatenate([[0], np.bincount(homes, minlength=n_cells).cumsum()])
    return Cells(centres, offsets, rows, codes.take(rows, axis=0))


def _passes_trial(cells: Cells, codes: Codes, n_threads: int) -> bool:
    queries = codes[sample_rows(len(codes), _TRIAL_QUERIES, np.random.default_rng(1))]
    exact, _ = _core.hamming.topk(queries, codes, _TRIAL_HITS, None, None, n_threads)
    found, n_compared = _core.index.try_cells(queries, cells, codes, _TRIAL_HITS, n_threads)
    recall, scanned = np.mean(found <= exact[:, -1:]), n_compared / len(queries) / len(codes)
    return bool(recall >= _LEAST_RECALL and scanned <= _MOST_SCANNED)
