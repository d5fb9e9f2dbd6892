"""Counts of rows and hits by Hamming distance, and the scores that follow from them.

Rows at one distance come in no particular order, so these counts hold all there is to know about a
ranking. Each score is its exact expectation over the orders of the tied rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from bitfold import _core
from bitfold._common.arrays import chunks
from bitfold.metrics._relevance import Relevance

Counts = NDArray[np.int64]
Scores = NDArray[np.float64]

_COUNTS_PER_BLOCK = 1 << 19
_ROWS_PER_CHUNK = 1 << 15


@dataclass(frozen=True)
class Tally:
    """For each query and distance, how many base rows lie there and how many are relevant."""

    rows: Counts
    hits: Counts

    @cached_property
    def rows_within(self) -> Counts:
        return self.rows.cumsum(axis=1)

    @cached_property
    def hits_within(self) -> Counts:
        return self.hits.cumsum(axis=1)

    @property
    def n_relevant(self) -> Counts:
        return self.hits_within[:, -1]

    def hits_in_top(self, k: int) -> Scores:
        """The cut takes part of one group of ties, and the same part of that group's hits."""
        taken = np.clip(k - (self.rows_within - self.rows), 0, self.rows)
        expected: Scores = (self.hits * ratio(taken, self.rows)).sum(axis=1)
        return expected

    def average_precision(self) -> Scores:
        """After McSherry and Najork, ECIR 2008, with the sum over a group in closed form.

        Place i of a group of n rows with h hits is a hit with probability h / n. Given that, each
        earlier place in the group is one with probability s = (h - 1) / (n - 1). After N rows with
        H hits, the precision there is (H + 1 + s (i - 1)) / (N + i), a sum of harmonic numbers.
        """
        groups = np.nonzero(self.hits)
        n, h = self.rows[groups], self.hits[groups]
        first_rank = self.rows_within[groups] - n + 1
        first_hit = self.hits_within[groups] - h + 1
        s = ratio(h - 1, n - 1)
        harmonic = special.digamma(first_rank + n) - special.digamma(first_rank)
        precisions = h / n * (s * n + (first_hit - s * first_rank) * harmonic)
        return ratio(np.bincount(groups[0], precisions, len(self.rows)), self.n_relevant)

    def without_self(self) -> "Tally":
        """Drop each query's own row, which is at distance 0, and a hit if the query has any."""
        rows, hits = self.rows.copy(), self.hits.copy()
        rows[:, 0] -= 1
        hits[:, 0] -= hits[:, 0] > 0
        return Tally(rows, hits)


def ratio(part: NDArray[Any], whole: Any) -> Scores:
    """Divide by a count, giving 0 where there is nothing to count."""
    return np.asarray(part / np.maximum(whole, 1), dtype=np.float64)


def tallies(
    queries: NDArray[np.uint8], base: NDArray[np.uint8], relevance: Relevance, n_threads: int
) -> Iterator[Tally]:
    """Tally one block of queries at a time, in memory that grows with neither side."""
    n_distances = 8 * queries.shape[1] + 1
    for some in chunks(len(queries), n_distances, _COUNTS_PER_BLOCK):
        block, groups = queries[some], _lists(relevance.groups[some])
        rows, hits = np.zeros((2, len(block), n_distances), np.int64)
        for chunk in chunks(len(base), 1, _ROWS_PER_CHUNK):
            members = _lists(relevance.members(chunk))
            _core.metrics.tally(block, base[chunk], *groups, *members, rows, hits, n_threads)
        yield Tally(rows, hits)


def _lists(matrix: sparse.csr_array) -> tuple[Counts, Counts]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
