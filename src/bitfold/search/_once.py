"""Approximate neighbours from an index that serves one call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.arrays import chunks, row_norms
from bitfold.search._cells import Cells
from bitfold.search._parts import Parts, Purpose, build_part
from bitfold.search._searcher import Choice, Searcher
from bitfold.search._vectors import Rows, Vectors

_RECALL = 0.96


def cost_of_walks(n_rows: int, width: int, n_queries: int, k: int) -> float:
    """About the nanoseconds that `knn_by_walks` takes, as measured on text embeddings."""
    return (36_000 * n_rows + 10_000 * n_queries * (1 + k / 20)) * (1 + width / 768)


def knn_by_walks(
    X: NDArray[Any], queries: NDArray[Any] | None, k: int, seed: int, n_threads: int
) -> tuple[NDArray[Any], Rows] | None:
    """Euclidean neighbours of finite float rows, in their type. None if links do not help."""
    vectors, rows = Vectors.borrowing(X), np.arange(len(X))
    purpose = Purpose(strangers=queries is not None, seed=seed)
    part = build_part(vectors, rows, "euclidean", n_threads, purpose)
    if not (isinstance(part.structure, Cells) and len(part.structure.links)):
        return None
    searcher = Searcher(vectors, Parts("euclidean", (part,)), None, Choice(None, None, len(X)))
    distances, found = searcher.nearest(rows if queries is None else queries, k, _RECALL, n_threads)
    if X.dtype == np.float32:
        return (distances, found) if np.isfinite(distances[:, -1]).all() else None
    return _in_float64(X, X if queries is None else queries, distances, found)


def _in_float64(
    X: NDArray[Any], queries: NDArray[Any], rounded: NDArray[Any], found: Rows
) -> tuple[NDArray[Any], Rows] | None:
    """Measure the hits again. None if they were beyond float32, and so ranked at random."""
    distances = np.empty(found.shape)
    for some in chunks(len(found), found.shape[1] * X.shape[1], 1 << 17):
        differences = X[found[some]] - queries[some, None]
        distances[some] = row_norms(differences.reshape(-1, X.shape[1])).reshape(-1, found.shape[1])
    if not np.allclose(distances, rounded, rtol=1e-5, atol=0):
        return None
    order = np.lexsort((found, distances))
    return np.take_along_axis(distances, order, axis=1), np.take_along_axis(found, order, axis=1)
