"""What hashers, metrics and file readers take as labels.

Labels are a vector of classes of any type, or a dense or sparse 0/1 matrix with a column for each
label. The class -1 marks an unlabelled row, unless the classes are just -1 and 1.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.arrays import chunks, row_size
from bitfold._common.checks import Sparse, as_array, as_matrix

# NumPy turns the numbers in a list of strings into text.
_MINUS_ONE = frozenset({-1, "-1"})
_PLUS_ONE = frozenset({1, "1", "+1"})
# Labels may be mapped from a file, so they are checked this many at a time.
_CHUNK_VALUES = 1 << 15

_SEVERAL = "give several labels a row as a 0/1 matrix, such as MultiLabelBinarizer makes"


def check_labels(labels: Any, n_rows: int, name: str) -> Any:
    """Return classes as a vector, or a label matrix as a 2-D array or CSR. A column is a vector."""
    labels = as_matrix(labels, name) if sparse.issparse(labels) else _as_dense(labels, name)
    if isinstance(labels, np.ndarray) and labels.shape[1:] == (1,):
        labels = labels[:, 0]
    if labels.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be a vector of classes or a 0/1 matrix, but has shape {labels.shape}"
        )
    if labels.shape[0] != n_rows:
        raise ValueError(f"{name} has {labels.shape[0]} rows, but {n_rows} are needed")
    check = _check_classes if labels.ndim == 1 else _check_matrix
    for first, part in _parts(labels):
        check(part, name, first)
    return labels


def unlabelled_marks(*classes: NDArray[Any]) -> frozenset[Any]:
    """The values that mean "unlabelled" in these vectors, which are parts of one set of labels.

    There are none if the classes are -1 and 1, as the two sides of a classifier often are.
    """
    seen: set[Any] = set()
    for vector in classes:
        for _, part in _parts(vector):
            seen.update(part.tolist())
            if not seen <= _MINUS_ONE | _PLUS_ONE:
                return _MINUS_ONE
    return frozenset() if seen & _PLUS_ONE else _MINUS_ONE


def labelled_rows(classes: NDArray[Any]) -> NDArray[np.int64]:
    """The rows of a vector of classes that have one."""
    known = np.ones(len(classes), bool)
    for mark in unlabelled_marks(classes):
        if classes.dtype == object or isinstance(mark, str) == (classes.dtype.kind in "UT"):
            known &= classes != mark
    return np.flatnonzero(known)


def label_matrix(labels: Any, name: str) -> Sparse:
    """Checked labels as a float32 0/1 matrix, with a column for each label that is in use."""
    if labels.ndim == 2:
        matrix = sparse.csr_array(labels.copy() != 0)  # SciPy's comparison sorts in place.
        return matrix[:, np.unique(matrix.indices)].astype(np.float32)
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == labels.round())):
        raise ValueError(f"{name} must hold classes, got continuous values")
    rows = labelled_rows(labels)
    try:
        classes, columns = np.unique(labels[rows], return_inverse=True)
    except TypeError as error:
        message = f"{name} must hold classes of one type, or -1 for an unlabelled row"
        raise TypeError(message) from error
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, columns)), shape=(len(labels), len(classes)))


def _as_dense(labels: Any, name: str) -> NDArray[Any]:
    listed = isinstance(labels, list | tuple)
    try:
        array = as_array(labels, name)
    except ValueError as error:
        if listed:
            raise ValueError(f"{name} has rows of unequal length: {_SEVERAL}") from error
        raise
    if listed and array.dtype.kind == "U" and array.size == len(labels):
        # In a list of strings, NumPy has turned any NaN into text.
        _check_classes(np.array(labels, object).ravel(), name, 0)
    return array


def _parts(labels: Any) -> Iterator[tuple[int, Any]]:
    size = 1 if labels.ndim == 1 else row_size(labels)
    return ((rows.start, labels[rows]) for rows in chunks(labels.shape[0], size, _CHUNK_VALUES))


def _is_missing(label: Any) -> bool:
    # pandas' NA compares to NA, which is neither true nor false.
    return label is None or not isinstance(same := label == label, bool | np.bool_) or not same


def _check_classes(classes: NDArray[Any], name: str, first_row: int) -> None:
    if classes.dtype == object:
        try:
            distinct = set(classes)
        except TypeError as error:
            raise TypeError(f"{name} must hold one class a row: {_SEVERAL}") from error
        if not any(map(_is_missing, distinct)):
            return
        missing = np.fromiter(map(_is_missing, classes), bool)
    else:
        missing = classes != classes
    if missing.any():
        raise ValueError(
            f"{name} contains NaN or None, in row {first_row + missing.argmax()}: "
            "mark an unlabelled row with -1"
        )


def _check_matrix(labels: Any, name: str, first_row: int) -> None:
    if sparse.issparse(labels):
        entries = labels.tocoo()
        entries.sum_duplicates()
        wrong = entries.row[(entries.data != 0) & (entries.data != 1)]
    else:
        wrong = np.nonzero((labels != 0) & (labels != 1))[0]
    if len(wrong):
        raise ValueError(
            f"{name} is a matrix, so it must hold only 0 and 1, unlike row {first_row + wrong[0]}: "
            "give classes as a vector"
        )
