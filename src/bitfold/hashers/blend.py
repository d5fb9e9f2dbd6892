"""The rows that ``rerank="blend"`` compares: what a hasher learned, beside the features."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitfold._common.arrays import Floats, multiply, unit_rows
from bitfold._common.checks import Features, Sparse, check_features
from bitfold.hashers.base import Hasher
from bitfold.hashers.links_and_labels import as_links
from bitfold.hashers.stages.link_shares import count_links, link_shares

# The share of a cosine that comes from what was learned. More finds the kind more often, and the
# topic less often.
_LEARNED_SHARE = 0.09
# A sparse row borrows at most this many values, so that many links do not make it dense.
_MAX_BORROWED = 96
_CHUNK_VALUES = 1 << 21


class Blend(NamedTuple):
    """Two float32 parts of rows. Side by side, they have unit length unless one is all zeros."""

    learned: Floats
    features: Features  # dense or CSR, as X is


def blend_rows(
    hasher: Hasher,
    X: Features,
    projections: Floats,
    links: Sparse | None = None,
    target_rows: Features | None = None,
    target_projections: Floats | None = None,
) -> Blend:
    """Blend rows, given their projections. Each row's result is independent of the others.

    `links` has a column for each target, whose features and projections are given as stored.
    """
    if links is None or target_projections is None:
        return _blend(hasher, X, projections, None, None)
    shares = link_shares(links, hasher.count_links(target_projections))
    return _blend(hasher, X, projections, shares, target_rows)


def blend_training_rows(
    hasher: Hasher, X: Features, projections: Floats, graph: Any
) -> tuple[Blend, Floats]:
    """Blend the rows that `hasher` was fitted to, given the graph as `fit` was, or None.

    Also return their projections as targets, marked with their numbers of links.
    """
    links = None if graph is None else as_links(graph, X.shape[0])
    if links is None:
        return _blend(hasher, X, projections, None, None), projections
    if not hasher.takes_links:
        projections = hasher.mark_links(projections, count_links(links))
    return _blend(hasher, X, projections, link_shares(links), X), projections


def _blend(
    hasher: Hasher, X: Features, projections: Floats, shares: Sparse | None, targets: Features
) -> Blend:
    rows = _directions(X)
    if shares is not None and shares.nnz and hasher._borrowed_weight:
        targets = rows if targets is X else _directions(targets)
        shares = shares * np.float32(hasher._borrowed_weight)
        if isinstance(rows, np.ndarray):
            targets = targets.toarray() if sparse.issparse(targets) else targets
            rows = unit_rows(rows + multiply(shares, targets, 1))
        else:
            rows = _directions(rows + _strongest_products(shares, sparse.csr_array(targets)))
    learned = hasher.kind_of(projections) * np.float32(np.sqrt(_LEARNED_SHARE))
    return Blend(learned, rows * np.float32(np.sqrt(1 - _LEARNED_SHARE)))


def _directions(X: Features) -> Features:
    return unit_rows(check_features(X, "X")).astype(np.float32, copy=False)


def _strongest_products(shares: Sparse, targets: Sparse) -> Sparse:
    """shares @ targets, cut down a chunk at a time, so that the whole is never formed."""
    sizes = np.r_[0, np.cumsum(np.diff(targets.indptr)[shares.indices])][shares.indptr[:-1]]
    bounds = np.r_[0, np.flatnonzero(np.diff(sizes // _CHUNK_VALUES)) + 1, len(sizes)]
    parts = [_strongest(shares[a:b] @ targets) for a, b in pairwise(bounds)]
    return sparse.vstack(parts, format="csr")


def _strongest(rows: Sparse) -> Sparse:
    owners: NDArray[Any] = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    # The bits of a positive float are in its order, so one key sorts by row and then by size.
    order = np.argsort((owners << 32) - np.abs(rows.data).view(np.int32), kind="stable")
    rows.data[order[np.arange(rows.nnz) - rows.indptr[owners] >= _MAX_BORROWED]] = 0
    rows.eliminate_zeros()
    return rows
