"""A retrieval task: what a hasher may see, what counts as a hit, and the split for each seed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.checks import (
    Features,
    Sparse,
    check_choice,
    check_features,
    check_flag,
    check_graph,
    check_integer,
)
from bitfold._common.labels import check_labels, labelled_rows
from bitfold.metrics import Relevance

Rows = NDArray[np.int64]

_MAX_DEFAULT_QUERIES = 1000
# Any method finds a hub by ranking it high for every query, so links to one are not scored.
_MAX_TARGET_LINKS = 100


@dataclass(frozen=True)
class Split:
    """All that a hasher is given, and what it should find."""

    base: Features
    labels: Any
    graph: Sparse | None
    queries: Features
    query_links: Sparse | None
    hits: Relevance | None  # None stands for the true neighbours.
    links_to_find: Sparse | None = None


@dataclass
class Task:
    """The arguments of `evaluate` that describe the data, checked when it is made."""

    X: Features
    y: Any
    graph: Any
    train_on: str
    relevance: str
    query_links: bool
    queries: Features
    query_labels: Any
    true_rows: Any
    n_queries: int | None
    n_base: int | None

    def __post_init__(self) -> None:
        self._check_data()
        self._resolve_choices()
        self._check_combination()

    def _check_data(self) -> None:
        self.X = check_features(self.X, "X")
        n, n_features = self.X.shape
        if self.y is not None:
            self.y = check_labels(self.y, n, "y")
        if self.graph is not None:
            self.graph = check_graph(self.graph, "graph", (n, n)).copy()
            self.graph.sum_duplicates()
        if self.queries is not None:
            self.queries = check_features(self.queries, "queries", n_features, self.X.dtype)
        check_flag(self.query_links, "query_links")
        if self.n_queries is not None:
            check_integer(self.n_queries, "n_queries", 1, n - 1)
        if self.n_base is not None:
            check_integer(self.n_base, "n_base", 1)

    def _resolve_choices(self) -> None:
        self.train_on = resolve_training(self.train_on, self.y, self.graph)
        check_choice(self.relevance, "relevance", "auto", "labels", "links", "neighbors")
        if self.relevance != "auto":
            return
        if self.queries is not None:
            self.relevance = "neighbors" if self.query_labels is None else "labels"
        elif self.y is not None:
            self.relevance = "labels"
        else:
            self.relevance = "neighbors" if self.graph is None else "links"

    def _check_combination(self) -> None:
        given, by = self.queries is not None, self.relevance
        needs = {
            "relevance='labels' needs y": by == "labels" and self.y is None,
            "relevance='links' needs graph": by == "links" and self.graph is None,
            "query_links needs training on a graph": self.query_links and self.train_on != "graph",
            "query_labels needs queries": self.query_labels is not None and not given,
            "true_rows needs queries, and relevance='neighbors'": (
                self.true_rows is not None and not (given and by == "neighbors")
            ),
            "relevance='labels' needs query_labels for the given queries": (
                given and by == "labels" and self.query_labels is None
            ),
            "the given queries have no links, so relevance='links' and query_links do not apply": (
                given and (by == "links" or self.query_links)
            ),
            "the given queries search all of X, so n_queries and n_base do not apply": (
                given and (self.n_queries is not None or self.n_base is not None)
            ),
        }
        for message, unmet in needs.items():
            if unmet:
                raise ValueError(message)

    def split(self, seed: int) -> Split:
        return (
            self._hold_out(np.random.default_rng(seed)) if self.queries is None else self._given()
        )

    def _given(self) -> Split:
        hits, sizes = None, (self.queries.shape[0], self.X.shape[0])
        if not sizes[0]:
            raise ValueError("queries is empty, and a mean needs at least one query")
        if self.relevance == "labels":
            hits = Relevance.of_labels(self.query_labels, self.y, *sizes)
        elif self.true_rows is not None:
            hits = Relevance.of_pairs(self.true_rows, *sizes)
        labels = self.y if self.train_on == "labels" else None
        graph = self.graph if self.train_on == "graph" else None
        return Split(self.X, labels, graph, self.queries, None, hits)

    def _hold_out(self, rng: np.random.Generator) -> Split:
        queries, base = self._choose_rows(rng)
        hits = None
        links: Sparse = None
        hidden: Sparse = None
        if self.graph is not None:
            links = self.graph[queries][:, base] + self.graph[:, queries][base].T.tocsr()
            hidden = None if self.query_links else links
        if self.relevance == "labels":
            hits = Relevance.of_labels(self.y[queries], self.y[base], len(queries), len(base))
        elif self.relevance == "links":
            hidden = _hide_half(links, rng) if self.query_links else links
            linked = np.flatnonzero(np.diff(hidden.indptr))
            if not len(linked):
                raise ValueError("graph has no link from a query to the base, so none can be found")
            queries, links, hidden = queries[linked], (links - hidden)[linked], hidden[linked]
            hits = Relevance.of_pairs(hidden, *hidden.shape)
        return Split(
            self.X[base],
            self.y[base] if self.train_on == "labels" else None,
            self.graph[base][:, base] if self.train_on == "graph" else None,
            self.X[queries],
            links if self.query_links else None,
            hits,
            None if hidden is None else self._without_hubs(hidden, base),
        )

    def _without_hubs(self, links: Sparse, base: Rows) -> Sparse:
        joined = self.graph + self.graph.T
        n_links = np.diff(joined.indptr) - (joined.diagonal() > 0)
        kept = links @ sparse.diags_array(n_links[base] <= _MAX_TARGET_LINKS, dtype=links.dtype)
        kept.eliminate_zeros()
        return kept

    def _choose_rows(self, rng: np.random.Generator) -> tuple[Rows, Rows]:
        """The first rows of a shuffle are the queries, but for those that have no class."""
        order = rng.permutation(self.X.shape[0])
        eligible = np.arange(len(order))
        if self.relevance == "labels" and self.y.ndim == 1:
            eligible = labelled_rows(self.y[order])
        n_queries = self.n_queries or min(len(eligible) // 10, _MAX_DEFAULT_QUERIES)
        chosen = eligible[:n_queries]
        if not len(chosen):
            raise ValueError(
                f"X has {len(eligible)} rows that can be scored, too few to hold out a tenth"
            )
        return order[chosen], np.delete(order, chosen)[: self.n_base]


def resolve_training(train_on: str, y: Any, graph: Any) -> str:
    """What a hasher gets beside the features. It is never the labels unless that is asked for."""
    check_choice(train_on, "train_on", "auto", "features", "graph", "labels")
    if train_on == "labels" and y is None:
        raise ValueError("train_on='labels' needs y")
    if train_on == "graph" and graph is None:
        raise ValueError("train_on='graph' needs graph")
    if train_on == "auto":
        return "features" if graph is None else "graph"
    return train_on


def _hide_half(links: Sparse, rng: np.random.Generator) -> Sparse:
    hidden = links.copy()
    hidden.data *= rng.random(hidden.nnz) < 0.5
    hidden.eliminate_zeros()
    return hidden
