"""What the two indexes share: everything that needs only ids and codes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.checks import Codes, check_integer
from bitfold._common.ids import MAX_ID, check_ids
from bitfold._common.results import Groups, Pairs, RadiusHits
from bitfold._common.state import State, joined
from bitfold._common.threads import resolve_threads
from bitfold.index._column import read_only
from bitfold.index._store import Snapshot, Store

MAX_PAIRS = 50_000_000


def check_allowed(allowed: Any) -> NDArray[Any] | None:
    return None if allowed is None else check_ids(allowed, "allowed")


class Index(ABC):
    """Items with ids, in order of insertion."""

    _store: Store

    @property
    @abstractmethod
    def n_bits(self) -> int:
        """The length of a code."""

    @abstractmethod
    def _export(self) -> State:
        """Everything that `__setstate__` needs."""

    def __getstate__(self) -> State:
        return joined(self._export())

    @property
    def n_threads(self) -> int | None:
        """The most threads that a call uses. None means the cores that this process may use."""
        return self._threads or None

    @n_threads.setter
    def n_threads(self, n_threads: int | None) -> None:
        # Kernels take 0 for None, and then count the cores only for work that could use them.
        self._threads = 0 if n_threads is None else resolve_threads(n_threads)

    def __len__(self) -> int:
        return self._store.items.size

    def __contains__(self, id: int | str) -> bool:
        try:
            return bool(self._store.find(check_ids([id], "id"), "id")[1][0] >= 0)
        except (TypeError, ValueError):
            return False

    def __iter__(self) -> Iterator[Any]:
        return iter(self.ids.tolist())

    @property
    def ids(self) -> NDArray[Any]:
        """The ids, in order of insertion."""
        snapshot = self._store.snapshot()
        return snapshot.items.ids.take(snapshot.eligible_rows())

    @property
    def codes(self) -> Codes:
        """The codes, in order of insertion, read-only."""
        return read_only(self._store.snapshot().eligible_codes())

    @property
    def nbytes(self) -> int:
        """The size of the codes, ids, kept vectors and lookup tables, mapped or in memory."""
        items = self._store.items
        parts = (items.codes.values, items.ids, items.radius, items.partition, *items.kept.values())
        return sum(part.nbytes for part in parts if part is not None)

    def remove(self, ids: Any) -> None:
        """Remove items. If an id is unknown or repeated, raise ValueError and remove none."""
        self._store.remove(check_ids(ids, "ids"))

    def pairs(self, max_distance: int, *, max_pairs: int = MAX_PAIRS) -> Pairs:
        """Find each pair of items whose codes differ in at most `max_distance` bits.

        Parameters
        ----------
        max_distance : int
            Inclusive.
        max_pairs : int
            More pairs than this raise ValueError. `groups` has no such limit.

        Returns
        -------
        left, right, distances
            Each pair once, ordered by distance and then by insertion.
        """
        max_pairs = check_integer(max_pairs, "max_pairs", 0, MAX_ID)
        max_distance = self._check_radius(max_distance)
        snapshot = self._store.snapshot()
        left, right, distances = _core.index.pairs(
            snapshot.eligible_codes(), self.n_bits, max_distance, max_pairs, self._threads
        )
        left, right = _ids_at(snapshot, left, right)
        return Pairs(left, right, distances)

    def groups(self, max_distance: int) -> Groups:
        """Find the groups that chains of `pairs` form, without holding the pairs.

        Returns
        -------
        offsets, ids
            Group i is ``ids[offsets[i]:offsets[i + 1]]``, and has two items or more. Groups, and
            the ids in each, are in order of insertion.
        """
        max_distance = self._check_radius(max_distance)
        snapshot = self._store.snapshot()
        offsets, members = _core.index.groups(
            snapshot.eligible_codes(), self.n_bits, max_distance, self._threads
        )
        return Groups(offsets, *_ids_at(snapshot, members))

    def _check_radius(self, max_distance: int) -> int:
        return min(check_integer(max_distance, "max_distance"), self.n_bits)

    def _search_radius(
        self, store: Store, queries: Codes, max_distance: int, allowed: Any, max_hits: int
    ) -> RadiusHits:
        max_distance = self._check_radius(max_distance)
        max_hits = check_integer(max_hits, "max_hits", 0, MAX_ID)
        items, codes, rows, mask, _ = store.snapshot(check_allowed(allowed))
        offsets, distances, found = items.radius(
            queries, codes, self.n_bits, max_distance, rows, mask, max_hits, self._threads
        )
        return RadiusHits(offsets, distances, items.ids.take(found))


def _ids_at(snapshot: Snapshot, *positions: NDArray[np.int64]) -> list[NDArray[Any]]:
    """The ids at some positions among the eligible rows."""
    if snapshot.mask is not None:
        rows = snapshot.eligible_rows()
        positions = tuple(rows[some] for some in positions)
    return [snapshot.items.ids.take(some) for some in positions]
