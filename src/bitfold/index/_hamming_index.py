"""An exact index over binary codes."""

from typing import Any

from numpy.typing import ArrayLike

from bitfold import _core
from bitfold._common.checks import (
    MAX_CODE_BYTES,
    Codes,
    check_choice,
    check_codes,
    check_flag,
    check_integer,
    check_real,
    check_recall,
)
from bitfold._common.ids import check_ids
from bitfold._common.results import Duplicates, Hits, RadiusHits, without_own_rows
from bitfold._common.state import State
from bitfold.hamming import MAX_HITS
from bitfold.index._base import Index, as_duplicates, check_max_hits, with_ids
from bitfold.index._items import Items, NewRows, View
from bitfold.index._store import Store
from bitfold.index._thresholds import BitThreshold, JaccardThreshold, Threshold

_KERNELS = {"hamming": _core.hamming.topk, "jaccard": _core.hamming.jaccard_topk}


class HammingIndex(Index):
    """Exact search over binary codes, with ids, filters and removal.

    Hits are ordered by distance, and then by insertion. Any number of threads may search while
    another writes: each search sees the index as it was at one moment.

    Parameters
    ----------
    n_bits : int
        The length of a code. Codes are uint8 rows in ``np.packbits`` order, with spare bits zero.
    metric : {"hamming", "jaccard"}
        What `search` and `neighbors` rank by. Jaccard distances are float32, and thresholds on
        them are given as `min_similarity`.
    n_threads : int, optional
        By default, the cores that this process may use.

    Examples
    --------
    >>> import numpy as np
    >>> index = HammingIndex(n_bits=8)
    >>> index.add(np.array([[0x70], [0x10], [0x30]], np.uint8), ids=[7, 8, 9])
    >>> distances, ids = index.search(np.zeros((1, 1), np.uint8), k=2)
    >>> distances.tolist(), ids.tolist()
    ([[1, 2]], [[8, 9]])
    """

    def __init__(
        self, n_bits: int = 64, metric: str = "hamming", *, n_threads: int | None = None
    ) -> None:
        self._n_bits = check_integer(n_bits, "n_bits", 1, 8 * MAX_CODE_BYTES)
        check_choice(metric, "metric", *_KERNELS)
        self._metric, self._topk = metric, _KERNELS[metric]
        self._n_bytes = (self._n_bits + 7) // 8
        self._spare_bits = (1 << -self._n_bits % 8) - 1
        self.n_threads = n_threads
        self._store = Store(Items.empty(self._n_bytes))

    @property
    def n_bits(self) -> int:
        """The length of a code."""
        return self._n_bits

    @property
    def metric(self) -> str:
        """The distance that `search` and `neighbors` rank by."""
        return self._metric

    def __repr__(self) -> str:
        return f"<HammingIndex of {len(self):,} {self._n_bits}-bit codes, metric={self._metric!r}>"

    def add(self, codes: ArrayLike, ids: Any = None, replace: bool = False) -> None:
        """Add a copy of `codes`.

        Parameters
        ----------
        codes : uint8 array of shape (n, ceil(n_bits / 8))
        ids : array of n integers or of n strings, optional
            By default they count up from above the largest id ever added.
        replace : bool
            Whether an id that is present takes the new code, as if removed and added again.
            Otherwise it raises ValueError.
        """
        ids = None if ids is None else check_ids(ids, "ids")
        new, replace = NewRows(self._check(codes, "codes")), check_flag(replace, "replace")
        with (store := self._store).writing():
            store.add(store.items, new, ids, replace, self._threads)

    def merge(self, other: "HammingIndex", replace: bool = False) -> None:
        """Add the items of `other`, with their ids. `replace` is as in `add`."""
        if not isinstance(other, HammingIndex):
            raise TypeError(f"other must be a HammingIndex, got {type(other).__name__}")
        if (other.n_bits, other.metric) != (self._n_bits, self._metric):
            raise ValueError(
                f"other has n_bits={other.n_bits} and metric={other.metric!r}, "
                f"but this index has n_bits={self._n_bits} and metric={self._metric!r}"
            )
        theirs, replace = other._store.items, check_flag(replace, "replace")
        with (store := self._store).writing():
            store.add(store.items, *theirs.live(), replace, self._threads, "other", theirs.next_id)

    def get(self, ids: Any) -> Codes:
        """Return the codes of `ids`, one a row."""
        items, _, rows = self._view_and_rows(None, ids)
        return items.codes.values.take(rows, axis=0)

    def search(self, queries: ArrayLike, k: int, allowed: Any = None) -> Hits:
        """Find the `k` nearest items of each query.

        Parameters
        ----------
        queries : uint8 array of shape (n_queries, ceil(n_bits / 8))
        k : int
        allowed : array of ids, or what `filter` made, optional
            Search only these. Unknown ids are skipped.

        Returns
        -------
        distances, ids : arrays of shape (n_queries, k)
            They have fewer columns when fewer items qualify.
        """
        queries, k = self._check(queries, "queries"), check_integer(k, "k", 1)
        items, view = self._view(allowed)
        distances, rows = self._nearest(items, view, queries, k)
        return Hits(distances, items.ids.take(rows))

    def neighbors(self, ids: Any, k: int, allowed: Any = None) -> Hits:
        """As `search`, for stored items. Each is left out of its own result."""
        k = check_integer(k, "k", 1)
        items, view, own = self._view_and_rows(allowed, ids)
        distances, rows = self._nearest(items, view, items.codes.values.take(own, axis=0), k + 1)
        distances, rows = without_own_rows(distances, rows, own, k)
        return Hits(distances, items.ids.take(rows))

    def search_radius(
        self,
        queries: ArrayLike,
        max_distance: int | None = None,
        allowed: Any = None,
        *,
        min_similarity: float | None = None,
        recall: float | None = None,
        max_hits: int = MAX_HITS,
    ) -> RadiusHits:
        """Find the items within `max_distance` bits of each query, or at `min_similarity` or more.

        The index builds lookup tables by itself once they are faster than scanning. More than
        `max_hits` hits in all raise ValueError.

        Returns
        -------
        offsets, distances, ids
            Query i's hits are at ``offsets[i]:offsets[i + 1]``.
        """
        queries = self._check(queries, "queries")
        items, view = self._view(allowed)
        threshold = self._one_threshold(items, max_distance, min_similarity, None, recall)
        return with_ids(items, threshold.within(queries, view, check_max_hits(max_hits)))

    def duplicates_of(
        self,
        queries: ArrayLike,
        max_distance: int | None = None,
        allowed: Any = None,
        *,
        min_similarity: float | None = None,
    ) -> Duplicates:
        """Find the queries that repeat a stored item, within a threshold.

        Returns
        -------
        ids, originals, distances
            Those queries' row numbers, the nearest item to each, and the distance between the two.
        """
        queries = self._check(queries, "queries")
        items, view = self._view(allowed)
        threshold = self._one_threshold(items, max_distance, min_similarity, None, None)
        return as_duplicates(items, threshold.nearest_within(queries, view))

    def _nearest(self, items: Items, view: View, queries: Codes, k: int) -> tuple[Any, Any]:
        (rows, mask, size), codes = view.choice, items.codes.values
        return self._topk(queries, codes, k if k < size else size, rows, mask, self._threads)

    def _check(self, codes: ArrayLike, name: str) -> Codes:
        codes = check_codes(codes, name, self._n_bytes)
        if self._spare_bits and _core.multi_index.last_bytes(codes) & self._spare_bits:
            raise ValueError(
                f"{name} has bits set beyond n_bits={self._n_bits}; if bit 0 is the lowest of its "
                "byte, as from faiss's encoders, convert with bitfold.hamming.reverse_bit_order"
            )
        return codes

    def _threshold(self, items: Items, argument: str, value: Any, recall: Any) -> Threshold:
        if recall is not None:
            check_recall(recall)  # An exact search meets any.
        wanted = "max_distance" if self._metric == "hamming" else "min_similarity"
        if argument != wanted:
            raise ValueError(
                f"an index with metric={self._metric!r} takes {wanted}, not {argument}"
            )
        if self._metric == "hamming":
            return BitThreshold(items, self._n_bits, check_integer(value, argument), self._threads)
        return JaccardThreshold(items, check_real(value, argument, 0, 1), self._threads)

    def _export(self) -> State:
        settings = {"n_bits": self._n_bits, "metric": self._metric, "n_threads": self.n_threads}
        return settings | self._store.items.export(self._threads)

    def __setstate__(self, state: State) -> None:
        HammingIndex.__init__(self, state["n_bits"], state["metric"], n_threads=state["n_threads"])
        self._store.items = self._store.items.restored(state)
