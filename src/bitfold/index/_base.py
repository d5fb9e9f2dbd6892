"""What the two indexes share: ids, filters, removal, and everything that takes a threshold."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.checks import Codes, check_integer
from bitfold._common.column import read_only
from bitfold._common.ids import MAX_ID, check_ids
from bitfold._common.progress import stage
from bitfold._common.ragged import Ragged
from bitfold._common.results import Duplicates, Groups, Pairs, RadiusHits
from bitfold._common.state import State, joined
from bitfold._common.threads import resolve_threads
from bitfold.hamming import MAX_HITS
from bitfold.index._filter import Filter, view_of_rows
from bitfold.index._items import Items, View
from bitfold.index._store import Store
from bitfold.index._thresholds import Threshold
from bitfold.search import Rows

MAX_PAIRS = 50_000_000


class Index(ABC):
    """Items with ids, in order of insertion.

    A threshold is one of three arguments, each inclusive. `max_distance` counts the bits in which
    codes differ. `min_similarity` is a cosine of the kept vectors, or on a Jaccard index that
    similarity of the codes. `radius` is a Euclidean distance of the kept vectors.

    Thresholds on codes are exact. On vectors no hit is false, and `recall` is the share of the true
    hits to find: by default the index's, but at least 0.99.
    """

    _store: Store

    @property
    @abstractmethod
    def n_bits(self) -> int:
        """The length of a code."""

    @abstractmethod
    def _export(self) -> State:
        """Everything that `__setstate__` needs."""

    @abstractmethod
    def _threshold(self, items: Items, argument: str, value: Any, recall: Any) -> Threshold:
        """The threshold that one of the three arguments sets."""

    def __getstate__(self) -> State:
        return joined(self._export())

    @property
    def n_threads(self) -> int | None:
        """The most threads that a call uses. None means the cores that this process may use."""
        return self._threads or None

    @n_threads.setter
    def n_threads(self, n_threads: int | None) -> None:
        self._use_threads(n_threads)

    def _use_threads(self, n_threads: int | None) -> None:
        # Kernels take 0 for None, and then count the cores only for work that could use them.
        self._threads = 0 if n_threads is None else resolve_threads(n_threads)

    def __len__(self) -> int:
        return self._store.items.size

    def __contains__(self, id: int | str) -> bool:
        try:
            wanted = check_ids([id], "id")
            with self._store.lookups:
                return bool(self._store.items.find(wanted, "id")[0] >= 0)
        except (TypeError, ValueError):
            return False

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ids.tolist())

    @property
    def ids(self) -> NDArray[Any]:
        """The ids, in order of insertion."""
        items = self._store.items
        return items.ids.take(items.live_rows())

    @property
    def codes(self) -> Codes:
        """The codes, in order of insertion, read-only."""
        return read_only(self._store.items.live_codes())

    @property
    def nbytes(self) -> int:
        """The size of the codes, ids, kept vectors and lookup tables, mapped or in memory."""
        return self._store.items.nbytes

    def remove(self, ids: Any) -> None:
        """Remove items. If an id is unknown or repeated, raise ValueError and remove none."""
        self._store.remove(check_ids(ids, "ids"), self._threads)

    def filter(self, ids: Any) -> Filter:
        """Look `ids` up once, for ``allowed=`` in many searches. Unknown ids are skipped.

        The filter stays valid when the index changes.
        """
        allowed = Filter(ids)
        self._view(allowed)
        return allowed

    def neighbors_radius(
        self,
        ids: Any,
        max_distance: int | None = None,
        allowed: Any = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
        max_hits: int = MAX_HITS,
    ) -> RadiusHits:
        """As `search_radius`, for stored items. Each is left out of its own result."""
        items, view, rows = self._view_and_rows(allowed, ids)
        threshold = self._one_threshold(items, max_distance, min_similarity, radius, recall)
        return with_ids(items, threshold.around(rows, view, check_max_hits(max_hits)))

    def pairs(
        self,
        max_distance: int | None = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
        max_pairs: int = MAX_PAIRS,
    ) -> Pairs:
        """Find each pair of items within a threshold.

        Parameters
        ----------
        max_distance, min_similarity, radius : one of them
            In bits; as a cosine or a Jaccard similarity; or as a Euclidean distance.
        recall : float, optional
            For vectors, the share of the true pairs to find. 1 finds all. No pair is ever false.
        max_pairs : int
            More pairs than this raise ValueError. `groups` and `duplicates` have no such limit.

        Returns
        -------
        left, right, distances
            Each pair once, ordered by distance and then by insertion. The distance that goes with
            a similarity is 1 minus it.
        """
        max_pairs, items = check_integer(max_pairs, "max_pairs", 0, MAX_ID), self._store.items
        threshold = self._one_threshold(items, max_distance, min_similarity, radius, recall)
        try:
            with stage("Pairing"):
                left, right, distances = threshold.pairs(max_pairs)
        except _core.TooManyHits:
            raise _core.TooManyHits(
                f"there are more than max_pairs={max_pairs} pairs: use groups() or duplicates(), "
                f"which have no limit, or a tighter {threshold.argument}"
            ) from None
        return Pairs(items.ids.take(left), items.ids.take(right), distances)

    def groups(
        self,
        max_distance: int | None = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
    ) -> Groups:
        """Find the groups that chains of `pairs` form, however many the pairs are.

        The ends of a chain may be far apart, so use `duplicates` to decide what to delete.

        Returns
        -------
        offsets, ids
            Group i is ``ids[offsets[i]:offsets[i + 1]]``, and has two items or more. Groups, and
            the ids in each, are in order of insertion.
        """
        items = self._store.items
        threshold = self._one_threshold(items, max_distance, min_similarity, radius, recall)
        with stage("Grouping"):
            firsts = threshold.claimants(chains=True)
        leaders = firsts[firsts >= 0]
        firsts[leaders] = leaders
        members = np.flatnonzero(firsts >= 0)
        members = members[np.argsort(firsts[members], kind="stable")]
        offsets = np.append(np.flatnonzero(firsts[members] == members), len(members))
        return Groups(offsets, items.ids.take(members))

    def duplicates(
        self,
        max_distance: int | None = None,
        *,
        min_similarity: float | None = None,
        radius: float | None = None,
        recall: float | None = None,
    ) -> Duplicates:
        """Find the items that can be dropped, because an item that is kept is within a threshold.

        Items are taken in order of insertion, and chains do not count. The arguments are those of
        `pairs`. The index is not changed: pass the ids to `remove` for that.

        Returns
        -------
        ids, originals, distances
            What to drop, in order of insertion; the earliest kept item that each repeats; and the
            distance between the two.

        Examples
        --------
        >>> import bitfold
        >>> index = bitfold.VectorIndex()
        >>> index.add([[0.0], [1.0], [2.0]], ids=["a", "b", "c"])
        >>> ids, originals, distances = index.duplicates(radius=1)
        >>> ids.tolist(), originals.tolist()
        (['b'], ['a'])
        """
        items = self._store.items
        threshold = self._one_threshold(items, max_distance, min_similarity, radius, recall)
        if max_distance is not None and items.encoder and not items.encoder.hasher.keeps_angles:
            warnings.warn(
                "learned codes are alike for all items of a kind, so these need not be duplicates; "
                "use min_similarity= or radius= on kept vectors before you delete",
                stacklevel=2,
            )
        with stage("Comparing"):
            originals = threshold.claimants(chains=False)
        dropped = np.flatnonzero(originals >= 0)
        distances = threshold.distances(dropped, originals[dropped])
        return Duplicates(items.ids.take(dropped), items.ids.take(originals[dropped]), distances)

    def _view(self, allowed: Any) -> tuple[Items, View]:
        """The latest items, and those of them that are allowed."""
        store = self._store
        if allowed is None:
            items = store.items
            return items, items.whole
        if type(allowed) is Filter:
            items = store.items
            view = items.filtered.get(allowed)
            if view is None:
                with store.lookups:
                    items = store.items
                    view = items.filtered[allowed] = allowed.view(items)
            return items, view
        ids = check_ids(allowed, "allowed")
        with store.lookups:
            items = store.items
            rows = items.find(ids, "allowed")
        return items, view_of_rows(rows, items.n_rows)

    def _view_and_rows(self, allowed: Any, ids: Any) -> tuple[Items, View, Rows]:
        ids = check_ids(ids, "ids")
        with self._store.lookups:
            items, view = self._view(allowed)
            return items, view, items.locate(ids, "ids")

    def _one_threshold(
        self, items: Items, max_distance: Any, min_similarity: Any, radius: Any, recall: Any
    ) -> Threshold:
        given = {"max_distance": max_distance, "min_similarity": min_similarity, "radius": radius}
        names = [name for name, value in given.items() if value is not None]
        if len(names) != 1:
            found = f"got {' and '.join(names)}" if names else "got none"
            raise ValueError(f"give one of max_distance, min_similarity and radius, {found}")
        if isinstance(max_distance, float):
            raise TypeError(
                f"max_distance must be an integer, a number of bits, got {max_distance}; "
                "a similarity is min_similarity=, and a Euclidean distance radius="
            )
        return self._threshold(items, names[0], given[names[0]], recall)


def check_max_hits(max_hits: Any) -> int:
    return check_integer(max_hits, "max_hits", 0, MAX_ID)


def with_ids(items: Items, hits: Ragged) -> RadiusHits:
    return RadiusHits(hits.offsets, hits.distances, items.ids.take(hits.rows))


def as_duplicates(items: Items, first_hits: Ragged) -> Duplicates:
    return Duplicates(first_hits.owners(), items.ids.take(first_hits.rows), first_hits.distances)
