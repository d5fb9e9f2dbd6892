"""Retrieval quality of binary codes.

Hamming distances tie heavily. Every score here is the exact expectation over all orders of the tied
rows, so the order of the base cannot flatter it. Every query counts in a mean, with 0 where it
finds nothing. Memory does not grow with the base.

Labels are a vector of classes of any type, where -1 is unlabelled and matches nothing, or a dense
or sparse 0/1 matrix. A hit has the query's class, or at least one of its labels.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitfold._common.checks import check_codes, check_flag, check_graph, check_integer, check_rows
from bitfold._common.threads import resolve_threads
from bitfold.metrics import _relevance
from bitfold.metrics._tally import Tally, ratio, tallies

__all__ = [
    "Curve",
    "Summary",
    "mean_average_precision",
    "precision_at_k",
    "precision_recall_curve",
    "precision_within_radius",
    "recall_at_k",
    "summarize",
    "summarize_pairs",
]


class Curve(NamedTuple):
    """Precision and recall of the rows within each Hamming radius, from 0 up."""

    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    radius: NDArray[np.int32]


class Summary(NamedTuple):
    """Every metric of one ranking."""

    precision_at_k: float
    recall_at_k: float
    mean_average_precision: float
    precision_within_radius: float
    curve: Curve
    pooled_curve: Curve


def summarize(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    query_labels: Any,
    base_labels: Any,
    k: int = 100,
    radius: int = 2,
    *,
    leave_one_out: bool = False,
    n_threads: int | None = None,
) -> Summary:
    """Compute every metric in one pass over the base.

    Parameters
    ----------
    query_codes, base_codes : uint8 arrays of shape (n_queries, n_bytes) and (n_base, n_bytes)
    query_labels, base_labels : vectors of classes, or 0/1 matrices of one width
    k : int
        Length of the ranking for precision and recall at k. A shorter base is taken whole.
    radius : int
        Largest distance, inclusive, for the precision within a radius.
    leave_one_out : bool
        The queries are the base itself, and each is left out of its own ranking.
    n_threads : int, optional
        By default, the cores that this process may use.

    Returns
    -------
    Summary

    Examples
    --------
    >>> base = np.array([[0b000], [0b001], [0b011], [0b111]], dtype=np.uint8)
    >>> summary = summarize(base[:1], base, ["cat"], ["cat", "dog", "dog", "cat"], k=2)
    >>> summary.precision_at_k, round(summary.mean_average_precision, 3)
    (0.5, 0.75)
    """
    queries, base = _check_both(query_codes, base_codes)
    relevance = _relevance.from_labels(query_labels, base_labels, len(queries), len(base))
    blocks = tallies(queries, base, relevance, resolve_threads(n_threads))
    if not check_flag(leave_one_out, "leave_one_out"):
        return _average(blocks, k, radius, len(base))
    if not np.array_equal(queries, base):
        raise ValueError("leave_one_out needs query_codes and base_codes to be the same codes")
    return _average(map(Tally.without_self, blocks), k, radius, len(base) - 1)


def summarize_pairs(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    true_rows: Any,
    k: int = 100,
    radius: int = 2,
    *,
    n_threads: int | None = None,
) -> Summary:
    """Like `summarize`, where the rows that each query should find are listed.

    Parameters
    ----------
    true_rows : integer array of shape (n_queries, m), or sparse matrix of shape (n_queries, n_base)
        Rows of the base, such as each query's true nearest neighbours; or a matrix that is not
        zero at the relevant pairs, such as held-out links.
    """
    queries, base = _check_both(query_codes, base_codes)
    if not sparse.issparse(true_rows):
        rows = check_rows(true_rows, "true_rows", len(base), ndim=2)
        true_rows = _relevance.rows_as_pairs(rows, len(base))
    if true_rows.shape != (len(queries), len(base)):
        raise ValueError(
            f"true_rows is for {true_rows.shape[0]} queries and {true_rows.shape[-1]} base rows, "
            f"but the codes have {len(queries)} and {len(base)}"
        )
    relevance = _relevance.from_pairs(check_graph(true_rows, "true_rows", true_rows.shape))
    blocks = tallies(queries, base, relevance, resolve_threads(n_threads))
    return _average(blocks, k, radius, len(base))


def precision_at_k(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    query_labels: Any,
    base_labels: Any,
    k: int = 100,
    *,
    n_threads: int | None = None,
) -> float:
    """Share of hits among each query's `k` nearest codes. See `summarize` for the parameters.

    Examples
    --------
    Four codes tie, and one of them is a hit, wherever it stands:

    >>> codes = np.zeros((4, 1), dtype=np.uint8)
    >>> precision_at_k(codes[:1], codes, [7], [7, 0, 0, 0], k=1)
    0.25
    """
    return summarize(
        query_codes, base_codes, query_labels, base_labels, k, n_threads=n_threads
    ).precision_at_k


def mean_average_precision(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    query_labels: Any,
    base_labels: Any,
    *,
    n_threads: int | None = None,
) -> float:
    """Mean precision at the rank of each hit, over the whole base. See `summarize`."""
    return summarize(
        query_codes, base_codes, query_labels, base_labels, n_threads=n_threads
    ).mean_average_precision


def precision_within_radius(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    query_labels: Any,
    base_labels: Any,
    radius: int = 2,
    *,
    n_threads: int | None = None,
) -> float:
    """Share of hits among the codes at most `radius` bits from each query. See `summarize`."""
    return summarize(
        query_codes, base_codes, query_labels, base_labels, radius=radius, n_threads=n_threads
    ).precision_within_radius


def precision_recall_curve(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    query_labels: Any,
    base_labels: Any,
    *,
    pooled: bool = False,
    n_threads: int | None = None,
) -> Curve:
    """Precision and recall within every radius from 0 to the codes' width. See `summarize`.

    Parameters
    ----------
    pooled : bool
        Count the pairs of all queries together, in place of taking the mean over queries. The mean
        is low at radii where many queries find nothing; the pooled curve is not.
    """
    check_flag(pooled, "pooled")
    summary = summarize(query_codes, base_codes, query_labels, base_labels, n_threads=n_threads)
    return summary.pooled_curve if pooled else summary.curve


def recall_at_k(
    query_codes: ArrayLike,
    base_codes: ArrayLike,
    true_rows: Any,
    k: int,
    *,
    n_threads: int | None = None,
) -> float:
    """Share of each query's `true_rows` among its `k` nearest codes. See `summarize_pairs`.

    Every column of `true_rows` counts: pass ``true_rows[:, :10]`` for the ten nearest.

    Examples
    --------
    >>> base = np.array([[0b000], [0b001], [0b011], [0b111]], dtype=np.uint8)
    >>> recall_at_k(base[:1], base, [[1, 3]], k=2)
    0.5
    """
    return summarize_pairs(query_codes, base_codes, true_rows, k, n_threads=n_threads).recall_at_k


def _check_both(
    query_codes: ArrayLike, base_codes: ArrayLike
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    base = check_codes(base_codes, "base_codes")
    queries = check_codes(query_codes, "query_codes", base.shape[1])
    if len(queries) == 0:
        raise ValueError("query_codes is empty, and a mean needs at least one query")
    return queries, base


def _average(blocks: Iterable[Tally], k: int, radius: int, n_base: int) -> Summary:
    k = min(check_integer(k, "k", 1), n_base)
    radius = check_integer(radius, "radius", 0)
    n_queries = 0
    sums: list[Any] = [0] * 7
    for tally in blocks:
        found = tally.hits_in_top(k)
        by_query = (
            ratio(found, k),
            ratio(found, tally.n_relevant),
            tally.average_precision(),
            ratio(tally.hits_within, tally.rows_within),
            ratio(tally.hits_within, tally.n_relevant[:, None]),
            tally.hits_within,
            tally.rows_within,
        )
        sums = [total + values.sum(axis=0) for total, values in zip(sums, by_query, strict=True)]
        n_queries += len(found)
    *means, hits, rows = sums
    precision, recall, average_precision, precisions, recalls = (x / n_queries for x in means)
    radii = np.arange(len(rows), dtype=np.int32)
    return Summary(
        float(precision),
        float(recall),
        float(average_precision),
        float(precisions[min(radius, len(radii) - 1)]),
        Curve(precisions, recalls, radii),
        Curve(ratio(hits, rows), ratio(hits, hits[-1]), radii),
    )
