"""Link weights from an edge list."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitfold._common.checks import Sparse, as_array, check_finite, check_integer, check_rows

_MAX_ROWS = 2**31 - 1


def _as_ids(values: ArrayLike, name: str) -> NDArray[Any]:
    array = as_array(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be 1-D, got shape {array.shape}")
    if array.dtype.kind in "OT":  # as from pandas
        values = array.tolist()
        array = as_array(values, name)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        # NumPy has made text of anything among the strings, such as the NaN of an empty cell.
        for place, value in enumerate(values):
            if not isinstance(value, str):
                raise TypeError(f"{name}[{place}] is {value!r}, but other entries are strings")
    if array.size and array.dtype.kind not in "iuU":
        raise TypeError(f"{name} must hold integers or strings, got {array.dtype}")
    return array


class _RowFinder:
    """Finds the row that has an id."""

    def __init__(self, ids: ArrayLike) -> None:
        ids = _as_ids(ids, "ids")
        self.rows = np.argsort(ids)
        self.ordered = ids[self.rows]
        repeated = self.ordered[1:][self.ordered[1:] == self.ordered[:-1]]
        if repeated.size:
            raise ValueError(f"ids holds {repeated[0].item()!r} more than once")

    def find(self, values: ArrayLike, name: str) -> NDArray[np.int64]:
        wanted, ids = _as_ids(values, name), self.ordered
        if wanted.size == 0:
            return np.empty(0, np.int64)
        if ids.size == 0:
            raise ValueError(f"ids is empty, but {name} is not")
        if (wanted.dtype.kind == "U") != (ids.dtype.kind == "U"):
            raise TypeError(f"{name} and ids must both be strings or both be integers")
        # NumPy would search for int64 among uint64 in floats, which merge large ids.
        keys = wanted if ids.dtype.kind == "U" else wanted.astype(ids.dtype, copy=False)
        places = np.searchsorted(ids, keys).clip(max=len(ids) - 1)
        unknown = np.flatnonzero(ids[places] != wanted)
        if unknown.size:
            edge = unknown[0]
            raise ValueError(f"{name}[{edge}] is {wanted[edge].item()!r}, which is not in ids")
        return self.rows[places]


def _check_weights(weights: ArrayLike, n_edges: int) -> NDArray[np.float64]:
    array = as_array(weights, "weights")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"weights must hold real numbers, got {array.dtype}")
    if array.shape != (n_edges,):
        raise ValueError(f"weights must have shape ({n_edges},), one an edge, got {array.shape}")
    check_finite(array, "weights")
    if n_edges and array.min() < 0:
        raise ValueError(f"weights[{array.argmin()}] is negative: {array.min()}")
    return array.astype(np.float64)


def from_edges(
    sources: ArrayLike,
    targets: ArrayLike,
    ids: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    n_rows: int | None = None,
) -> Sparse:
    """Return link weights as a square CSR array, for a hasher's ``graph=``.

    Parameters
    ----------
    sources, targets : arrays with one entry an edge
        Row numbers, or, if `ids` is given, ids.
    ids : array of integers or strings, optional
        The id of each row.
    weights : array with one entry an edge, optional
        By default each edge weighs 1. The weights of repeated edges add up.
    n_rows : int, optional
        Without `ids`, the number of rows. By default the last row is the last with an edge.

    Examples
    --------
    >>> from_edges(["b", "b"], ["a", "a"], ids=["a", "b"]).toarray().tolist()
    [[0.0, 0.0], [2.0, 0.0]]
    """
    if n_rows is not None:
        n_rows = check_integer(n_rows, "n_rows", 0, _MAX_ROWS)
    if ids is None:
        limit = _MAX_ROWS if n_rows is None else n_rows
        starts, ends = check_rows(sources, "sources", limit), check_rows(targets, "targets", limit)
        if n_rows is None:
            n_rows = int(max(starts.max(initial=-1), ends.max(initial=-1))) + 1
    else:
        finder = _RowFinder(ids)
        if n_rows not in (None, len(finder.rows)):
            raise ValueError(f"n_rows is {n_rows}, but there are {len(finder.rows)} ids")
        starts, ends = finder.find(sources, "sources"), finder.find(targets, "targets")
        n_rows = len(finder.rows)
    if len(starts) != len(ends):
        raise ValueError(f"sources has {len(starts)} entries, but targets has {len(ends)}")
    values = np.ones(len(starts)) if weights is None else _check_weights(weights, len(starts))
    return sparse.csr_array((values, (starts, ends)), shape=(n_rows, n_rows))
