"""Labels, whatever file they come from."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bitfold._common.ids import as_text, find_rows
from bitfold._common.labels import check_labels, unlabelled_marks
from bitfold.io._dataset import Array, log

#: Class numbers or a 0/1 matrix, and the classes' names if they have any.
Labels = tuple[Array, Array | None]


def number_classes(labels: Array) -> tuple[Array, Array]:
    """Return each label's class number, and the classes' names.

    The label -1 stays -1, unless the only other is 1: so two classes are often written.
    """
    distinct, inverse = np.unique(labels, return_inverse=True)
    names = np.array([_class_name(text) for text in as_text(distinct)], dtype=object)
    named = dict.fromkeys(names[names != "-1"]) if unlabelled_marks(names) else sorted(set(names))
    classes = np.array(list(named), dtype=object)
    spellings: dict[str, str] = {}
    for name in classes:
        if (other := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            log.info("labels %r and %r count as different classes", other, name)
            break
    return find_rows(names, classes)[inverse], classes


def as_labels(labels: Array, n_rows: int) -> Labels:
    """Return an array of labels as class numbers or a 0/1 matrix, with any class names."""
    labels = labels.ravel() if labels.shape == (1, n_rows) else labels
    labels = check_labels(labels, n_rows, "the array of labels")
    if labels.ndim == 2:
        return labels.astype(np.uint8), None
    if labels.dtype.kind in "iu" and labels.min() >= -1 and unlabelled_marks(labels):
        return np.asarray(labels), None
    return number_classes(labels)


def label_matrix(rows: Array, numbers: Array, n_rows: int, n_classes: int) -> Array:
    """Return the 0/1 matrix in which each of these rows has the class beside it."""
    matrix = np.zeros((n_rows, n_classes), np.uint8)
    matrix[rows[numbers >= 0], numbers[numbers >= 0]] = 1
    return matrix


def from_label_lists(lists: Sequence[Sequence[float]]) -> Labels:
    """Return class numbers if each row has one label, and otherwise a 0/1 matrix."""
    counts = np.array([len(labels) for labels in lists])
    numbers, classes = number_classes(np.array([label for labels in lists for label in labels]))
    if (counts == 1).all():
        return numbers, classes
    rows = np.repeat(np.arange(len(lists)), counts)
    return label_matrix(rows, numbers, len(lists), len(classes)), classes


def _class_name(text: str) -> str:
    # A spreadsheet may save class 3 as 3.0, and macOS stores accents as separate characters.
    text = re.sub(r"^([-+]?\d+)[.,]0+(e\+0+)?$", r"\1", unicodedata.normalize("NFKC", text))
    return "1" if text == "+1" else text
