"""Links, whatever file they come from."""

from typing import Any

import numpy as np

from bitfold.graph import from_edges
from bitfold.io._dataset import Array
from bitfold.io._ids import match_ids, whole_numbers

SKIP_HINT = "; --skip-unknown leaves such links out"


def graph_from_rows(ends: Array, weights: Array | None, n_rows: int, skip_unknown: bool) -> Any:
    """Return the weights of the links from ``ends[0]`` to ``ends[1]``, where -1 is no row."""
    if skip_unknown:
        return from_edges(ends[0], ends[1], np.arange(n_rows), weights, skip_unknown=True)
    return from_edges(ends[0], ends[1], weights=weights, n_rows=n_rows)


def graph_from_pairs(
    edges: Array, weights: Array | None, ids: Array, skip_unknown: bool | None = None
) -> Any:
    """Read pairs of ids, as rows or, as PyG and DGL keep them, as columns.

    `skip_unknown` is None where there is no such choice.
    """
    edges = whole_numbers(edges)
    if edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iuUO":
        raise ValueError(
            "edges must be pairs of ids, of shape (m, 2) or (2, m), "
            f"not {edges.shape} {edges.dtype}"
        )
    edges = edges if edges.shape[1] == 2 else edges.T
    rows = match_ids(edges.ravel(), ids)
    if not skip_unknown and (rows < 0).any():
        place, hint = int(np.argmax(rows < 0)), "" if skip_unknown is None else SKIP_HINT
        raise ValueError(f"edge {place // 2}: no row has the id {edges.item(place)!r}{hint}")
    return graph_from_rows(rows.reshape(-1, 2).T, weights, len(ids), bool(skip_unknown))
