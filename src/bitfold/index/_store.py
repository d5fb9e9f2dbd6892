"""The latest items of an index. A change is built aside, and published in one assignment."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from bitfold._common.ids import check_distinct
from bitfold.index._items import Items, NewRows
from bitfold.index._locks import ProcessLocks, fork_safe_lock


class Store:
    """A search reads `items` once, and so never waits for a change, nor sees half of one."""

    def __init__(self, items: Items) -> None:
        self.items = items
        #: Held from reading `items` until ids are found in them, as versions share their tables.
        self.lookups = fork_safe_lock()
        self._writers = ProcessLocks()

    def writing(self) -> Any:
        """The lock that is held from reading `items` until their change is published."""
        return self._writers.own()

    def add(
        self,
        items: Items,
        new: NewRows,
        ids: NDArray[Any] | None,
        replacing: bool,
        n_threads: int,
        name: str = "ids",
        next_id: int = 0,
    ) -> None:
        """Publish `items` with new rows, while writing. Default ids stay from `next_id` up."""
        replaced = None
        if ids is not None:
            if len(ids) != len(new.codes):
                check_distinct(ids, name, len(new.codes))
            with self.lookups:
                rows = items.find(ids, name)
            replaced = rows[rows >= 0]
            if len(replaced) and not replacing:
                raise ValueError(
                    f"{name} holds id {ids.item((rows >= 0).argmax())!r}, which is already in the "
                    "index; pass replace=True to overwrite it"
                )
        if next_id > items.next_id:
            items = replace(items, next_id=next_id)
        self.items = items.changed(new, ids, replaced, n_threads, name)

    def remove(self, ids: NDArray[Any], n_threads: int) -> None:
        check_distinct(ids, "ids")
        with self.writing():
            with self.lookups:
                rows = self.items.locate(ids, "ids")
            self.items = self.items.changed(None, None, rows, n_threads)
