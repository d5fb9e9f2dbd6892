"""The items of an index: changed under a lock, and read through snapshots that never change."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.checks import Codes, Features, check_integer
from bitfold._common.ids import MAX_ID, check_distinct
from bitfold._common.state import State, stored_array
from bitfold.index._cells import Partition
from bitfold.index._column import Column
from bitfold.index._ids import (
    CountedIds,
    Ids,
    Rows,
    StringIds,
    restore_ids,
)
from bitfold.index._locks import fork_safe_lock
from bitfold.index._radius import RadiusSearch
from bitfold.index._vectors import Vectors

Mask = NDArray[np.uint64]


class Items(NamedTuple):
    """Rows in order of insertion, removed ones included."""

    codes: Column
    ids: Ids
    kept: Mapping[str, Vectors]
    radius: RadiusSearch
    size: int  # rows that are not removed
    next_id: int
    partition: Partition | None = None  # only for a rerank

    def select(self, rows: Rows) -> "Items":
        codes = Column(self.codes.values.take(rows, axis=0))
        kept = {name: vectors.select(rows) for name, vectors in self.kept.items()}
        partition = self.partition and self.partition.select(rows)
        return Items(
            codes, self.ids.select(rows), kept, RadiusSearch(), len(rows), self.next_id, partition
        )


class Snapshot(NamedTuple):
    """The items at one moment, and the `size` of them that a search may return.

    Those are `rows` if given, else the rows with a bit in `mask` if given, else all.
    """

    items: Items
    codes: Codes
    rows: Rows | None
    mask: Mask | None
    size: int

    def eligible_rows(self) -> Rows:
        if self.rows is not None:
            return self.rows
        if self.mask is None:
            return np.arange(self.size)
        return _rows_of(self.mask, len(self.codes))

    def eligible_codes(self) -> Codes:
        if self.size == len(self.codes):
            return self.codes
        return self.codes.take(self.eligible_rows(), axis=0)


def _rows_of(mask: Mask, n_rows: int) -> Rows:
    bits = np.unpackbits(mask.view(np.uint8), count=n_rows, bitorder="little")
    return np.flatnonzero(bits.view(bool))


class Store:
    """Codes, ids and any kept vectors. A call that fails leaves them as they were.

    Removal clears a bit, and the rows are closed up once most of them are removed.
    """

    def __init__(self, items: Items) -> None:
        self.items = items
        self._live: Mask | None = None  # None until a row is removed
        self._snapshot: Snapshot | None = None
        self._lock = fork_safe_lock()

    @classmethod
    def empty(
        cls, n_bytes: int, kept: Mapping[str, Vectors] = {}, partition: Partition | None = None
    ) -> "Store":
        codes = Column(np.empty((0, n_bytes), np.uint8))
        return cls(Items(codes, CountedIds(0, 0), kept, RadiusSearch(), 0, 0, partition))

    def snapshot(self, allowed: NDArray[Any] | None = None) -> Snapshot:
        """The present state, limited to the `allowed` ids if given."""
        if allowed is not None:
            items, rows = self.find(allowed, "allowed")
            codes = items.codes.values
            return Snapshot(items, codes, *_core.index.select(rows, len(codes)))
        snapshot = self._snapshot
        if snapshot is None:
            with self._lock:
                items, live = self.items, self._live
                codes = items.codes.values
                mask = None if live is None else live[: (len(codes) + 63) // 64].copy()
                snapshot = self._snapshot = Snapshot(items, codes, None, mask, items.size)
        return snapshot

    def find(self, ids: NDArray[Any], name: str) -> tuple[Items, Rows]:
        """The present items, and the row of each id there, or -1."""
        with self._lock:
            items, live = self.items, self._live
            if not (len(ids) and items.size):
                return items, np.full(len(ids), -1)
            self._check_kind(ids, name)
            rows = items.ids.find(ids)
            if live is not None:
                _core.index.hide_removed(rows, live)
            return items, rows

    def locate(self, ids: NDArray[Any], name: str) -> tuple[Items, Rows]:
        """As `find`, for ids that must be present."""
        items, rows = self.find(ids, name)
        if len(rows) and rows[rows.argmin()] < 0:
            raise ValueError(f"{name} holds {ids.item(rows.argmin())!r}, which is not in the index")
        return items, rows

    def snapshot_with(
        self, ids: NDArray[Any], allowed: NDArray[Any] | None
    ) -> tuple[Snapshot, Rows]:
        """A snapshot, and the rows that `ids` have in it."""
        with self._lock:
            return self.snapshot(allowed), self.locate(ids, "ids")[1]

    def add(
        self,
        codes: Codes,
        ids: NDArray[Any] | None,
        replace: bool,
        kept: Mapping[str, Features] = {},
        name: str = "ids",
        next_id: int = 0,
        n_threads: int = 0,
    ) -> None:
        """Append rows. Default ids will not go below `next_id` afterwards."""
        if ids is not None:
            check_distinct(ids, name, len(codes))
        with self._lock:
            items, replaced = self.items, None
            next_id = max(next_id, items.next_id)
            if not len(codes):
                self.items, self._snapshot = items._replace(next_id=next_id), None
                return
            if ids is None:
                all_ids = items.ids.extended(self._default_ids(len(codes)))
                next_id += len(codes)
            else:
                replaced = self._rows_to_replace(ids, replace, name)
                all_ids = self._ids_followed_by(ids, name)
                if ids.dtype != object:
                    next_id = max(next_id, ids.item(ids.argmax()) + 1)
            all_codes = items.codes.extended(codes)
            all_kept = {key: old.extended(kept[key]) for key, old in items.kept.items()}
            size = items.size + len(codes)
            partition = items.partition and items.partition.extended(all_codes.values, n_threads)
            self._commit(
                Items(all_codes, all_ids, all_kept, items.radius, size, next_id, partition),
                replaced,
            )

    def remove(self, ids: NDArray[Any]) -> None:
        check_distinct(ids, "ids")
        with self._lock:
            self._commit(*self.locate(ids, "ids"))

    def merge(self, other: "Store", replace: bool, n_threads: int) -> None:
        snapshot = other.snapshot()
        items, rows = snapshot.items, snapshot.eligible_rows()
        kept = {name: vectors.take(rows) for name, vectors in items.kept.items()}
        codes, ids = snapshot.eligible_codes(), items.ids.take(rows)
        self.add(codes, ids, replace, kept, "other", items.next_id, n_threads)

    def export(self) -> State:
        """The items that are not removed."""
        snapshot = self.snapshot()
        items = snapshot.items
        rows = None if snapshot.mask is None else snapshot.eligible_rows()
        partition = items.partition
        if partition is not None and rows is not None:
            partition = partition.select(rows)
        return {
            "codes": snapshot.eligible_codes(),
            "ids": (items.ids if rows is None else items.ids.select(rows)).export(),
            "next_id": items.next_id,
            **({} if partition is None else {"cells": partition.export()}),
            **{name: vectors.export(rows) for name, vectors in items.kept.items()},
        }

    @classmethod
    def restore(cls, state: State, n_bytes: int, kept: Mapping[str, Vectors] = {}) -> "Store":
        codes = stored_array(state, "codes", (None, n_bytes), np.uint8)
        if any(len(vectors) != len(codes) for vectors in kept.values()):
            raise ValueError("the numbers of codes and of vectors differ")
        ids = restore_ids(state["ids"], len(codes))
        next_id = check_integer(state["next_id"], "next_id", 0, MAX_ID + 1)
        partition = Partition.restore(state["cells"], codes) if "cells" in state else None
        return cls(Items(Column(codes), ids, kept, RadiusSearch(), len(codes), next_id, partition))

    def _check_kind(self, ids: NDArray[Any], name: str) -> None:
        strings = isinstance(self.items.ids, StringIds)
        if strings != (ids.dtype == object):
            kind = "strings" if strings else "integers"
            raise TypeError(f"{name} must hold {kind}, as the ids in this index are")

    def _default_ids(self, count: int) -> range:
        items = self.items
        if isinstance(items.ids, StringIds):
            raise ValueError("ids must be given, because the ids in this index are strings")
        if items.next_id + count - 1 > MAX_ID:
            raise ValueError("ids must be given, because default ids would pass the largest int64")
        return range(items.next_id, items.next_id + count)

    def _rows_to_replace(self, ids: NDArray[Any], replace: bool, name: str) -> Rows | None:
        rows = self.find(ids, name)[1]
        present = rows.argmax()
        if rows[present] < 0:
            return None
        if not replace:
            raise ValueError(
                f"{name} holds id {ids.item(present)!r}, which is already in the index; "
                "pass replace=True to overwrite it"
            )
        return rows[rows >= 0]

    def _ids_followed_by(self, ids: NDArray[Any], name: str) -> Ids:
        if not len(self.items.codes.values):
            return (StringIds.empty() if ids.dtype == object else CountedIds(0, 0)).extended(ids)
        self._check_kind(ids, name)
        return self.items.ids.extended(ids)

    def _commit(self, items: Items, removed: Rows | None) -> None:
        """Make `items`, less the `removed` rows, the present state."""
        n_rows, live = len(items.codes.values), self._live
        if removed is not None and not len(removed):
            removed = None
        if (removed is not None) if live is None else (64 * len(live) < n_rows):
            grown = np.full(n_rows // 32 + 1, ~np.uint64(0))
            if live is not None:
                grown[: len(live)] = live
            live = grown
        if removed is not None and live is not None:
            items = items._replace(size=items.size - len(removed))
            # Closing up reads mapped vectors into memory, so it waits until that saves some.
            n_mapped = max((vectors.n_mapped for vectors in items.kept.values()), default=0)
            if n_rows - items.size > items.size + n_mapped:
                rows = np.setdiff1d(_rows_of(live, n_rows), removed, assume_unique=True)
                items, live = items.select(rows), None
            else:
                _core.index.clear_bits(live, removed)
        self.items, self._live, self._snapshot = items, live, None
