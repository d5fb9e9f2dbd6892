"""Which base rows a query should find.

Classes, label matrices and lists of pairs all come down to one form: each query names some groups,
each group has member rows, and a row is relevant if it is a member of one of the query's groups.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.checks import as_matrix
from bitfold._common.labels import UNLABELLED, as_label_array


@dataclass(frozen=True)
class Relevance:
    """A (queries, groups) matrix, and the (groups, rows) matrix of any slice of the base."""

    groups: sparse.csr_array
    members: Callable[[slice], sparse.csr_array]


def check_labels(labels: Any, n_rows: int, name: str) -> Any:
    """Return classes as a vector, or a label matrix as a 2-D array or CSR."""
    labels = as_matrix(labels, name) if sparse.issparse(labels) else as_label_array(labels, name)
    if isinstance(labels, np.ndarray) and labels.shape[1:] == (1,):  # A column, as hashers take it.
        labels = as_label_array(labels[:, 0], name)
    if labels.ndim not in (1, 2):
        raise ValueError(
            f"{name} must be a vector of classes or a 0/1 matrix, but has shape {labels.shape}"
        )
    if labels.shape[0] != n_rows:
        raise ValueError(f"{name} has {labels.shape[0]} rows, but {n_rows} are needed")
    return labels


def check_all_labels(labels: Any, n_rows: int, name: str) -> Any:
    """`check_labels`, and their values too, for a caller that would otherwise fit first."""
    labels = check_labels(labels, n_rows, name)
    (_label_matrix if labels.ndim == 2 else partial(_one_hot, {}))(labels, name)
    return labels


def from_labels(query_labels: Any, base_labels: Any, n_queries: int, n_base: int) -> Relevance:
    """A row is relevant if it has the query's class, or at least one of its labels."""
    queries = check_labels(query_labels, n_queries, "query_labels")
    base = check_labels(base_labels, n_base, "base_labels")
    if queries.shape[1:] != base.shape[1:]:
        raise ValueError(
            "query_labels and base_labels must both be classes, or 0/1 matrices of one width, "
            f"but have shapes {queries.shape} and {base.shape}"
        )
    encode: Callable[[Any, str], sparse.csr_array] = _label_matrix
    if queries.ndim == 1:
        encode = partial(_one_hot, _number_classes(queries, base))
    return Relevance(
        encode(queries, "query_labels"), lambda rows: encode(base[rows], "base_labels").T.tocsr()
    )


def from_pairs(pairs: sparse.csr_array) -> Relevance:
    """Row j is relevant to query i if ``pairs[i, j]`` is not zero."""
    linked = pairs.copy() != 0  # SciPy's comparison sorts its operand in place.
    return Relevance(sparse.eye_array(pairs.shape[0], format="csr"), lambda rows: linked[:, rows])


def rows_as_pairs(rows: NDArray[np.int64], n_base: int) -> sparse.csr_array:
    """Turn a table with each query's relevant rows into a (queries, base) matrix."""
    queries = np.repeat(np.arange(len(rows)), rows.shape[1])
    return sparse.csr_array(
        (np.ones(rows.size, bool), (queries, rows.ravel())), shape=(len(rows), n_base)
    )


def _kinds(classes: NDArray[Any]) -> set[str]:
    """NumPy's letters for the kinds of class, with one for all numbers and one for all text."""
    kinds = {classes.dtype.kind} if len(classes) else set()
    if classes.dtype == object:
        kinds = {np.asarray(label).dtype.kind for label in set(classes) - set(UNLABELLED)}
    return {"f" if kind in "biu" else "U" if kind == "T" else kind for kind in kinds}


def _number_classes(queries: NDArray[Any], base: NDArray[Any]) -> dict[Any, int]:
    asked, held = _kinds(queries), _kinds(base)
    if asked and held and asked.isdisjoint(held) and "O" not in asked | held:
        raise TypeError(
            f"query_labels ({queries.dtype}) can never equal base_labels ({base.dtype}): "
            "give both the same type"
        )
    classes = (label for label in dict.fromkeys(queries.tolist()) if label not in UNLABELLED)
    return {label: number for number, label in enumerate(classes)}


def _one_hot(numbers: dict[Any, int], classes: NDArray[Any], name: str) -> sparse.csr_array:
    if np.any(classes != classes):
        raise ValueError(f"{name} contains NaN: mark an unlabelled row with -1")
    columns = np.fromiter(map(numbers.get, classes.tolist(), repeat(-1)), np.int64, len(classes))
    known = columns >= 0
    return sparse.csr_array(
        (known[known], columns[known], np.append(0, np.cumsum(known))),
        shape=(len(classes), len(numbers)),
    )


def _label_matrix(labels: Any, name: str) -> sparse.csr_array:
    values = labels.data if sparse.issparse(labels) else labels
    if not np.all((values == 0) | (values == 1)):
        raise ValueError(
            f"{name} is a matrix, so it must hold only 0 and 1: give classes as a vector"
        )
    return sparse.csr_array(labels != 0)
