"""Averaging values along a graph, and keeping the directions that survive."""

import numpy as np
from scipy import sparse

from bitfold._common.arrays import Floats, chunks, multiply, sample_rows, unit_rows
from bitfold._common.checks import Sparse
from bitfold._common.progress import track
from bitfold.hashers.stages.link_shares import count_links, link_shares
from bitfold.hashers.stages.pca import gram, leading_eigenpairs

_N_STEPS = 10
_BLOCK_COLUMNS = 64
_SAMPLE_ROWS = 20_000
_MIN_DIMENSIONS = 24
# A direction is strong if it has this share of the mean variance of the first few.
_STRONG_SHARE, _N_STRONGEST = 0.25, 4


def random_walk(links: Sparse) -> Sparse:
    """The chances of each step of a walk that may also stay where it is."""
    # Hubs also hold a kind together, so a walk shuns them by the fourth root of their degree only.
    roots = np.sqrt(np.maximum(count_links(links), 1))
    # A row counts as one of its own targets, so one with few links keeps more of itself.
    shares = link_shares(links, roots, silence=roots**-0.5)
    steps = sparse.csr_array(shares + sparse.diags_array(1 - shares.sum(axis=1)), dtype=np.float32)
    if steps.nnz < 2**31:  # The kernel takes 32-bit columns, and would convert them at each step.
        steps.indices, steps.indptr = steps.indices.astype(np.int32), steps.indptr.astype(np.int32)
    return steps


def propagate(walk: Sparse, values: Floats, restart: float, n_threads: int | None) -> Floats:
    """Replace `values`, in place, by their mean where a walk ends that may go back to its start."""
    step = walk * np.float32(1 - restart)
    for first in range(0, values.shape[1], _BLOCK_COLUMNS):
        columns = slice(first, first + _BLOCK_COLUMNS)
        spread = np.ascontiguousarray(values[:, columns])
        home = spread * np.float32(restart)
        for _ in track(range(_N_STEPS), "Propagation"):
            spread = multiply(step, spread, n_threads)
            spread += home
        values[:, columns] = spread
    return values


def leading_directions(
    spread: Floats, most: int | None, whitening: float, rng: np.random.Generator
) -> Floats:
    """Unit rows in the principal components of the rows' directions.

    It keeps the strong ones, so more kinds get more, or else `most` if that is given. Each is
    divided by the power `whitening` of its variance.
    """
    sample = spread[sample_rows(len(spread), _SAMPLE_ROWS, rng)]
    centre = sample.mean(axis=0)
    sample = unit_rows(sample - centre)
    mean = sample.mean(axis=0)
    variances, axes = leading_eigenpairs(gram(sample - mean, np.float32), sample.shape[1])
    if not len(variances):  # The walk has mixed all rows alike.
        return np.zeros((len(spread), 1), np.float32)
    n_strong = int(np.sum(variances >= _STRONG_SHARE * variances[:_N_STRONGEST].mean()))
    count = most or max(n_strong, _MIN_DIMENSIONS)
    axes = (axes * (variances / variances[0]).astype(np.float32) ** -whitening)[:, :count]
    directions = np.empty((len(spread), axes.shape[1]), np.float32)
    for part in chunks(*spread.shape):
        directions[part] = unit_rows((unit_rows(spread[part] - centre) - mean) @ axes)
    return directions
