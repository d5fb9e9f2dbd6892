"""Ids to search among, looked up once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.column import read_only
from bitfold._common.ids import check_ids
from bitfold.index._items import Items, View
from bitfold.search import Choice, Rows


def view_of_rows(rows: Rows, n_rows: int) -> View:
    """`rows` may come in any order and repeat, and -1 is passed over."""
    return View(Choice(*_core.ids.select(rows, n_rows)), {})


class _Found(NamedTuple):
    """The rows with a filter's ids, among the first `n_rows` of some items."""

    lineage: object
    n_rows: int
    rows: Rows


class Filter:
    """A set of ids for ``allowed=``, as `index.filter` makes it.

    It stands for its ids, whatever becomes of the index: an item that is added later with one of
    them is allowed too.
    """

    def __init__(self, ids: Any) -> None:
        self._ids = read_only(check_ids(ids, "ids").copy())
        self._members: frozenset[Any] | None = None
        self._found = _Found(None, 0, np.empty(0, np.int64))

    @property
    def ids(self) -> NDArray[Any]:
        """The ids, as they were given."""
        return self._ids

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        return f"<Filter of {len(self):,} ids>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Filter, (self._ids,)

    def view(self, items: Items) -> View:
        """Of the latest items, under their store's lock."""
        return view_of_rows(self._rows_in(items), items.n_rows)

    def _rows_in(self, items: Items) -> Rows:
        lineage, n_seen, rows = self._found
        n_new = items.n_rows - n_seen
        if lineage is not items.lineage or not n_seen or n_new > len(self._ids):
            rows = items.find(self._ids, "allowed")
        else:
            new = np.arange(n_seen, items.n_rows)
            rows = np.concatenate([rows, new[self._has(items.ids.take(new))]])
            items.removed.hide(rows)
        rows = rows[rows >= 0]
        self._found = _Found(items.lineage, items.n_rows, rows)
        return rows

    def _has(self, ids: NDArray[Any]) -> NDArray[np.bool_]:
        if ids.dtype != object:
            return np.isin(ids, self._ids)
        if self._members is None:
            self._members = frozenset(self._ids.tolist())
        return np.fromiter(map(self._members.__contains__, ids), bool, len(ids))
