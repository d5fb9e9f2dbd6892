"""Fit a hasher on a sample of a Dask array, and encode all of it."""

import copy
from typing import Any

import numpy as np

from bitfold._common.checks import Codes
from bitfold._common.extras import require
from bitfold._common.labels import check_labels
from bitfold.dask._arrays import as_rows, by_rows, sample, take_rows, with_known_sizes

dask = require("dask", "dask")
da = require("dask.array", "dask")


def fit(
    hasher: Any, X: Any, y: Any = None, *, n_rows: int = 100_000, random_state: int | None = 0
) -> Any:
    """Fit `hasher`, in this process, on a `sample` of a Dask array, and return it.

    `y` has the labels of all the rows: as a Dask array or series, or in any form that `fit` takes.
    """
    X = with_known_sizes(by_rows(X, "X"))
    y = None if y is None else _check_labels(y, X.shape[0])
    vectors, rows = sample(X, n_rows, random_state)
    if y is not None:
        y = take_rows(y, rows) if isinstance(y, da.Array) else y[rows]
    return hasher.fit(vectors, y)


def encode(hasher: Any, X: Any) -> Any:
    """Return the codes of a Dask array's rows as a lazy Dask array, chunked by rows as `X` is.

    The chunks of `X` may be dense or sparse. Later changes to `hasher` have no effect.

    Examples
    --------
    >>> import dask.array as da
    >>> from bitfold import ITQ
    >>> X = da.random.default_rng(0).normal(size=(1000, 32), chunks=(250, 32))
    >>> encode(fit(ITQ(n_bits=16), X), X).compute().shape
    (1000, 2)
    """
    X = by_rows(X, "X")
    if not hasattr(hasher, "n_bits_"):
        raise ValueError("hasher must be a fitted hasher; bitfold.dask.fit fits one on a sample")
    if X.shape[1] != hasher.n_features_in_:
        raise ValueError(f"X has {X.shape[1]} features, but {hasher.n_features_in_} are expected")
    # Dask already runs one task on each core.
    frozen = copy.deepcopy(hasher).set_params(n_threads=hasher.n_threads or 1, verbose=False)
    return X.map_blocks(
        _encode_chunk,
        dask.delayed(frozen, traverse=False),
        chunks=(X.chunks[0], ((hasher.n_bits_ + 7) // 8,)),
        meta=np.empty((0, 0), np.uint8),
    )


def _check_labels(y: Any, n_rows: int) -> Any:
    """Labels on the cluster stay there, so only their number is checked."""
    if not dask.is_dask_collection(y):
        return check_labels(y, n_rows, "y")
    y = y if isinstance(y, da.Array) else y.to_dask_array()
    y = with_known_sizes(y if y.ndim == 1 else by_rows(y, "y"))
    if y.shape[0] != n_rows:
        raise ValueError(f"y has {y.shape[0]} rows, but X has {n_rows}")
    return y


def _encode_chunk(chunk: Any, hasher: Any) -> Codes:
    if not chunk.shape[0]:
        return np.empty((0, (hasher.n_bits_ + 7) // 8), np.uint8)
    return np.asarray(hasher.transform(as_rows(chunk)))
