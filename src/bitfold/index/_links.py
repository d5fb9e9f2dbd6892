"""Links that name their targets by id."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.checks import Features, Sparse, as_array, check_features, check_graph
from bitfold._common.ids import check_ids
from bitfold.index._encoder import Links
from bitfold.index._items import Items

# A target that more rows of one `add` link to is a hub, whatever it was when it was stored.
_HUB_LINKS = 100


def _from_lists(links: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    if isinstance(links, str) or not isinstance(links, Sequence):
        raise TypeError(
            "links must be a list with the targets of each row, or a sparse matrix whose "
            f"columns are ids, got {type(links).__name__}"
        )
    if len(links) != n_rows:
        raise ValueError(f"links has {len(links)} entries for {n_rows} rows")
    counts, targets, weights = [0], [], []
    for entry in links:
        if isinstance(entry, str) or not hasattr(entry, "__len__"):
            raise TypeError(f"links must hold a list of ids or a dict for each row, got {entry!r}")
        counts.append(len(entry))
        targets += list(entry)
        weights += list(entry.values()) if isinstance(entry, Mapping) else [1.0] * len(entry)
    strengths = as_array(weights, "links")
    if strengths.dtype.kind not in "biuf" or strengths.ndim != 1:
        raise TypeError("links must have numbers as weights")
    return np.cumsum(counts), check_ids(targets, "links"), strengths


def _check_links(links: Any, n_rows: int) -> tuple[Sparse, NDArray[Any]]:
    """Return the weights, with one column a distinct target, and the targets' ids."""
    if sparse.issparse(links):
        links = check_graph(links, "links", (n_rows, links.shape[-1]))
        offsets, targets, weights = links.indptr, links.indices.astype(np.int64), links.data
    else:
        offsets, targets, weights = _from_lists(links, n_rows)
    targets, columns = np.unique(targets, return_inverse=True)
    shape = n_rows, len(targets)
    return check_graph(
        sparse.csr_array((weights, columns, offsets), shape), "links", shape
    ), targets


def resolve_links(
    links: Any, items: Items, X: Features, adding: bool = False, ids: NDArray[Any] | None = None
) -> Links | None:
    """The links of the checked rows `X` to the latest `items`, under their store's lock.

    When `adding`, the rows may also link to each other, by `ids` or by their default ids.
    """
    encoder = items.encoder
    if not encoder.takes_links:
        taker = (
            "an index with no hasher" if encoder.hasher is None else type(encoder.hasher).__name__
        )
        raise ValueError(f"links cannot be used: {taker} takes none")
    weights, targets = _check_links(links, X.shape[0])
    if not len(targets):
        return None
    rows = items.find(targets, "links")
    is_stored = rows >= 0
    names = ["projections", "vectors"] if encoder.rerank == "blend" else ["projections"]
    found = {
        name: [items.kept[name].take(rows[is_stored])] if is_stored.any() else [] for name in names
    }
    if not is_stored.all():
        new_ids = np.arange(X.shape[0]) + items.next_id if ids is None else ids
        new_rows = dict(zip(new_ids.tolist(), range(X.shape[0]), strict=False)) if adding else {}
        missing = targets[~is_stored].tolist()
        for target in missing:
            if target not in new_rows:
                raise ValueError(f"links holds {target!r}, which is not in the index")
        linked = X[[new_rows[target] for target in missing]]
        unlinked = {"vectors": linked, "projections": encoder.hash(linked, "X")[1]}
        for name in names:
            found[name].append(unlinked[name])
    order = np.argsort(np.argsort(~is_stored, kind="stable"))
    kept = {name: _stacked(pieces)[order] for name, pieces in found.items()}
    projections = kept["projections"].astype(np.float32, copy=False)
    if adding and encoder.hasher is not None:
        counts = np.bincount(weights.indices, minlength=len(targets))
        grown = counts > np.maximum(encoder.hasher.count_links(projections), _HUB_LINKS)
        projections[grown] = encoder.hasher.mark_links(projections[grown], counts[grown])
    return Links(weights, projections, kept.get("vectors"))


def _stacked(pieces: list[Features]) -> Features:
    pieces = [check_features(piece, "X") for piece in pieces]
    if any(map(sparse.issparse, pieces)):
        return sparse.vstack([sparse.csr_array(piece) for piece in pieces], format="csr")
    return np.concatenate(pieces)
