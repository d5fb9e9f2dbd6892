"""Link weights from an edge list."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitfold._common.checks import (
    Sparse,
    as_array,
    check_finite,
    check_flag,
    check_integer,
    check_rows,
)
from bitfold._common.ids import MAX_ID, as_text, check_distinct, check_ids, find_rows

Rows: TypeAlias = NDArray[np.int64]

_MAX_ROWS = 2**31 - 1


def _rows_by_id(sources: Any, targets: Any, ids: Any) -> tuple[Rows, Rows, int]:
    """The row at each end of each edge, or -1, and the number of rows."""
    if getattr(ids, "dtype", None) == np.uint64 and np.max(ids, initial=0) > MAX_ID:
        sources, targets, ids = (as_text(np.asarray(part)) for part in (sources, targets, ids))
    ids = check_ids(ids, "ids")
    check_distinct(ids, "ids")
    starts = find_rows(check_ids(sources, "sources"), ids, "sources")
    return starts, find_rows(check_ids(targets, "targets"), ids, "targets"), len(ids)


def _refuse_unknown(rows: Rows, values: Any, name: str) -> None:
    if (rows < 0).any():
        edge = int(np.argmax(rows < 0))
        raise ValueError(
            f"{name}[{edge}] is {np.asarray(values, object).flat[edge]!r}, which is not in ids; "
            "skip_unknown=True leaves such edges out"
        )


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
    skip_unknown: bool = False,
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
    skip_unknown : bool
        Leave out each edge with an end that is not in `ids`, and count them in a warning.

    Examples
    --------
    >>> from_edges(["b", "b"], ["a", "a"], ids=["a", "b"]).toarray().tolist()
    [[0.0, 0.0], [2.0, 0.0]]
    """
    skip_unknown = check_flag(skip_unknown, "skip_unknown")
    if n_rows is not None:
        n_rows = check_integer(n_rows, "n_rows", 0, _MAX_ROWS)
    if ids is None:
        if skip_unknown:
            raise ValueError("skip_unknown needs ids; for row numbers, pass ids=range(n_rows)")
        limit = _MAX_ROWS if n_rows is None else n_rows
        starts, ends = check_rows(sources, "sources", limit), check_rows(targets, "targets", limit)
        if n_rows is None:
            n_rows = int(max(starts.max(initial=-1), ends.max(initial=-1))) + 1
    else:
        starts, ends, n_ids = _rows_by_id(sources, targets, ids)
        if n_rows not in (None, n_ids):
            raise ValueError(f"n_rows is {n_rows}, but there are {n_ids} ids")
        n_rows = n_ids
    if len(starts) != len(ends):
        raise ValueError(f"sources has {len(starts)} entries, but targets has {len(ends)}")
    values = np.ones(len(starts)) if weights is None else _check_weights(weights, len(starts))
    if not skip_unknown:
        _refuse_unknown(starts, sources, "sources")
        _refuse_unknown(ends, targets, "targets")
    elif not (known := (starts >= 0) & (ends >= 0)).all():
        message = f"skipped {(~known).sum():,} of {len(known):,} links, which name unknown ids"
        warnings.warn(message, stacklevel=2)
        starts, ends, values = starts[known], ends[known], values[known]
    return sparse.csr_array((values, (starts, ends)), shape=(n_rows, n_rows))
