"""Users' links and labels, checked and put in the one form that hashers train on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.checks import Sparse, check_features, check_graph
from bitfold._common.labels import as_label_array, labelled_rows


def as_links(graph: Any, n_rows: int) -> Sparse | None:
    """Symmetric float32 weights with a mean of 1 and no diagonal, or None if nothing is linked."""
    shape: tuple[int, ...] = getattr(graph, "shape", ())
    if len(shape) == 2 and shape[0] == n_rows < shape[1]:
        raise ValueError(
            f"graph must have shape {(n_rows, n_rows)}, got {shape}; cross-validation cuts only "
            "its rows, unless it is wrapped in bitfold.evaluation.FoldGraph"
        )
    graph = check_graph(graph, "graph", (n_rows, n_rows)).tocoo()
    kept = (graph.row != graph.col) & (graph.data > 0)
    if not kept.any():
        return None
    weights = graph.data[kept]
    weights = (weights / weights.max()).astype(np.float32)
    directed = sparse.csr_array((weights, (graph.row[kept], graph.col[kept])), shape=graph.shape)
    links = directed + directed.T
    links.data /= links.data.mean(dtype=np.float64)
    return links


def as_labels(y: Any, n_rows: int) -> Sparse | None:
    """A float32 0/1 matrix with a column for each label in use, or None if there is none."""
    if not sparse.issparse(y):
        y = as_label_array(y, "y")
        if y.ndim == 2 and y.shape[1] == 1:
            y = as_label_array(y[:, 0], "y")
    if y.ndim not in (1, 2) or y.shape[0] != n_rows:
        raise ValueError(
            f"y must have a class or a row of labels for each of the {n_rows} rows of X, "
            f"got shape {y.shape}"
        )
    labels = _from_classes(y) if y.ndim == 1 and not sparse.issparse(y) else _from_matrix(y)
    return labels if labels.nnz else None


def _from_classes(y: NDArray[Any]) -> Sparse:
    if np.any(y != y):
        raise ValueError("y contains NaN; mark an unlabelled row with -1")
    if y.dtype.kind == "f" and not np.all(np.isfinite(y) & (y == np.round(y))):
        raise ValueError("y must hold classes, got continuous values")
    rows = labelled_rows(y)
    try:
        classes, columns = np.unique(y[rows], return_inverse=True)
    except TypeError as error:
        raise TypeError("y must hold classes of one type, or -1 for an unlabelled row") from error
    ones = np.ones(len(rows), np.float32)
    return sparse.csr_array((ones, (rows, columns)), shape=(len(y), len(classes)))


def _from_matrix(y: Any) -> Sparse:
    labels = sparse.csr_array(check_features(y, "y"), copy=True)
    labels.eliminate_zeros()
    if np.any(labels.data != 1):
        raise ValueError("y must hold only 0 and 1 when it is a label matrix")
    return labels[:, np.unique(labels.indices)].astype(np.float32)
