"""Dask arrays as chunks of whole rows, and chosen rows of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.checks import Features, check_integer
from bitfold._common.extras import require

dask = require("dask", "dask")
da = require("dask.array", "dask")


def sample(X: Any, n_rows: int, random_state: int | None = 0) -> tuple[Features, NDArray[np.int64]]:
    """Fetch rows drawn evenly from all of a Dask array, without repeats.

    Returns
    -------
    vectors : ndarray or sparse array
        `n_rows` rows, or all of them if there are fewer.
    rows : ndarray
        Their row numbers, ascending.
    """
    X = with_known_sizes(by_rows(X, "X"))
    count = min(check_integer(n_rows, "n_rows", 1), X.shape[0])
    if not count:
        raise ValueError("X has no rows")
    rows = np.sort(np.random.default_rng(random_state).choice(X.shape[0], count, replace=False))
    return take_rows(X, rows), rows


def by_rows(array: Any, name: str) -> Any:
    """Return a 2-D Dask array in which each chunk has whole rows."""
    if not isinstance(array, da.Array):
        raise TypeError(f"{name} must be a Dask array, got {type(array).__name__}")
    if array.ndim != 2:
        raise ValueError(f"{name} must be 2-D, got shape {array.shape}")
    return array if array.numblocks[1] == 1 else array.rechunk({1: -1})


def with_known_sizes(array: Any) -> Any:
    """An array from a data frame or a filter has to be computed once to count its rows."""
    if not np.isnan(array.shape[0]):
        return array
    chunks = array.to_delayed().reshape(array.numblocks[0], -1)[:, 0]
    shapes = dask.compute(*(chunk.shape for chunk in chunks))
    sizes = (tuple(shape[0] for shape in shapes), *array.chunks[1:])
    return da.Array(array.dask, array.name, sizes, meta=array)


def take_rows(array: Any, rows: NDArray[np.int64]) -> Any:
    """Fetch ascending rows of an array whose chunks are whole rows, and of known sizes."""
    starts = np.cumsum([0, *array.chunks[0]])
    wanted = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    parts = dask.compute(
        *(
            dask.delayed(_rows_of)(chunk, some - start)
            for chunk, some, start in zip(array.to_delayed().ravel(), wanted, starts, strict=False)
            if len(some)
        )
    )
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.ma.concatenate(parts) if np.ma.isMaskedArray(parts[0]) else np.concatenate(parts)


def as_rows(chunk: Any) -> Any:
    """A chunk as NumPy or CSR. It may be in any of SciPy's formats, `sparse`'s, or pandas'."""
    return chunk.tocsr() if hasattr(chunk, "tocsr") else np.asanyarray(chunk)


def _rows_of(chunk: Any, rows: NDArray[np.int64]) -> Any:
    return as_rows(chunk)[rows]
