"""Everything that an index holds at one moment. A change makes a new value beside the old one."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import Codes, Features, check_integer
from bitfold._common.column import Column
from bitfold._common.ids import MAX_ID, check_distinct
from bitfold._common.state import State, stored_array
from bitfold.index._ids import CountedIds, Ids, StringIds, restore_ids
from bitfold.index._radius_tables import RadiusSearch
from bitfold.index._removed import NONE_REMOVED, Removed
from bitfold.search import Choice, Mask, Parts, Rows, Searcher, Vectors, rows_in


class Ranking(NamedTuple):
    """The name of some kept rows, and a distance between them."""

    name: str
    metric: str


class NewRows(NamedTuple):
    """Codes, of no bytes where there is no hasher, and the rows that are kept beside them."""

    codes: Codes
    kept: Mapping[str, Features] = {}


class View(NamedTuple):
    """The rows that a search may return, and the searchers that have been made for them."""

    choice: Choice
    searchers: dict[Ranking, Searcher]


@dataclass(slots=True)
class Items:
    """Rows in order of insertion, removed ones included. Only what is derived is ever assigned."""

    codes: Column
    kept: Mapping[str, Vectors] = field(default_factory=dict)
    ranking: Ranking | None = None
    encoder: Any = None  # what a VectorIndex makes these rows with
    ids: Ids = field(default_factory=lambda: CountedIds(0, 0))
    next_id: int = 0
    removed: Removed = NONE_REMOVED
    # These three last for as long as the rows keep their numbers.
    lineage: object = field(default_factory=object)
    radius: RadiusSearch = field(default_factory=RadiusSearch)
    built_parts: Parts | None = None  # None until they are first needed

    _whole: View | None = field(default=None, init=False)
    _filtered: "weakref.WeakKeyDictionary[Any, View] | None" = field(default=None, init=False)

    @classmethod
    def empty(cls, n_bytes: int, **fields: Any) -> "Items":
        return cls(Column(np.empty((0, n_bytes), np.uint8)), **fields)

    @property
    def n_rows(self) -> int:
        return len(self.codes.values)

    @property
    def size(self) -> int:
        """The number of rows that are not removed."""
        return len(self.codes.values) - self.removed.count

    @property
    def nbytes(self) -> int:
        pieces = self.codes.values, self.ids, self.radius, self.built_parts, *self.kept.values()
        return sum(piece.nbytes for piece in pieces if piece is not None)

    @property
    def whole(self) -> View:
        """All the rows that are not removed."""
        if self._whole is None:
            mask = self.removed.live_mask(self.n_rows) if self.removed.count else None
            self._whole = View(Choice(None, mask, self.size), {})
        return self._whole

    @property
    def filtered(self) -> "weakref.WeakKeyDictionary[Any, View]":
        """The view of each filter that has met these items."""
        if self._filtered is None:
            self._filtered = weakref.WeakKeyDictionary()
        return self._filtered

    def live_rows(self, begin: int = 0, end: int | None = None) -> Rows:
        end, mask = self.n_rows if end is None else end, self._live_mask()
        return np.arange(begin, end) if mask is None else rows_in(mask, begin, end)

    def live_codes(self) -> Codes:
        codes = self.codes.values
        return codes.take(self.live_rows(), axis=0) if self.removed.count else codes

    def searcher(self, view: View, ranking: Ranking, n_threads: int) -> Searcher:
        """For a view with rows in it."""
        searcher = view.searchers.get(ranking)
        if searcher is None:
            vectors, parts = self.kept[ranking.name], self._parts(n_threads)
            if ranking != self.ranking:
                parts = parts.twins(vectors, ranking.metric, self.live_rows, n_threads)
            searcher = Searcher(vectors, parts, self._live_mask(), view.choice)
            view.searchers[ranking] = searcher
        return searcher

    def find(self, ids: NDArray[Any], name: str) -> Rows:
        """The row of each id, or -1. Only for the latest items, and under the store's lock."""
        if not (len(ids) and self.size):
            return np.full(len(ids), -1)
        self._check_kind(ids, name)
        rows = self.ids.find(ids)
        self.removed.hide(rows)
        return rows

    def locate(self, ids: NDArray[Any], name: str) -> Rows:
        """As `find`, for ids that must be present."""
        rows = self.find(ids, name)
        if len(rows) and rows[rows.argmin()] < 0:
            raise ValueError(f"{name} holds {ids.item(rows.argmin())!r}, which is not in the index")
        return rows

    def changed(
        self,
        new: NewRows | None,
        ids: NDArray[Any] | None,
        removed: Rows | None,
        n_threads: int,
        name: str = "ids",
    ) -> "Items":
        """These items without the rows `removed`, and followed by `new`."""
        items = self if new is None or not len(new.codes) else self._extended(new, ids, name)
        if removed is not None and len(removed):
            items = replace(items, removed=self.removed.and_also(removed, items.n_rows))
        if items is self:
            return self
        if items.ranking is not None:
            vectors, parts = items.kept[items.ranking.name], self.built_parts
            parts = parts or Parts(items.ranking.metric)
            items.built_parts = parts.changed(
                vectors, items.live_rows, items.size, removed, n_threads
            )
        # Closing up reads mapped vectors into memory, so it waits until that saves some.
        n_mapped = max((vectors.n_mapped for vectors in items.kept.values()), default=0)
        return items._closed_up() if items.removed.count > items.size + n_mapped else items

    def live(self) -> tuple[NewRows, NDArray[Any]]:
        """A copy of the rows that are not removed, and their ids."""
        rows = self.live_rows()
        kept = {name: vectors.take(rows) for name, vectors in self.kept.items()}
        return NewRows(self.live_codes(), kept), self.ids.take(rows)

    def export(self, n_threads: int) -> State:
        """The items that are not removed."""
        rows = self.live_rows() if self.removed.count else None
        state = {
            "codes": self.live_codes(),
            "ids": (self.ids if rows is None else self.ids.select(rows)).export(),
            "next_id": self.next_id,
            **{name: vectors.export(rows) for name, vectors in self.kept.items()},
        }
        if self.ranking is not None:
            parts = self._parts(n_threads)
            state["parts"] = (parts if rows is None else parts.select(rows)).export()
        return state

    def restored(self, state: State, widths: Mapping[str, int | None] = {}) -> "Items":
        """These empty items, filled from what `export` gave. A width of None is the file's own."""
        codes = stored_array(state, "codes", (None, self.codes.values.shape[1]), np.uint8)
        kept = {
            name: Vectors.restore(state[name], widths[name], vectors.dtype)
            for name, vectors in self.kept.items()
        }
        if any(len(vectors) != len(codes) for vectors in kept.values()):
            raise ValueError("the numbers of codes and of vectors differ")
        parts = None
        if self.ranking and self.built_parts and "parts" in state:
            parts = self.built_parts.restored(state["parts"], kept[self.ranking.name])
        return replace(
            self,
            codes=Column(codes),
            kept=kept,
            ids=restore_ids(state["ids"], len(codes)),
            next_id=check_integer(state["next_id"], "next_id", 0, MAX_ID + 1),
            built_parts=parts,
        )

    def _live_mask(self) -> Mask | None:
        return self.whole.choice.mask

    def _parts(self, n_threads: int) -> Parts:
        assert self.ranking is not None
        if self.built_parts is None:
            vectors, parts = self.kept[self.ranking.name], Parts(self.ranking.metric)
            self.built_parts = parts.changed(vectors, self.live_rows, self.size, None, n_threads)
        return self.built_parts

    def _extended(self, new: NewRows, ids: NDArray[Any] | None, name: str) -> "Items":
        count, next_id = len(new.codes), self.next_id
        if ids is None:
            all_ids, next_id = self.ids.extended(self._default_ids(count)), next_id + count
        else:
            check_distinct(ids, name, count)
            if ids.dtype != object:
                next_id = max(next_id, ids.item(ids.argmax()) + 1)
            earlier = self.ids
            if self.n_rows:
                self._check_kind(ids, name)
            else:
                earlier = StringIds.empty() if ids.dtype == object else CountedIds(0, 0)
            all_ids = earlier.extended(ids)
        kept = {key: vectors.extended(new.kept[key]) for key, vectors in self.kept.items()}
        codes = self.codes.extended(new.codes)
        return Items(
            codes,
            kept,
            self.ranking,
            self.encoder,
            all_ids,
            next_id,
            self.removed,
            self.lineage,
            self.radius,
            self.built_parts,
        )

    def _closed_up(self) -> "Items":
        rows = self.live_rows()
        return Items(
            Column(self.codes.values.take(rows, axis=0)),
            {name: vectors.select(rows) for name, vectors in self.kept.items()},
            self.ranking,
            self.encoder,
            self.ids.select(rows),
            self.next_id,
            built_parts=self.built_parts and self.built_parts.select(rows),
        )

    def _check_kind(self, ids: NDArray[Any], name: str) -> None:
        strings = isinstance(self.ids, StringIds)
        if strings != (ids.dtype == object):
            kind = "strings" if strings else "integers"
            raise TypeError(f"{name} must hold {kind}, as the ids in this index are")

    def _default_ids(self, count: int) -> range:
        if isinstance(self.ids, StringIds):
            raise ValueError("ids must be given, because the ids in this index are strings")
        if self.next_id + count - 1 > MAX_ID:
            raise ValueError("ids must be given, because default ids would pass the largest int64")
        return range(self.next_id, self.next_id + count)
