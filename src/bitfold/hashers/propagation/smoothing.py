"""Spreading values over links, and what the rows at the far end of a row's links say about it."""

import numpy as np
from scipy import sparse

from bitfold._common.arrays import Floats, multiply
from bitfold._common.checks import Sparse
from bitfold._common.progress import track

_N_STEPS = 10
_DAMPING = 0.9
_SELF_WEIGHT = 1.0
_BLOCK_COLUMNS = 64


def random_walk(links: Sparse) -> Sparse:
    """The chances of each step of a walk that may also stay where it is."""
    steps = links + sparse.eye_array(links.shape[0], dtype=np.float32) * _SELF_WEIGHT
    steps = sparse.csr_array(steps, dtype=np.float32)
    steps.data /= np.repeat(steps.sum(axis=1), np.diff(steps.indptr))
    if steps.nnz < 2**31:  # The kernel takes 32-bit columns, and would convert them at each step.
        steps.indices, steps.indptr = steps.indices.astype(np.int32), steps.indptr.astype(np.int32)
    return steps


def propagate(walk: Sparse, values: Floats, n_threads: int | None) -> Floats:
    """Replace `values`, in place, by their mean where a walk of a few steps ends."""
    for first in range(0, values.shape[1], _BLOCK_COLUMNS):
        block = values[:, first : first + _BLOCK_COLUMNS]
        spread = np.ascontiguousarray(block)
        restart = spread * np.float32((1 - _DAMPING) / _DAMPING)
        for _ in track(range(_N_STEPS), "Propagation"):
            spread = multiply(walk, spread, n_threads)
            spread += restart
            spread *= np.float32(_DAMPING)
        block[:] = spread
    return values


def evidence_weights(links: Sparse) -> Sparse:
    """Scale each row to unit length, after taking square roots as training does.

    So units do not matter, and k equal links together count sqrt(k) times as much as one.
    """
    links = sparse.csr_array(links, dtype=np.float64, copy=True)
    links.sum_duplicates()
    links.eliminate_zeros()
    counts = np.diff(links.indptr)
    links.data /= np.repeat(
        np.maximum.reduceat(links.data, links.indptr[:-1][counts > 0]), counts[counts > 0]
    )
    links.data = np.sqrt(links.data / np.repeat(links.sum(axis=1), counts))
    return links.astype(np.float32)
