"""Nearest neighbours, and the graphs that join them."""

import functools
import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitfold import _core
from bitfold._common.checks import (
    Features,
    Sparse,
    as_matrix,
    check_choice,
    check_finite,
    check_flag,
    check_integer,
    check_real,
    check_rows,
    float_type,
)
from bitfold._common.ragged import Ragged, concatenated
from bitfold._common.threads import resolve_threads
from bitfold.graph._cosine import nearest_by_angle, within_angle
from bitfold.graph._operands import Operands
from bitfold.hamming import MAX_HITS
from bitfold.search import cost_of_walks, knn_by_walks

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None

_METRICS = ("euclidean", "cosine")

# A radius search that might be too large is first tried on this many queries, and refused if they
# have this many times their share of the limit.
_TRIAL_QUERIES = 256
_TRIAL_MARGIN = 4


class Neighbors(NamedTuple):
    """Row q of each array holds query q's neighbours, nearest first."""

    distances: NDArray[np.floating[Any]]
    rows: NDArray[np.int64]


class RadiusNeighbors(NamedTuple):
    """Query q's neighbours are ``rows[offsets[q]:offsets[q + 1]]``, nearest first."""

    offsets: NDArray[np.int64]
    distances: NDArray[np.floating[Any]]
    rows: NDArray[np.int64]


def _seed(random_state: Seed) -> int:
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little")
    if random_state is None:
        return _seed(np.random.default_rng())
    return check_integer(random_state, "random_state") % 2**64


def _joined(parts: Any) -> NDArray[Any]:
    return np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts))


def knn(
    X: Features,
    k: int,
    queries: Features | None = None,
    exact: bool = True,
    *,
    metric: str = "euclidean",
    n_threads: int | None = None,
    random_state: Seed = 0,
) -> Neighbors:
    """Find the `k` rows of `X` nearest to each query.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_rows, n_features)
    k : int
        With fewer than `k` rows to choose from, the result has fewer columns.
    queries : array or sparse matrix of shape (n_queries, n_features), optional
        Without them, each row of `X` is a query, and is never its own neighbour.
    exact : bool
        If false, about 3% of the true neighbours may be missed, where that saves time. The
        distances are still true ones. Each call prepares `X` and tunes itself on a sample of the
        queries, so pass them in large batches; a query's result can depend on its batch. Small
        input, and data with no structure to use, are searched exactly all the same.
    metric : {"euclidean", "cosine"}
        The cosine's distance is 1 - cosine, and 1 for a row of zeros.
    n_threads : int, optional
        The result does not depend on it.
    random_state : int, Generator, RandomState or None
        Seeds the approximate search.

    Returns
    -------
    distances : array of shape (n_queries, k)
        Ascending, with ties in the order of rows. float32 if that holds both inputs exactly,
        and float64 otherwise.
    rows : int64 array of shape (n_queries, k)

    Examples
    --------
    >>> distances, rows = knn([[0.0], [1.0], [1.0], [4.0]], k=2)
    >>> rows.tolist()
    [[1, 2], [2, 0], [1, 0], [1, 2]]
    >>> distances[3].tolist()
    [3.0, 3.0]
    """
    operands = Operands.check(X, queries)
    k = min(check_integer(k, "k", 1), operands.n_candidates)
    check_flag(exact, "exact")
    seed = None if exact else _seed(random_state)
    threads = resolve_threads(n_threads)
    check_choice(metric, "metric", *_METRICS)
    if metric == "cosine":
        search = functools.partial(_nearest, seed=seed, threads=threads)
        return Neighbors(*nearest_by_angle(operands, k, search))
    return _nearest(operands, k, seed, threads)


def _nearest(operands: Operands, k: int, seed: int | None, threads: int) -> Neighbors:
    k = min(k, operands.n_candidates)
    if k == 0 or operands.n_queries == 0:
        operands.check_values()
    patience = math.inf
    if seed is not None and operands.are_dense:
        n_queries = None if operands.queries is None else operands.n_queries
        patience = cost_of_walks(len(operands.base), operands.base.shape[1], n_queries, k)
    try:
        return _scan(operands, k, None if seed is None else (seed, patience), threads)
    except _core.neighbors.TooSlow:
        # Cells alone must scan a share of the rows, and an index with links need not.
        assert seed is not None
        operands.check_values()
        found = knn_by_walks(operands.base, operands.queries, k, seed, threads)
        return Neighbors(*found) if found else _scan(operands, k, (seed, math.inf), threads)


def _scan(operands: Operands, k: int, how: tuple[int, float] | None, threads: int) -> Neighbors:
    try:
        found = [_core.neighbors.knn(*batch, k, how, threads) for batch in operands.batches()]
    except ValueError:
        operands.check_values()
        raise
    return Neighbors(*(found[0] if len(found) == 1 else map(_joined, zip(*found, strict=True))))


def _within(operands: Operands, radius: float, max_hits: int, threads: int) -> Ragged:
    found = []
    for batch in operands.batches():
        found.append(Ragged(*_core.neighbors.radius(*batch, radius, max_hits, threads)))
        max_hits -= len(found[-1].rows)
    return concatenated(found)


def _within_or_refuse(operands: Operands, radius: float, max_hits: int, threads: int) -> Ragged:
    n_queries, n_rows = operands.n_queries, operands.base.shape[0]
    if _TRIAL_MARGIN * max_hits < n_queries * n_rows and n_queries > 16 * _TRIAL_QUERIES:
        trial = np.random.default_rng(0).choice(n_queries, _TRIAL_QUERIES, replace=False)
        share = _TRIAL_MARGIN * max_hits * _TRIAL_QUERIES // n_queries
        # One query near every row proves nothing about the others.
        _within(operands.sample(trial), radius, share + 2 * n_rows, threads)
    return _within(operands, radius, max_hits, threads)


def radius_neighbors(
    X: Features,
    radius: float,
    queries: Features | None = None,
    *,
    metric: str = "euclidean",
    max_hits: int = MAX_HITS,
    n_threads: int | None = None,
) -> RadiusNeighbors:
    """Find every row of `X` at most `radius` from each query.

    The arguments, the order and the types are those of `knn`. Raises ValueError if all the queries
    together have more than `max_hits` neighbours, or a sample shows that they have far more.

    Examples
    --------
    >>> radius_neighbors([[0.0], [1.0], [4.0]], 1.0, queries=[[0.75], [9.0]])
    RadiusNeighbors(offsets=array([0, 2, 2]), distances=array([0.25, 0.75]), rows=array([1, 0]))
    """
    operands = Operands.check(X, queries)
    operands.check_values()
    radius = check_real(radius, "radius")
    check_choice(metric, "metric", *_METRICS)
    max_hits = min(check_integer(max_hits, "max_hits"), operands.n_queries * operands.n_candidates)
    search = functools.partial(_within_or_refuse, threads=resolve_threads(n_threads))
    try:
        if metric == "cosine":
            return RadiusNeighbors(*within_angle(operands, radius, max_hits, search))
        return RadiusNeighbors(*search(operands, radius, max_hits))
    except _core.TooManyHits:
        raise ValueError(
            f"radius={radius:g} gives more than max_hits={max_hits:,} neighbours in all; "
            "lower the radius, or raise max_hits"
        ) from None


def _square_csr(offsets: NDArray[Any], values: NDArray[Any], columns: NDArray[Any]) -> Sparse:
    from scipy import sparse

    n_rows = len(offsets) - 1
    # SciPy's graph routines take 32-bit indices alone. Leave room for the transpose's entries.
    index = np.int32 if 2 * len(values) < 2**31 else np.int64
    parts = (values, columns.astype(index), offsets.astype(index))
    graph = sparse.csr_array(parts, shape=(n_rows, n_rows))
    graph.sort_indices()
    return graph


def symmetric_graph(distances: ArrayLike, rows: ArrayLike) -> Sparse:
    """Join each row to its neighbours, both ways, given what `knn` returned without queries.

    Returns symmetric CSR of distances. An edge of length zero is a stored zero, and an edge that
    is listed from both ends takes the lesser length.
    """
    lengths = as_matrix(distances, "distances")
    neighbours = check_rows(rows, "rows", lengths.shape[0], ndim=2)
    if not isinstance(lengths, np.ndarray) or neighbours.shape != lengths.shape:
        raise ValueError("distances and rows must be dense arrays of one shape")
    check_finite(lengths, "distances")
    if lengths.size and lengths.min() < 0:
        raise ValueError(f"distances has a negative value, {lengths.min()}")
    # SciPy drops zeros. The inverted bits of a length are never zero, and are in reverse order.
    lengths = np.abs(lengths, dtype=float_type(lengths.dtype)).ravel()
    inverted = ~lengths.view(f"u{lengths.itemsize}")
    n_rows, k = neighbours.shape
    directed = _square_csr(np.arange(n_rows + 1) * k, inverted, neighbours.ravel())
    if not directed.has_canonical_format:
        raise ValueError("rows lists a neighbour twice for one row")
    graph = directed.maximum(directed.T)
    graph.data = (~graph.data).view(lengths.dtype)
    return graph


def knn_graph(
    X: Features,
    k: int,
    exact: bool = True,
    *,
    metric: str = "euclidean",
    n_threads: int | None = None,
    random_state: Seed = 0,
) -> Sparse:
    """Join two rows of `X` if either is among the other's `k` nearest.

    The arguments are those of `knn`. Returns symmetric CSR of distances, in which equal rows are
    joined by a stored zero.

    Examples
    --------
    >>> knn_graph([[0.0], [1.0], [4.0]], k=1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 3.0], [0.0, 3.0, 0.0]]
    """
    return symmetric_graph(
        *knn(X, k, None, exact, metric=metric, n_threads=n_threads, random_state=random_state)
    )


def radius_graph(
    X: Features,
    radius: float,
    *,
    metric: str = "euclidean",
    max_hits: int = MAX_HITS,
    n_threads: int | None = None,
) -> Sparse:
    """Join the rows of `X` that are at most `radius` apart.

    Returns symmetric CSR of distances, in which equal rows are joined by a stored zero. Raises
    ValueError if it would have more than `max_hits` entries.

    Examples
    --------
    >>> radius_graph([[0.0], [1.0], [4.0]], radius=1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    return _square_csr(
        *radius_neighbors(X, radius, metric=metric, max_hits=max_hits, n_threads=n_threads)
    )
