"""Ids, whatever file they come from."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from bitfold._common.ids import MAX_ID, as_text, check_distinct, find_rows
from bitfold.io._dataset import Array

#: Names a row as its file's user would look for it, such as "line 7".
Locate = Callable[[int], str]

# Text that a spreadsheet would run, behind any apostrophes that already guard it.
_FORMULA = re.compile(r"'*(?:[=+@\t\r]|-(?![0-9]+\Z))")


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    """Undo `guard_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def array_row(row: int) -> str:
    """Name a row of a file that has no lines."""
    return f"row {row}"


def as_ids(values: Array) -> Array:
    """Return an array's values as int64, or else as ``str`` objects."""
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    values = whole_numbers(values)
    if values.ndim != 1 or values.dtype.kind not in "iuUSO":
        raise ValueError(f"ids must be integers or strings, not {values.shape} {values.dtype}")
    if values.dtype.kind in "iu" and values.max(initial=0) <= MAX_ID:
        return np.asarray(values, np.int64)
    return as_text(np.strings.decode(values, "utf-8") if values.dtype.kind == "S" else values)


def join_ids(parts: Sequence[Array]) -> Array:
    """Put ids end to end, as text if any are."""
    is_text = any(part.dtype == object for part in parts)
    return np.concatenate([as_text(part) if is_text else part for part in parts])


def all_differ(ids: Array) -> bool:
    """Say whether no id repeats."""
    try:
        check_distinct(ids, "ids")
    except ValueError:
        return False
    return True


def check_row_ids(ids: Array, n_rows: int, locate: Locate = array_row, hint: str = "") -> Array:
    """Refuse anything but one distinct id for each row, and say where an id repeats."""
    if len(ids) != n_rows:
        raise ValueError(f"there are {len(ids):,} ids for {n_rows:,} rows")
    first_rows: dict[object, int] = {}
    for row, id_ in enumerate([] if all_differ(ids) else ids.tolist()):
        if (first := first_rows.setdefault(id_, row)) != row:
            raise ValueError(f"{locate(row)}: id {id_!r} is also on {locate(first)}{hint}")
    return ids


def whole_numbers(values: Array) -> Array:
    """Return floats as int64 if each is exactly an integer, and other arrays as they are."""
    if values.dtype.kind != "f":
        return values
    exact = (values == np.rint(values)) & (abs(values) < 2 ** (np.finfo(values.dtype).nmant + 1))
    return values.astype(np.int64) if exact.all() else values


def match_ids(wanted: Array, ids: Array) -> Array:
    """Return the row of each wanted id, or -1. In files, 7 and "7" are the same id."""
    if np.can_cast(wanted.dtype, np.int64) and np.can_cast(ids.dtype, np.int64):
        return find_rows(wanted.astype(np.int64, copy=False), ids.astype(np.int64, copy=False))
    return find_rows(as_text(wanted), as_text(ids))
