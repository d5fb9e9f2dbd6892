"""What counts as an id, and the row that has one.

Ids are all int64 or all ``str``, and the two never meet: to look for 7 among strings is a
TypeError. A file has no such types, so its reader settles the kind first, with `as_text`.
"""

from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import as_array

MAX_ID = 2**63 - 1


def _from_objects(ids: list[Any], name: str) -> NDArray[Any]:
    """Types are looked at first: NumPy would turn [1, "a"] into text, and [1, True] into ints."""
    types = set(map(type, ids))
    if bool in types or np.bool_ in types:
        raise TypeError(f"{name} must hold ids, not booleans: for a mask, pass index.ids[mask]")
    if all(issubclass(kind, (int, np.integer)) for kind in types):
        try:
            return np.array(ids, np.int64)
        except OverflowError:
            raise ValueError(f"{name} must fit in int64") from None
    if all(issubclass(kind, str) for kind in types):
        return np.array(ids, object)
    found = " and ".join(sorted(kind.__name__ for kind in types))
    usual = str if any(issubclass(kind, str) for kind in types) else (int, np.integer)
    place = next(place for place, id_ in enumerate(ids) if not isinstance(id_, usual))
    raise TypeError(
        f"{name} must be all integers or all strings, got {found}: "
        f"{name}[{place}] is {ids[place]!r}"
    )


def check_ids(ids: Any, name: str) -> NDArray[Any]:
    """Return one id or several as a 1-D array, of int64 or of str objects."""
    if type(ids) is list:
        return _from_objects(ids, name)
    if not hasattr(ids, "__array__"):
        several = isinstance(ids, Iterable) and not isinstance(ids, str | bytes | Mapping)
        return _from_objects(list(ids) if several else [ids], name)
    array = as_array(ids, name)
    if array.ndim > 1:
        raise ValueError(f"{name} must be 1-D, got shape {array.shape}")
    array, kind = array.ravel(), array.dtype.kind
    if kind == "i" or not array.size or (kind == "u" and array.max() <= MAX_ID):
        return array.astype(np.int64, copy=False)
    return _from_objects(list(array) if kind == "M" else array.tolist(), name)


def check_distinct(ids: NDArray[Any], name: str, n_rows: int | None = None) -> None:
    """Refuse an id that occurs twice, and a number of ids other than `n_rows`."""
    if n_rows is not None and len(ids) != n_rows:
        raise ValueError(f"{name} has {len(ids)} ids for {n_rows} rows")
    if len(ids) < 2:
        return
    # Sorting the hashes of strings is several times quicker than filling a large set.
    if ids.dtype == object and not len(_repeats(np.fromiter(map(hash, ids), np.int64, len(ids)))):
        return
    if len(repeated := _repeats(ids)):
        raise ValueError(f"{name} holds {repeated.item(0)!r} more than once")


def _repeats(values: NDArray[Any]) -> NDArray[Any]:
    ordered = np.sort(values)
    return ordered[1:][ordered[1:] == ordered[:-1]]


def as_text(ids: NDArray[Any]) -> NDArray[np.object_]:
    """Return ids as ``str`` objects, which unlike NumPy's strings are not padded to the longest."""
    return ids if ids.dtype == object else ids.astype(str).astype(object)


def find_rows(wanted: NDArray[Any], ids: NDArray[Any], name: str = "ids") -> NDArray[np.int64]:
    """Return the row of each `wanted` id among distinct `ids`, or -1. Both passed `check_ids`."""
    if not len(wanted) or not len(ids):
        return np.full(len(wanted), -1, np.int64)
    if (wanted.dtype == object) != (ids.dtype == object):
        raise TypeError(f"{name} and the ids must both be strings or both be integers")
    if ids.dtype == object:
        row_of = dict(zip(ids.tolist(), range(len(ids)), strict=True))
        return np.fromiter(map(row_of.get, wanted.tolist(), repeat(-1)), np.int64, len(wanted))
    order = np.argsort(ids)
    lowest, highest = ids[order[0]], ids[order[-1]]
    if int(highest) - int(lowest) == len(ids) - 1:
        places = wanted.clip(lowest, highest) - lowest
    else:
        places = np.searchsorted(ids[order], wanted).clip(max=len(ids) - 1)
    rows = order[places]
    return np.where(ids[rows] == wanted, rows, -1)
