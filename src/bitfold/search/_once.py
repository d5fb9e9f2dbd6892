"""Approximate neighbours from an index that serves one call."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats, chunks, row_norms, sample_rows
from bitfold.search._cells import Cells
from bitfold.search._efforts import (
    DEFAULT_RECALL,
    RANKS,
    SURE_DEVIATIONS,
    Effort,
    deviations,
    search_cost,
)
from bitfold.search._parts import Part, Parts, build_part
from bitfold.search._searcher import Choice, Searcher
from bitfold.search._vectors import Rows, Vectors

_RECALL = 0.96
_N_SAMPLED = 1024
_MARGINS = np.r_[0, np.geomspace(0.02, 1, 20)]


def cost_of_walks(n_rows: int, width: int, n_queries: int | None, k: int) -> float:
    """About the nanoseconds that `knn_by_walks` takes, as measured on text embeddings."""
    building, n_queries = (15_000, n_rows) if n_queries is None else (36_000, n_queries)
    return (building * n_rows + 8_000 * n_queries * (1 + k / 20)) * (1 + width / 768)


def knn_by_walks(
    X: NDArray[Any], queries: NDArray[Any] | None, k: int, seed: int, n_threads: int
) -> tuple[NDArray[Any], Rows] | None:
    """Euclidean neighbours of finite float rows, in their type. None if links do not help."""
    vectors = Vectors.borrowing(X)
    if queries is None:
        hits = _of_own_rows(vectors, k, seed, n_threads)
    else:
        hits = _of_queries(vectors, queries, k, seed, n_threads)
    if hits is None:
        return None
    if X.dtype == np.float32:
        return hits if np.isfinite(hits[0][:, -1]).all() else None
    return _in_float64(X, X if queries is None else queries, *hits)


def _of_queries(
    vectors: Vectors, queries: NDArray[Any], k: int, seed: int, n_threads: int
) -> tuple[Floats, Rows] | None:
    part = build_part(vectors, np.arange(len(vectors)), "euclidean", n_threads, seed=seed)
    if not (isinstance(part.structure, Cells) and len(part.structure.links)):
        return None
    choice = Choice(None, None, len(vectors))
    searcher = Searcher(vectors, Parts("euclidean", (part,)), None, choice)
    return searcher.nearest(queries, k, _RECALL, n_threads)


def _of_own_rows(vectors: Vectors, k: int, seed: int, n_threads: int) -> tuple[Floats, Rows] | None:
    """Each row walks a draft of the links from itself, by the least margin that serves a sample."""
    n, rng = len(vectors), np.random.default_rng(seed)
    cells = Cells.build(vectors, 0, n, np.arange(n), "euclidean", rng, n_threads)
    if cells.frame.is_extreme:
        return None
    part = Part(0, n, n, n, cells.linked(vectors, 0, n_threads, is_draft=True))
    searcher = _core.search.Searcher("euclidean", vectors.sets, (part,), None, None, None)
    sample, rank = np.arange(n)[sample_rows(n, _N_SAMPLED, rng)], max(k, RANKS[0])

    def request(effort: Effort) -> _core.search.Request:
        return _core.search.Request(rank, math.inf, [effort])

    true, *_ = searcher.trial(sample, request(Effort.everything(SURE_DEVIATIONS)), n_threads)
    for margin in _MARGINS:
        walk = request(Effort.from_itself(rank, margin, deviations(_RECALL)))
        found, _, n_scanned, n_walked = searcher.trial(sample, walk, n_threads)
        if search_cost(n_scanned, n_walked) > n * len(sample) / 2:
            break
        recalls = np.mean(found[:, :k] <= true[:, k - 1, None], axis=1)
        if recalls.mean() - 3 * recalls.std() / math.sqrt(len(sample)) >= DEFAULT_RECALL:
            distances, rows = searcher.nearest(cells.rows.astype(np.int64), walk, k, n_threads)
            return distances[cells.positions], rows[cells.positions]
    return None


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
