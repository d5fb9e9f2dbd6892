"""The nearest items of encoded queries: by codes, among the nearest codes, or by the rerank."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats, chunks
from bitfold._common.checks import check_integer
from bitfold.index._items import Items, NewRows, View
from bitfold.search import Rows

MAX_TIES = 10_000


def check_candidates(n_candidates: int | str) -> int:
    """The count, or 0 for "auto"."""
    if not isinstance(n_candidates, str):
        return check_integer(n_candidates, "n_candidates", 1)
    if n_candidates != "auto":
        raise ValueError(f"n_candidates must be 'auto' or an integer, got {n_candidates!r}")
    return 0


class Wanted(NamedTuple):
    """`k` hits, of `n_candidates` codes or, if that is 0, at `recall`."""

    k: int
    n_candidates: int
    recall: float


def nearest(
    items: Items, view: View, queries: NewRows, wanted: Wanted, n_threads: int
) -> tuple[NDArray[Any], Rows]:
    """There are fewer hits if the view has fewer rows."""
    (rows, mask, size), ranking = view.choice, items.ranking
    k, count, recall = min(wanted.k, size), wanted.n_candidates, wanted.recall
    if ranking is None:
        return _core.hamming.topk(queries.codes, items.codes.values, k, rows, mask, n_threads)
    if not (k and len(queries.codes)):
        return _blank_hits(len(queries.codes), k)
    if count and max(count, k) >= size:
        recall = 1
    elif count and ranking.metric != "dot":  # Codes say nothing of length, which decides that.
        return _among_nearest_codes(items, view, queries, k, max(count, k), n_threads)
    searcher = items.searcher(view, ranking, n_threads)
    return searcher.nearest(queries.kept[ranking.name], k, recall, n_threads)


def _blank_hits(n_queries: int, k: int) -> tuple[Floats, Rows]:
    return np.empty((n_queries, k), np.float32), np.empty((n_queries, k), np.int64)


def _among_nearest_codes(
    items: Items, view: View, queries: NewRows, k: int, count: int, n_threads: int
) -> tuple[Floats, Rows]:
    """Rerank each query's `count` nearest codes, and any that tie with the last."""
    assert items.ranking is not None
    (rows, mask, size), codes = view.choice, items.codes.values
    searcher, kept = (
        items.searcher(view, items.ranking, n_threads),
        queries.kept[items.ranking.name],
    )
    distances, hits = _blank_hits(len(queries.codes), k)
    pending, longest = np.arange(len(hits)), min(count + MAX_TIES, size)
    # Most queries have few ties, and only the others pay for a longer list.
    for length in (min(count + count // 2 + 16, longest), longest):
        is_cut_short = np.zeros(len(pending), bool)
        for some in chunks(len(pending), length):
            asked = pending[some]
            bits, listed = _core.hamming.topk(
                queries.codes[asked], codes, length, rows, mask, n_threads
            )
            listed[bits > bits[:, [count - 1]]] = -1
            is_cut_short[some] = (listed[:, -1] >= 0) & (length < longest)
            done = asked[~is_cut_short[some]]
            found = searcher.nearest_among(kept[done], listed[~is_cut_short[some]], k, n_threads)
            distances[done], hits[done] = found
        pending = pending[is_cut_short]
    return distances, hits
