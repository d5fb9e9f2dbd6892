"""What hashers and metrics both take as labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitfold._common.checks import as_array

UNLABELLED = (-1, "-1")  # NumPy turns the -1 in a list of strings into text.

_SEVERAL = "give several labels a row as a 0/1 matrix, such as MultiLabelBinarizer makes"


def _is_missing(label: Any) -> bool:
    # pandas' NA compares to NA, which is neither true nor false.
    return label is None or not isinstance(same := label == label, bool | np.bool_) or not same


def as_label_array(labels: Any, name: str) -> NDArray[Any]:
    """Return dense labels as an array. Refuse objects that would pass for classes, and are not."""
    try:
        array = as_array(labels, name)
    except ValueError as error:
        if isinstance(labels, list | tuple):
            raise ValueError(f"{name} has rows of unequal length: {_SEVERAL}") from error
        raise
    # In a list of strings, NumPy has turned any NaN into text.
    listed = isinstance(labels, list | tuple) and array.dtype.kind == "U"
    if array.ndim != 1 or not (listed or array.dtype == object):
        return array
    try:
        classes = set(labels if listed else array)
    except TypeError as error:
        raise TypeError(f"{name} must hold one class a row: {_SEVERAL}") from error
    if any(map(_is_missing, classes)):
        raise ValueError(f"{name} contains NaN or None: mark an unlabelled row with -1")
    return array


def labelled_rows(classes: NDArray[Any]) -> NDArray[np.int64]:
    """The rows of a vector of classes that have one."""
    number, text = UNLABELLED
    known = np.ones(len(classes), bool)
    if classes.dtype.kind not in "UT":
        known &= classes != number
    if classes.dtype.kind in "UTO":
        known &= classes != text
    return np.flatnonzero(known)
