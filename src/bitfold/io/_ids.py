"""Ids and labels, whatever file they come from."""

import logging
import re
import unicodedata
from collections.abc import Callable

import numpy as np

from bitfold._common.ids import as_text, find_rows
from bitfold.io._dataset import Array

#: Takes remarks on how a file was understood. The command line shows them.
log = logging.getLogger("bitfold.io")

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


def check_ids(ids: Array, n_rows: int, locate: Locate = array_row) -> Array:
    """Return one distinct id for each row, as int64 or as ``str`` objects."""
    if ids.shape != (n_rows,) or ids.dtype.kind not in "iuUSO":
        raise ValueError(
            f"the ids must be {n_rows} integers or strings, not {ids.shape} {ids.dtype}"
        )
    if ids.dtype.kind in "iu" and ids.max() < 2**63:
        ids = ids.astype(np.int64, copy=False)
        ordered = np.sort(ids)
        distinct = bool((ordered[1:] != ordered[:-1]).all())
    else:
        ids = as_text(ids)
        distinct = len(set(ids.tolist())) == n_rows
    if not distinct:
        first_rows: dict[object, int] = {}
        for row, id_ in enumerate(ids.tolist()):
            if first_rows.setdefault(id_, row) != row:
                raise ValueError(f"{locate(row)}: id {id_!r} is also on {locate(first_rows[id_])}")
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


def number_classes(labels: Array) -> tuple[Array, Array]:
    """Return each label's class number, and the classes' names. The label -1 stays -1."""
    distinct, inverse = np.unique(labels, return_inverse=True)
    names = np.array([_class_name(text) for text in as_text(distinct)], dtype=object)
    classes = np.array(list(dict.fromkeys(names[names != "-1"])), dtype=object)
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            log.info("labels %r and %r count as different classes", other, name)
            break
    return find_rows(names, classes)[inverse], classes


def check_labels(labels: Array, n_rows: int) -> tuple[Array, Array | None]:
    """Return an array of labels as class numbers or a 0/1 matrix, with any class names."""
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim not in (1, 2) or len(labels) != n_rows or labels.dtype.kind not in "biufUS":
        raise ValueError(f"{n_rows} rows need as many labels, not {labels.shape} {labels.dtype}")
    if labels.ndim == 2:
        valid = ((labels == 0) | (labels == 1)).all(axis=1)
        if not valid.all():
            raise ValueError(f"row {valid.argmin()}: a matrix of labels holds only 0 and 1")
        return labels.astype(np.uint8), None
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise ValueError(f"row {np.isnan(labels).argmax()}: the label is NaN; -1 means unlabelled")
    if labels.dtype.kind in "iu" and labels.min() >= -1:
        return np.asarray(labels), None
    return number_classes(labels)


def _class_name(text: str) -> str:
    # A spreadsheet may save class 3 as 3.0, and macOS stores accents as separate characters.
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", text))
