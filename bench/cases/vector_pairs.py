"""Near copies among a million embeddings. Each side builds its index, and then searches it."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitfold
from bench.datasets import made_embeddings, unit_length
from bench.harness import Case, Contest
from bench.vector_peers import Rows

SIMILARITY, RECALL = 0.95, 0.99
Pairs = tuple[NDArray[Any], NDArray[Any]]


def with_copies(X: Rows) -> Rows:
    """A twentieth of the rows become noisy copies of others, on both sides of the threshold."""
    rng, n_copies, width = np.random.default_rng(0), len(X) // 20, X.shape[1]
    noise = rng.standard_normal((n_copies, width), np.float32) * rng.uniform(0, 0.4, (n_copies, 1))
    X[-n_copies:] = unit_length(X[:n_copies] + noise / np.sqrt(width))
    return X


class Sample:
    """The true pairs of some of the rows."""

    def __init__(self, X: Rows) -> None:
        rows = np.sort(np.random.default_rng(0).choice(len(X), 5000, replace=False))
        offsets, _, near = bitfold.graph.radius_neighbors(
            X, 1 - SIMILARITY, X[rows], metric="cosine"
        )
        asked = np.repeat(rows, np.diff(offsets))
        self._n, self.ends = len(X), np.union1d(asked[asked != near], near[asked != near])
        self._true = self._keys((asked, near))[asked != near]

    def recall(self, found: Pairs) -> float:
        return float(np.isin(self._true, self._keys(found)).mean())

    def _keys(self, pairs: Pairs) -> NDArray[Any]:
        return np.minimum(*pairs) * self._n + np.maximum(*pairs)


def _built(X: Rows, factory: str) -> Any:
    import faiss

    index = faiss.index_factory(X.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
    lists = faiss.extract_index_ivf(index)
    lists.cp.niter = 5
    index.train(X[: 40 * lists.nlist])
    index.add(X)
    return index


def _search(index: Any, X: Rows, rows: NDArray[Any], n_probes: int, k: int | None) -> Pairs:
    """By a range search, or among the `k` nearest of each row."""
    import faiss

    faiss.extract_index_ivf(index).nprobe = n_probes
    queries = X if len(rows) == len(X) else X[rows]
    if k is None:
        offsets, _, found = index.range_search(queries, SIMILARITY)
        return np.repeat(rows, np.diff(offsets.astype(np.int64))), found
    similarities, found = index.search(queries, k)
    is_pair = similarities >= SIMILARITY
    return np.repeat(rows, is_pair.sum(axis=1)), found[is_pair]


def pairs(quick_build: bool, factory: str, counts: tuple[int | None, ...]) -> Contest:
    """faiss gets the fewest probes, and then the fewest hits of `counts`, that reach the recall."""
    X = with_copies(made_embeddings("million")[:1_000_000])
    sample, tried = Sample(X), _built(X, factory)
    n_probes, k = next(
        (n_probes, k)
        for n_probes in range(1, 99)
        for k in counts
        if sample.recall(_search(tried, X, sample.ends, n_probes, k)) >= RECALL
    )

    def ours(n_threads: int) -> Any:
        index = bitfold.VectorIndex(rerank="cosine", quick_build=quick_build, n_threads=n_threads)
        return index.fit(X).pairs(min_similarity=SIMILARITY)[:2]

    def check(found: Pairs, theirs: Pairs) -> None:
        assert min(sample.recall(found), sample.recall(theirs)) >= RECALL

    def peer() -> Pairs:
        return _search(_built(X, factory), X, np.arange(len(X)), n_probes, k)

    name = f"faiss {factory}, nprobe={n_probes}, " + (f"k={k}" if k else "range search")
    return Contest(ours, {name: peer}, check)


def crowds(job: str) -> Contest:
    """Near copies of five rows, and a few others. The peer is ten jobs of a tenth the size."""
    X, rng = made_embeddings("dictionary"), np.random.default_rng(0)

    def prepared(n: int) -> Any:
        copies = X[rng.integers(5, size=n)] + rng.standard_normal((n, X.shape[1]), np.float32) / 300
        index = bitfold.VectorIndex(rerank="cosine", quick_build=True, n_threads=1)
        index.add(np.vstack([X[: n // 100], copies]))
        return partial(getattr(index, job), min_similarity=0.99)

    def check(found: Any, tenth: Any) -> None:
        assert len(found.ids) >= 333_330 and len(tenth.ids) >= 33_333

    whole, tenth = prepared(333_330), prepared(33_333)
    peers = {"bitfold on a tenth, ten times": lambda: [tenth() for _ in range(10)][-1]}
    return Contest(lambda _: whole(), peers, check)


_QUANTIZED, _WHOLE = ("IVF1024,PQ96x4fs,RFlat", (8, 16, 32, 64)), ("IVF4096,Flat", (None,))

CASES = [
    Case("Pairs, with the default build", 2, partial(pairs, False, *_QUANTIZED)),
    Case("Pairs, with `quick_build`", 2, partial(pairs, True, *_QUANTIZED)),
    Case("Pairs, with `quick_build`, beside a range search", 2, partial(pairs, True, *_WHOLE)),
    *(
        Case(f"`{job}` of 333,000 near copies", 0.67, partial(crowds, job))
        for job in ("duplicates", "groups")
    ),
]
