"""Searches by true distance among some of the indexed vectors."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import Floats, chunks
from bitfold._common.checks import Features, check_features
from bitfold._common.ragged import Ragged, concatenated, from_hits
from bitfold.search._cells import Cells
from bitfold.search._efforts import RANKS, SURE_DEVIATIONS, Effort, deviations
from bitfold.search._exact import Blocks
from bitfold.search._frame import worst_deviations
from bitfold.search._pairs import PairSearch
from bitfold.search._parts import Part, Parts
from bitfold.search._vectors import STORED_TYPES, Rows, Vectors

Mask = NDArray[np.uint64]

# So few rows are measured in about the time that a search of the parts would take.
_MOST_MEASURED = 1024
_MOST_SPARSE_MEASURED = 64
# For more hits, keeping the best estimates in order costs more than it saves.
_MOST_ESTIMATED_HITS = 2048
# From here on, an exact search pays for preparing the rows.
_MIN_EXACT_BATCH = 24
_QUICK_TYPES = frozenset(STORED_TYPES)


class Choice(NamedTuple):
    """The `size` rows that may be hits: `rows` if given, else those in any `mask`, else all."""

    rows: Rows | None
    mask: Mask | None
    size: int

    def listed(self, n_rows: int) -> Rows:
        if self.rows is not None:
            return self.rows
        return np.arange(self.size) if self.mask is None else rows_in(self.mask, 0, n_rows)


def rows_in(mask: Mask, begin: int, end: int) -> Rows:
    """The rows from `begin` up to `end` that have a bit in `mask`."""
    bits = np.unpackbits(mask.view(np.uint8)[begin // 8 : -(-end // 8)], bitorder="little")
    return begin + np.flatnonzero(bits[begin % 8 :][: end - begin].view(bool))


class Searcher:
    """`live` has a bit for each row that is not removed, or is None if none is.

    Queries are checked matrices of the vectors' width, or 1-D arrays of stored rows, which are left
    out of their own results.
    """

    def __init__(self, vectors: Vectors, parts: Parts, live: Mask | None, choice: Choice) -> None:
        self._vectors, self._metric, self._choice = vectors, parts.metric, choice
        self._plain = self._native((), live)
        few = _MOST_SPARSE_MEASURED if vectors.is_sparse else _MOST_MEASURED
        self._parts = parts.members if choice.size > few else ()
        self._indexed = self._native(self._parts, live) if self._parts else self._plain
        self._last_plan: tuple[Any, Any, Any] = None, None, None

    def nearest(self, Q: Features, k: int, recall: float, n_threads: int) -> tuple[Floats, Rows]:
        """`k` is at least 1, and no more than each query has to choose from."""
        key, native, request = self._last_plan
        if key != (k, recall):
            native, request = self._plan(k, recall)
            self._last_plan = (k, recall), native, request
        is_array = type(Q) is np.ndarray and not self._vectors.is_sparse
        if is_array and len(Q) == 1 and Q.dtype in _QUICK_TYPES and Q.flags.carray:
            return self._checked(Q, native.nearest, Q, request, k, n_threads)
        if self._is_stored(Q):
            order = self._by_locality(Q)
            distances, rows = self._nearest_in(Q[order], native, request, k, n_threads)
            distances[order], rows[order] = distances.copy(), rows.copy()
            return distances, rows
        return _stacked(
            [
                self._checked(Q, self._nearest_in, batch, native, request, k, n_threads)
                for batch in self._vectors.as_queries(Q)
            ]
        )

    def nearest_among(
        self, Q: Features, candidates: Rows, k: int, n_threads: int, precise: bool = False
    ) -> tuple[Floats, Rows]:
        """Among each query's own candidates, of which any at the end may be -1."""
        found, start = [], 0
        for batch in [Q] if self._is_stored(Q) else self._vectors.as_queries(Q):
            own = candidates[start : start + _count(batch)]
            found.append(
                self._checked(Q, self._plain.nearest_among, batch, own, k, precise, n_threads)
            )
            start += len(own)
        return _stacked(found)

    def within(
        self,
        Q: Features,
        limit: float,
        recall: float,
        max_hits: int,
        n_threads: int,
        k: int = _core.search.every_hit,
    ) -> Ragged:
        """The hits within `limit`, or the nearest `k` of them."""
        native, efforts = self._plan_threshold(limit, recall, self._is_stored(Q))
        request = _core.search.Request(k, limit, efforts)
        found, is_stored = [], self._is_stored(Q)
        is_plain = k == _core.search.every_hit and self._is_acute(limit)
        for batch in [Q] if is_stored else self._vectors.as_queries(Q):
            if is_plain and self._is_exact_batch(native, batch):
                found.append(self._exactly_within(batch, limit, max_hits, n_threads))
            else:
                hits = self._checked(Q, native.within, batch, request, max_hits, n_threads)
                found.append(Ragged(*hits))
            max_hits -= len(found[-1].rows)
        return concatenated(found)

    def pairs(
        self, limit: float, recall: float, max_pairs: int, n_threads: int
    ) -> tuple[Rows, Rows, Floats]:
        """Each pair once, the earlier row first, by distance and then by rows."""
        rows = self._choice.listed(len(self._vectors))
        native, efforts = self._plan_threshold(limit, recall, True)
        max_hits = min(2 * max_pairs, _core.search.every_hit)
        self._refuse_by_sample(rows, limit, max_hits, n_threads)
        if self._is_exact_batch(native, rows) and self._is_acute(limit):
            one, other, distances = self._blocks(n_threads).pairs(limit, max_hits)
        else:
            search = PairSearch(native, limit, efforts, max_hits, n_threads)
            one, other, distances = search.run(rows[self._by_locality(rows)], recall)
        left, right = np.minimum(one, other), np.maximum(one, other)
        _, once = np.unique(left * len(self._vectors) + right, return_index=True)
        if len(once) > max_pairs:
            raise _core.TooManyHits("there are too many pairs")
        order = once[np.argsort(distances[once], kind="stable")]
        return left[order], right[order], distances[order]

    def peel(self, limit: float, recall: float, chains: bool) -> Rows:
        """For each row, the one that claims it or -1, as csrc/core/peel.h describes."""
        # Only one of a pair asks, so these margins are for half the misses.
        native, efforts = self._plan_threshold(limit, (1 + recall) / 2, True)
        if recall == 1 and not self._vectors.is_sparse:
            # Rows ask one at a time, and codes rule most others out far sooner than vectors do.
            native = self._indexed
            efforts = [Effort.everything(worst_deviations(self._vectors.width))] * len(self._parts)
        return native.peel(_core.search.Request(_core.search.every_hit, limit, efforts), chains)

    def _native(self, parts: tuple[Part, ...], live: Mask | None) -> _core.search.Searcher:
        rows, mask, _ = self._choice
        return _core.search.Searcher(self._metric, self._vectors.sets, parts, live, rows, mask)

    def _plan(self, k: int, recall: float) -> tuple[_core.search.Searcher, _core.search.Request]:
        if self._vectors.is_sparse or not self._parts:
            return self._indexed, _core.search.Request(k, math.inf, [])
        if recall == 1 or k > min(_MOST_ESTIMATED_HITS, self._choice.size // 4):
            return self._plain, _core.search.Request(k, math.inf, [])
        k = max(k, RANKS[0])
        counts = zip(self._parts, self._indexed.counts, strict=True)
        efforts = [self._effort(part, count, k, recall) for part, count in counts]
        return self._indexed, _core.search.Request(k, math.inf, efforts)

    def _effort(self, part: Part, n_allowed: int, k: int, recall: float) -> Effort:
        if part.trial is None:
            # Where every code is scanned, measuring a few more rows costs little.
            return Effort.everything(max(deviations(recall), SURE_DEVIATIONS))
        density = part.size / self._choice.size
        # The few rows that a filter leaves are scattered, and each takes twice as long to scan.
        return part.trial.cheapest(
            recall, k, density, round(n_allowed * (2 - n_allowed / part.size))
        )

    def _plan_threshold(
        self, limit: float, recall: float, are_stored: bool
    ) -> tuple[_core.search.Searcher, list[Effort]]:
        if self._vectors.is_sparse or recall == 1:
            return self._indexed if self._vectors.is_sparse else self._plain, []
        return self._indexed, [
            part.trial.for_threshold(recall, limit, are_stored)
            if part.trial
            else Effort.everything(deviations(recall) + 2)
            for part in self._parts
        ]

    def _nearest_in(
        self, batch: Any, native: _core.search.Searcher, request: Any, k: int, n_threads: int
    ) -> tuple[Floats, Rows]:
        if not self._is_exact_batch(native, batch) or k > self._choice.size // 4:
            return native.nearest(batch, request, k, n_threads)
        distances, rows = np.empty((len(batch), k), np.float32), np.empty((len(batch), k), np.int64)
        blocks, is_stored = self._blocks(n_threads), self._is_stored(batch)
        for some in chunks(len(batch), max(k, self._vectors.width), 1 << 24):
            asked = batch[some]
            points = check_features(self._vectors.take(asked) if is_stored else asked, "Q")
            found, in_doubt = blocks.candidates(points, k + is_stored)
            if is_stored:
                found = np.sort(np.where(found == asked[:, None], -1, found))[:, ::-1].copy()
            near, hits = native.nearest_among(asked, found, k, False, n_threads)
            near[in_doubt], hits[in_doubt] = native.nearest(asked[in_doubt], request, k, n_threads)
            distances[some], rows[some] = near, hits
        return distances, rows

    def _exactly_within(self, batch: Any, limit: float, max_hits: int, n_threads: int) -> Ragged:
        is_stored = self._is_stored(batch)
        points = check_features(self._vectors.take(batch) if is_stored else batch, "Q")
        most = min(max_hits + is_stored * len(batch), _core.search.every_hit)
        hits = from_hits(len(batch), *self._blocks(n_threads).within(points, limit, most))
        return hits.where(hits.rows != batch[hits.owners()]) if is_stored else hits

    def _refuse_by_sample(self, rows: Rows, limit: float, max_hits: int, n_threads: int) -> None:
        """Refuse at once if a sample has far more than its share of the hits."""
        n_sampled, margin = 64, 4
        if len(rows) > 64 * n_sampled and len(rows) ** 2 > margin * max_hits:
            sample = np.random.default_rng(0).choice(rows, n_sampled, replace=False)
            # One row that is near all the others proves nothing about them.
            share = margin * max_hits * n_sampled // len(rows) + 2 * len(rows)
            self.within(sample, limit, 0.9, share, n_threads)

    def _by_locality(self, rows: Rows) -> Rows:
        """An order of stored rows in which each meets the memory that the last one did."""
        places = rows.copy()
        for part in self._parts:
            if isinstance(part.structure, Cells):
                own = (rows >= part.first) & (rows < part.end)
                places[own] = part.structure.positions[rows[own] - part.first]
                places[own] += part.first
        return np.argsort(places)

    def _is_exact_batch(self, native: _core.search.Searcher, batch: Any) -> bool:
        is_large = self._choice.size > _MOST_MEASURED and _count(batch) >= _MIN_EXACT_BATCH
        return native is self._plain and is_large and not self._vectors.is_sparse

    def _is_acute(self, limit: float) -> bool:
        """Whether a threshold leaves rows of zeros out."""
        return self._metric != "cosine" or limit < 1

    def _blocks(self, n_threads: int) -> Blocks:
        rows = self._choice.listed(len(self._vectors))
        return Blocks(self._vectors, rows, self._metric, n_threads)

    @staticmethod
    def _is_stored(Q: Features) -> bool:
        return isinstance(Q, np.ndarray) and Q.ndim == 1

    @staticmethod
    def _checked(Q: Features, search: Any, *arguments: Any) -> Any:
        """The kernels find NaN as they read the queries, so it is looked for only then."""
        try:
            return search(*arguments)
        except ValueError:
            if Q.ndim == 2:
                check_features(Q, "Q")
            raise


def _stacked(batches: list[tuple[Floats, Rows]]) -> tuple[Floats, Rows]:
    if len(batches) == 1:
        return batches[0]
    distances, rows = zip(*batches, strict=True)
    return np.vstack(distances), np.vstack(rows)


def _count(batch: Any) -> int:
    return len(batch[0]) - 1 if isinstance(batch, tuple) else len(batch)
