"""An array that grows at its end, while readers keep the shorter versions."""

import contextlib
import math
import resource
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitfold import _core

_SMALL_BYTES = 4 << 20
_GENEROUS_GROWTH = 32
ALIGNMENT = 128  # A pair of cache lines, which CPUs fetch together.


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """As `numpy.empty`, so that a row of whole cache lines touches no more of them."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    space = np.empty(n_bytes + ALIGNMENT, np.uint8)
    start = -space.ctypes.data % ALIGNMENT
    return space[start : start + n_bytes].view(dtype).reshape(shape)


def _addresses_are_free() -> bool:
    """Whether memory that is never written to counts against no limit."""
    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    with contextlib.suppress(OSError):
        if Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2":
            return False
    return all(limit == resource.RLIM_INFINITY for limit in limits)


def _allocate(n_rows: int, like: NDArray[Any]) -> NDArray[Any]:
    """Room for `n_rows` rows and for more to come."""
    row_shape = like.shape[1:]
    row_bytes = math.prod(row_shape) * like.itemsize
    needed = n_rows * row_bytes
    if needed < _SMALL_BYTES:
        return aligned_empty((2 * n_rows, *row_shape), like.dtype)
    # Moving a large array holds it twice, so where addresses cost nothing it seldom has to move.
    wanted = needed * _GENEROUS_GROWTH if _addresses_are_free() else needed + needed // 2
    space = _core.reserve(needed + needed // 16, wanted)
    whole_rows = space[: len(space) - len(space) % row_bytes]
    return whole_rows.view(like.dtype).reshape(-1, *row_shape)


class Column:
    """Rows that never change. Longer versions share the buffer, so only the latest is extended.

    The first array is never written to, and may be read-only or mapped from a file.
    """

    __slots__ = ("_buffer", "values")

    def __init__(self, values: NDArray[Any], buffer: NDArray[Any] | None = None) -> None:
        self.values = values
        self._buffer = values if buffer is None else buffer

    def extended(self, rows: NDArray[Any], n_coming: int = 0) -> "Column":
        """This column followed by a copy of `rows`. So many more are known to be coming."""
        start, buffer = len(self.values), self._buffer
        end = start + len(rows)
        if end == start:
            return self
        if end > len(buffer):
            buffer = _allocate(end + n_coming, self.values)
            buffer[:start] = self.values
        buffer[start:end] = rows
        return Column(buffer[:end], buffer)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view through which the caller cannot change the index."""
    view = array.view()
    view.flags.writeable = False
    return view


def spans(starts: NDArray[np.int64], ends: NDArray[np.int64], limit: int) -> tuple[Any, Any]:
    """Lay ranges of an array of length `limit` end to end: their offsets, and every position."""
    if np.any((starts < 0) | (ends < starts) | (ends > limit)):
        raise ValueError("the index's file is damaged: an offset is out of range")
    offsets = np.concatenate([[0], np.cumsum(ends - starts)])
    return offsets, np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)
