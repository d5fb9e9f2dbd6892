"""What an index's searches return."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Hits(NamedTuple):
    """One row a query, nearest first."""

    distances: NDArray[Any]
    ids: NDArray[Any]


class RadiusHits(NamedTuple):
    """Query i's hits are at ``offsets[i]:offsets[i + 1]``, nearest first."""

    offsets: NDArray[np.int64]
    distances: NDArray[Any]
    ids: NDArray[Any]


class Pairs(NamedTuple):
    """The ids of near items, closest pairs first. `left` was added before `right`."""

    left: NDArray[Any]
    right: NDArray[Any]
    distances: NDArray[Any]


class Groups(NamedTuple):
    """Group i is ``ids[offsets[i]:offsets[i + 1]]``."""

    offsets: NDArray[np.int64]
    ids: NDArray[Any]


class Duplicates(NamedTuple):
    """Each of `ids` repeats the item at the same place in `originals`."""

    ids: NDArray[Any]
    originals: NDArray[Any]
    distances: NDArray[Any]


def without_own_rows(
    distances: NDArray[Any], rows: NDArray[np.int64], own: NDArray[np.int64], k: int
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Cut a search for k + 1 hits down to at most k, with row own[i] left out of result i."""
    others = rows != own[:, None]
    width = min(k, rows.shape[1] - (not others.all()))
    kept = others & (others.cumsum(axis=1) <= width)
    return distances[kept].reshape(len(own), width), rows[kept].reshape(len(own), width)
