"""What counts as near: a number of bits, a Jaccard similarity, or a true distance.

Each kind finds hits, pairs and sets of near rows among some items. The indexes turn rows into ids.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.arrays import chunks
from bitfold._common.checks import Codes, check_real
from bitfold._common.progress import track
from bitfold._common.ragged import Ragged
from bitfold.index._items import Items, Ranking, View
from bitfold.search import Rows, Searcher

Found = tuple[Rows, Rows, NDArray[Any]]

# Listing the pairs is the quicker way to sets, unless a crowd makes them many times the rows.
_PAIRS_PER_ROW = 8
# A cosine in float64 is good to this, so parallel rows meet a threshold of 1.
_COSINE_ROUNDING = 1e-14


class Threshold(ABC):
    """A limit on the distance between two of `items`."""

    #: The argument that set it, for messages.
    argument: str

    def __init__(self, items: Items, n_threads: int) -> None:
        self.items, self.n_threads = items, n_threads

    @abstractmethod
    def within(self, queries: Any, view: View, max_hits: int) -> Ragged:
        """The hits of codes or of vectors, whichever this kind compares."""

    @abstractmethod
    def around(self, rows: Rows, view: View, max_hits: int) -> Ragged:
        """The hits of stored rows, other than themselves."""

    @abstractmethod
    def nearest_within(self, queries: Any, view: View) -> Ragged:
        """The first hit of each query that has any."""

    @abstractmethod
    def pairs(self, max_pairs: int) -> Found:
        """Each pair once, by distance and then by rows. Raises TooManyHits past `max_pairs`."""

    @abstractmethod
    def distances(self, left: Rows, right: Rows) -> NDArray[Any]:
        """The distance of each of these pairs."""

    @abstractmethod
    def _peel(self, chains: bool) -> Rows: ...

    def claimants(self, chains: bool) -> Rows:
        """For each row, the earliest unclaimed row that is near it, or -1.

        With `chains`, the earliest other row that a chain of pairs leads to.
        """
        try:
            left, right, _ = self.pairs(_PAIRS_PER_ROW * self.items.size)
        except _core.TooManyHits:
            return self._peel(chains)
        return _core.multi_index.peel_pairs(self.items.n_rows, left, right, chains)


class _CodeThreshold(Threshold):
    def around(self, rows: Rows, view: View, max_hits: int) -> Ragged:
        most = min(max_hits + len(rows), _core.search.every_hit)
        hits = self.within(self.items.codes.values.take(rows, axis=0), view, most)
        return hits.where(hits.rows != rows[hits.owners()])

    def _as_rows(self, places: Rows) -> Rows:
        """From places among the codes that are not removed."""
        return self.items.live_rows()[places] if self.items.removed.count else places

    def _claimants_by_row(self, by_place: Rows) -> Rows:
        claimants, claimed = np.full(self.items.n_rows, -1), np.flatnonzero(by_place >= 0)
        claimants[self._as_rows(claimed)] = self._as_rows(by_place[claimed])
        return claimants


def _first_hits(distances: NDArray[Any], rows: Rows, is_hit: NDArray[np.bool_]) -> Ragged:
    """Those of one row for each query that are hits."""
    return Ragged(np.arange(len(rows) + 1), distances, rows).where(is_hit)


def _count_bits(codes: Codes) -> NDArray[np.int32]:
    return np.bitwise_count(codes).sum(axis=1, dtype=np.int32)


class BitThreshold(_CodeThreshold):
    """Codes that differ in at most `max_distance` bits."""

    argument = "max_distance"

    def __init__(self, items: Items, n_bits: int, max_distance: int, n_threads: int) -> None:
        super().__init__(items, n_threads)
        self._limit = n_bits, min(max_distance, n_bits)

    def within(self, queries: Codes, view: View, max_hits: int) -> Ragged:
        items, (rows, mask, _) = self.items, view.choice
        found = items.radius(
            queries, items.codes.values, *self._limit, rows, mask, max_hits, self.n_threads
        )
        return Ragged(*found)

    def nearest_within(self, queries: Codes, view: View) -> Ragged:
        try:
            hits = self.within(queries, view, _PAIRS_PER_ROW * len(queries))
        except _core.TooManyHits:
            codes, (rows, mask, _) = self.items.codes.values, view.choice
            distances, found = _core.hamming.topk(queries, codes, 1, rows, mask, self.n_threads)
            return _first_hits(distances[:, 0], found[:, 0], distances[:, 0] <= self._limit[1])
        return hits.where(np.arange(len(hits.rows)) == hits.offsets[hits.owners()])

    def pairs(self, max_pairs: int) -> Found:
        left, right, distances = _core.multi_index.pairs(
            self.items.live_codes(), *self._limit, max_pairs, self.n_threads
        )
        return self._as_rows(left), self._as_rows(right), distances

    def distances(self, left: Rows, right: Rows) -> NDArray[np.int32]:
        return _count_bits(self.items.codes.values[left] ^ self.items.codes.values[right])

    def _peel(self, chains: bool) -> Rows:
        codes = self.items.live_codes()
        by_place = _core.multi_index.peel_by_distance(codes, *self._limit, chains, self.n_threads)
        return self._claimants_by_row(by_place)


class JaccardThreshold(_CodeThreshold):
    """Codes that share at least `min_similarity` of the bits that either has."""

    argument = "min_similarity"

    def __init__(self, items: Items, min_similarity: float, n_threads: int) -> None:
        super().__init__(items, n_threads)
        self._least = min_similarity

    def within(self, queries: Codes, view: View, max_hits: int) -> Ragged:
        return self._scan(queries, self.items.codes.values, *view.choice[:2], max_hits)

    def nearest_within(self, queries: Codes, view: View) -> Ragged:
        codes, (rows, mask, size) = self.items.codes.values, view.choice
        if not size:
            return self.within(queries, view, 0)
        distances, found = _core.hamming.jaccard_topk(queries, codes, 1, rows, mask, self.n_threads)
        shared, joined = _shared_and_joined(queries, codes[found[:, 0]])
        return _first_hits(distances[:, 0], found[:, 0], shared / joined >= self._least)

    def pairs(self, max_pairs: int) -> Found:
        codes, found, n_left = self.items.live_codes(), [], max_pairs
        for some in track(chunks(len(codes), 1, 2048) or [slice(0, 0)], "Pairing"):
            # A block meets itself from both sides, and the later blocks once.
            most = min(2 * n_left + some.stop - some.start, _core.search.every_hit)
            hits = self._scan(codes[some], codes[some.start :], None, None, most)
            hits = hits.where(hits.rows > hits.owners())
            found.append((hits.owners() + some.start, hits.rows + some.start, hits.distances))
            if (n_left := n_left - len(hits.rows)) < 0:
                raise _core.TooManyHits("there are too many pairs")
        left, right, distances = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((right, left, distances))
        return self._as_rows(left[order]), self._as_rows(right[order]), distances[order]

    def distances(self, left: Rows, right: Rows) -> NDArray[np.float32]:
        codes = self.items.codes.values
        shared, joined = _shared_and_joined(codes[left], codes[right])
        return ((joined - shared) / joined).astype(np.float32)

    def _peel(self, chains: bool) -> Rows:
        codes = self.items.live_codes()
        by_place = _core.multi_index.peel_by_jaccard(codes, self._least, chains, self.n_threads)
        return self._claimants_by_row(by_place)

    def _scan(self, queries: Codes, codes: Codes, rows: Any, mask: Any, max_hits: int) -> Ragged:
        search = _core.multi_index.jaccard_radius
        return Ragged(*search(queries, codes, self._least, rows, mask, max_hits, self.n_threads))


def _shared_and_joined(a: Codes, b: Codes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Two codes with no bits count as sharing one."""
    shared, joined = _count_bits(a & b), _count_bits(a | b)
    return shared + (joined == 0), joined + (joined == 0)


class VectorThreshold(Threshold):
    """Kept vectors within a `radius`, or at a cosine of `min_similarity` or more."""

    def __init__(
        self, items: Items, argument: str, value: Any, recall: float, n_threads: int
    ) -> None:
        super().__init__(items, n_threads)
        self.argument, self._recall = argument, recall
        if argument == "radius":
            self._ranking, self._limit = (
                Ranking("vectors", "euclidean"),
                check_real(value, argument),
            )
        else:
            self._ranking = Ranking("vectors", "cosine")
            self._limit = 1 - check_real(value, argument, -1, 1) + _COSINE_ROUNDING

    def within(self, queries: Any, view: View, max_hits: int, **most: int) -> Ragged:
        if not view.choice.size:
            return Ragged(np.zeros(queries.shape[0] + 1, np.int64), *_NO_HITS)
        search = self._searcher(view).within
        return search(queries, self._limit, self._recall, max_hits, self.n_threads, **most)

    def around(self, rows: Rows, view: View, max_hits: int) -> Ragged:
        return self.within(rows, view, max_hits)

    def nearest_within(self, queries: Any, view: View) -> Ragged:
        return self.within(queries, view, queries.shape[0], k=1)

    def pairs(self, max_pairs: int) -> Found:
        if not self.items.size:
            return _NO_HITS[1], _NO_HITS[1], _NO_HITS[0]
        searcher = self._searcher(self.items.whole)
        return searcher.pairs(self._limit, self._recall, max_pairs, self.n_threads)

    def distances(self, left: Rows, right: Rows) -> NDArray[np.float32]:
        if not len(left):
            return _NO_HITS[0]
        search = self._searcher(self.items.whole).nearest_among
        return search(left, right[:, None], 1, self.n_threads, precise=True)[0][:, 0]

    def _peel(self, chains: bool) -> Rows:
        return self._searcher(self.items.whole).peel(self._limit, self._recall, chains)

    def _searcher(self, view: View) -> Searcher:
        return self.items.searcher(view, self._ranking, self.n_threads)


_NO_HITS = np.empty(0, np.float32), np.empty(0, np.int64)
