"""The rows that have been removed, as a value that never changes."""

import numpy as np

from bitfold import _core
from bitfold.search import Mask, Rows

# Copying this many rows for each removal takes no longer than the rest of it.
_MAX_RECENT = 1024


class Removed:
    """A mask of the rows that were left at some time, and the few that were removed since."""

    __slots__ = ("_live", "_recent", "count")

    def __init__(self, live: Mask, recent: Rows, count: int) -> None:
        self._live, self._recent, self.count = live, recent, count

    def and_also(self, rows: Rows, n_rows: int) -> "Removed":
        """These and the distinct `rows`, which are among the first `n_rows`."""
        recent = np.concatenate([self._recent, rows])
        recent.sort(kind="stable")
        removed = Removed(self._live, recent, self.count + len(rows))
        if len(recent) <= _MAX_RECENT:
            return removed
        return Removed(removed.live_mask(n_rows), recent[:0].copy(), removed.count)

    def hide(self, rows: Rows) -> None:
        """Overwrite those of `rows` that are removed with -1."""
        if self.count:
            _core.ids.hide_removed(rows, self._live, self._recent)

    def live_mask(self, n_rows: int) -> Mask:
        mask = np.full(-(-n_rows // 64), ~np.uint64(0))
        mask[: len(self._live)] = self._live
        _core.ids.clear_bits(mask, self._recent)
        return mask


NONE_REMOVED = Removed(np.empty(0, np.uint64), np.empty(0, np.int64), 0)
