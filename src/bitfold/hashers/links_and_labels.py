"""Users' links and labels, checked and put in the one form that hashers train on."""

from typing import Any

import numpy as np
from scipy import sparse

from bitfold._common.checks import Sparse, check_graph
from bitfold._common.labels import check_labels, label_matrix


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
    labels = label_matrix(check_labels(y, n_rows, "y"), "y")
    return labels if labels.nnz else None
