"""The scores of one split: for any hasher's codes, and for exact search on the features."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bitfold._common.checks import Codes, Features
from bitfold.evaluation._exact import ExactSearch
from bitfold.evaluation._task import Rows, Split
from bitfold.metrics import Relevance, Summary, summarize_codes, summarize_rankings


@dataclass
class Judge:
    """`metric` and `n_true` say which rows are a query's true neighbours."""

    split: Split
    metric: str
    n_true: int
    k: int
    radius: int
    n_threads: int | None

    def score_codes(self, queries: Codes, base: Codes, near: bool) -> dict[str, Any]:
        """The fields of `Summary`, with near if that is asked for, and links if there are any."""

        def summarize(rows: Any, relevance: Relevance) -> Summary:
            return summarize_codes(
                queries[rows],
                base,
                relevance,
                self.k,
                self.radius,
                self.n_threads,
                leave_one_out=False,
            )

        scores = summarize(slice(None), self.split.hits or self._neighbors)._asdict()
        if near:
            scores["near"] = summarize(slice(None), self._neighbors).recall_at_k
        if self.split.links_to_find is not None:
            rows, links = self._linked
            relevance = Relevance.of_pairs(links, *links.shape)
            scores["links"] = summarize(rows, relevance).recall_at_k if len(rows) else np.nan
        return scores

    def score_rows(self, queries: Features, base: Features, near: bool) -> dict[str, Any]:
        """The same for rows that are ranked by cosine, and the time of their search."""
        search = ExactSearch(queries, base, "cosine", self.k, self.n_threads)
        return self._score_search(search, near) | {"precision_within_radius": np.nan}

    @cached_property
    def exact_scores(self) -> dict[str, Any]:
        """The same for exact search on the features."""
        return self._score_search(self._search, near=True)

    def _score_search(self, search: ExactSearch, near: bool) -> dict[str, Any]:
        masks = (self.split.hits or self._neighbors).masks()
        rankings = zip(masks, search.rankings(), strict=True)
        hits = ((mask[rows], n_within) for mask, (rows, n_within) in rankings)
        scores = summarize_rankings(hits, self.k)._asdict()
        top = search.nearest[:, : self.k]
        if near:
            scores["near"] = _share_found(self._search.nearest[:, : self.n_true], top)
        if self.split.links_to_find is not None:
            rows, links = self._linked
            scores["links"] = _share_found(np.split(links.indices, links.indptr[1:-1]), top[rows])
        return scores | {"search_seconds": search.seconds}

    @cached_property
    def _search(self) -> ExactSearch:
        depth = max(self.k, self.n_true)
        return ExactSearch(self.split.queries, self.split.base, self.metric, depth, self.n_threads)

    @cached_property
    def _neighbors(self) -> Relevance:
        rows = self._search.nearest[:, : self.n_true]
        return Relevance.of_pairs(rows, len(rows), self.split.base.shape[0])

    @cached_property
    def _linked(self) -> tuple[Any, Any]:
        """The queries that have a link to find, and those links."""
        links: Any = self.split.links_to_find
        rows = np.flatnonzero(np.diff(links.indptr))
        return rows, links[rows]


def _share_found(sought: Iterable[Rows], top: Rows) -> float:
    """The mean share of a query's sought rows that are in its top, or NaN for no query."""
    shares = [np.isin(own, found).mean() for found, own in zip(top, sought, strict=False)]
    return float(np.mean(shares)) if shares else np.nan
