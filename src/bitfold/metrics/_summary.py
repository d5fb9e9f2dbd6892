"""Every score of a ranking, as a mean over the queries."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import Codes, check_integer
from bitfold._common.threads import resolve_threads
from bitfold.metrics._relevance import Relevance
from bitfold.metrics._tally import Tally, ratio, tallies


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


def summarize_codes(
    queries: Codes,
    base: Codes,
    relevance: Relevance,
    k: int,
    radius: int,
    n_threads: int | None,
    *,
    leave_one_out: bool,
) -> Summary:
    """Score checked codes. With `leave_one_out`, each query is in the base, and its own hit."""
    k, radius = check_integer(k, "k", 1), check_integer(radius, "radius", 0)
    blocks: Iterable[Tally] = tallies(queries, base, relevance, resolve_threads(n_threads))
    if leave_one_out:
        blocks = map(Tally.without_self, blocks)
    return _average(blocks, min(k, len(base) - leave_one_out), radius)


def summarize_rankings(
    rankings: Iterable[tuple[NDArray[np.bool_], NDArray[np.int64]]], k: int
) -> Summary:
    """Score a search by real distances, which has no ties and no precision within a radius.

    For each query, `rankings` has which rows are hits, nearest first, and how many rows lie within
    each of some growing distances. In the curves, those take the place of the Hamming radii.
    """
    scores, rows, hits = [], [], []
    for is_hit, n_within in rankings:
        ranks = np.flatnonzero(is_hit) + 1
        found, precisions = np.sum(ranks <= k), np.arange(1, len(ranks) + 1) / ranks
        shares = ratio(np.array([found, precisions.sum()]), len(ranks))
        scores.append([found / min(k, len(is_hit)), *shares])
        rows.append(np.diff(n_within, prepend=0))
        hits.append(np.diff(np.searchsorted(ranks, n_within, "right"), prepend=0))
    binned = _average([Tally(np.array(rows), np.array(hits))], k, 0)
    precision, recall, average_precision = np.mean(scores, axis=0).tolist()
    return Summary(precision, recall, average_precision, np.nan, binned.curve, binned.pooled_curve)


def _average(blocks: Iterable[Tally], k: int, radius: int) -> Summary:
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
