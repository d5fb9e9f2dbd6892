"""The hits of a search by threshold, of which each query has its own number."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Ragged(NamedTuple):
    """Query q's hits are at ``offsets[q]:offsets[q + 1]``, by distance and then by row."""

    offsets: NDArray[np.int64]
    distances: NDArray[Any]
    rows: NDArray[np.int64]

    def owners(self) -> NDArray[np.int64]:
        """The query of each hit."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def where(self, kept: NDArray[np.bool_]) -> "Ragged":
        offsets = np.concatenate([[0], kept.cumsum()])[self.offsets]
        return Ragged(offsets, self.distances[kept], self.rows[kept])


def from_hits(
    n_queries: int, owners: NDArray[np.int64], rows: NDArray[np.int64], distances: NDArray[Any]
) -> Ragged:
    """Put hits that come in any order into that of a `Ragged`."""
    order = np.lexsort((rows, distances, owners))
    offsets = np.concatenate([[0], np.bincount(owners, minlength=n_queries).cumsum()])
    return Ragged(offsets, distances[order], rows[order])


def concatenated(batches: Sequence[Ragged]) -> Ragged:
    """The hits of one batch of queries after another."""
    if len(batches) == 1:
        return batches[0]
    counts = np.concatenate([[0], *(np.diff(batch.offsets) for batch in batches)])
    _, distances, rows = zip(*batches, strict=True)
    return Ragged(counts.cumsum(), np.concatenate(distances), np.concatenate(rows))
