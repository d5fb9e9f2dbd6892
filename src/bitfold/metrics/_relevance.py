"""Which base rows a query should find.

Classes, label matrices and lists of pairs all come down to one form: each query names some groups,
each group has member rows, and a row is relevant if it is a member of one of the query's groups.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.arrays import chunks
from bitfold._common.checks import check_graph, check_rows
from bitfold._common.labels import check_labels, unlabelled_marks


@dataclass(frozen=True)
class Relevance:
    """A (queries, groups) matrix, and the (groups, rows) matrix of any slice of the base."""

    groups: sparse.csr_array
    members: Callable[[slice], sparse.csr_array]

    @classmethod
    def of_labels(cls, query_labels: Any, base_labels: Any, n_queries: int, n_base: int) -> Self:
        """A row is relevant if it has the query's class, or at least one of its labels."""
        queries = check_labels(query_labels, n_queries, "query_labels")
        base = check_labels(base_labels, n_base, "base_labels")
        if queries.shape[1:] != base.shape[1:]:
            raise ValueError(
                "query_labels and base_labels must both be classes, or 0/1 matrices of one width, "
                f"but have shapes {queries.shape} and {base.shape}"
            )
        encode: Callable[[Any], sparse.csr_array] = _nonzero
        if queries.ndim == 1:
            encode = partial(_one_hot, _number_classes(queries, base))
        return cls(encode(queries), lambda rows: encode(base[rows]).T.tocsr())

    @classmethod
    def of_pairs(cls, true_rows: Any, n_queries: int, n_base: int) -> Self:
        """From a table of each query's rows, or a sparse matrix that is not zero at those."""
        if not sparse.issparse(true_rows):
            rows = check_rows(true_rows, "true_rows", n_base, ndim=2)
            places = np.repeat(np.arange(len(rows)), rows.shape[1]), rows.ravel()
            true_rows = sparse.csr_array((np.ones(rows.size, bool), places), (len(rows), n_base))
        if true_rows.shape != (n_queries, n_base):
            raise ValueError(
                f"true_rows is for {true_rows.shape[0]} queries and {true_rows.shape[-1]} base "
                f"rows, but the codes have {n_queries} and {n_base}"
            )
        pairs = _nonzero(check_graph(true_rows, "true_rows", true_rows.shape))
        return cls(sparse.eye_array(n_queries, format="csr"), lambda rows: pairs[:, rows])

    def masks(self) -> Iterator[NDArray[np.bool_]]:
        """For each query in turn, which rows of the base are relevant."""
        members = self.members(slice(None))
        for queries in chunks(self.groups.shape[0], members.shape[1]):
            yield from (self.groups[queries].astype(bool) @ members).toarray()


def _nonzero(matrix: Any) -> sparse.csr_array:
    return sparse.csr_array(matrix.copy() != 0)  # SciPy's comparison sorts its operand in place.


def _kinds(classes: NDArray[Any], marks: frozenset[Any]) -> set[str]:
    """NumPy's letters for the kinds of class, with one for all numbers and one for all text."""
    kinds = {classes.dtype.kind} if len(classes) else set()
    if classes.dtype == object:
        kinds = {np.asarray(label).dtype.kind for label in set(classes) - marks}
    return {"f" if kind in "biu" else "U" if kind == "T" else kind for kind in kinds}


def _number_classes(queries: NDArray[Any], base: NDArray[Any]) -> dict[Any, int]:
    marks = unlabelled_marks(queries, base)
    asked, held = _kinds(queries, marks), _kinds(base, marks)
    if asked and held and asked.isdisjoint(held) and "O" not in asked | held:
        raise TypeError(
            f"query_labels ({queries.dtype}) can never equal base_labels ({base.dtype}): "
            "give both the same type"
        )
    classes = (label for label in dict.fromkeys(queries.tolist()) if label not in marks)
    return {label: number for number, label in enumerate(classes)}


def _one_hot(numbers: dict[Any, int], classes: NDArray[Any]) -> sparse.csr_array:
    columns = np.fromiter(map(numbers.get, classes.tolist(), repeat(-1)), np.int64, len(classes))
    known = columns >= 0
    return sparse.csr_array(
        (known[known], columns[known], np.append(0, np.cumsum(known))),
        shape=(len(classes), len(numbers)),
    )
