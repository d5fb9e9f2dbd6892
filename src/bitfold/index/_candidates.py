"""A rerank of a given number of the hasher's nearest codes."""

import numpy as np

from bitfold import _core
from bitfold._common.arrays import Floats, chunks
from bitfold._common.checks import Codes, Features, check_integer
from bitfold.search import Choice, Rows, Searcher

MAX_TIES = 10_000


def check_candidates(n_candidates: int | str) -> int:
    """The count, or 0 for "auto"."""
    if not isinstance(n_candidates, str):
        return check_integer(n_candidates, "n_candidates", 1)
    if n_candidates != "auto":
        raise ValueError(f"n_candidates must be 'auto' or an integer, got {n_candidates!r}")
    return 0


def rerank(
    searcher: Searcher,
    queries: Features,
    query_codes: Codes,
    codes: Codes,
    choice: Choice,
    k: int,
    count: int,
    n_threads: int,
) -> tuple[Floats, Rows]:
    """The `k` nearest of each query's `count` nearest codes, and any that tie with the last."""
    distances, hits = (
        np.empty((len(query_codes), k), np.float32),
        np.empty((len(query_codes), k), np.int64),
    )
    pending, longest = np.arange(len(query_codes)), min(count + MAX_TIES, choice.size)
    # Most queries have few ties, and only the others pay for a longer list.
    for length in (min(count + count // 2 + 16, longest), longest):
        is_cut_short = np.zeros(len(pending), bool)
        for some in chunks(len(pending), length):
            asked = pending[some]
            bits, rows = _core.hamming.topk(
                query_codes[asked], codes, length, *choice[:2], n_threads
            )
            rows[bits > bits[:, [count - 1]]] = -1
            is_cut_short[some] = (rows[:, -1] >= 0) & (length < longest)
            done = ~is_cut_short[some]
            found = searcher.nearest_among(queries[asked[done]], rows[done], k, n_threads)
            distances[asked[done]], hits[asked[done]] = found
        pending = pending[is_cut_short]
    return distances, hits
