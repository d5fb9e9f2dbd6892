"""The plainest versions of the searches, and data to try them on."""

import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def random_codes(rng, n, n_bits, density=0.5):
    return np.packbits(rng.random((n, n_bits)) < density, axis=1)


def clustered_codes(rng, n, n_bits, n_centres, flips=2.0, skew=3):
    """Codes a few bits from their centres, of which the first are much the most popular."""
    centres = random_codes(rng, n_centres, n_bits)
    chosen = (rng.random(n) ** skew * n_centres).astype(int)
    return centres[chosen] ^ random_codes(rng, n, n_bits, min(0.3, flips / n_bits))


def bit_distances(a, b):
    return np.bitwise_count(a[:, None] ^ b[None]).sum(axis=2, dtype=np.int32)


def nearest(distances, ids, k):
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, axis=1), ids[order]


def within(distances, ids, max_distance):
    queries, rows = np.nonzero(distances <= max_distance)
    order = np.lexsort((rows, distances[queries, rows], queries))
    offsets = np.searchsorted(queries, np.arange(len(distances) + 1))
    return offsets, distances[queries, rows][order], ids[rows[order]]


def near_pairs(codes, ids, max_distance):
    distances = bit_distances(codes, codes)
    return pairs_where(distances <= max_distance, distances, ids)


def true_distances(Q, X, metric):
    Q, X = (np.asarray(A.toarray() if sparse.issparse(A) else A, float) for A in (Q, X))
    if metric == "euclidean":
        return cdist(Q, X)
    products, lengths = Q @ X.T, np.outer(np.linalg.norm(Q, axis=1), np.linalg.norm(X, axis=1))
    return -products if metric == "dot" else 1 - products / np.maximum(lengths, 1e-300)


def recall(found, distances):
    """The share of hits that are as near as the true k-th, as far as float32 can tell."""
    kth = np.partition(distances, found.shape[1] - 1, axis=1)[:, [found.shape[1] - 1]]
    return np.mean(np.take_along_axis(distances, found, axis=1) <= kth + 3e-7 * np.abs(kth))


def pairs_where(is_near, distances, ids):
    left, right = np.nonzero(np.triu(is_near, 1))
    order = np.argsort(distances[left, right], kind="stable")
    return ids[left[order]], ids[right[order]], distances[left, right][order]


def groups_where(is_near, ids):
    labels = connected_components(sparse.csr_array(is_near), directed=False)[1]
    groups = [ids[labels == label] for label in dict.fromkeys(labels)]
    return [group.tolist() for group in groups if len(group) > 1]


def duplicates_where(is_near, ids):
    """Each item that an earlier kept one is near, with the earliest of those."""
    is_kept, dropped = np.zeros(len(ids), bool), {}
    for row, near in enumerate(is_near):
        originals = np.flatnonzero(near & is_kept)
        is_kept[row] = not len(originals)
        if len(originals):
            dropped[ids.item(row)] = ids.item(originals[0])
    return dropped


def as_lists(groups):
    return [group.tolist() for group in np.split(groups.ids, groups.offsets[1:])[:-1]]


def as_dict(duplicates):
    return dict(zip(duplicates.ids.tolist(), duplicates.originals.tolist(), strict=True))


def assert_same(result, expected):
    for found, wanted in zip(result, expected, strict=True):
        assert found.shape == wanted.shape
        assert_array_equal(found, wanted)
