"""The id of each row, and the row of each id.

Each kind is immutable but for its lookup table, which is filled on first use and shared with
longer versions. `find` gives an id's latest row, removed or not, or -1.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitfold import _core
from bitfold._common.checks import check_integer
from bitfold._common.column import Column, spans
from bitfold._common.ids import MAX_ID
from bitfold._common.state import State, stored_array

Rows: TypeAlias = NDArray[np.int64]


class CountedIds:
    """Ids that count up from `first`, and so take no memory."""

    __slots__ = ("count", "first")
    nbytes = 0

    def __init__(self, first: int, count: int) -> None:
        self.first, self.count = first, count

    def take(self, rows: Rows) -> NDArray[np.int64]:
        return rows + self.first if self.first else rows

    def find(self, ids: NDArray[np.int64]) -> Rows:
        return _core.ids.counted_rows(ids, self.first, self.count)

    def extended(self, ids: NDArray[np.int64] | range) -> "Ids":
        first = self.first if self.count else int(ids[0])
        follows = int(ids[0]) == first + self.count and int(ids[-1]) - int(ids[0]) == len(ids) - 1
        if follows and (isinstance(ids, range) or np.all(ids[1:] > ids[:-1])):
            return CountedIds(first, self.count + len(ids))
        return IntegerIds(Column(self.take(np.arange(self.count)))).extended(ids)

    def select(self, rows: Rows) -> "Ids":
        return IntegerIds(Column(self.take(rows)))

    def export(self) -> State:
        return {"first": self.first}


class IntegerIds:
    """Any int64 ids."""

    __slots__ = ("_column", "_table")

    def __init__(self, column: Column, table: _core.ids.IdTable | None = None) -> None:
        self._column = column
        self._table = _core.ids.IdTable() if table is None else table

    @property
    def nbytes(self) -> int:
        return self._column.values.nbytes + self._table.nbytes

    def take(self, rows: Rows) -> NDArray[np.int64]:
        return self._column.values[rows]

    def find(self, ids: NDArray[np.int64]) -> Rows:
        return self._table.find(self._column.values, ids)

    def extended(self, ids: NDArray[np.int64] | range) -> "Ids":
        values = np.arange(len(ids)) + ids.start if isinstance(ids, range) else ids
        return IntegerIds(self._column.extended(values), self._table)

    def select(self, rows: Rows) -> "Ids":
        return IntegerIds(Column(self.take(rows)))

    def export(self) -> State:
        return {"values": self._column.values}


class _StringTable:
    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.count = 0


class StringIds:
    """Strings, end to end as UTF-8, so that they can be mapped from a file."""

    __slots__ = ("_offsets", "_table", "_text")

    def __init__(self, text: Column, offsets: Column, table: _StringTable | None = None) -> None:
        self._text, self._offsets = text, offsets
        self._table = _StringTable() if table is None else table

    @classmethod
    def empty(cls) -> "StringIds":
        return cls(Column(np.empty(0, np.uint8)), Column(np.zeros(1, np.int64)))

    @property
    def nbytes(self) -> int:
        return self._text.values.nbytes + self._offsets.values.nbytes

    def take(self, rows: Rows) -> NDArray[np.object_]:
        return _core.ids.strings_at(self._text.values, self._offsets.values, rows)

    def find(self, ids: NDArray[np.object_]) -> Rows:
        table, count = self._table, len(self._offsets.values) - 1
        if table.count < count:
            unseen = self.take(np.arange(table.count, count))
            table.rows.update(zip(unseen, range(table.count, count), strict=True))
            table.count = count
        return np.array([table.rows.get(name, -1) for name in ids], np.int64)

    def extended(self, ids: Any) -> "Ids":
        encoded = [name.encode() for name in ids]
        ends = len(self._text.values) + np.cumsum([len(name) for name in encoded])
        text = self._text.extended(np.frombuffer(b"".join(encoded), np.uint8))
        return StringIds(text, self._offsets.extended(ends), self._table)

    def select(self, rows: Rows) -> "Ids":
        text, offsets = self._text.values, self._offsets.values
        offsets, positions = spans(offsets[rows], offsets[rows + 1], len(text))
        return StringIds(Column(text[positions]), Column(offsets))

    def export(self) -> State:
        return {"text": self._text.values, "offsets": self._offsets.values}


Ids: TypeAlias = CountedIds | IntegerIds | StringIds


def restore_ids(state: State, count: int) -> Ids:
    """The ids of `count` rows, from what `export` gave."""
    if "first" in state:
        first = check_integer(state["first"], "first", -MAX_ID - 1, MAX_ID - max(count - 1, 0))
        return CountedIds(first, count)
    if "values" in state:
        return IntegerIds(Column(stored_array(state, "values", (count,), np.int64)))
    text = stored_array(state, "text", (None,), np.uint8)
    return StringIds(Column(text), Column(stored_array(state, "offsets", (count + 1,), np.int64)))
