"""The scores of codes, as users ask for them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitfold._common.checks import check_codes, check_flag
from bitfold.metrics._relevance import Relevance
from bitfold.metrics._summary import Curve, Summary, summarize_codes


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
    relevance = Relevance.of_labels(query_labels, base_labels, len(queries), len(base))
    if check_flag(leave_one_out, "leave_one_out") and not np.array_equal(queries, base):
        raise ValueError("leave_one_out needs query_codes and base_codes to be the same codes")
    return summarize_codes(
        queries, base, relevance, k, radius, n_threads, leave_one_out=leave_one_out
    )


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
    relevance = Relevance.of_pairs(true_rows, len(queries), len(base))
    return summarize_codes(queries, base, relevance, k, radius, n_threads, leave_one_out=False)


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
