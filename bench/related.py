"""The scores kind, near, links and topic of one split. See bench/reports/quality.md."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

import bitfold
from bench.papers.settings import Data, Setting
from bitfold import graph, hamming

SCORES = ("kind", "near", "links", "topic", "kind with links")
_TOP, _N_NEAREST, _TOPIC_TOP, _SMALL_KIND_TOP, _MAX_DEGREE = 100, 10, 10, 5, 100

Rows = NDArray[np.int64]
#: The top k of some queries among some base rows, as places in the list of those rows.
Ranker = Callable[[Rows, Rows, int], Rows]


class Split:
    def __init__(self, setting: Setting, data: Data, seed: int) -> None:
        order = np.random.default_rng(seed).permutation(data.X.shape[0])
        n_queries = min(setting.n_queries or 1000, len(order) // (5 if setting.n_queries else 10))
        queries, base = order[:n_queries], order[n_queries:][: setting.n_base]
        self.Q, self.X = (data.X[rows].astype(np.float32) for rows in (queries, base))
        y = data.y.toarray() if sparse.issparse(data.y) else data.y
        self.labels = y[queries], y[base]
        self.topics = None if data.topics is None else (data.topics[queries], data.topics[base])
        self.kind_top = _SMALL_KIND_TOP if setting.file == "small" else _TOP
        self.structure = {"y": y[base]} if setting.train_on == "labels" else {}
        self.query_links = None
        if setting.train_on == "graph":
            links = sparse.csr_array(sparse.triu(data.graph + data.graph.T, 1))
            links = links + links.T
            self.structure = {"graph": links[base][:, base]}
            self.query_links = links[queries][:, base]
            self.sought = (self.query_links.toarray() > 0) & (
                np.diff(links.indptr)[base] <= _MAX_DEGREE
            )

    def of_hasher(self, hasher: Any) -> NDArray[np.float64]:
        hasher.fit(self.X, **self.structure)
        base = hasher.codes_ if hasher.has_training_codes else hasher.transform(self.X)

        def ranker(codes: NDArray[np.uint8]) -> Ranker:
            return lambda queries, rows, k: hamming.topk(codes[queries], base[rows], k).rows

        scores = self._scores(ranker(hasher.transform(self.Q)))
        if hasher.takes_links and self.query_links is not None:
            scores[-1] = self._scores(ranker(hasher.transform(self.Q, links=self.query_links)))[0]
        return scores

    def of_blend(self, hasher: Any) -> NDArray[np.float64]:
        index = bitfold.VectorIndex(hasher, rerank="blend").fit(self.X, **self.structure)

        def rank(queries: Rows, rows: Rows, k: int) -> Rows:
            allowed = None if len(rows) == len(index) else rows
            return np.searchsorted(rows, index.search(self.Q[queries], k, allowed=allowed).ids)

        return self._scores(rank)

    def of_cosine(self) -> NDArray[np.float64]:
        return self._scores(self._by_cosine)

    @functools.cached_property
    def _nearest(self) -> Rows:
        if sparse.issparse(self.X):  # By Euclidean distance, an empty row is near every text.
            everything = np.arange(self.Q.shape[0]), np.arange(self.X.shape[0])
            return self._by_cosine(*everything, _N_NEAREST)
        return graph.knn(self.X, _N_NEAREST, self.Q).rows

    def _by_cosine(self, queries: Rows, rows: Rows, k: int) -> Rows:
        cosines = normalize(self.Q[queries]) @ normalize(self.X[rows]).T
        distances = -(cosines.toarray() if sparse.issparse(cosines) else cosines)
        top = np.argpartition(distances, k - 1, axis=1)[:, :k]
        return np.take_along_axis(top, np.take_along_axis(distances, top, 1).argsort(axis=1), 1)

    def _scores(self, rank: Ranker) -> NDArray[np.float64]:
        """In the order of SCORES, with NaN for those that the data does not have."""
        scores = np.full(len(SCORES), np.nan)
        top = rank(np.arange(self.Q.shape[0]), np.arange(self.X.shape[0]), _TOP)
        scores[0] = _precision(*self.labels, top[:, : self.kind_top])
        scores[1] = (top[:, :, None] == self._nearest[:, None]).any(axis=1).mean()
        if self.query_links is not None:
            found, counts = np.take_along_axis(self.sought, top, 1).sum(1), self.sought.sum(1)
            scores[2] = np.mean(found[counts > 0] / counts[counts > 0])
        if self.topics is not None:
            queries, rows = (np.flatnonzero(topics.any(axis=1)) for topics in self.topics)
            top = rank(queries, rows, _TOPIC_TOP)
            scores[3] = _precision(self.topics[0][queries], self.topics[1][rows], top)
        return scores


def _precision(of_queries: NDArray[Any], of_base: NDArray[Any], top: Rows) -> float:
    if of_base.ndim == 1:
        return float(np.mean(of_base[top] == of_queries[:, None]))
    return float(np.mean(((of_base[top] > 0) & (of_queries[:, None] > 0)).any(axis=2)))
